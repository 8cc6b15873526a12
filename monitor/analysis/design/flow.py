"""Jaynes' flow diagram: what one observation is worth to one hypothesis against another."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from monitor.core.kinds import Kind
from monitor.core.models import Hypothesis, Model, neutral
from monitor.core.profiles import DECIBELS

MOST_PAIRED = 8  # of more hypotheses than this, each is paired with the healthy one only


@dataclass(frozen=True)
class Flow:
    """Decibels for `rival` against `other`.

    For defects, a pass is a unit inspected and a failure is a defect. For measurements they are a reading at the
    level of `other` and one at the level of `rival`.
    """

    rival: str
    other: str
    pass_db: float
    failure_db: float
    neutral: float | None  # the observed level at which the evidence stands still


@dataclass(frozen=True)
class Scepticism:
    """A hypothesis that starts as almost impossible wins in the end if the observed rate stays between these."""

    hypothesis: str
    above: float | None
    below: float | None


def levels(model: Model, standard: bool) -> dict[str, float]:
    """One level for each hypothesis: its prior mean, but the stated ones for the standard `good` and `bad`."""
    if model.kind == Kind.VALUE:
        limit = min((end for end in model.limits[::-1] if end is not None), key=abs)
        rungs = [cell.level.mean for cell in model.hypotheses[1].cells if cell.level.mean * limit > 0]
        shifts = {"good": 0.0, "drifting": float(np.mean(rungs)), "bad": limit}
        return {name: model.target + model.sigma * shift for name, shift in shifts.items()}
    means = {hypothesis.name: _prior_mean(hypothesis) for hypothesis in model.hypotheses}
    return means | {"good": model.usual, "bad": model.limits[1] or 0.0} if standard else means


def flows(model: Model, at: dict[str, float]) -> list[Flow]:
    pairs = list(combinations(at, 2))[: None if len(at) <= MOST_PAIRED else len(at) - 1]
    return [Flow(rival, other, *_evidence(model, at[rival], at[other])) for other, rival in pairs]


def thresholds_of_scepticism(model: Model) -> list[Scepticism]:
    """In the long run only the nearest cell of any other hypothesis competes."""
    found = []
    for dead in (h for h in model.hypotheses if h.name in model.dead and model.kind != Kind.VALUE):
        own = _rates(dead)
        others = [rate for hypothesis in model.hypotheses if hypothesis is not dead for rate in _rates(hypothesis)]
        if any(min(own) < rate < max(own) for rate in others):
            continue
        lower = max((rate for rate in others if rate <= min(own)), default=None)
        upper = min((rate for rate in others if rate >= max(own)), default=None)
        found.append(Scepticism(dead.name, _break_even(model, min(own), lower), _break_even(model, max(own), upper)))
    return found


def _break_even(model: Model, own: float, other: float | None) -> float | None:
    """The observed rate that favours neither of two rates."""
    if other is None:
        return None
    return other if own == other else neutral(model.kind, other, own)


def _evidence(model: Model, rival: float, other: float) -> tuple[float, float, float | None]:
    """The last three fields of a `Flow`, for two levels."""
    if rival == other:
        return 0.0, 0.0, None
    if model.kind == Kind.VALUE:
        gain = DECIBELS * model.worth * ((rival - other) / model.sigma) ** 2 / 2
        return -gain, gain, (rival + other) / 2
    failure = DECIBELS * math.log(rival / other)
    passed = other - rival if model.kind == Kind.DEFECTS else math.log1p(-rival) - math.log1p(-other)
    return DECIBELS * passed, failure, neutral(model.kind, other, rival)


def _prior_mean(hypothesis: Hypothesis) -> float:
    cells = hypothesis.cells
    return float(np.average([cell.level.mean for cell in cells], weights=[cell.share for cell in cells]))


def _rates(hypothesis: Hypothesis) -> list[float]:
    """The rates of its cells, or the ends of their ranges. 0 and 1 are moved just inside, so that they have odds."""
    ends = ((one.low, one.high) if one.whole else (one.mean,) for one in (cell.level for cell in hypothesis.cells))
    return [rate if rate not in (0, 1) else abs(rate - 1e-15) for both in ends for rate in both]
