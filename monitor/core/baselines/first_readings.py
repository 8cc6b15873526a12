"""The first readings of a track, before it has any scale."""

import math

import numpy as np

from monitor.core.baselines import shape
from monitor.core.baselines.readings import BLOCK, FIRST, is_dropout, learn_oldest, remove_oldest
from monitor.core.baselines.record import WAITING, Record
from monitor.core.compiled import compiled, inner

LEAST_UNIT = 1e-30  # the least sigma that a profile may state
FEWEST_OTHERS = 10  # readings other than 0, from which that can be told
LATEST, SET_UP = 8, 7.0  # a first reading is a set-up part if it is so many sigmas from the latest so many
ROUGH_SHARE, ROUGH_SIGMAS = 0.8, 1.3  # this share of normal readings lies within so many sigmas


@compiled
def begin(baseline: Record, at_end: bool, scratch: np.ndarray) -> None:
    """Take a rough scale from the waiting readings by their ranks, which a few wild ones cannot spoil.

    The width stays 0 if there is none to be had yet. `at_end` says that no more readings will come.
    """
    if not baseline.learnt:
        if not (_drop_zeros(baseline, scratch[0]) and _drop_set_up(baseline, scratch[0])) and not at_end:
            return
        baseline.origin = _ranked(baseline, 0.5, math.nan, False, scratch[0])
    baseline.unit = _rough_sigma(baseline, baseline.origin, False, scratch[0]) or _least_change(baseline)
    baseline.unit = baseline.unit and max(baseline.unit, LEAST_UNIT)
    baseline.target = baseline.centre = baseline.origin
    baseline.width = 1.5 * baseline.unit
    if not baseline.width:  # the gauge has shown one value so far, which gives no scale
        for _ in range(baseline.queued):
            shape.add(baseline, baseline.origin)
        baseline.repeats[0] += baseline.queued
        baseline.repeats[1] += baseline.queued
        baseline.queued = 0
        return
    if baseline.learnt:  # its first change may be a fault, so that waits like any other reading
        baseline.finest = _least_change(baseline)
        if baseline.queued == WAITING:
            learn_oldest(baseline, BLOCK, False)
    else:
        learn_oldest(baseline, baseline.queued, False)


@inner
def _least_change(baseline: Record) -> float:
    least = math.inf
    for i in range(baseline.queued):
        least = min(least, abs(baseline.waiting[i] - baseline.origin) or math.inf)
    return least if least < math.inf else 0.0


@inner
def _rough_sigma(baseline: Record, median: float, without_zeros: bool, room: np.ndarray, start: int = 0) -> float:
    return _ranked(baseline, ROUGH_SHARE, median, without_zeros, room, start) / ROUGH_SIGMAS


@inner
def _ranked(
    baseline: Record, share: float, centre: float, without_zeros: bool, room: np.ndarray, start: int = 0
) -> float:
    """A quantile of the waiting readings' distances from `centre`; if that is NaN, of the readings themselves."""
    count = 0
    for i in range(start, baseline.queued):
        value = baseline.waiting[i]
        if without_zeros and not value:
            continue
        value = value if math.isnan(centre) else abs(value - centre)
        place, count = count, count + 1
        while place and room[place - 1] > value:
            room[place] = room[place - 1]
            place -= 1
        room[place] = value
    return room[int(share * count)] if count else 0.0


@inner
def _drop_zeros(baseline: Record, room: np.ndarray) -> bool:
    """Take out of the first readings any zeros that lie far from all the others. True if enough are left to start."""
    others = 0
    for i in range(baseline.queued):
        others += baseline.waiting[i] != 0
    if others < FEWEST_OTHERS:
        return baseline.queued == WAITING
    baseline.target = _ranked(baseline, 0.5, math.nan, True, room)
    baseline.sigma = _rough_sigma(baseline, baseline.target, True, room)
    kept = 0
    for i in range(baseline.queued):
        if not is_dropout(baseline, baseline.waiting[i]):
            baseline.waiting[kept] = baseline.waiting[i]
            kept += 1
    baseline.zeros += baseline.queued - kept
    baseline.queued = kept
    return kept >= FIRST


@inner
def _drop_set_up(baseline: Record, room: np.ndarray) -> bool:
    """Take out the very first readings, for as long as they lie far from the latest. True if enough are left."""
    start = baseline.queued - LATEST
    median = _ranked(baseline, 0.5, math.nan, False, room, start)
    reach, count = SET_UP * _rough_sigma(baseline, median, False, room, start), 0
    while count < start and abs(baseline.waiting[count] - median) > reach > 0 and baseline.set_up + count < FIRST:
        count += 1
    remove_oldest(baseline, count)
    baseline.set_up += count
    return baseline.queued >= FIRST
