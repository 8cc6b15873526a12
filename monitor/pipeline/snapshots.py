"""Snapshots: a whole judge as records of a compacted table, and which of them to keep.

A snapshot is one byte for the format's version, an 8-byte checksum, and MessagePack under zstd, cut into chunks.
A field may be added with a default. Any other change needs a new VERSION, and an entry in DECODERS for the old one.
The plant inside has a version and migrations of its own, in `monitor.core.stored`.
"""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import NamedTuple, Self

import cramjam
import msgspec
import xxhash

from monitor.core import stored
from monitor.pipeline.backfill import Backfill
from monitor.pipeline.judge import Judge
from monitor.pipeline.ordering import Ordering
from monitor.pipeline.packets import Origin, PipelineError
from monitor.pipeline.room import Room

VERSION = 2
CHUNK_BYTES = 500_000  # bytes


class ChunkKey(NamedTuple):
    """The Kafka key of one chunk of a snapshot, stored as a JSON array."""

    shard: int
    offset: int  # `Snapshot.offset`
    writer: str  # random for each process, so that a worker that wakes from a freeze overwrites nothing
    chunk: int  # from 0
    chunks: int  # how many the snapshot has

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
    """A `Judge` as it is stored."""

    log: str  # the id of the topic that `offset` points into
    offset: int  # of the first record of the log that is not included
    watermarks: list[tuple[Origin, int]]  # input before these offsets is included
    plant: bytes  # from `stored.dump`
    # Format 1 has none of the fields below. The group that wrote it is past its start, and holds nothing back.
    ordering: bytes = b""  # from `Ordering.dump`
    backfill: Backfill = msgspec.field(default_factory=lambda: Backfill(started=0, done=True))
    room: Room = msgspec.field(default_factory=Room)
    history: bool = False  # `Judge.history`
    events: int = 0  # `Judge.events`
    history_log: str = ""  # `Judge.log`, which differs from `log` after a restore from a backup

    @classmethod
    def of(cls, judge: Judge, log: str) -> Self:
        """It shares nothing with the judge, which may go on."""
        first = log, judge.offset, sorted(judge.watermarks.items()), stored.dump(judge.plant), judge.ordering.dump()
        return cls(*first, deepcopy(judge.backfill), deepcopy(judge.room), judge.history, judge.events, judge.log)

    def judge(self) -> Judge:
        try:
            plant = stored.load(self.plant)
        except stored.StateError as error:
            raise PipelineError(str(error)) from error
        ordering = Ordering.load(self.ordering) if self.ordering else Ordering()
        rest = deepcopy(self.backfill), deepcopy(self.room), self.history, self.events, self.history_log or self.log
        return Judge(plant, dict(self.watermarks), self.offset, ordering, *rest)

    def chunks(self, shard: int, writer: str, max_bytes: int = CHUNK_BYTES) -> dict[ChunkKey, bytes]:
        """The records to write to the table. It may be called from any thread."""
        body = bytes(cramjam.zstd.compress(msgspec.msgpack.encode(self), level=1))
        data = bytes([VERSION]) + xxhash.xxh3_64_digest(body) + body
        size = min(max_bytes, CHUNK_BYTES)
        starts = range(0, len(data), size)
        return {
            ChunkKey(shard, self.offset, writer, n, len(starts)): data[at : at + size] for n, at in enumerate(starts)
        }

    @classmethod
    def read(cls, chunks: Iterable[bytes]) -> Self | None:
        """None if it is damaged."""
        data = memoryview(b"".join(chunks))
        if data[1:9] != xxhash.xxh3_64_digest(data[9:]):
            return None
        if data[0] not in DECODERS:
            raise PipelineError(
                f"a snapshot has format {data[0]}, and this release reads {VERSION}: upgrade this worker"
            )
        return DECODERS[data[0]](memoryview(cramjam.zstd.decompress(data[9:])))


# For each format that a release has written, the function that reads its MessagePack as today's snapshot.
DECODERS: dict[int, Callable] = dict.fromkeys((1, 2), msgspec.msgpack.Decoder(Snapshot).decode)


class SnapshotIndex:
    """The stored chunks of one shard, and the offsets of its complete snapshots. The newest two are kept."""

    def __init__(self, keys: Iterable[ChunkKey] = (), whole: Iterable[int] = ()) -> None:
        self._keys, self._complete = set(keys), set(whole)

    @property
    def newest(self) -> int:
        return max(self._complete, default=0)

    @property
    def floor(self) -> int:
        """The offset of the older of the two that are kept. The log before it is not needed."""
        return sorted(self._complete)[-2] if len(self._complete) > 1 else 0

    def add(self, keys: Iterable[ChunkKey]) -> list[ChunkKey]:
        """Note a snapshot that is safely stored, and return the keys to delete.

        An incomplete one that is newer than `floor` stays for now. A worker that has lost the shard may still
        be writing it, and will trim the log in the belief that it exists.
        """
        for key in keys:
            self._keys.add(key)
            self._complete.add(key.offset)
        floor = self.floor
        obsolete = sorted(key for key in self._keys if key.offset < floor)
        self._keys.difference_update(obsolete)
        self._complete = {offset for offset in self._complete if offset >= floor}
        return obsolete


def restore(stored: Mapping[ChunkKey, bytes], log: str, log_start: int, log_end: int) -> tuple[Judge, SnapshotIndex]:
    """The judge of a shard's newest usable snapshot, or a new one if the log is still whole."""
    found: dict[tuple[int, str], list[ChunkKey]] = {}
    for key in sorted(stored):
        found.setdefault((key.offset, key.writer), []).append(key)
    whole = [keys for keys in found.values() if len(keys) == keys[0].chunks]
    judge = Judge(log=log)
    while whole:
        if snapshot := Snapshot.read(stored[key] for key in whole[-1]):
            if snapshot.log != log or snapshot.offset > log_end:
                raise PipelineError("its snapshots belong to a log that was deleted or has lost its end")
            judge = snapshot.judge()
            break
        whole.pop()
    if judge.offset < log_start:
        raise PipelineError(f"its log starts at offset {log_start}, and no usable snapshot reaches that far")
    return judge, SnapshotIndex(stored, (keys[0].offset for keys in whole))
