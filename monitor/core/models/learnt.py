"""The models of tracks that learn. A baseline is rounded onto a ladder, so that many tracks share few models."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from monitor.core.kinds import Kind
from monitor.core.models import measurements, rates, standard
from monitor.core.models.model import Model
from monitor.core.profiles import LARGEST_RATE, SMALLEST_RATE, Profile

# The bound on false alarms is cautious: a steady machine has about a quarter of those that it allows. With onsets
# this much likelier it has about half, and every fault is found sooner.
BOLDNESS = 1.7
NEGLIGIBLE = 1e-6


class Rung(NamedTuple):
    """Levels are rates, or for measurements mean scores."""

    low: float  # the ends of the good band
    high: float
    # Measurements: the downward shift that is bad, or infinity if that side is not watched. Rates: 1 once enough
    # defects have been seen for their absence to mean `blind`, else 0.
    lower_limit: float
    upper_limit: float
    dispersion: float  # so many parts or readings are worth one independent one
    scatter: float
    budget: float


# For a track that has no baseline yet. It weighs nothing.
FIRST_RUNGS = {
    Kind.VALUE: Rung(0.0, 0.0, 2.0, 2.0, 1.0, 0.0, 1e6),
    Kind.COUNT: Rung(0.1, 0.1, 0.0, 0.3, 1.0, 0.0, 1e5),
    Kind.DEFECTS: Rung(0.1, 0.1, 0.0, 0.3, 1.0, 0.0, 1e5),
}


def correlation_for(dispersion: float) -> float:
    """The correlation between neighbours at which so many readings are worth one."""
    return min((dispersion - 1) / (dispersion + 1), 0.99)


def within_bounds(rung: Rung, kind: Kind) -> Rung:
    """Whatever the data were, every number is then one that a profile may state. NaN becomes the lower bound."""
    budget, dispersion = _clamped(rung.budget, 1e-5, 1e18), _clamped(rung.dispersion, 1, 100)
    if kind == Kind.VALUE:
        lower, upper = (x if x == math.inf else _clamped(x, 0.02, 1e6) for x in (rung.lower_limit, rung.upper_limit))
        upper = min(upper, 1e6) if lower == math.inf else upper
        band = _clamped(rung.high, 0, 0.9 * min(lower, upper))
        return Rung(-band, band, lower, upper, dispersion, 0.0, budget)
    limit = _clamped(rung.upper_limit, 10 * SMALLEST_RATE, 0.999 if kind == Kind.COUNT else LARGEST_RATE)
    high = _clamped(rung.high, SMALLEST_RATE, limit / 1.05)
    scatter = _clamped(rung.scatter, 0.001, _most_scatter(kind, high)) if rung.scatter else 0.0
    return Rung(_clamped(rung.low, SMALLEST_RATE, high), high, rung.lower_limit, limit, dispersion, scatter, budget)


def _clamped(x: float, low: float, high: float) -> float:
    return min(x, high) if x >= low else low


def _most_scatter(kind: Kind, rate: float) -> float:
    return min(0.9 * math.sqrt((1 - rate) / rate), 100) if kind == Kind.COUNT else 100


def build(profile: Profile, kind: Kind, rung: Rung) -> Model:
    """What the profile states about correlation, scatter and wild events takes the place of what was learnt."""
    rung = within_bounds(rung, kind)
    common: dict[str, Any] = {
        "name": profile.name,
        "false_alarm_every": rung.budget / BOLDNESS,
        "alarm_db": profile.alarm_db,
        "blind": profile.blind,
    }
    model = _of_readings(profile, rung, common) if kind == Kind.VALUE else _of_rates(profile, kind, rung, common)
    return replace(model, budget=rung.budget)


def _of_readings(profile: Profile, rung: Rung, common: dict[str, Any]) -> Model:
    correlation = correlation_for(rung.dispersion) if profile.correlation is None else profile.correlation
    in_scores = Profile(
        target=0,
        sigma=1,
        bad_shift=1,
        resolution=measurements.FINE_GAUGE,
        correlation=correlation,
        sample=profile.sample,
        wild=profile.wild,
        **common,
    )
    limits = {side: shift for side, shift in ((-1, rung.lower_limit), (1, rung.upper_limit)) if shift < math.inf}
    return measurements.within_limits(in_scores, measurements.scale_of(in_scores), limits, rung.high)


def _of_rates(profile: Profile, kind: Kind, rung: Rung, common: dict[str, Any]) -> Model:
    scatter = rung.scatter if profile.scatter is None else min(profile.scatter, _most_scatter(kind, rung.high))
    stated = Profile(
        good=(rung.low, rung.high),
        bad=rung.upper_limit,
        scatter=scatter,
        dispersion=profile.dispersion or rung.dispersion,
        wild=standard.WILD if profile.wild is None else profile.wild,
        **common,
    )
    # Without scatter, counts are too small to fall between two cells.
    model = replace(rates.build(stated, kind), cells_scatter=bool(scatter))
    return model if rung.lower_limit or not profile.blind else _never_blind(model)


def _never_blind(model: Model) -> Model:
    """The hypotheses stay the same five, but `blind` is a copy of a healthy cell, and far too improbable to win."""
    *others, blind = model.hypotheses
    unlikely = replace(
        blind, cells=others[0].cells[-1:], prior=NEGLIGIBLE * blind.prior, entry=NEGLIGIBLE * blind.entry
    )
    return replace(model, hypotheses=(*others, unlikely))
