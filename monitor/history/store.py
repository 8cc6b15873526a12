"""Writing the history. Rows wait in memory, and go into one file together with the offsets that they came from.

So after a crash the follower reads on from the last file, and whatever Kafka delivers twice is dropped here by name.
"""

import copy
import errno
import os
import shutil
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import filelock
import numpy as np
import polars as pl
import xxhash

from monitor.history.batch import Batch
from monitor.history.columns import DECISIONS, EVENTS, completed, decisions_frame
from monitor.history.folder import FORMAT, Folder, Gap, Metadata, Name, Progress, scan, size_in_memory
from monitor.history.names import HistoryError
from monitor.history.runs import with_runs
from monitor.history.shard import Shard, shard_numbers
from monitor.history.statistics import false_alarms_allowed
from monitor.pipeline.recording import Rows

Clock = Callable[[], datetime]

# What may wait in memory: for one shard, some 250,000 events, and for all together.
SHARD_BYTES, WAITING_BYTES = 45_000_000, 150_000_000
SPARE_BYTES = 100_000_000


def now() -> datetime:
    return datetime.now(UTC)


class Writer:
    """Appends to one folder. If `flush` fails, nothing is lost, and it can be called again."""

    def __init__(self, folder: Folder, clock: Clock) -> None:
        self.folder, self.clock = folder, clock
        folder.tidy()
        files = folder.files()
        self._written = files[-1].name.last if files else 0
        self._stored = files[-1].metadata.progress if files else Progress()
        self.progress = copy.deepcopy(self._stored)

    @property
    def changed(self) -> bool:
        return self.progress != self._stored

    def _write(self, rows: pl.DataFrame, allowed: float = 0.0) -> None:
        time, number = self.clock(), self._written + 1
        metadata = Metadata(FORMAT, self.progress, time, time, false_alarms_allowed=allowed)
        self.folder.write(Name(number, number), rows, metadata)
        self._written, self._stored = number, copy.deepcopy(self.progress)


class EventWriter(Writer):
    def __init__(self, shard: Shard, clock: Clock) -> None:
        super().__init__(shard.folder, clock)
        self.shard = shard
        self._waiting: list[Batch] = []
        shard.newest()  # now, while no merge can take a file away

    @property
    def waiting_bytes(self) -> int:
        return sum(batch.size for batch in self._waiting)

    def add(self, rows: Rows) -> None:
        """Take a record, without the rows that came before. A jump in the numbers is noted as a gap."""
        log, shard, first = rows.start
        expected = self.progress.numbers.get(log, 0)
        if first + rows.covered <= expected:
            return
        if not self._waiting or self._waiting[-1].log != log:
            self._waiting.append(Batch(log, shard))
        self._waiting[-1].add(rows, expected)
        received = rows.columns["received"]
        if first > expected:
            self._note_gap(log, expected, first - expected, _time(received[:1]))
        self.progress.received = _time(received[-1:]) or self.progress.received
        self._settle_unread(log)
        self.progress.numbers[log] = first + rows.covered

    def flush(self) -> None:
        if not self.changed:
            return
        _require_room(self.folder.path.parents[1])
        parts = [with_runs(batch.frame(), self.shard.newest()) for batch in self._waiting if batch.rows]
        rows = pl.concat(parts, how="diagonal") if parts else pl.DataFrame(schema=EVENTS)
        self._write(rows, false_alarms_allowed(rows.lazy()))
        self._waiting = []
        self.shard.add(rows, self._written)

    def _note_gap(self, log: str, first: int, count: int, before: datetime | None) -> None:
        detail = (
            f"{count:,} events of shard {self.shard.number} are missing: Kafka deleted their records before the "
            "console read them, or a worker without [history] judged them"
        )
        after = self.progress.received
        gap = Gap(detail=detail, log=log, shard=self.shard.number, first=first, count=count, after=after, before=before)
        self.progress.gaps.append(gap)

    def _settle_unread(self, log: str) -> None:
        """Within one log the numbers have now told what was lost. The end of an older log stays unknown."""
        if self.progress.unread and self.progress.numbers and log not in self.progress.numbers:
            self.progress.gaps.append(self.progress.unread)
        self.progress.unread = None


class DecisionWriter(Writer):
    def __init__(self, folder: Folder, clock: Clock) -> None:
        super().__init__(folder, clock)
        self._waiting: list[pl.DataFrame] = []
        self._waiting_bytes = 0
        hashes = [_hashes(scan([file], DECISIONS).select("id").collect()["id"]) for file in folder.files()]
        self._seen = np.sort(np.concatenate([np.empty(0, np.uint64), *hashes]))

    @property
    def is_full(self) -> bool:
        return self._waiting_bytes >= SHARD_BYTES

    def add(self, documents: Sequence[bytes]) -> None:
        """Take decisions in JSON, without those whose `id` came before."""
        frame = decisions_frame(documents).unique("id", keep="first", maintain_order=True)
        hashes = _hashes(frame["id"])
        is_new = self._seen.searchsorted(hashes, "left") == self._seen.searchsorted(hashes, "right")
        if is_new.any():
            first = self.progress.numbers.get("", 0)
            frame = frame.filter(is_new).with_columns(number=pl.int_range(first, first + pl.len(), dtype=pl.Int64))
            self._waiting.append(completed(frame, DECISIONS))
            self._waiting_bytes += size_in_memory(frame)
            self.progress.numbers[""] = first + len(frame)
            new = np.sort(hashes[is_new])
            self._seen = np.insert(self._seen, self._seen.searchsorted(new), new)

    def flush(self) -> None:
        if self.changed:
            self._write(pl.concat([pl.DataFrame(schema=DECISIONS), *self._waiting]))
            self._waiting, self._waiting_bytes = [], 0


class Store:
    """The one writer of a history. A second one, in any process, is refused until this one is closed or dies."""

    def __init__(self, path: Path, durable: bool = True, clock: Clock = now) -> None:
        self.path, self.durable, self.clock = path, durable, clock
        self._lock = filelock.FileLock(path / "lock", blocking=False, thread_local=False)
        try:
            (path / "decisions").mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self.decisions = DecisionWriter(Folder(path / "decisions", durable), clock)
            self.shards: dict[int, EventWriter] = {}
            for number in shard_numbers(path):
                self.shard(number)
        except filelock.Timeout:
            raise HistoryError(f"another console writes the history in {path}: stop it, or use that one") from None
        except OSError as error:
            raise HistoryError(f"cannot keep the history in {path}: {error.strerror}") from error

    def shard(self, number: int) -> EventWriter:
        if number not in self.shards:
            self.shards[number] = EventWriter(Shard(self.path, number, self.durable), self.clock)
        return self.shards[number]

    @property
    def is_full(self) -> bool:
        """Whether so much waits in memory that `flush_fullest` is due."""
        sizes = [writer.waiting_bytes for writer in self.shards.values()]
        return max(sizes, default=0) >= SHARD_BYTES or sum(sizes) >= WAITING_BYTES or self.decisions.is_full

    @property
    def changed(self) -> bool:
        return any(writer.changed for writer in (*self.shards.values(), self.decisions))

    def flush(self) -> None:
        """Events first, so that the parts of an incident are there when it is. Decisions even if that fails."""
        try:
            for writer in self.shards.values():
                writer.flush()
        finally:
            self.decisions.flush()

    def flush_fullest(self) -> None:
        """With a backlog, the other shards go on filling, so that files come out large and need no merging."""
        try:
            if self.shards:
                max(self.shards.values(), key=lambda writer: writer.waiting_bytes).flush()
        finally:
            self.decisions.flush()

    def save_indexes(self) -> None:
        for writer in list(self.shards.values()):
            writer.shard.save_index()

    def close(self) -> None:
        """Rows that were not flushed are dropped, and will be read from Kafka again."""
        self._lock.release()


def _require_room(path: Path) -> None:
    """Events leave the last of a disk to decisions, and to expiry, which must write before it can free anything."""
    total, _, free = shutil.disk_usage(path)
    if free < min(SPARE_BYTES, total // 50):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _time(microseconds: np.ndarray) -> datetime | None:
    """Of an array with one time or none."""
    return datetime.fromtimestamp(microseconds[0] / 1e6, UTC) if microseconds.any() else None


def _hashes(ids: pl.Series) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(id.encode()) for id in ids.to_list()], np.uint64)
