"""The standard hypotheses about a measurement. Everything here is in sigmas from the target."""

import math

from monitor.core.kinds import Kind
from monitor.core.models import standard
from monitor.core.models.model import Cell, Level, Model
from monitor.core.models.scale import Scale, mean_of_score, score_of_shift
from monitor.core.profiles import Profile, require

READINGS_TO_A_FALSE_ALARM = 10_000
LARGEST_HAZARD = 0.01
SHIFT_ALLOWANCE = 0.5
SLOPES = (0.003, 0.02, 0.1)  # sigmas a reading
NEAR = {0.8: (1.0, 0.5), 1.8: (1.0, 0.4), 3.2: (1.0, 0.4)}  # by the distance past the limit: spread, share
FAR = {5.0: (1.3, 0.03), 7.5: (1.8, 0.02), 11.0: (2.5, 0.015), 16.0: (4.0, 0.015)}
PAST_LIMIT = NEAR | FAR
BEYOND = 36.0  # no cell; halfway to it, `broken` takes over from the last one
GROWN = {2.0: 0.12, 4.0: 0.05, 8.0: 0.03}  # spread, share
ROUGH_SIGMA = 1.2  # a sigma is known no better than this, unless `good_shift = 0` says that the level is exact
UNWATCHED = 8.0  # how far the mean may go, as good, towards a side that has no limit
FINE_GAUGE = 1e-9  # the resolution where the scale already allows for the gauge's step
WIDE_BAND = 1.5  # across a band this wide, the jump at a tool change would look like a spread that has grown
MIXING = 0.003  # so there, the chance of such a jump at each reading
STUCK = Level(0.0, 0.0)


def build(profile: Profile) -> Model:
    scale = scale_of(profile)
    limits = _limits(profile, scale)
    side, nearest = min(limits.items(), key=lambda item: item[1])
    band = min(SHIFT_ALLOWANCE, nearest / 2)
    if profile.good_shift is not None:
        band = min(abs(score_of_shift(scale, way * profile.good_shift)) for way in (-1, 1))
    bad_shift = abs(mean_of_score(scale, side * nearest) - scale.target)
    require(band <= 0.99 * nearest, f"`good_shift` must be less than the shift that is bad, {bad_shift:g}")
    return within_limits(profile, scale, limits, band)


def scale_of(profile: Profile) -> Scale:
    target = ((profile.lsl or 0) + (profile.usl or 0)) / 2 if profile.target is None else profile.target
    if shape := profile.shape:
        return Scale(target, shape.centre, shape.width, *shape.tails, habit=shape.repeats, dropouts=shape.dropouts)
    return Scale(target, target, profile.sigma or 0.0)


def within_limits(profile: Profile, scale: Scale, limits: dict[int, float], band: float) -> Model:
    """`limits` has the shift that is bad for each watched side, which is -1 or 1."""
    budget = profile.budget or READINGS_TO_A_FALSE_ALARM
    hazard = min(10 ** (profile.alarm_db / 10) / budget, LARGEST_HAZARD)
    lanes, good, past = _cells(limits, band)
    correlation, size = profile.correlation or 0.0, profile.sample
    # Broken is a Cauchy distribution, which is also what a wild reading follows.
    broken = Level(0.0, 10 + 2 * max(limits.values()))
    return Model(
        Kind.VALUE,
        standard.hypotheses(hazard, good, lanes, past, [Cell(broken, 1)], STUCK if profile.blind else None),
        limits=(-limits[-1] if -1 in limits else None, limits.get(1)),
        usual=1.0,
        budget=budget,
        lanes=len(lanes),
        # A wild reading that is as likely as an onset cannot raise an alarm alone.
        wild=max(standard.WILD, hazard) if profile.wild is None else profile.wild,
        target=scale.target,
        sigma=profile.sigma or 0.0,
        scale=scale,
        resolution=FINE_GAUGE if profile.shape else (profile.resolution or 0.0) / scale.width,
        correlation=correlation * (size - 1) / size if size else correlation,
        worth=1 / (1 + (size - 1) * correlation) if size else (1 - correlation) / (1 + correlation),
        gain_from=band if len(limits) == 1 else None,
        mixing=MIXING if band >= WIDE_BAND else 0.0,
        stuck=profile.blind,
    )


def _limits(profile: Profile, scale: Scale) -> dict[int, float]:
    """For each watched side, the shift that is bad: it leaves three sigmas to the specification, or is one sigma."""
    if profile.bad_shift is not None:
        return {side: abs(score_of_shift(scale, side * profile.bad_shift)) for side in (-1, 1)}
    specs = {-1: profile.lsl, 1: profile.usl}
    room = {side: abs(score_of_shift(scale, spec - scale.target)) for side, spec in specs.items() if spec is not None}
    require(0.01 <= min(room.values()) <= max(room.values()) <= 1e6, "`sigma` and `lsl` or `usl` differ in their unit")
    return {side: max(sigmas - 3, min(sigmas, 1.0)) for side, sigmas in room.items()}


def _cells(limits: dict[int, float], band: float) -> tuple[list[standard.Lane], list[Cell], list[Cell]]:
    inside = [-band, *standard.steps_between(-band, 0, 0.6, 0, 15), 0.0]
    good = {side * mean: 1.0 for mean in inside for side in (1, -1)}
    # The edges compete with the first rungs, so in a wide band they must not be just one cell among many.
    good |= dict.fromkeys((-band, band), max(1.0, len(good) / 3))
    for side in {-1, 1} - limits.keys():
        good |= {side * (band + beyond): len(inside) / 20 for beyond in range(1, int(UNWATCHED) + 1)}
    height = len(standard.steps_between(band, max(limits.values()), 0.35, 2, 10))
    rungs = {
        side: [side * mean for mean in standard.steps_between(band, limit, 1, height, height)]
        for side, limit in limits.items()
    }
    past = {side * (limit + beyond): cell for side, limit in limits.items() for beyond, cell in PAST_LIMIT.items()}
    ends = [side * (limit + beyond) for side, limit in limits.items() for beyond in (0, BEYOND)]
    bins = standard.binned([*good, *(m for side in rungs.values() for m in side), *ends, *past], _halfway)
    # Where cells lie far apart, a mean between two must not look like a spread that has grown.
    level = {mean: one._replace(spread=max(1.0, (one.high - one.low) / 1.5)) for mean, one in bins.items()}

    lanes = []
    for side, limit in limits.items():
        climbs = [slope * (height + 1) / (limit - band) for slope in SLOPES]
        lanes += standard.lanes_to(level[side * limit], [level[mean] for mean in rungs[side]], climbs)
    good_cells = [Cell(level[mean], share) for mean, share in good.items()]
    if band:
        good_cells += _widened(level, inside, ROUGH_SIGMA, len(good) / 5)
    past_cells = [
        Cell(bins[mean]._replace(spread=spread), share / len(limits)) for mean, (spread, share) in past.items()
    ]
    for spread, share in GROWN.items():
        past_cells += _widened(level, inside, spread, share)
    return lanes, good_cells, past_cells


def _widened(level: dict[float, Level], inside: list[float], times: float, share: float) -> list[Cell]:
    """Cells of a larger spread, across the good band. They can lie as far apart as they are wide."""
    stride = max(1, round(times / 0.6))
    means = sorted({side * mean for mean in inside[::-stride] for side in (1, -1)})
    reach = math.fabs(inside[0]) / len(means)
    return [
        Cell(
            Level(mean, level[mean].spread * times, mean - max(reach, 0.5), mean + max(reach, 0.5)), share / len(means)
        )
        for mean in means
    ]


def _halfway(a: float, b: float) -> float:
    return (a + b) / 2
