"""Beginning to learn, and telling a baseline what its profile states."""

import math

import numpy as np

from monitor.core.baselines import first_readings, rate_fit, reading_fit
from monitor.core.baselines.record import BASELINE, Record
from monitor.core.kinds import Kind
from monitor.core.models.scale import Scale
from monitor.core.profiles import Profile, rate

READINGS_TO_A_FALSE_ALARM = 1e6  # by default, for a machine with all its characteristics together
ANCHOR_READINGS, ANCHOR_DEFECTS = 4000, 1000  # after which the level stays as it is, so that no drift moves it
SCRATCH = (5, 128)  # the working space that the estimator needs

BLANK = np.zeros(1, BASELINE)  # what a field holds before anything is learnt
for _name in ("nominal", "reach", "extent", "previous", "last", "finest"):
    BLANK[_name] = math.nan
BLANK["caution"] = BLANK["dispersion"] = 1.0


def empty(profile: Profile, kind: Kind) -> np.ndarray:
    """An array of one baseline that has learnt nothing."""
    baselines = BLANK.copy()
    baselines["anchor_at"] = ANCHOR_READINGS if kind == Kind.VALUE else ANCHOR_DEFECTS
    restate(baselines[0], profile, kind)
    return baselines


def restate(baseline: Record, profile: Profile, kind: Kind) -> None:
    """Put in what a profile states. What has been learnt from the data stays."""
    stated = {
        "budget": profile.budget or (READINGS_TO_A_FALSE_ALARM if kind == Kind.VALUE else None),
        "bad": profile.bad_shift if profile.bad is None else rate("bad", profile.bad),
        "given_band": profile.good_shift,
        "given_target": profile.target,
        "given_sigma": profile.sigma,
        "resolution": profile.resolution,
        "lsl": -math.inf if profile.lsl is None else profile.lsl,
        "usl": math.inf if profile.usl is None else profile.usl,
    }
    for name, value in stated.items():
        baseline[name] = math.nan if value is None else value
    refit(baseline, kind)


def refit(baseline: Record, kind: Kind) -> None:
    """Work out the baseline afresh, unless a measurement has no scale yet."""
    if kind != Kind.VALUE:
        rate_fit.refit(baseline, kind == Kind.COUNT, np.empty(SCRATCH))
    elif baseline["width"]:
        before = baseline.tobytes()  # a copy would go field by field
        if not reading_fit.refit(
            baseline, np.empty(SCRATCH)
        ):  # readings of wildly different sizes have overflowed the sums
            for name in ("sigma", "band", "dispersion", "rung", *Scale._fields):
                baseline[name] = np.frombuffer(before, BASELINE)[0][name]
            baseline["sigma"] = baseline["sigma"] or baseline["width"]


def refit_due(baseline: Record, kind: Kind, at_end: bool = False) -> None:
    """Do what `observe` has said is due. For a measurement that may be its first scale."""
    if kind == Kind.VALUE and not baseline["width"]:
        first_readings.begin(baseline, at_end, np.empty(SCRATCH))
    refit(baseline, kind)


def shared_budget(characteristics: int) -> float:
    """The default for each measurement of a machine that has so many, rounded up to a power of 2."""
    return READINGS_TO_A_FALSE_ALARM * 2 ** (characteristics - 1).bit_length()
