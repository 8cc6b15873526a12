"""Snapshots: a whole judge as records of a compacted table, and which of them to keep."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import cramjam
import msgspec
import xxhash

from monitor.core import stored
from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import PipelineError, Source

VERSION = 1
CHUNK = 500_000  # bytes


class Key(NamedTuple):
    """Names its writer, so that a worker that wakes from a freeze overwrites nothing."""

    shard: int
    offset: int
    writer: str
    chunk: int
    chunks: int

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, key: bytes) -> Self | None:
        """None for what the monitor did not write."""
        try:
            return msgspec.json.decode(key, type=cls)
        except ValueError:
            return None


class Snapshot(msgspec.Struct):
    log: str  # the id of the topic that `offset` points into
    offset: int
    watermarks: list[tuple[Source, int]]
    plant: bytes

    @classmethod
    def of(cls, judge: Judge, log: str) -> Self:
        return cls(log, judge.offset, sorted(judge.watermarks.items()), stored.dump(judge.plant))

    def judge(self) -> Judge:
        try:
            return Judge(stored.load(self.plant), dict(self.watermarks), self.offset)
        except stored.StateError as error:
            raise PipelineError(str(error)) from error

    def chunks(self, shard: int, writer: str) -> dict[Key, bytes]:
        """The version, a checksum, and MessagePack under zstd, cut to fit Kafka. Safe in any thread."""
        body = bytes(cramjam.zstd.compress(msgspec.msgpack.encode(self), level=1))
        data = bytes([VERSION]) + xxhash.xxh3_64_digest(body) + body
        starts = range(0, len(data), CHUNK)
        return {Key(shard, self.offset, writer, n, len(starts)): data[at : at + CHUNK] for n, at in enumerate(starts)}

    @classmethod
    def read(cls, chunks: Iterable[bytes]) -> Self | None:
        """None if it is damaged."""
        data = memoryview(b"".join(chunks))
        if data[1:9] != xxhash.xxh3_64_digest(data[9:]):
            return None
        if data[0] != VERSION:
            raise PipelineError(
                f"a snapshot has format {data[0]}, and this release reads {VERSION}: upgrade this worker"
            )
        return msgspec.msgpack.decode(memoryview(cramjam.zstd.decompress(data[9:])), type=cls)


class Shelf:
    """The snapshots of one shard that this worker knows of."""

    def __init__(self, keys: Iterable[Key] = (), whole: Iterable[int] = ()) -> None:
        self._keys, self._whole = set(keys), set(whole)

    @property
    def newest(self) -> int:
        return max(self._whole, default=0)

    @property
    def floor(self) -> int:
        """The offset of the older of the two that are kept. The log before it is not needed."""
        return sorted(self._whole)[-2] if len(self._whole) > 1 else 0

    def add(self, keys: Iterable[Key]) -> list[Key]:
        """Note a snapshot that is safely stored, and return the keys to delete.

        A broken one ahead of the floor stays for now. A worker that has lost the shard may still be writing it, and
        will trim the log in the belief that it exists.
        """
        for key in keys:
            self._keys.add(key)
            self._whole.add(key.offset)
        floor = self.floor
        obsolete = sorted(key for key in self._keys if key.offset < floor)
        self._keys.difference_update(obsolete)
        self._whole = {offset for offset in self._whole if offset >= floor}
        return obsolete


def restore(stored: Mapping[Key, bytes], log: str, log_start: int, log_end: int) -> tuple[Judge, Shelf]:
    """The judge of a shard's newest usable snapshot, or a new one if the log is still whole."""
    found: dict[tuple[int, str], list[Key]] = {}
    for key in sorted(stored):
        found.setdefault((key.offset, key.writer), []).append(key)
    whole = [keys for keys in found.values() if len(keys) == keys[0].chunks]
    judge = Judge()
    while whole:
        if snapshot := Snapshot.read(stored[key] for key in whole[-1]):
            if snapshot.log != log or snapshot.offset > log_end:
                raise PipelineError("its snapshots belong to a log that was deleted or has lost its end")
            judge = snapshot.judge()
            break
        whole.pop()
    if judge.offset < log_start:
        raise PipelineError(f"its log starts at offset {log_start}, and no usable snapshot reaches that far")
    return judge, Shelf(stored, (keys[0].offset for keys in whole))
