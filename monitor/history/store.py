"""Writing the history. Rows wait in memory, and go into one file together with the offsets that they came from.

So after a crash the follower reads on from the last file, and whatever Kafka delivers twice is dropped here by name.
"""

import copy
import errno
import os
import shutil
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import filelock
import numpy as np
import polars as pl
import xxhash

from monitor.history.columns import DECISIONS, EVENTS, completed, decisions_frame, events_frame
from monitor.history.folder import FORMAT, Folder, Gap, Metadata, Name, Progress, scan, size_in_memory
from monitor.history.names import HistoryError
from monitor.history.runs import by_track, with_runs
from monitor.history.shard import Shard, shard_numbers
from monitor.history.statistics import false_alarms_allowed
from monitor.pipeline.recording import Rows

Clock = Callable[[], datetime]

WAITING_BYTES = 150_000_000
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
        self._waiting: list[pl.DataFrame] = []
        self.waiting_bytes = 0

    def _keep(self, rows: pl.DataFrame) -> None:
        self._waiting.append(rows)
        self.waiting_bytes += size_in_memory(rows)

    @property
    def changed(self) -> bool:
        return bool(self._waiting) or self.progress != self._stored

    def _write(self, rows: pl.DataFrame, allowed: float = 0.0) -> None:
        time, number = self.clock(), self._written + 1
        metadata = Metadata(FORMAT, self.progress, time, time, false_alarms_allowed=allowed)
        self.folder.write(Name(number, number), rows, metadata)
        self._written, self._stored = number, copy.deepcopy(self.progress)
        self._waiting, self.waiting_bytes = [], 0


class EventWriter(Writer):
    def __init__(self, shard: Shard, clock: Clock) -> None:
        super().__init__(shard.folder, clock)
        self.shard = shard
        shard.newest()  # now, while no merge can take a file away

    def add(self, rows: Rows) -> None:
        """Take a record, without the rows that came before. A jump in the numbers is noted as a gap."""
        log, _, first = rows.start
        expected = self.progress.numbers.get(log, 0)
        if first + rows.covered <= expected:
            return
        frame = events_frame(rows)
        if first > expected:
            self._note_gap(log, expected, first - expected, frame["received"].first())
        elif first < expected:
            frame = frame.filter(pl.col("number") >= expected)
        self._keep(frame)
        self.progress.received = frame["received"].last() or self.progress.received
        self._settle_unread(log)
        self.progress.numbers[log] = first + rows.covered

    def flush(self) -> None:
        if not self.changed:
            return
        _require_room(self.folder.path.parents[1])
        newest = self.shard.newest()
        filled = [frame for frame in self._waiting if len(frame)]
        logs = [pl.concat(frames, how="diagonal") for _, frames in groupby(filled, lambda frame: frame["log"][0])]
        parts = [with_runs(by_track(rows), newest) for rows in logs] or [pl.DataFrame(schema=EVENTS)]
        rows = pl.concat(parts, how="diagonal")
        self._write(rows, false_alarms_allowed(rows.lazy()))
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
        hashes = [_hashes(scan([file], DECISIONS).select("id").collect()["id"]) for file in folder.files()]
        self._seen = np.sort(np.concatenate([np.empty(0, np.uint64), *hashes]))

    @property
    def is_full(self) -> bool:
        return self.waiting_bytes >= WAITING_BYTES // 4

    def add(self, documents: Sequence[bytes]) -> None:
        """Take decisions in JSON, without those whose `id` came before."""
        frame = decisions_frame(documents).unique("id", keep="first", maintain_order=True)
        hashes = _hashes(frame["id"])
        is_new = self._seen.searchsorted(hashes, "left") == self._seen.searchsorted(hashes, "right")
        if is_new.any():
            first = self.progress.numbers.get("", 0)
            frame = frame.filter(is_new).with_columns(number=pl.int_range(first, first + pl.len(), dtype=pl.Int64))
            self._keep(completed(frame, DECISIONS))
            self.progress.numbers[""] = first + len(frame)
            new = np.sort(hashes[is_new])
            self._seen = np.insert(self._seen, self._seen.searchsorted(new), new)

    def flush(self) -> None:
        if self.changed:
            self._write(pl.concat([pl.DataFrame(schema=DECISIONS), *self._waiting]))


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
        """Whether so much waits in memory that it should be flushed."""
        return sum(writer.waiting_bytes for writer in self.shards.values()) >= WAITING_BYTES or self.decisions.is_full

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


def _hashes(ids: pl.Series) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(id.encode()) for id in ids.to_list()], np.uint64)
