"""A level that moves one way through a whole history. Fitted as wander, it would make deterioration look healthy."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import linregress, siegelslopes

from monitor.analysis.fit import faults
from monitor.analysis.fit.faults import Mask
from monitor.analysis.fit.history import Series
from monitor.analysis.words import level
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

BLOCKS = 12
STRAIGHT = 0.83  # the share of the blocks' variance that a line must explain; a single step explains at most 0.76
FINE_BLOCKS = 48
OFF_LINE = 4.0  # robust standard deviations
STEADY_SHIFT, STEADY_RATIO = 1.0, 1.3  # in short-term sigmas, and times the rate
LEAST_SHARE, MOST_SHARE = 0.1, 0.5
FEWEST_KEPT = 20  # events


class Steady(NamedTuple):
    series: Series
    warning: str | None = None


def steady_stretch(series: Series) -> Steady:
    """All of it, unless it has a trend: then its start, or its end if it is a defect rate that fell."""
    if len(series.outcome) < FEWEST_KEPT:
        return Steady(series)
    kind, sound = series.kind, _near_a_line(series)
    places = (np.cumsum(series.amount) / series.amount.sum())[sound]
    rest = series.take(sound)
    starts = faults.block_starts(rest.amount, BLOCKS)
    levels, places = _levels(rest, starts), np.add.reduceat(places, starts) / np.diff(starts, append=len(places))
    if len(starts) < BLOCKS or not np.ptp(levels) or (line := linregress(places, levels)).rvalue ** 2 < STRAIGHT:
        return Steady(series)
    first, last = float(levels[0]), float(levels[-1])
    share = _steady_change(rest, min(first, last)) / abs(line.slope)
    if share > 1 / 1.5:
        return Steady(series)
    size = len(rest.outcome)
    kept = max(math.ceil(size * np.clip(share, LEAST_SHARE, MOST_SHARE)), min(FEWEST_KEPT, size // 2))
    improved = kind != Kind.VALUE and line.slope < 0
    warning = (
        f"it has a trend, from {level(first, kind)} to {level(last, kind)}, so only the "
        f"{'last' if improved else 'first'} {100 * kept / len(sound):.0f} % of its history was fitted: "
        "check that it was healthy then, or choose a stretch with --rows"
    )
    return Steady(rest.take(np.arange(kept) + (size - kept) * improved), warning)


def _near_a_line(series: Series) -> Mask:
    """All but the stretches far from a robust line. One large fault would else hide the line that the rest follow."""
    starts = faults.block_starts(series.amount, FINE_BLOCKS)
    if len(starts) < BLOCKS:
        return np.ones(len(series.outcome), np.bool_)
    levels, chance = _levels(series, starts), np.zeros(1)
    if series.kind != Kind.VALUE:
        levels, chance = np.sqrt(levels), 0.5 / np.sqrt(np.add.reduceat(series.amount, starts))
    off = levels - siegelslopes(levels).slope * np.arange(len(levels))
    near = np.abs(off - np.median(off)) <= OFF_LINE * np.maximum(faults.robust_sd(off), chance)
    return faults.by_event(near, starts, len(series.outcome))


def _levels(series: Series, starts: NDArray[np.int64]) -> Floats:
    if series.kind == Kind.VALUE:
        return np.array([np.median(block) for block in np.split(series.outcome, starts[1:])])
    return np.add.reduceat(series.outcome, starts) / np.add.reduceat(series.amount, starts)


def _steady_change(series: Series, lowest: float) -> float:
    """How far the level may move within a stretch that is taken as steady."""
    if series.kind != Kind.VALUE:
        return lowest * (STEADY_RATIO - 1)
    steps = np.diff(series.outcome)
    return STEADY_SHIFT * (faults.robust_sd(steps) or float(steps.std())) / math.sqrt(2)
