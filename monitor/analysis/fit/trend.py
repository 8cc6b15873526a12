"""A level that moves one way through a whole history. Fitted as wander, it would make deterioration look healthy."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import linregress

from monitor.analysis.fit import faults
from monitor.analysis.fit.history import Series
from monitor.analysis.words import level
from monitor.core.batch import Kind

BLOCKS = 12
STRAIGHT = 0.83  # the share of the blocks' variance that a line must explain; a single step explains at most 0.76
STEADY_SHIFT, STEADY_RATIO = 1.0, 1.3  # in short-term sigmas, and times the rate
LEAST_SHARE, MOST_SHARE = 0.1, 0.5
FEWEST_KEPT = 20  # events


class Steady(NamedTuple):
    series: Series
    warning: str | None = None


def steady_stretch(series: Series) -> Steady:
    """All of it, unless it has a trend: then its start, or its end if it is a defect rate that fell."""
    kind, outcome, amount = series
    starts = faults.block_starts(amount, BLOCKS)
    if len(starts) < BLOCKS or len(outcome) < FEWEST_KEPT:
        return Steady(series)
    if kind == Kind.VALUE:
        levels = np.array([np.median(block) for block in np.split(outcome, starts[1:])])
    else:
        levels = np.add.reduceat(outcome, starts) / np.add.reduceat(amount, starts)
    if not np.ptp(levels) or (line := linregress(np.arange(BLOCKS), levels)).rvalue ** 2 < STRAIGHT:
        return Steady(series)
    first, last = float(levels[0]), float(levels[-1])
    share = _steady_change(series, min(first, last)) / abs(line.slope * BLOCKS)
    if share > 1 / 1.5:
        return Steady(series)
    size = len(outcome)
    kept = max(math.ceil(size * np.clip(share, LEAST_SHARE, MOST_SHARE)), min(FEWEST_KEPT, size // 2))
    improved = kind != Kind.VALUE and line.slope < 0
    warning = (
        f"it has a trend, from {level(first, kind)} to {level(last, kind)}, so only the "
        f"{'last' if improved else 'first'} {100 * kept / size:.0f} % of its history was fitted: "
        "check that it was healthy then, or choose a stretch with --rows"
    )
    return Steady(series.take(np.arange(kept) + (size - kept) * improved), warning)


def _steady_change(series: Series, lowest: float) -> float:
    """How far the level may move within a stretch that is taken as steady."""
    if series.kind != Kind.VALUE:
        return lowest * (STEADY_RATIO - 1)
    steps = np.diff(series.outcome)
    return STEADY_SHIFT * (faults.robust_sd(steps) or float(steps.std())) / math.sqrt(2)
