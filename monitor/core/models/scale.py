"""From a reading to a normal score, and back.

`scale` is a `Scale`, or a record that has the same fields. Compiled code calls these through `baselines.scores`.
"""

import math
from typing import Any, NamedTuple, Self

BELOW_SHARE = math.sqrt(0.5)  # of a detection limit: the usual stand-in for a reading below it


class Scale(NamedTuple):
    """The fields are those of `baselines.record.SCALE`."""

    target: float
    centre: float
    width: float
    lower_tail: float = 0.0
    upper_tail: float = 0.0
    freedom: float = 0.0
    habit: float = 0.0
    dropouts: float = 0.0

    @classmethod
    def of(cls, record: Any) -> Self:
        return cls(*(float(record[name]) for name in cls._fields))


def compressed(off: float, lower_tail: float, upper_tail: float) -> float:
    """Unchanged near 0, and logarithmic far out on a side whose tail is heavy."""
    tail = upper_tail if off > 0 else -lower_tail
    return math.log1p(tail * off) / tail if tail else off


def level_score(scale: Any, value: float) -> float:
    """The score of a value, taking the baseline as exact."""
    return compressed((value - scale.centre) / scale.width, scale.lower_tail, scale.upper_tail)


def score(scale: Any, value: float) -> float:
    """While the width is uncertain a reading follows Student's t, and this is close to its normal equivalent."""
    t = level_score(scale, value)
    if not scale.freedom:
        return t
    return math.copysign(math.sqrt((scale.freedom - 0.5) * math.log1p(t * t / scale.freedom)), t)


def score_slope(scale: Any, value: float, its_score: float) -> float:
    """The change of `score` for a unit of the reading, which turns a density of scores into one of readings."""
    off = (value - scale.centre) / scale.width
    slope = 1 / (scale.width * (1 + off * (scale.upper_tail if off > 0 else -scale.lower_tail)))
    if not (scale.freedom and its_score):
        return slope
    t = compressed(off, scale.lower_tail, scale.upper_tail)
    return slope * (scale.freedom - 0.5) * t / ((scale.freedom + t * t) * its_score)


def score_of_shift(scale: Any, shift: float) -> float:
    """The mean score of a process whose mean has moved so far from the target."""
    return compressed(shift / scale.width, scale.lower_tail, scale.upper_tail)


def mean_of_score(scale: Any, mean_score: float) -> float:
    """The process' mean, in the readings' unit, at which `level_score` has this mean."""
    tail = scale.upper_tail if mean_score > 0 else -scale.lower_tail
    return scale.target + scale.width * (math.expm1(min(tail * mean_score, 100.0)) / tail if tail else mean_score)


def mean_of_estimate(scale: Any, mean_score: float) -> float:
    """The same for the mean of `score`, which is what the filter estimates."""
    if scale.freedom:
        squared = scale.freedom * math.expm1(min(mean_score**2 / (scale.freedom - 0.5), 100.0))
        mean_score = math.copysign(math.sqrt(squared), mean_score)
    return mean_of_score(scale, mean_score)


def stand_in(scale: Any, limit: float) -> float:
    """What a reading below a detection limit counts as. It is never evidence that the mean has risen."""
    value = limit - (1 - BELOW_SHARE) * abs(limit)
    return min(value, scale.target) if scale.width and value > scale.target + scale.width else value
