"""The distribution of a track's readings, kept in bins, and the map that makes it nearly normal.

A bin holds the count, sum and squares of its readings, so the mean and the variance are exact. For anything else
it stands for two points, one standard deviation either side of its mean.
"""

import math

import numpy as np

from monitor.core.baselines.record import BINS, COUNT, SQUARES, SUM, Record
from monitor.core.baselines.scores import compressed
from monitor.core.compiled import compiled, inner

EDGES = np.array([0.5, 1.0, 1.5, 2.25, 3.4, 5.5, 10.0])  # in units, either side of the origin
NORMAL_TAIL = 1.5  # what one side of a normal distribution adds to its fourth moment
TAIL_DOUBT = 7.0  # over the root of the count: by how much a normal sample's tail may exceed that
MILDEST, STRONGEST = 0.15, 3.0  # compressions, for one standard deviation
HEAVIEST_LEFT = 3.0  # a tail that compression cannot bring under this, as of a rare second value, widens the scale


@inner
def add(baseline: Record, value: float) -> None:
    off = (value - baseline.origin) / baseline.unit if baseline.unit else 0.0
    outward = 0
    for i in range(len(EDGES)):
        outward += abs(off) > EDGES[i]
    row = BINS // 2 + outward if off >= 0 else BINS // 2 - 1 - outward
    baseline.bins[row, COUNT] += 1
    baseline.bins[row, SUM] += off
    baseline.bins[row, SQUARES] += off * off
    baseline.learnt += 1


@inner
def mean_and_variance(baseline: Record) -> tuple[float, float]:
    """In units from the origin."""
    total = squares = 0.0
    for row in range(BINS):
        total += baseline.bins[row, SUM]
        squares += baseline.bins[row, SQUARES]
    count = baseline.learnt
    return total / count, max(squares - total * total / count, 0.0) / max(count - 1, 1)


@compiled
def _moments(baseline: Record, centre: float, lower: float, upper: float) -> tuple[float, float, float, float, float]:
    """Of the compressed readings: the mean, the mean slope, the mean square, and each side's fourth moment."""
    first = slope = second = low = high = 0.0
    for row in range(BINS):
        count = float(baseline.bins[row, COUNT])
        if not count:
            continue
        mean = baseline.bins[row, SUM] / count
        spread = math.sqrt(max(baseline.bins[row, SQUARES] / count - mean * mean, 0.0))
        share = count / 2 / baseline.learnt
        for off in (mean - spread - centre, mean + spread - centre):
            z = compressed(off, lower, upper)
            first += share * z
            slope += share / (1 + (upper if off > 0 else -lower) * off)
            second += share * z * z
            low += share * min(z, 0.0) ** 4
            high += share * max(z, 0.0) ** 4
    return first, slope, second, low / second**2, high / second**2


@inner
def _stronger(tail: float, moment: float, doubt: float, sd: float) -> float:
    """The next compression to try for one side, or the same if its tail is light enough."""
    if moment <= NORMAL_TAIL + (0.1 if tail else doubt) or tail * sd >= STRONGEST:
        return tail
    return max(1.5 * tail, MILDEST / sd)


@inner
def fit(baseline: Record, mean: float, sd: float, is_coarse: bool) -> tuple[float, float, float, float]:
    """Compress each tail just until it is no heavier than a normal one. Those of a coarse gauge are only its steps.

    Return the centre, the standard deviation after compression, and the two compressions, all for units.
    """
    centre, lower, upper = mean, 0.0, 0.0
    doubt = 0.15 + TAIL_DOUBT / math.sqrt(baseline.learnt)
    while True:
        first, slope, second, low, high = _moments(baseline, centre, lower, upper)
        for _ in range(8):
            if abs(first) < 1e-3 * math.sqrt(second):
                break
            centre += first / slope
            first, slope, second, low, high = _moments(baseline, centre, lower, upper)
        tails = _stronger(lower, low, doubt, sd), _stronger(upper, high, doubt, sd)
        if is_coarse or tails == (lower, upper):
            break
        lower, upper = tails
    widening = max(max(low, high) / (HEAVIEST_LEFT + doubt), 1.0) ** 0.25
    return centre, math.sqrt(second * baseline.learnt / max(baseline.learnt - 1, 1)) * widening, lower, upper
