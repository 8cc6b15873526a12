"""A history, sorted by track. A single result is held in one byte, a reading in eight and a count in sixteen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.events import LARGEST_VALUE, NO_TIME, Events, Refusal, Subject
from monitor.core.kinds import IS_ACTION, TRACK_KIND, Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Hypothesis, Profile

MOST_TRACKS = 200_000
MICROSECONDS_AN_HOUR = 3.6e9
# Profiles that fit any event and conclude nothing. Their tracks are only there to remember ids, parts and totals.
_ALIKE = {"good": Hypothesis(rate=0.5), "same": Hypothesis(rate=0.5)}
CATCH_ALL = (
    Profile("parts", kind="parts", hypotheses=_ALIKE),
    Profile("defects", kind="defects", hypotheses=_ALIKE),
    Profile("values", target=0, sigma=LARGEST_VALUE, bad_shift=LARGEST_VALUE, blind=False),
)


class FitError(Exception):
    """The message is for the user."""


class Series(NamedTuple):
    kind: Kind
    outcome: Floats
    amount: Floats

    def take(self, which: NDArray | slice) -> "Series":
        return Series(self.kind, self.outcome[which], self.amount[which])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(parts[0].kind, *(np.concatenate([part[column] for part in parts]) for column in (1, 2)))


@dataclass
class Stream:
    """The events of one machine, characteristic, stream and kind, in pieces as they came."""

    kind: Kind
    products: dict[str, int] = field(default_factory=dict)
    pieces: list[tuple[NDArray, NDArray, NDArray]] = field(default_factory=list)
    earliest: float = np.inf
    latest: float = -np.inf

    def add(self, outcome: Floats, amount: Floats, product: NDArray[np.int32], time: NDArray[np.int64]) -> None:
        singles = self.kind == Kind.COUNT and amount.max() == 1
        self.pieces.append((outcome.astype(np.uint8 if singles else float), _packed(amount), _packed(product)))
        if len(time := time[time != NO_TIME]):
            self.earliest, self.latest = min(self.earliest, time.min()), max(self.latest, time.max())

    def unpack(self) -> tuple[Series, NDArray]:
        """The events, and each one's index into `products`."""
        outcome, amount, product = map(np.concatenate, zip(*self.pieces, strict=True))
        return Series(self.kind, outcome.astype(float), amount), product

    @property
    def per_hour(self) -> float | None:
        if self.latest <= self.earliest:
            return None
        amount = sum(piece[1].sum() for piece in self.pieces) - self.pieces[0][1][0]
        return float(amount / (self.latest - self.earliest) * MICROSECONDS_AN_HOUR)


def _packed(column: NDArray) -> NDArray:
    return np.broadcast_to(column[0], len(column)) if column.min() == column.max() else column.copy()


class History:
    def __init__(self, profiles: Sequence[Profile] = ()) -> None:
        self.sources: dict[tuple[str, str, Kind], dict[str, Stream]] = {}  # by machine, characteristic and kind
        self.events = self._streams = 0
        given = [replace(profile, name=str(place)) for place, profile in enumerate(profiles)]
        self._plant = Plant([*given, *CATCH_ALL], MOST_TRACKS)

    def add(self, events: Events) -> list[Refusal]:
        """Keep what a monitor would weigh: no repeated id, no retest, and running totals as differences."""
        amount, outcome, refused = events.amount, events.outcome, []
        used = ~IS_ACTION[events.kind]
        if {"id", "part"} & events.extras.keys() or (events.kind == Kind.TOTALS).any():
            judged = self._plant.apply(events, trace=True)
            assert judged.trace
            amount, outcome, used = judged.trace.amount, judged.trace.outcome, judged.trace.track >= 0
            refused = judged.refused
        rows = np.flatnonzero(used & (amount > 0))
        kinds = TRACK_KIND[events.kind[rows]]
        streams, stream, product = self._places(events.subjects, events.subject[rows] * np.int64(len(Kind)) + kinds)
        order = np.argsort(stream, kind="stable")
        rows = rows[order]
        columns: list[NDArray] = [outcome[rows], amount[rows], product[order], events.time[rows]]
        ends = np.cumsum(np.bincount(stream)).tolist()
        for one, start, end in zip(streams, [0, *ends], ends, strict=False):
            one.add(*(column[start:end] for column in columns))
        self.events += len(rows)
        return refused

    def _places(self, subjects: list[str], codes: NDArray[np.int64]) -> tuple[list[Stream], NDArray, NDArray]:
        """The streams that occur, and for each event the index of its stream and of its product."""
        streams: dict[int, tuple[int, Stream]] = {}
        places = np.zeros((2, len(Kind) * len(subjects)), np.int32)
        for code in np.flatnonzero(np.bincount(codes)).tolist():
            number, kind = divmod(code, len(Kind))
            stream = self._stream(subject := Subject.of(subjects[number]), Kind(kind))
            index, _ = streams.setdefault(id(stream), (len(streams), stream))
            places[:, code] = index, stream.products.setdefault(subject.product, len(stream.products))
        return [stream for _, stream in streams.values()], places[0, codes], places[1, codes]

    def _stream(self, subject: Subject, kind: Kind) -> Stream:
        streams = self.sources.setdefault((subject.machine, subject.characteristic, kind), {})
        if subject.stream not in streams:
            streams[subject.stream] = Stream(kind)
            self._streams += 1
            if self._streams > MOST_TRACKS:
                raise FitError(f"there are more than {MOST_TRACKS:,} tracks: does `machine` hold a serial number?")
        return streams[subject.stream]
