"""A history, sorted by track. A single result is held in one byte, a reading in eight and a count in sixteen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.baselines import shift_between
from monitor.core.events import LARGEST_VALUE, MAX_TRACKS, NO_TIME, Events, Subject
from monitor.core.extras import as_numbers
from monitor.core.kinds import IS_ACTION, TRACK_KIND, Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Hypothesis, Profile
from monitor.core.results import Judged

Mask = NDArray[np.bool_]

MICROSECONDS_AN_HOUR = 3.6e9
SPECIFICATION = ("lsl", "usl", "nominal")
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
    """Events of one kind, in order. A subgroup is a reading whose amount is above 1."""

    kind: Kind
    outcome: Floats
    amount: Floats
    below: Mask  # the reading is a detection limit
    sample_sd: Floats  # of a subgroup; else NaN

    def take(self, which: NDArray | slice) -> "Series":
        return Series(self.kind, self.outcome[which], self.amount[which], self.below[which], self.sample_sd[which])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        kinds, *columns = zip(*parts, strict=True)
        outcome, amount, below, sample_sd = map(np.concatenate, columns)
        return cls(kinds[0], outcome.astype(float, copy=False), amount, below, sample_sd)


@dataclass
class Stream:
    """The events of one machine, characteristic, stream and kind, in pieces as they came."""

    kind: Kind
    products: dict[str, int] = field(default_factory=dict)  # each name's number
    specifications: dict[int, dict[str, float]] = field(default_factory=dict)  # the latest, by product number
    changes_over: bool = False  # within some product, by its limits
    pieces: list[tuple[Series, NDArray]] = field(default_factory=list)  # with each event's product number
    earliest: float = np.inf
    latest: float = -np.inf
    made: float = 0.0  # the amount after the first event, with what was left out on request

    def add(self, series: Series, product: NDArray[np.int32]) -> None:
        is_single = self.kind == Kind.COUNT and series.amount.max() == 1
        outcome = series.outcome.astype(np.uint8 if is_single else float)
        packed = Series(self.kind, outcome, _packed(series.amount), _packed(series.below), _packed(series.sample_sd))
        self.pieces.append((packed, _packed(product)))

    def count_output(self, amount: Floats, time: NDArray[np.int64]) -> None:
        if (timed := time != NO_TIME).any():
            self.made += amount[timed][1 if self.earliest == np.inf else 0 :].sum()
            self.earliest, self.latest = min(self.earliest, time[timed].min()), max(self.latest, time.max())

    def note_specifications(self, limits: Floats, product: NDArray[np.int32]) -> None:
        """`limits` has a row for each event, as in SPECIFICATION."""
        keyed = np.column_stack([product, limits]).view(np.int64)
        differs = np.append(True, (keyed[1:] != keyed[:-1]).any(axis=1))
        for number, row in zip(product[differs].tolist(), limits[differs].tolist(), strict=True):
            known = self.specifications.setdefault(number, {})
            before: Any = tuple(known.get(key, math.nan) for key in SPECIFICATION)
            self.changes_over |= bool(shift_between(before, row))
            known |= {key: value for key, value in zip(SPECIFICATION, row, strict=True) if not math.isnan(value)}

    def unpack(self) -> tuple[Series, NDArray]:
        """The events, and each one's product number."""
        series, products = zip(*self.pieces, strict=True)
        return Series.joined(series), np.concatenate(products)

    @property
    def per_hour(self) -> float | None:
        if self.latest <= self.earliest:
            return None
        return float(self.made / (self.latest - self.earliest) * MICROSECONDS_AN_HOUR)


def _packed(column: NDArray) -> NDArray:
    """A column that holds one value throughout takes no memory."""
    constant = np.broadcast_to(column[0], len(column))
    return constant if np.array_equal(column, constant, equal_nan=True) else column.copy()


class History:
    def __init__(self, profiles: Sequence[Profile] = ()) -> None:
        self.events = 0
        self._streams: dict[tuple[str, str, Kind, str], Stream] = {}
        given = [replace(profile, name=str(place)) for place, profile in enumerate(profiles)]
        self._plant = Plant([*given, *CATCH_ALL])

    @property
    def sources(self) -> dict[tuple[str, str, Kind], dict[str, Stream]]:
        """The streams that have events, by machine, characteristic and kind, and then by name. All are sorted."""
        found: dict[tuple[str, str, Kind], dict[str, Stream]] = {}
        for (machine, characteristic, kind, name), stream in sorted(self._streams.items()):
            if stream.pieces:
                found.setdefault((machine, characteristic, kind), {})[name] = stream
        return found

    def add(self, events: Events, left_out: Mask | None = None) -> Judged:
        """Keep what a monitor would weigh: no repeated id, no retest, and running totals as differences.

        Events that are `left_out` still move the running totals. The result says what was refused or dropped.
        """
        amount, outcome, used, judged = events.amount, events.outcome, ~IS_ACTION[events.kind], Judged()
        if {"id", "part"} & events.extras.keys() or (events.kind == Kind.TOTALS).any():
            judged = self._plant.apply(events, trace=True)
            assert judged.trace
            amount, outcome, used = judged.trace.amount, judged.trace.outcome, judged.trace.track >= 0
        below, sample_sd = _numbers(events, "below") == 1, _numbers(events, "sample_sd")
        has_limits = events.extras.keys() & SPECIFICATION
        limits = np.column_stack([_numbers(events, key) for key in SPECIFICATION]) if has_limits else None
        for stream, rows, product in self._by_stream(events, np.flatnonzero(used & (amount > 0))):
            stream.count_output(amount[rows], events.time[rows])
            if left_out is not None:
                rows, product = rows[~left_out[rows]], product[~left_out[rows]]
            if len(rows):
                stream.add(Series(stream.kind, outcome[rows], amount[rows], below[rows], sample_sd[rows]), product)
                if limits is not None:
                    stream.note_specifications(limits[rows], product)
            self.events += len(rows)
        return judged

    def _by_stream(self, events: Events, rows: NDArray) -> list[tuple[Stream, NDArray, NDArray]]:
        """Each stream that occurs among these rows, with its own rows and their product numbers."""
        codes = events.subject[rows] * np.int64(len(Kind)) + TRACK_KIND[events.kind[rows]]
        streams: dict[int, tuple[int, Stream]] = {}
        place_of, product_of = np.zeros((2, len(Kind) * len(events.subjects)), np.int32)
        for code in np.flatnonzero(np.bincount(codes)).tolist():
            number, kind = divmod(code, len(Kind))
            subject = Subject.of(events.subjects[number])
            stream = self._stream(subject, Kind(kind))
            place_of[code], _ = streams.setdefault(id(stream), (len(streams), stream))
            product_of[code] = stream.products.setdefault(subject.product, len(stream.products))
        members = indices_by_number(place_of[codes])
        return [(stream, rows[members[place]], product_of[codes[members[place]]]) for place, stream in streams.values()]

    def _stream(self, subject: Subject, kind: Kind) -> Stream:
        stream = self._streams.setdefault((subject.machine, subject.characteristic, kind, subject.stream), Stream(kind))
        if len(self._streams) > MAX_TRACKS:
            raise FitError(f"there are more than {MAX_TRACKS:,} tracks: does `machine` hold a serial number?")
        return stream


def indices_by_number(numbers: NDArray) -> list[NDArray]:
    """For 0, 1, 2 and so on up to the largest, the indices at which it stands, in order."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def _numbers(events: Events, name: str) -> Floats:
    """An extra as numbers, with NaN where an event lacks it."""
    return as_numbers(events.extras[name]) if name in events.extras else np.broadcast_to(np.nan, len(events))
