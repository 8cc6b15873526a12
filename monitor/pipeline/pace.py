"""A router's part in ordering a backlog: what it tells the logs, and when it waits for the other routers."""

from collections import deque
from collections.abc import Sequence

from monitor.pipeline.packets import Partition, Progress
from monitor.pipeline.routers import Routers

LEAD_BYTES = 12 << 20  # that a router may be ahead of the slowest, since judge must hold them


class Pace:
    """The fields are those of `Progress`. Times are microseconds since 1970."""

    def __init__(self, partitions: list[Partition], others: list[Partition], timeout: int) -> None:
        self.partitions, self.others, self.timeout = partitions, others, timeout
        self.backlog = self.finished = self.clock = self.complete_before = 0
        self._rounds: deque[tuple[int, int]] = deque()  # the clock and weight of those that may be ahead

    @property
    def catching_up(self) -> bool:
        return self.finished < self.backlog

    def progress(self, now: int) -> Progress:
        where = self.backlog, self.finished, self.clock, self.complete_before
        return Progress(now, self.partitions, self.others, *where, self.timeout)

    def begin(self, now: int) -> None:
        """Begin a new backlog. Judge will hold its events until every router has answered."""
        self.backlog = max(now, self.backlog + 1, self.finished + 1)

    def join(self, backlog: int) -> None:
        """Take part in a backlog that another router has begun."""
        self.backlog = max(self.backlog, backlog)

    def finish(self, backlog: int) -> None:
        """All that the partitions held when this backlog began has been routed, and is acknowledged."""
        self.finished = max(self.finished, backlog)
        if not self.catching_up:
            self.clock = self.complete_before = 0
            self._rounds.clear()

    def advance(self, clock: int, complete_before: int, weight: int) -> None:
        """Note a round. The timestamps are in milliseconds."""
        if self.catching_up:
            self.clock, self.complete_before = clock, complete_before
            if self.others:
                self._rounds.append((clock, weight))

    def must_wait(self, views: Sequence[Routers]) -> bool:
        """True if this router is too far ahead, as seen in the logs that this worker reads. The slowest never is."""
        own = set(self.partitions)
        slowest = max((view.slowest_clock(self.backlog, own) for view in views), default=self.clock)
        self._rounds = deque((clock, weight) for clock, weight in self._rounds if clock > slowest)
        return self.clock > slowest and sum(weight for _, weight in self._rounds) > LEAD_BYTES
