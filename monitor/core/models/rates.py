"""The standard hypotheses about a defect rate: of parts that fail, or of defects on an amount."""

import math
from collections.abc import Callable
from functools import partial

from monitor.core.kinds import Kind
from monitor.core.models import standard
from monitor.core.models.model import Cell, Level, Model
from monitor.core.profiles import Profile, rate, rates, require

DEFECTS_TO_A_FALSE_ALARM = 10_000
RATE_ALLOWANCE = 1.25
BETTER = {0.1: 0.03, 0.25: 0.03, 0.5: 0.05, 0.75: 0.09}  # times the usual rate, and the share of `good`
TOP_SHARE = 2 / 3  # of the band; with less, a machine at its top loses to the first rung more often than budgeted
CROSSINGS = (30, 150, 750)  # usual defects that a drift takes from the band to the limit
PAST_LIMIT = {1.35: 0.4, 1.8: 0.5, 2.5: 0.3}  # times the limit, and the share against the limit's
FAR_SHARE = 1.4
FAR_GAP = math.log(1.35)
GAP = math.log(1.2)
# Of the parts that pass at the limit, those that still do; for defects, times the limit; and the share.
BROKEN = ((0.11, 28, 0.3), (0.04, 50, 1.0), (0.005, 500, 1.0))


def good_band(profile: Profile) -> tuple[float, float]:
    good, bad = rates("good", profile.good or ()), rate("bad", profile.bad or 0)
    if isinstance(profile.good, tuple | list):
        return min(good), max(good)
    return good[0], min(RATE_ALLOWANCE * good[0], (good[0] + bad) / 2)


def step_for(kind: Kind, usual: float) -> float:
    """An amount has no parts, so it moves in steps so small that rounding to them does not matter."""
    return 1.0 if kind == Kind.COUNT else 2.0 ** math.floor(math.log2(1e-5 / usual))


def scatter_for(profile: Profile, kind: Kind, usual: float) -> float:
    squared = (profile.scatter or 0.0) ** 2
    if kind == Kind.DEFECTS:
        return squared
    most = math.sqrt(0.99 * (1 - usual) / usual)
    require(squared <= most**2, f"`scatter` is more than a rate of {usual:g} can have: give at most {most:.3g}")
    return squared * usual / (1 - usual)


def wild_for(profile: Profile) -> float:
    return (standard.WILD if profile.scatter else 0.0) if profile.wild is None else profile.wild


def neutral(kind: Kind, low: float, high: float) -> float:
    """The rate at which data favour neither of two rates."""
    per_pass = math.log1p(-low) - math.log1p(-high) if kind == Kind.COUNT else high - low
    return per_pass / (math.log(high / low) + (per_pass if kind == Kind.COUNT else 0))


def build(profile: Profile, kind: Kind) -> Model:
    low, high = good_band(profile)
    limit = rate("bad", profile.bad or 0)
    usual = math.sqrt(low * high) if isinstance(profile.good, tuple | list) else low
    budget = profile.budget or DEFECTS_TO_A_FALSE_ALARM / usual
    step = step_for(kind, usual)
    hazard = step * min(10 ** (profile.alarm_db / 10) / budget, usual / 10)

    # Cells are spaced evenly in the logarithm of the odds, or for defects of the rate.
    to, back = (_logit, _logistic) if kind == Kind.COUNT else (math.log, math.exp)
    good = {low * times: share for times, share in BETTER.items()}
    good |= {mean: (1 - sum(BETTER.values())) * share for mean, share in _band(profile, low, high, to, back).items()}
    rungs = [back(x) for x in standard.steps_between(to(high), to(limit), GAP, 2, 10)]
    broken = {1 - (1 - limit) * left if kind == Kind.COUNT else times * limit: share for left, times, share in BROKEN}
    past = _past_limit(limit, max(0.8, 1 - (1 - limit) / 4) if kind == Kind.COUNT else 16 * limit, to, back)
    blind = low / 1000
    beyond = back(to(max(broken)) + math.log(10))  # no cell, but it gives the last one a stretch above it
    level = standard.binned([blind, *good, *rungs, limit, *past, *broken, beyond], partial(neutral, kind))

    climbs = [step * high * len(rungs) / defects for defects in CROSSINGS]
    lanes = standard.lanes_to(level[limit], [level[mean] for mean in rungs], climbs)
    return Model(
        kind,
        standard.hypotheses(
            hazard,
            _cells(good, level),
            lanes,
            _cells(past, level),
            _cells(broken, level),
            level[blind] if profile.blind else None,
        ),
        limits=(None, limit),
        usual=usual,
        budget=budget,
        lanes=len(lanes),
        step=step,
        gain_from=low * low / high if isinstance(profile.good, tuple | list) else low,
        worth=1 / (profile.dispersion or 1.0),
        wild=wild_for(profile),
        scatter=scatter_for(profile, kind, usual),
    )


Scale = Callable[[float], float]


def _band(profile: Profile, low: float, high: float, to: Scale, back: Scale) -> dict[float, float]:
    """The rates of the good band, and their shares of it."""
    stated = rates("good", profile.good or ())
    if len(stated) > 2 or low == high:
        return {mean: stated.count(mean) / len(stated) for mean in stated}
    below = [low, *(back(x) for x in standard.steps_between(to(low), to(high), GAP, 0, 12))]
    return dict.fromkeys(below, (1 - TOP_SHARE) / len(below)) | {high: TOP_SHARE}


def _past_limit(limit: float, top: float, to: Scale, back: Scale) -> dict[float, float]:
    """Close cells just past the limit, where most faults land, and then wide strides up to `top`."""
    near = {back(to(limit) + math.log(times)): share for times, share in PAST_LIMIT.items()}
    past = {mean: share for mean, share in near.items() if mean < top}
    last = max(past, default=limit)
    if to(top) - to(last) > GAP:
        far = [*map(back, standard.steps_between(to(last), to(top), FAR_GAP, 0, 15)), top]
        past |= dict.fromkeys(far, FAR_SHARE / len(far))
    return past


def _cells(shares: dict[float, float], level: dict[float, Level]) -> list[Cell]:
    return [Cell(level[mean], share) for mean, share in shares.items()]


def _logit(p: float) -> float:
    return math.log(p / (1 - p))


def _logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x))
