"""The `false_alarm_every` that keeps a machine with short spikes within its true budget.

A band that covered a spike's height would hide a lasting fault of that height for good. But a spike is soon over, so
it can gather only so much evidence, and a stricter setting outwaits it at the price of a longer delay.

The history is rehearsed, and the peaks of the evidence against `good` are ranked. Spikes are a habit if many peaks rise
higher than chance lets them, with no gap. A few high peaks, and those beyond a gap, are faults and earn no patience.
"""

import math
from bisect import bisect_left
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from monitor.analysis.fit.faults import Mask
from monitor.analysis.fit.history import Series
from monitor.analysis.fit.usual import Usual
from monitor.core.arrays import Floats
from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.core.profiles import Profile

REHEARSED = 200_000  # events at most
ALARM_DB = 10.0  # of a rehearsal; a setting means the same at any level
PEAKS = 16  # the highest, which give the tail
OFTEN, NOTABLE_DB = 10, -2.0  # a habit has so many peaks past this level; chance gives about three
SUSPECTED = 3  # the very highest, which are faults until the others explain them
EXPLAINED = 10  # histories: a peak that the tail gives once in so many is no fault
LASTING = 0.02  # of the history: a fault that is left out for longer is no spike
BY_CHANCE = 10 / math.log(10)  # dB: the tail's scale, at most, on a machine that is as its profile says
SURE = 0.8  # standard errors past that, on a machine that shows no other sign of unrest
WANDERS = -1.5  # on one that wanders, only a tail that is surely lighter clears it
HEAVINESS = 0.25  # the shape of the generalised Pareto tail; 0 is exponential
STEP_DB, MOST_DB = 4, 124  # over a setting of the history's length
STRICTEST = 1e18


class Spikes(NamedTuple):
    setting: float = 0.0  # the least that they pass once in a budget
    outwaited: bool = True  # False if even the strictest setting is too lax


class _Tail(NamedTuple):
    floor: float
    scale: float  # the mean excess over the floor

    @classmethod
    def of(cls, peaks: Floats) -> Self:
        floor, *highest = np.sort(peaks)[-PEAKS - 1 :].tolist()
        return cls(floor, float(np.mean(highest)) - floor)

    def once_in(self, histories: float) -> float:
        return float(self.floor + self.scale * (max(PEAKS * histories, 1) ** HEAVINESS - 1) / HEAVINESS)


def find(profile: Profile, series: Series, usual: Usual, budget: float) -> Spikes:
    series, healthy = series.take(slice(-REHEARSED, None)), usual.healthy[-REHEARSED:]
    if healthy.sum() <= 2 * PEAKS:
        return Spikes()
    length = float(series.amount[healthy].sum())
    evidence = _against_good(profile, series, length)
    above = evidence > np.median(evidence[healthy])
    starts = np.flatnonzero(above[1:] & ~above[:-1]) + 1
    peaks = np.maximum.reduceat(evidence, starts)
    habit = _habitual(peaks, *(np.logical_or.reduceat(above & x, starts) for x in (~healthy, _lasting(healthy))))
    if habit.sum() <= PEAKS or (peaks[habit] > NOTABLE_DB).sum() < OFTEN:
        return Spikes()
    tail = _Tail.of(peaks[habit])
    if tail.scale <= BY_CHANCE * (1 + (WANDERS if usual.wander else SURE) / math.sqrt(PEAKS)):
        return Spikes()

    # A stricter setting does not lower every peak alike, so the history's own spikes are tried and not calculated.
    def is_quiet(db: float) -> bool:
        tried = np.maximum.reduceat(_against_good(profile, series, length * 10 ** (db / 10)), starts)
        return bool((tried[habit] > ALARM_DB).sum() < length / budget)

    seen_db = 0 if is_quiet(0) else STEP_DB * bisect_left(range(0, MOST_DB, STEP_DB), True, key=is_quiet)
    db = seen_db + max(tail.once_in(budget / length) - tail.once_in(1), 0)
    return Spikes(min(length * 10 ** (min(db, MOST_DB) / 10), STRICTEST), db < MOST_DB) if db else Spikes()


def _against_good(profile: Profile, series: Series, setting: float) -> Floats:
    rehearsed = replace(profile, false_alarm_every=float(np.clip(setting, 1e-6, STRICTEST)), alarm_db=ALARM_DB)
    events = Events.of(["machine"], series.outcome, kind=series.kind, amount=series.amount)
    trace = Plant([rehearsed]).apply(events, trace=True).trace
    assert trace
    return -trace.evidence_db[:, 0]


def _lasting(healthy: Mask) -> Mask:
    lengths = np.diff(np.flatnonzero(np.diff(healthy, prepend=~healthy[0], append=~healthy[-1])))
    return ~healthy & np.repeat(lengths > LASTING * len(healthy), lengths)


def _habitual(peaks: Floats, doubted: Mask, lasting: Mask) -> Mask:
    """Peaks in what was left out, and the highest, come back from the lowest while the others' tail explains them."""
    habit = ~doubted
    habit[np.argsort(np.where(lasting, -np.inf, peaks))[-SUSPECTED:]] = False
    while habit.sum() > PEAKS:
        joining = ~habit & ~lasting & (peaks < _Tail.of(peaks[habit]).once_in(EXPLAINED))
        if not joining.any():
            break
        habit |= joining
    return habit
