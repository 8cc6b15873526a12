"""From what a track has learnt of its readings to its scale, its good band and its limits."""

import math

import numpy as np

from monitor.core.baselines import ladder, shape, wander, youth
from monitor.core.baselines.readings import BLOCK, count_dropouts
from monitor.core.baselines.record import AMOUNT, OUTCOME, PROVISIONAL, SETTLED, Record
from monitor.core.baselines.scores import score_of_shift
from monitor.core.compiled import anywhere, compiled, inner

SETTLED_AT = 1000  # readings
# A young baseline may be wrong in ways that cannot be seen yet, and a strict budget leaves no room for that. So for
# each unit of `youth.strictness`, the first so many readings count for half.
DOUBTED_READINGS = 8.0
LEVEL_DOUBT, MORE_DOUBT = (
    0.5,
    0.16,
)  # standard errors of the level that the good band allows for, and more for each unit
FREEDOM_A_READING = 0.5  # less than 1, since the shape is unknown too
SURE_OF_WIDTH = 1000  # degrees of freedom
CORRELATION_DOUBT = 1.5  # standard errors: a smaller correlation is mostly ignored
CORRELATION_MARGIN = 0.5  # standard errors that are added to a larger one
LARGEST_CORRELATION = 0.98
BAD_SHIFT = 2.0  # in scores past the good band, where no limit says otherwise
SAFE_ROOM = 3.0  # in scores between a mean that is just bad and the specification
WIDEST_BAND, WIDEST_WEAR = 0.75, 0.9  # of the way to the nearest limit
OFTEN = 0.1  # a gauge that repeats more often has a habit of it
NEVER_STUCK = 0.999
EXTREME = 1e100


@compiled
def refit(baseline: Record, scratch: np.ndarray) -> bool:
    """Work out the baseline afresh. False if its numbers have overflowed."""
    mean, variance = shape.mean_and_variance(baseline)
    sd, least = math.sqrt(variance), _least_spread(baseline)
    centre, spread, lower, upper = shape.fit(baseline, mean, sd, sd < 2 * least) if sd else (mean, 0.0, 0.0, 0.0)
    least *= spread / sd if lower or upper else 1.0
    # A machine that wanders was healthy also where it went out and came back, and its level is the mean of it all.
    returned, shift = baseline.returned[AMOUNT], baseline.returned[OUTCOME] - mean * baseline.returned[AMOUNT]
    shift /= baseline.learnt + returned
    noise, band, dispersion = _movement(baseline, mean + shift, max(spread, least), least, scratch)
    if band or baseline.drifts:
        mean, centre = mean + shift, centre + shift

    independent, within = baseline.learnt / dispersion, _within_subgroups(baseline)
    is_within = noise**2 < within**2 * (1 + 2 * math.sqrt(2 / independent))  # subgroups differ by no more than that
    noise = max(within, least) if is_within else noise

    baseline.target = baseline.origin + baseline.unit * mean
    baseline.centre = baseline.origin + baseline.unit * centre
    baseline.width = baseline.unit * noise
    baseline.sigma = baseline.width * (sd / spread if lower or upper else 1.0)
    baseline.lower_tail, baseline.upper_tail = lower * noise, upper * noise
    baseline.freedom = max(FREEDOM_A_READING * (baseline.within[1] if is_within else independent), 4.0)
    if baseline.freedom > SURE_OF_WIDTH:
        baseline.freedom = 0.0
    _learn_gauge(baseline, sd < least)
    strictness = youth.strictness(baseline.budget, youth.LENIENT_READINGS)
    doubt = (LEVEL_DOUBT + MORE_DOUBT * strictness) / math.sqrt(independent)
    baseline.dispersion = dispersion
    dispersion *= 1 + DOUBTED_READINGS * strictness / baseline.learnt
    doubt = _apply_given(baseline, doubt)
    _choose_rung(baseline, band, doubt, dispersion)
    _advance(baseline)
    total = baseline.target + baseline.centre + lower + upper + baseline.freedom + baseline.dispersion
    return math.isfinite(total) and 1 / EXTREME < baseline.width < EXTREME and 1 / EXTREME < baseline.sigma < EXTREME


@inner
def _within_subgroups(baseline: Record) -> float:
    """The spread that subgroups' means would have, in units, by the spread within them. 0 if that is not known."""
    if not baseline.within[1]:
        return 0.0
    return math.sqrt(baseline.within[0] / baseline.within[1] / baseline.event_size) / baseline.unit


@inner
def _least_spread(baseline: Record) -> float:
    """Half a step of the gauge, in units. With less, a level between two steps would look like a grown spread."""
    step = baseline.finest if baseline.repeats[0] and math.isnan(baseline.resolution) else baseline.resolution
    return step / 2 / baseline.unit if step > 0 else 1e-6


@inner
def _movement(
    baseline: Record, level: float, spread: float, least: float, scratch: np.ndarray
) -> tuple[float, float, float]:
    """The short-term spread in units, the band that wander needs, and how many readings are worth one."""
    pairs = float(baseline.lags[2])
    if not pairs or not baseline.lags[0]:
        return spread, 0.0, 1.0
    near = max(baseline.lags[0] / pairs / 2, least**2 if spread == least else 0.0)
    error = 1 / math.sqrt(pairs)
    # Wander also makes neighbours alike, but unlike correlation it leaves the next but one just as alike.
    alike = 1 - near / spread**2
    correlation = min(alike + (1 + 3 * alike) / pairs, baseline.lags[1] / baseline.lags[0] - 1 + 1.5 * error)
    correlation = min(max(correlation, 0.0), LARGEST_CORRELATION)
    cautious = min(correlation + CORRELATION_MARGIN * error * (1 - correlation), LARGEST_CORRELATION)
    correlation = cautious * ladder.belief(correlation / error, CORRELATION_DOUBT)
    noise = min(near / (1 - correlation), spread**2) if alike > 0 else near
    extent = max(baseline.extent[1] - level, level - baseline.extent[0]) / math.sqrt(noise)
    budget = baseline.budget
    band, brief, long_run = wander.estimate(baseline, float(BLOCK), noise, correlation, budget, extent, scratch)
    short_term = max(min(noise * (1 + brief), spread**2), least**2) if band or baseline.drifts else spread**2
    dispersion = noise * ((1 + correlation) / (1 - correlation) + long_run) / short_term
    dispersion = max(dispersion, 1.0) if correlation > 0.02 or long_run else 1.0
    return math.sqrt(short_term), band * math.sqrt(noise / short_term), dispersion


@inner
def _learn_gauge(baseline: Record, is_coarse: bool) -> None:
    """A process may sit within one step of a coarse gauge for any time, so such a gauge is never called stuck."""
    repeats, runs = baseline.repeats[0], baseline.repeats[1]
    habit = max(repeats / baseline.learnt, (runs + 1) / (repeats + 2) if runs else 0.0)
    baseline.habit = NEVER_STUCK if is_coarse else min(habit, NEVER_STUCK) if habit > OFTEN else 0.0
    count_dropouts(baseline)


@inner
def _apply_given(baseline: Record, doubt: float) -> float:
    """Put in what is stated, and keep the level off the limits. Return the doubt about the level that is left."""
    sigma = baseline.given_sigma / math.sqrt(baseline.event_size)
    if not math.isnan(sigma):
        baseline.width *= sigma / baseline.sigma
        baseline.sigma, baseline.freedom = sigma, 0.0
    target = baseline.given_target
    if math.isnan(target):
        # A machine that starts out of specification is not learnt as good.
        target, margin = baseline.target, min(baseline.width, (baseline.usl - baseline.lsl) / 2)
        target = min(max(target, lower_spec(baseline.lsl, target, baseline.usl) + margin), baseline.usl - margin)
        doubt = max(doubt - abs(target - baseline.target) / baseline.width, 0.0)  # a limit is not in doubt
    else:
        doubt = 0.0
    baseline.centre += target - baseline.target
    baseline.target = target
    return doubt


@anywhere
def lower_spec(lsl: float, target: float, usl: float) -> float:
    """A lower limit of 0 is only a boundary, as for runout, if the process is in the lowest third of the tolerance."""
    is_boundary = lsl == 0 and 0 <= target < usl / 3 < math.inf
    return -math.inf if is_boundary else lsl


@inner
def _bad_shift(baseline: Record, side: int, band: float) -> float:
    """The mean score that is bad on one side, or infinity if that side is not watched."""
    if not math.isnan(baseline.bad):
        return abs(score_of_shift(baseline, side * baseline.bad))
    lower = lower_spec(baseline.lsl, baseline.target, baseline.usl)
    if lower == -math.inf and baseline.usl == math.inf:
        return math.inf if side < 0 and baseline.censored else band + BAD_SHIFT
    room = side * score_of_shift(baseline, (lower if side < 0 else baseline.usl) - baseline.target)
    sigma = math.sqrt(baseline.event_size)  # of a reading, in the scores of subgroups
    return max(room - SAFE_ROOM * sigma, min(room, sigma), 0.05)


@inner
def _choose_rung(baseline: Record, band: float, doubt: float, dispersion: float) -> None:
    for level in (baseline.reach[0], baseline.reach[1]):
        if not math.isnan(level):
            band = max(band, abs(score_of_shift(baseline, level - baseline.target)))
    if not math.isnan(baseline.given_band):
        band = baseline.given_band / baseline.sigma
    band = math.hypot(band, doubt)
    band = ladder.up(band, 2 if band < 0.7 else 8) if band > 0.04 else 0.0
    lower, upper = _bad_shift(baseline, -1, band), _bad_shift(baseline, 1, band)
    least, steps = doubt / WIDEST_BAND, 4 if baseline.learnt >= SETTLED_AT else 2
    lower, upper = _limit_rung(max(lower, least), steps), _limit_rung(max(upper, least), steps)
    baseline.band = min(band, (WIDEST_WEAR if baseline.drifts else WIDEST_BAND) * min(lower, upper))
    dispersion = ladder.nearest(dispersion * baseline.caution, 4)
    ladder.step_to(baseline, (-baseline.band, baseline.band, lower, upper, dispersion, 0.0, baseline.budget))


@inner
def _limit_rung(shift: float, steps: int) -> float:
    return ladder.nearest(min(shift, 1e6), steps) if shift < math.inf else shift


@inner
def _advance(baseline: Record) -> None:
    baseline.stage = SETTLED if baseline.learnt >= SETTLED_AT else PROVISIONAL
    baseline.refit_at = ladder.GROWTH * baseline.seen
    if baseline.stage == PROVISIONAL:
        baseline.refit_at = min(baseline.refit_at, baseline.seen + SETTLED_AT - baseline.learnt)
