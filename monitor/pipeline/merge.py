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

FETCH_TIMEOUT = 5_000_000  # microseconds for which a partition that does not deliver holds up the others


def _no_numbers() -> NDArray[np.int64]:
    return np.empty(0, np.int64)


@dataclass
class RawMessages:
    """Messages as columns. `keys` and `headers` stay empty unless the parser needs them."""

    values: list[bytes | None] = field(default_factory=list)
    offsets: NDArray[np.int64] = field(default_factory=_no_numbers)
    timestamps: NDArray[np.int64] = field(default_factory=_no_numbers)  # microseconds
    keys: list[bytes | None] = field(default_factory=list)
    headers: list[Sequence[tuple[str, bytes | None]]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> Self:
        columns = self.values[part], self.offsets[part], self.timestamps[part], self.keys[part], self.headers[part]
        return type(self)(*columns)

    @classmethod
    def join(cls, runs: Sequence[Self]) -> Self:
        if len(runs) == 1:
            return runs[0]
        offsets = np.concatenate([run.offsets for run in runs])
        whole = cls(offsets=offsets, timestamps=np.concatenate([run.timestamps for run in runs]))
        for run in runs:
            whole.values += run.values
            whole.keys += run.keys
            whole.headers += run.headers
        return whole


class Piece(Protocol):
    """Fetched offsets, still packed, so that a backlog takes little memory. Some may hold no message."""

    start: int
    end: int

    def unpack(self, keys: bool, headers: bool) -> RawMessages: ...


class PartitionBuffer:
    """One partition's messages between fetching and routing."""

    def __init__(self, origin: Origin, start: int) -> None:
        self.origin = origin
        self.fetched = start  # where the next piece must start
        self.behind = True  # the broker may have more already
        self._unpacked = self._last_fetch = start
        self._pieces: deque[Piece] = deque()
        self._run = RawMessages()
        self._order = _no_numbers()  # timestamps, but never falling: a partition's own order comes first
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

    def fill(self, quota: int, now: int, keys: bool, headers: bool) -> None:
        """Unpack pieces until `quota` messages are ready."""
        runs, held = [self._run], len(self._run)
        while self._pieces and held < quota:
            piece = self._pieces.popleft()
            runs.append(piece.unpack(keys, headers))
            held += len(runs[-1])
            self._unpacked = piece.end
        if len(runs) > 1:
            self._run = RawMessages.join(runs if len(self._run) else runs[1:])
            # Capped, or a clock that is a year ahead would hold its partition back until the others end.
            self._order = np.maximum.accumulate(np.minimum(self._run.timestamps, now))

    def horizon(self, now: int) -> int:
        """The timestamp up to which other partitions may be routed without overtaking this one.

        It is unlimited if this one is read to its end, or has delivered nothing for FETCH_TIMEOUT.
        """
        more = self.behind or bool(self._pieces)
        if len(self._run) or not more:
            self._empty_since = None
            return int(self._order[-1]) if more else np.iinfo(np.int64).max
        if self._empty_since is None:
            self._empty_since = now
        return -1 if 0 <= now - self._empty_since < FETCH_TIMEOUT else np.iinfo(np.int64).max

    def take(self, horizon: int) -> tuple[RawMessages, NDArray[np.int64]]:
        """The messages up to the horizon, and the numbers to merge them by."""
        run, order = self._run, self._order
        cut = int(order.searchsorted(horizon, "right"))
        self._run, self._order = run[cut:], order[cut:]
        return (run, order) if cut == len(run) else (run[:cut], order[:cut])
