"""Rounding what was learnt onto a ladder of values, so that many tracks share few of the filter's models."""

import math

from monitor.core.baselines.record import Record
from monitor.core.compiled import inner

GROWTH = 1.25  # of the data, from one refit to the next


@inner
def up(x: float, steps_an_octave: int) -> float:
    """The least rung at or above x, which is above 0."""
    return 2.0 ** (math.ceil(steps_an_octave * math.log2(x) - 1e-9) / steps_an_octave)


@inner
def nearest(x: float, steps_an_octave: int) -> float:
    return 2.0 ** (math.floor(steps_an_octave * math.log2(x) + 0.5) / steps_an_octave)


@inner
def belief(standard_errors: float, doubted: float) -> float:
    """The share of an estimate to act on: near 0 well below `doubted` standard errors, and near 1 well above."""
    return 1 - 1 / (1 + (standard_errors / doubted) ** 4)


@inner
def step_to(baseline: Record, rung: tuple[float, ...]) -> None:
    for i in range(len(rung)):
        baseline.rung[i] = rung[i]
