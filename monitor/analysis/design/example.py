"""What a profile that learns would state for a steady example machine."""

import numpy as np
from msgspec import to_builtins

from monitor.analysis.fit.healthy import baseline_of, profile_of
from monitor.analysis.fit.history import Series
from monitor.analysis.fit.proposal import pin
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.profiles import Profile, rate

READINGS, DEFECTS = 4000, 1000  # that it has learnt from
USUAL_RATE = 0.01  # or a third of `bad`, where that is stated
SIGMAS_TO_A_LIMIT = 5


def kinds_shown(profile: Profile) -> list[Kind]:
    """The first kind of event that it fits; and measurements too, if it learns those as well as rates."""
    fitting = [kind for kind in KIND_NAMES if profile.fits(kind)]
    return [kind for kind in fitting if kind in (fitting[0], Kind.VALUE)]


def stated(profile: Profile, kind: Kind) -> Profile:
    """The profile itself, unless it learns."""
    if not profile.learns:
        return profile
    keys = {key: value for key, value in to_builtins(profile).items() if key != "kind"}
    series = _steady_machine(profile, kind)
    baseline = baseline_of(series, np.ones(len(series.outcome), np.bool_), keys)
    assert baseline
    return profile_of(pin(baseline, kind, keys).keys, kind)


def _steady_machine(profile: Profile, kind: Kind) -> Series:
    random = np.random.default_rng(1)
    if kind == Kind.VALUE:
        noise, (mean, sigma) = random.standard_normal(READINGS), _mean_and_sigma(profile)
        outcome, amount = mean + sigma * (noise - noise.mean()) / noise.std(ddof=1), np.ones(READINGS)
    else:
        usual = rate("bad", profile.bad) / 3 if profile.bad else USUAL_RATE
        # Counts that seldom hold two defects stand in for single results, however rare those are.
        size = max(1, round(0.1 / usual))
        amount = np.full(round(DEFECTS / (usual * size)) + READINGS, float(size))
        drawn = random.binomial(size, usual, len(amount)) if kind == Kind.COUNT else random.poisson(usual * amount)
        outcome = drawn.astype(float)
    return Series(kind, outcome, amount, np.zeros(len(amount), np.bool_), np.full(len(amount), np.nan))


def _mean_and_sigma(profile: Profile) -> tuple[float, float]:
    """Those of a capable process. Where the profile gives no hint, 0 and 1."""
    marks = [mark for mark in (profile.lsl, profile.target, profile.usl) if mark is not None]
    room = float(np.diff(marks).min()) if len(marks) > 1 else 0.0
    if profile.target is None:
        room /= 2
    sigma = profile.sigma or room / SIGMAS_TO_A_LIMIT or (profile.bad_shift or 2.0) / 2
    if profile.target is not None:
        return profile.target, sigma
    if len(marks) == 1:
        return marks[0] + SIGMAS_TO_A_LIMIT * sigma * (1 if profile.usl is None else -1), sigma
    return sum(marks) / 2, sigma
