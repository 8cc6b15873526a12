"""A shard that this worker holds: its judge, and where it stands with its log and its snapshots."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from monitor.pipeline.judge import Judge, JudgeOutput
from monitor.pipeline.schedule import Schedule
from monitor.pipeline.snapshots import SnapshotIndex


@dataclass
class Shard:
    number: int
    judge: Judge
    index: SnapshotIndex
    caught_up_at: int  # before this offset it is going over old ground, and its verdicts may be out of date
    schedule: Schedule
    trimmed_to: int = 0
    unread: deque[tuple[int, bytes | None]] = field(default_factory=deque)  # fetched records, with their offsets
    fetched: int = 0  # the offset after those
    counted: int | None = None  # its tracks, as last written to the logs

    @property
    def up_to_date(self) -> bool:
        return self.judge.offset >= self.caught_up_at

    @property
    def count_is_stale(self) -> bool:
        room = self.judge.room
        return self.counted is None or max(abs(len(self.judge.plant) - self.counted), room.supposed) > room.own // 100

    @property
    def changed(self) -> bool:
        return self.judge.offset > self.index.newest

    def read_next(self) -> Iterator[JudgeOutput]:
        """Judge the first unread record, and note what a replay of it would cost."""
        began = time.thread_time()
        for output in self.judge.read(*self.unread.popleft()):
            self.schedule.events += output.applied
            self.schedule.replay += time.thread_time() - began
            yield output
            began = time.thread_time()
        self.schedule.replay += time.thread_time() - began
