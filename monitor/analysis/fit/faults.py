"""Telling a history's faults from its wander.

The series is cut where its level changes. Stretches near the median level are healthy from the start. Others join
them, round by round, if the healthy ones vary enough among themselves to explain them. What is left over is a fault.
Growing from the inside is what keeps a long fault from vouching for itself.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from monitor.core.arrays import Floats

Mask = NDArray[np.bool_]

MOST_BLOCKS = 1500
FEWEST_WINDOWS = 8
WILD = 6.0  # robust standard deviations
COMMON = 2.0  # robust standard deviations of the stretches' levels
CHANCE_OF_FALSE_WANDER = 0.02


class Bounds(NamedTuple):
    """Around a centre: levels from `low` to `high` are never faults, and those surely above `ceiling` always are."""

    low: float
    high: float
    ceiling: float = np.inf


def robust_sd(x: Floats) -> float:
    return 1.4826 * float(np.median(np.abs(x - np.median(x)))) if len(x) else 0.0


def block_starts(amount: Floats, blocks: float) -> NDArray[np.int64]:
    """Cut events into at most that many blocks of about equal amount."""
    before = np.cumsum(amount) - amount
    marks = np.linspace(0, before[-1] + amount[-1], max(1, int(min(blocks, len(amount)))), endpoint=False)
    return np.unique(np.minimum(np.searchsorted(before, marks), len(amount) - 1))


def by_event(blocks: Mask, starts: NDArray[np.int64], events: int) -> Mask:
    return np.repeat(blocks, np.diff(starts, append=events))


def healthy_blocks(y: Floats, least_noise: Floats, bounds: Callable[[float], Bounds], past: float = np.inf) -> Mask:
    """`least_noise` is each block's variance at the least. A level `past` the limit is a fault, unless most are."""
    noise = np.maximum(least_noise, robust_sd(np.diff(y)) ** 2 / 2)
    starts = np.flatnonzero(_cuts((y - np.median(y)) / np.sqrt(noise.min()), noise.min() / noise))
    lengths, weights = np.diff(starts, append=len(y)), np.add.reduceat(1 / noise, starts)
    levels = np.add.reduceat(y / noise, starts) / weights
    allowed = levels < past if lengths[levels < past].sum() >= len(y) / 4 else np.ones(len(levels), np.bool_)
    by_block = np.repeat(levels[allowed], lengths[allowed])
    centre = float(np.quantile(by_block, 0.5, method="lower"))
    (low, high, ceiling), common = bounds(centre), COMMON * robust_sd(by_block)
    allowed &= levels <= ceiling + 3 / np.sqrt(weights)
    healthy = allowed & (levels >= min(low, centre - common)) & (levels <= max(high, centre + common))
    while True:
        kept = np.repeat(healthy, lengths)
        reach = _reach(y[kept], float(noise[kept].mean()), lengths, 1 / weights)
        joining = allowed & ~healthy & (np.abs(levels - y[kept].mean()) < reach)
        if not joining.any():
            # A fault seldom begins or ends just where a block does.
            inner = kept & np.append(kept[1:], True) & np.append(True, kept[:-1])
            return inner if inner.sum() >= kept.sum() / 2 else kept
        healthy |= joining


def _reach(y: Floats, noise: float, lengths: NDArray[np.int64], own_noise: Floats) -> Floats:
    """How far stretches of these lengths may lie from the mean, going by the windows of healthy blocks."""
    windows = 2 ** np.log2(np.clip(lengths, 1, max(1, len(y) // FEWEST_WINDOWS))).astype(int)
    reach = np.empty(len(lengths))
    for window in np.unique(windows):
        means = y[: len(y) // window * window].reshape(-1, window).mean(axis=1)
        beyond_noise = max(float(means.var()) - noise / window, 0.0)
        extreme = 1 + math.sqrt(2 * math.log(max(len(means), FEWEST_WINDOWS)))
        reach[windows == window] = extreme * np.sqrt(beyond_noise + own_noise[windows == window])
    return reach


@numba.njit(cache=True)
def _cuts(y: Floats, weights: Floats) -> Mask:
    """Where the stretches start, in the partition with the least squared error plus a price for each stretch."""
    size = len(y)
    cost, previous = np.zeros(size + 1), np.zeros(size + 1, np.int64)
    price = 2.5 * math.log(size + 10)
    for end in range(1, size + 1):
        best, weight, total = np.inf, 0.0, 0.0
        for start in range(end - 1, -1, -1):
            weight += weights[start]
            total += weights[start] * y[start]
            if cost[start] - total * total / weight < best:
                best, previous[end] = cost[start] - total * total / weight, start
        cost[end] = best + price
    cuts, end = np.zeros(size, np.bool_), size
    while end:
        end = previous[end]
        cuts[end] = True
    return cuts


class Wander(NamedTuple):
    variance: float = 0.0  # of the true level
    at_least: float = 0.0  # the variance that is sure


def wander(total: Floats, amount: Floats, noise: Floats, doubt: float = CHANCE_OF_FALSE_WANDER) -> Wander:
    """From blocks' totals, amounts and the variances that noise gives their totals.

    Blocks are merged again and again. The length at which wander is surest gives it. There is none unless
    it is sure at some length.
    """
    scales = []
    while len(total) >= 4:
        weight, freedom = amount**2 / noise, len(total) - 1
        misfit = weight @ (total / amount - np.average(total / amount, weights=weight)) ** 2
        scale = weight.sum() - weight @ weight / weight.sum()
        at_least = (misfit / chdtri(freedom, doubt) - 1) * freedom / scale
        scales.append((at_least, float((misfit - freedom) / scale)))
        total, amount, noise = (np.add.reduceat(x, np.arange(0, len(x) - 1, 2)) for x in (total, amount, noise))
    at_least, variance = max(scales, default=(0, 0.0))
    return Wander(variance, float(at_least)) if at_least > 0 else Wander()
