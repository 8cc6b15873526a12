"""Cutting a series into blocks, and joining those into stretches of one level."""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from monitor.analysis.fit.history import Mask
from monitor.core.arrays import Floats

MOST_BLOCKS = 1500


class Stretches(NamedTuple):
    starts: NDArray[np.int64]  # each one's first event
    level: Floats
    share: Floats  # of the series


def robust_sd(values: Floats) -> float:
    """From the median absolute deviation."""
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def block_starts(amount: Floats, blocks: float) -> NDArray[np.int64]:
    """Cut events into at most that many blocks of about equal amount."""
    before = np.cumsum(amount) - amount
    count = max(1, int(min(blocks, len(amount), MOST_BLOCKS)))
    marks = np.linspace(0, before[-1] + amount[-1], count, endpoint=False)
    return np.unique(np.minimum(np.searchsorted(before, marks), len(amount) - 1))


def numbered(starts: NDArray[np.int64], events: int) -> NDArray[np.int32]:
    """For each event, the number of its stretch."""
    return np.repeat(np.arange(len(starts), dtype=np.int32), np.diff(starts, append=events))


def stretches(starts: NDArray[np.int64], level: Floats, amount: NDArray, least_noise: Floats) -> Stretches:
    """Join blocks into stretches. A block's variance is `least_noise`, or more if neighbours differ by more."""
    between_neighbours = robust_sd(np.diff(level)) ** 2 / 2 if len(level) > 1 else 0.0
    weight = 1 / np.maximum(least_noise, between_neighbours)
    cuts = np.flatnonzero(_change_points(level - np.median(level), weight))
    weights = np.add.reduceat(weight, cuts)
    shares = np.add.reduceat(amount, cuts) / amount.sum()
    return Stretches(starts[cuts], np.add.reduceat(level * weight, cuts) / weights, shares)


@numba.njit(cache=True)
def _change_points(level: Floats, weights: Floats) -> Mask:
    """Where the stretches start, in the partition with the least squared error plus a price for each stretch."""
    size = len(level)
    cost, previous = np.zeros(size + 1), np.zeros(size + 1, np.int64)
    price = 2.5 * math.log(size + 200)
    for end in range(1, size + 1):
        best, weight, total = np.inf, 0.0, 0.0
        for start in range(end - 1, -1, -1):
            weight += weights[start]
            total += weights[start] * level[start]
            if cost[start] - total * total / weight < best:
                best, previous[end] = cost[start] - total * total / weight, start
        cost[end] = best + price
    cuts, end = np.zeros(size, np.bool_), size
    while end:
        end = previous[end]
        cuts[end] = True
    return cuts
