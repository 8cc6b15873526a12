"""Every track's curves, in bounded memory however long the history is.

A track has a fixed number of buckets. When they are full, neighbours merge, and each then holds twice the events.
A bucket keeps sums and extremes, never a sample, so no peak is lost. The more tracks, the fewer buckets each has.
"""

from enum import IntFlag

import numba
import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats, grown
from monitor.core.events import NO_TIME
from monitor.core.results import Trace

MOST_BUCKETS, FEWEST_BUCKETS, ALL_BUCKETS = 512, 2, 2**18
MOST_CURVES = 8  # of evidence; the last one stands for all further hypotheses

# A bucket's columns. The first four are sums, MARKS is a set, and the rest are maxima: a minimum is kept negated.
AMOUNT, OUTCOME, ESTIMATES, ESTIMATE_SUM, MARKS = range(5)
MINUS_FIRST_TIME, MINUS_LOWEST, HIGHEST, MINUS_LOW, HIGH, VERDICT, EVIDENCE = range(5, 12)
EMPTY = np.array([0.0] * (MARKS + 1) + [-np.inf] * (EVIDENCE - MARKS - 1 + MOST_CURVES))


class Mark(IntFlag):
    """The page's script knows these by their numbers."""

    ALARM = 1
    CLEAR = 2
    RESET = 4
    OUT_OF_SPEC = 8
    ACCEPT = 16
    REJECT = 32


class Curves:
    def __init__(self) -> None:
        self.buckets = np.empty((0, MOST_BUCKETS, len(EMPTY)))
        self.events = np.zeros(0, np.int64)
        self.shifts = np.zeros(0, np.int64)  # a bucket holds two to this power events
        self.tracks = 0

    @property
    def width(self) -> int:
        return self.buckets.shape[1]

    def make_room(self, tracks: int) -> None:
        while tracks * self.width > ALL_BUCKETS and self.width > FEWEST_BUCKETS:
            for row in np.flatnonzero(self.events > (self.width // 2) << self.shifts):
                _merge(self.buckets[row])
                self.shifts[row] += 1
            self.buckets = self.buckets[: self.tracks, : self.width // 2].copy()
            self.events, self.shifts = self.events[: self.tracks], self.shifts[: self.tracks]
        self.buckets, self.events, self.shifts = (grown(x, tracks) for x in (self.buckets, self.events, self.shifts))
        self.buckets[self.tracks : tracks] = EMPTY
        self.tracks = tracks

    def add(self, rows: NDArray[np.int64], trace: Trace, time: NDArray[np.int64]) -> None:
        """`rows` holds each event's track, or -1."""
        seconds = np.where(time == NO_TIME, np.inf, time // 1_000_000)
        data = trace.amount, trace.outcome, seconds, trace.verdict, trace.evidence_db, trace.estimate
        _add(self.buckets, self.events, self.shifts, rows, *data)

    def mark(self, row: int, number: int, mark: int, band: tuple[float, float, float] | None) -> None:
        """Note a decision at a track's event, with the mean, low and high that it stated."""
        bucket = self.buckets[row, max(number - 1, 0) >> self.shifts[row]]
        bucket[MARKS] = int(bucket[MARKS]) | mark
        if band:
            _add_estimate(bucket, *band)

    def of(self, row: int, most: int) -> tuple[Floats, int]:
        """A track's used buckets, merged until there are at most so many, and the events in each."""
        buckets, span = self.buckets[row].copy(), 1 << int(self.shifts[row])
        while self.events[row] > most * span:
            _merge(buckets)
            span *= 2
        return buckets[: -(-self.events[row] // span)], span


@numba.njit(cache=True)
def _merge(buckets: Floats) -> None:
    half = len(buckets) // 2
    for i in range(half):
        for column in range(buckets.shape[1]):
            a, b = buckets[2 * i, column], buckets[2 * i + 1, column]
            buckets[i, column] = a + b if column < MARKS else max(a, b) if column > MARKS else int(a) | int(b)
    for i in range(half, len(buckets)):
        for column in range(buckets.shape[1]):
            buckets[i, column] = EMPTY[column]


@numba.njit(cache=True)
def _add_estimate(bucket: Floats, mean: float, low: float, high: float) -> None:
    bucket[ESTIMATES] += 1
    bucket[ESTIMATE_SUM] += mean
    bucket[MINUS_LOW], bucket[HIGH] = max(bucket[MINUS_LOW], -low), max(bucket[HIGH], high)


@numba.njit(cache=True)
def _add(
    buckets: Floats,
    events: NDArray[np.int64],
    shifts: NDArray[np.int64],
    rows: NDArray[np.int64],
    amount: Floats,
    outcome: Floats,
    seconds: Floats,
    verdict: NDArray[np.int32],
    evidence: Floats,
    estimate: Floats,
) -> None:
    for i, row in enumerate(rows):
        if row < 0:
            continue
        if events[row] >> shifts[row] == buckets.shape[1]:
            _merge(buckets[row])
            shifts[row] += 1
        bucket = buckets[row, events[row] >> shifts[row]]
        events[row] += 1
        bucket[AMOUNT] += amount[i]
        bucket[OUTCOME] += outcome[i]
        bucket[MINUS_FIRST_TIME] = max(bucket[MINUS_FIRST_TIME], -seconds[i])
        bucket[VERDICT] = max(bucket[VERDICT], verdict[i])
        if amount[i]:
            bucket[MINUS_LOWEST] = max(bucket[MINUS_LOWEST], -outcome[i] / amount[i])
            bucket[HIGHEST] = max(bucket[HIGHEST], outcome[i] / amount[i])
        for hypothesis in range(evidence.shape[1]):
            # For the healthy hypothesis it is the evidence against it whose peaks matter. NaN is never greater.
            db = evidence[i, hypothesis] if hypothesis else -evidence[i, 0]
            column = EVIDENCE + min(hypothesis, MOST_CURVES - 1)
            if db > bucket[column]:
                bucket[column] = db
        if not np.isnan(estimate[i, 0]):
            _add_estimate(bucket, estimate[i, 0], estimate[i, 1], estimate[i, 2])


@numba.njit(cache=True)
def worth_estimating(slots: NDArray[np.int64], seen: NDArray[np.int64], width: int) -> NDArray[np.bool_]:
    """An estimate costs as much as fifty events, so a subject gets about one for each bucket that it fills."""
    stride, wanted = np.zeros(len(seen), np.int64), np.zeros(len(slots), np.bool_)
    for slot in slots:
        stride[slot] += 1
    for slot in range(len(seen)):
        stride[slot] = stride[slot] and (seen[slot] + stride[slot] - 1) // width + 1
    for i, slot in enumerate(slots):
        wanted[i] = seen[slot] % stride[slot] == 0
        seen[slot] += 1
    return wanted
