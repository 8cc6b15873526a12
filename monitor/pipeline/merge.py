"""Input partitions, merged by Kafka timestamp.

Under a backlog each fetch covers another stretch of time in each partition. Taken as they come, the parts of a machine
that spans partitions would be judged far out of order, and one fault would look like several.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from monitor.pipeline.packets import Origin
from monitor.pipeline.routers import UNLIMITED

FETCH_TIMEOUT = 5_000_000  # microseconds for which a partition that does not deliver holds up the others
CLOCK_TOLERANCE = 5_000_000  # microseconds; a timestamp that is further in the future says nothing of its partition


class Message(Protocol):
    """A Kafka record."""

    @property
    def offset(self) -> int: ...

    @property
    def key(self) -> bytes | None: ...

    @property
    def value(self) -> bytes | None: ...

    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...


def label_bytes(message: Message) -> int:
    """The size of its key and headers."""
    return len(message.key or b"") + sum(len(name) + len(value or b"") for name, value in message.headers)


def _no_numbers() -> NDArray[np.int64]:
    return np.empty(0, np.int64)


@dataclass
class RawMessages:
    """Messages, with the fields that are always needed as columns."""

    messages: list[Message] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    offsets: NDArray[np.int64] = field(default_factory=_no_numbers)
    timestamps: NDArray[np.int64] = field(default_factory=_no_numbers)  # microseconds
    size: int = 0  # bytes; in a slice, an estimate

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> Self:
        values = self.values[part]
        size = self.size * len(values) // max(1, len(self))
        return type(self)(self.messages[part], values, self.offsets[part], self.timestamps[part], size)

    @classmethod
    def join(cls, runs: Sequence[Self]) -> Self:
        if len(runs) == 1:
            return runs[0]
        offsets = np.concatenate([run.offsets for run in runs])
        whole = cls(offsets=offsets, timestamps=np.concatenate([run.timestamps for run in runs]))
        for run in runs:
            whole.messages += run.messages
            whole.values += run.values
            whole.size += run.size
        return whole


class Piece(Protocol):
    """Fetched offsets, still packed, so that a backlog takes little memory. Some may hold no message."""

    start: int
    end: int

    def unpack(self, max_bytes: int) -> RawMessages:
        """Take out the next messages, not many more than fill `max_bytes`, and move `start` past them."""


class PartitionBuffer:
    """One partition's messages between fetching and routing."""

    def __init__(self, origin: Origin, start: int) -> None:
        self.origin = origin
        self.fetched = start  # where the next piece must start
        self.behind = True  # the broker may have more already
        self.disorder = 0  # microseconds: the furthest that a timestamp has fallen behind an earlier one
        self._unpacked = self._last_fetch = start
        self._pieces: deque[Piece] = deque()
        self._run = RawMessages()
        self._order = _no_numbers()  # timestamps, but never falling: a partition's own order comes first
        self._latest = 0  # timestamp so far
        self._empty_since: int | None = None

    @property
    def position(self) -> int:
        """Every message before this offset has been taken."""
        return int(self._run.offsets[0]) if len(self._run) else self._unpacked

    @property
    def packed(self) -> bool:
        return bool(self._pieces)

    @property
    def full(self) -> bool:
        """True while more than one fetch waits to be unpacked. Nothing more should be fetched until then."""
        return self._unpacked < self._last_fetch

    def offer(self, pieces: Sequence[Piece], end: int | None) -> None:
        """`end` is where the partition ended when the broker last answered."""
        if pieces and pieces[0].start == self.fetched:
            self._pieces += pieces
            self._last_fetch, self.fetched = self.fetched, pieces[-1].end
        self.behind = end is None or self.fetched < end

    def fill(self, max_messages: int, max_bytes: int, now: int) -> None:
        """Unpack pieces until one of the limits is reached."""
        runs, messages, size = [self._run], len(self._run), self._run.size
        while self._pieces and messages < max_messages and size < max_bytes:
            piece = self._pieces[0]
            runs.append(piece.unpack(max_bytes - size))
            messages, size = messages + len(runs[-1]), size + runs[-1].size
            self._unpacked = piece.start
            if piece.start == piece.end:
                self._pieces.popleft()
        if len(runs) > 1:
            self._run = RawMessages.join(runs if len(self._run) else runs[1:])
            self._set_order(now, messages - len(runs[0]))

    def horizon(self, now: int) -> int:
        """The timestamp up to which other partitions may be routed without overtaking this one.

        It is UNLIMITED if this one is read to its end, or has delivered nothing for FETCH_TIMEOUT.
        """
        more = self.behind or bool(self._pieces)
        if len(self._run) or not more:
            self._empty_since = None
            return int(self._order[-1]) if more else UNLIMITED
        if self._empty_since is None:
            self._empty_since = now
        return -1 if 0 <= now - self._empty_since < FETCH_TIMEOUT else UNLIMITED

    def has_before(self, timestamp: int) -> bool:
        return len(self._run) > 0 and self._order[0] < timestamp

    def take(self, before: int) -> tuple[RawMessages, NDArray[np.int64]]:
        """The messages before a timestamp, and the numbers to merge them by."""
        run, order = self._run, self._order
        cut = int(order.searchsorted(before))
        self._run, self._order = run[cut:], order[cut:]
        return (run, order) if cut == len(run) else (run[:cut], order[:cut])

    def forget_disorder(self) -> None:
        self.disorder = self._latest = 0

    def _set_order(self, now: int, new: int) -> None:
        """The last `new` messages have just been unpacked."""
        timestamps = self._run.timestamps
        believed = timestamps <= now + CLOCK_TOLERANCE
        # Or a clock that is a year ahead would hold its partition back until the others end.
        self._order = np.maximum.accumulate(np.where(believed, timestamps, 0))
        if new:
            latest = np.maximum(self._order[-new:], self._latest)
            self.disorder = max(self.disorder, int((latest - timestamps[-new:]).max()))
            self._latest = int(latest[-1])
