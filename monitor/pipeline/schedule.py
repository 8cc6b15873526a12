"""When a shard's next snapshot is due. This only trades writing against replay: the log loses nothing."""

from dataclasses import dataclass

BYTES_PER_EVENT = 512  # of snapshot that one event pays for: eight times a small message
SMALL = 32 << 10  # bytes; a snapshot of this size is always worth writing
MAX_AGE = 86_400.0  # seconds


@dataclass
class Schedule:
    """Times are seconds by any one clock."""

    every: float  # the usual time between snapshots
    max_replay: float  # of judging that a recovery may have to do again
    taken_at: float
    size: int = 0  # of the last snapshot, in bytes
    events: int = 0  # since then
    replay: float = 0.0  # spent on judging since then

    def is_due(self, now: float) -> bool:
        """A large state that changes slowly waits, or its snapshots would be hundreds of times the input."""
        age, paid_for = now - self.taken_at, self.size <= max(SMALL, self.events * BYTES_PER_EVENT)
        return self.replay > self.max_replay or age >= (self.every if paid_for else MAX_AGE)

    def restart(self, now: float) -> None:
        self.taken_at, self.events, self.replay = now, 0, 0.0
