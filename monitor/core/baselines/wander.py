"""How far a healthy level moves by itself, judged from the sums of `octaves`.

The rival hypotheses are no wander, and wander of each size and duration on a grid. Time is counted in readings,
or for rates in the shortest blocks, and sizes in standard deviations of the noise of one of those.
"""

import math

import numpy as np

from monitor.core.baselines import octaves
from monitor.core.baselines.record import OCTAVES, Record
from monitor.core.compiled import compiled, inner

DURATIONS = np.array([0.7, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0])
SIZES = 0.1 * 1.4 ** np.arange(13)
HYPOTHESES = len(DURATIONS) * len(SIZES)
PRIOR_ODDS = 0.5  # on any wander
BRIEF = 6.0  # wander that is no longer makes readings worth less; longer wander widens the good band
EDGE = 0.92  # of the farthest level: where the band can end, since the filter needs more than that for an alarm
FEWEST_SWINGS = 4  # durations in a history, from which its extent says something
# The probability that the band is wide enough. A track that goes on learning can widen one that proves too narrow.
# A baseline that is to be pinned cannot.
SURE_LEARNING, SURE_PINNED = 0.45, 0.75


@compiled
def _block_variance(correlation: float, length: float) -> float:
    """Of the mean of `length` successive values of variance 1, each correlated so with the next."""
    rest = 1 - correlation
    return (length * (1 + correlation) / rest - 2 * correlation * (1 - correlation**length) / rest**2) / length**2


@inner
def _expected_terms(correlation: float, shortest: float, terms: np.ndarray) -> None:
    """Fill in each octave's expected term for such values. It is 1 for independent ones."""
    for row in range(OCTAVES):
        length = shortest * 2.0**row
        shared_by_neighbours = correlation * ((1 - correlation**length) / (1 - correlation) / length) ** 2
        terms[row] = length * (_block_variance(correlation, length) - shared_by_neighbours)


@inner
def _log_fit(found: np.ndarray, freedom: np.ndarray, base: np.ndarray, extra: np.ndarray, variance: float) -> float:
    log_fit = 0.0
    for row in range(OCTAVES):
        if freedom[row]:
            expected = base[row] + variance * extra[row]
            log_fit -= freedom[row] / 2 * (math.log(expected) + found[row] / expected)
    return log_fit


@inner
def _band(size: float, duration: float, dispersion: float, history: float, budget: float, extent: float) -> float:
    """The good band with which such wander keeps the budget.

    Over each stretch that the filter may add up, the band takes the part of the mean's error that noise does not.
    That is for normal wander. Tool wear is bounded, so the band is also held to what the `extent` so far suggests.
    """
    correlation = math.exp(-1 / duration)
    level_error = _block_variance(correlation, history)
    band = 0.0
    for length in (duration / 8, duration / 2, 2 * duration):
        noise = dispersion / length
        error = math.sqrt(noise + size**2 * (_block_variance(correlation, length) + level_error))
        sigmas = math.sqrt(2 * math.log(max(budget / max(length, duration), 15.0)))
        band = max(band, sigmas * (error - math.sqrt(noise)))
    if history > FEWEST_SWINGS * duration and extent > 0:
        farther = math.sqrt(math.log(max(budget, history) / duration) / math.log(history / duration))
        return min(band, EDGE * extent * farther)
    return band


@inner
def _log_odds(baseline: Record, shortest: float, noise: float, correlation: float, scratch: np.ndarray) -> float:
    """For any wander. Each hypothesis' log-likelihood ratio, times its prior, is left in `scratch[0]`."""
    logs, found, freedom, base, extra = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    _expected_terms(correlation, shortest, base)
    for row in range(OCTAVES):
        found[row], freedom[row] = octaves.mean_term(baseline, row) / noise, octaves.freedom(baseline, row)
    steady, odds = _log_fit(found, freedom, base, base, 0.0), -math.inf
    for d in range(len(DURATIONS)):
        _expected_terms(math.exp(-1 / DURATIONS[d]), shortest, extra)
        for s in range(len(SIZES)):
            # Large wander is rarer than small, or the first hint of slow wander would be taken for the largest.
            log = _log_fit(found, freedom, base, extra, SIZES[s] ** 2) - steady - math.log1p(SIZES[s] ** 2)
            logs[d * len(SIZES) + s] = log
            odds = np.logaddexp(odds, log) if log > odds - 12 else odds
    return odds + math.log(PRIOR_ODDS / HYPOTHESES)


@compiled
def estimate(
    baseline: Record, shortest: float, noise: float, correlation: float, budget: float, extent: float, room: np.ndarray
) -> tuple[float, float, float]:
    """Return the good band, and what brief wander adds to the variance of one value and to that of long sums.

    The blocks of the first octave are `shortest` long. Beside any wander there is noise of the variance `noise`,
    with this `correlation`. `extent` is how far the level has been seen to go, or NaN. It and all three results are
    relative to that noise. The results are 0 unless wander is likely enough.
    """
    log_odds = _log_odds(baseline, shortest, noise, correlation, room)
    sure, log_total = SURE_PINNED if baseline.is_pinned else SURE_LEARNING, np.logaddexp(log_odds, 0.0)
    if not math.exp(-log_total) < sure:
        return 0.0, 0.0, 0.0
    dispersion, history = (1 + correlation) / (1 - correlation), baseline.learnt + baseline.returned[0]
    chances, bands = room[0, :HYPOTHESES], room[1, :HYPOTHESES]
    variance = long_run = 0.0
    for i in range(HYPOTHESES):
        duration, size = DURATIONS[i // len(SIZES)], SIZES[i % len(SIZES)]
        chances[i], bands[i] = math.exp(chances[i] - log_total) * PRIOR_ODDS / HYPOTHESES, 0.0
        if duration <= BRIEF:
            fading = math.exp(-1 / duration)
            variance += chances[i] * size * size * fading
            long_run += chances[i] * size * size * (1 + fading) / (1 - fading)
        elif chances[i] > 1e-4:
            bands[i] = _band(size, duration, dispersion, history, budget, extent)
    return _least_exceeded(bands, chances, 1 - sure), variance * (log_odds > 0), long_run * (log_odds > 0)


@inner
def _least_exceeded(values: np.ndarray, chances: np.ndarray, chance: float) -> float:
    """The least of the values, or 0, that is exceeded with no more than this chance. It uses the values up."""
    while True:
        largest = 0
        for i in range(len(values)):
            largest = i if values[i] > values[largest] else largest
        chance -= chances[largest]
        if chance < 0 or not values[largest] > 0:
            return values[largest]
        values[largest] = 0.0
