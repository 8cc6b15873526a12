"""What a shard's log has told of the routers: how far each input partition has come."""

from collections.abc import Collection

import msgspec

from monitor.pipeline.packets import Partition, Progress

UNLIMITED = 1 << 62


class Mark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The latest `Progress` of one partition."""

    finished: int = 0
    clock: int = 0
    complete_before: int = 0
    router: Partition | None = None  # the first partition of its router, which stands for that router
    asked_at: int = 0  # since when a backlog has waited for it without hearing from it; 0 if none has
    timed_out: bool = False  # it is not waited for until it is heard from again


class Routers(msgspec.Struct):
    """It is stored in snapshots as it is."""

    marks: dict[Partition, Mark] = {}
    backlog: int = 0  # the latest that any router has met

    def hear(self, progress: Progress) -> None:
        self.backlog = max(self.backlog, progress.backlog)
        marks = {each: self._unheard(self.marks.get(each, Mark()), progress) for each in progress.others}
        for each in progress.partitions:
            finished = max(progress.finished, self.marks[each].finished if each in self.marks else 0)
            marks[each] = Mark(finished, progress.clock, progress.complete_before, progress.partitions[0])
        self.marks = marks

    @property
    def finished(self) -> int:
        """The latest backlog that is wholly in the log."""
        return min((mark.finished for mark in self.marks.values() if not mark.timed_out), default=UNLIMITED)

    @property
    def waiting(self) -> bool:
        return self.finished < self.backlog

    @property
    def complete_before(self) -> int:
        """No event with an older timestamp is expected from any partition."""
        return min((mark.complete_before for mark in self._unfinished(self.backlog)), default=UNLIMITED)

    @property
    def count(self) -> int:
        """How many routers there are. Those that have not been heard from count as one."""
        return len({mark.router for mark in self.marks.values()})

    def slowest_clock(self, backlog: int, without: Collection[Partition]) -> int:
        """The timestamp that the slowest router of the other partitions has reached in this backlog."""
        return min((mark.clock for mark in self._unfinished(backlog, without)), default=UNLIMITED)

    def _unfinished(self, backlog: int, without: Collection[Partition] = ()) -> list[Mark]:
        others = (mark for partition, mark in self.marks.items() if partition not in without)
        return [mark for mark in others if mark.finished < backlog and not mark.timed_out]

    def _unheard(self, mark: Mark, progress: Progress) -> Mark:
        """The mark of a partition that this progress is not about."""
        if mark.finished >= self.backlog or mark.timed_out:
            return mark
        if not mark.asked_at:
            return msgspec.structs.replace(mark, asked_at=progress.time)
        return msgspec.structs.replace(mark, timed_out=progress.time - mark.asked_at > progress.timeout)
