"""Input partitions, merged by Kafka timestamp.

Under a backlog each fetch covers another stretch of time in each partition. Taken as they come, the parts of a machine
that spans partitions would be judged far out of order, and one fault would look like several.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.pipeline.packets import Origin
from monitor.pipeline.records import KEY, VALUE, Header, column, headers, size_of
from monitor.pipeline.routers import UNLIMITED

FETCH_TIMEOUT = 5_000_000  # microseconds for which a partition that does not deliver holds up the others
CLOCK_TOLERANCE = 5_000_000  # microseconds; a timestamp that is further in the future says nothing of its partition


class Message(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: list[Header]


@dataclass(frozen=True)
class RawMessages:
    """Some messages of Kafka, as columns."""

    records: pa.ChunkedArray  # see `records`; in chunks, so that joining copies none of them
    offsets: NDArray[np.int64]
    timestamps: NDArray[np.int64]  # microseconds

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, part: slice | NDArray[np.intp]) -> "RawMessages":
        if isinstance(part, slice) and (size := len(range(len(self))[part])) in (0, len(self)):
            return self if size else NO_MESSAGES  # an empty slice would keep the bytes of all the messages alive
        some = self.records[part] if isinstance(part, slice) else self.records.take(part)
        return type(self)(some, self.offsets[part], self.timestamps[part])

    @classmethod
    def join(cls, runs: Sequence[Self]) -> Self:
        if len(runs) == 1:
            return runs[0]
        offsets, timestamps = np.concatenate([r.offsets for r in runs]), np.concatenate([r.timestamps for r in runs])
        chunks = [chunk for run in runs for chunk in run.records.chunks if len(chunk)]
        return cls(pa.chunked_array(chunks, pa.large_binary()), offsets, timestamps)

    @property
    def size(self) -> int:
        """In bytes, with keys and headers."""
        return size_of(self.records)

    def count_within(self, size: int) -> int:
        """How many of the messages begin within the first `size` bytes."""
        if self.size < size:
            return len(self)
        lengths = pc.binary_length(self.records).to_numpy()
        return int((lengths.cumsum() - lengths).searchsorted(size))

    def keys(self) -> pa.LargeBinaryArray:
        return column(self.records, KEY)

    def values(self) -> pa.LargeBinaryArray:
        return column(self.records, VALUE)

    def messages(self) -> list[Message]:
        """One object for each, which is slow."""
        found = headers(self.records)
        pairs = zip(self.keys().to_pylist(), self.values().to_pylist(), strict=True)
        return [Message(key, value, found.get(at, [])) for at, (key, value) in enumerate(pairs)]


NO_MESSAGES = RawMessages(pa.chunked_array([], pa.large_binary()), np.empty(0, np.int64), np.empty(0, np.int64))


class Piece(Protocol):
    """Fetched offsets, still packed, so that a backlog takes little memory. Some may hold no message."""

    start: int
    end: int

    def unpack(self, max_bytes: int) -> RawMessages:
        """Take out the next messages, at most one more than fit `max_bytes`, and move `start` past them."""


class PartitionBuffer:
    """One partition's messages between fetching and routing."""

    def __init__(self, origin: Origin, start: int) -> None:
        self.origin = origin
        self.fetched = start  # where the next piece must start
        self.behind = True  # the broker may have more already
        self.disorder = 0  # microseconds: the furthest that a timestamp has fallen behind an earlier one
        self._unpacked = self._last_fetch = start
        self._pieces: deque[Piece] = deque()
        self._run = NO_MESSAGES
        self._order = NO_MESSAGES.timestamps  # timestamps, but never falling: a partition's own order comes first
        self._latest = 0  # timestamp so far
        self._empty_since: int | None = None

    @property
    def position(self) -> int:
        """Every message before this offset has been taken."""
        offsets = self._run.offsets  # read once, since a scrape may ask while route runs
        return int(offsets[0]) if len(offsets) else self._unpacked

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

    def fill(self, max_bytes: int, now: int) -> None:
        """Unpack pieces until this many bytes are ready."""
        if not self._pieces:
            return
        runs, messages, size = [self._run], len(self._run), self._run.size
        while self._pieces and size < max_bytes:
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

    def peek(self, before: int) -> tuple[RawMessages, NDArray[np.int64]]:
        """The messages before a timestamp, and the numbers to merge them by. They stay until they are dropped."""
        cut = int(self._order.searchsorted(before))
        return self._run[:cut], self._order[:cut]

    def drop(self, count: int) -> None:
        self._run, self._order = self._run[count:], self._order[count:]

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
