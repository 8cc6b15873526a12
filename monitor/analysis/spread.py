"""The short-term and the overall standard deviation of readings, as quality engineers estimate them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from monitor.core.arrays import Floats

LARGEST_FOR_RANGES = 10  # of a larger subgroup, the range wastes too much
MOVING_RANGE_VARIANCE = 0.8264  # of the mean moving range, relative to its square, times the number of ranges


class Spread(NamedTuple):
    value: float
    freedom: float  # the degrees of freedom of a sample standard deviation that is just as uncertain


def overall(values: Floats) -> Spread:
    return Spread(float((values - values[0]).std(ddof=1)), len(values) - 1)


def within(values: Floats, subgroup: int | None) -> Spread:
    """From the mean moving range of two; with subgroups from their mean range, or if they are large, pooled."""
    if not subgroup or subgroup == 1:
        ranges = np.abs(np.diff(values))
        return Spread(float(ranges.mean()) / range_moments(2)[0], len(ranges) / (2 * MOVING_RANGE_VARIANCE))
    groups = values[: len(values) // subgroup * subgroup].reshape(-1, subgroup)
    if subgroup > LARGEST_FOR_RANGES:
        return Spread(math.sqrt((groups - groups[:, :1]).var(axis=1, ddof=1).mean()), len(groups) * (subgroup - 1))
    d2, d3 = range_moments(subgroup)
    return Spread(float(np.ptp(groups, axis=1).mean()) / d2, len(groups) * (d2 / d3) ** 2 / 2)


@cache
def range_moments(size: int) -> tuple[float, float]:
    """d2 and d3 of the control chart tables: the mean and standard deviation of the range of standard normal values."""
    least, width = np.linspace(-8, 8, 161), np.linspace(0, 12, 6001)
    density = np.exp(-(least**2) / 2) / math.sqrt(2 * math.pi)
    all_within = size * density * (ndtr(least + width[:, None]) - ndtr(least)) ** (size - 1)
    wider = 1 - np.trapezoid(all_within, least)
    mean, square = float(np.trapezoid(wider, width)), float(np.trapezoid(2 * width * wider, width))
    return mean, math.sqrt(square - mean**2)
