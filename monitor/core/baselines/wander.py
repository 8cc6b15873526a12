"""How far a healthy level moves by itself, from the means of blocks whose length doubles from octave to octave.

Each octave sums the squared second differences of its block means. A steady drift has none, and no difference
spans the start or the end of an incident, so neither a drift nor a step is taken for wander.

The rival hypotheses are no wander, and wander of each size and duration on a grid. Time is counted in readings,
or for rates in the shortest blocks, and sizes in standard deviations of the noise of one of those.
"""

import math

import numpy as np

from monitor.core.baselines.record import (
    CURVATURE,
    FILLED,
    NEWER,
    NEWER_WEIGHT,
    OCTAVES,
    OLDER,
    OLDER_WEIGHT,
    TERMS,
    Record,
)
from monitor.core.compiled import compiled, inner

DURATIONS = np.array([0.7, 2.0, 6.0, 20.0, 60.0, 200.0, 600.0, 2000.0])
SIZES = 0.1 * 1.4 ** np.arange(13)
PRIOR_ODDS = 0.3  # on any wander
BRIEF = 6.0  # wander that is no longer makes readings worth less; longer wander widens the good band
FREEDOM_A_TERM = 0.42  # second differences overlap, within an octave and between octaves
MOST_FREEDOM = 150.0  # no real process follows a hypothesis more closely than this
MOST_TERMS = 1e5  # beyond this the older ones count for half, or the sums would lose digits
SURPRISING = 9.0  # during an incident, a term counts as at most this many times its octave's mean


@compiled
def _block_variance(correlation: float, length: float) -> float:
    """Of the mean of `length` successive values of variance 1, each correlated so with the next."""
    rest = 1 - correlation
    return (length * (1 + correlation) / rest - 2 * correlation * (1 - correlation**length) / rest**2) / length**2


@inner
def _curvature(correlation: float, length: float) -> float:
    """The expected term of an octave for such values. It is 1 for independent ones."""
    faded = correlation**length
    shared_by_neighbours = correlation * ((1 - faded) / (1 - correlation) / length) ** 2
    return length * (_block_variance(correlation, length) - shared_by_neighbours * (4 - faded) / 3)


@inner
def add(baseline: Record, mean: float, weight: float, noise_slope: float, noise_curve: float, wary: bool) -> None:
    """Add one of the shortest blocks.

    For a weight of 1, the noise of a mean m is `noise_slope` m - `noise_curve` m^2, or 1 if the slope is 0.
    """
    for row in range(OCTAVES):
        octave = baseline.octaves[row]
        older, newer, newer_weight = float(octave[OLDER]), float(octave[NEWER]), float(octave[NEWER_WEIGHT])
        local = (older + 4 * newer + mean) / 6
        noise = local * (noise_slope - noise_curve * local) if noise_slope else 1.0
        if octave[FILLED] >= 2 and noise > 0:
            term = (older - 2 * newer + mean) ** 2 / (1 / octave[OLDER_WEIGHT] + 4 / newer_weight + 1 / weight) / noise
            octave[CURVATURE] += min(term, SURPRISING * _usual_term(baseline, row)) if wary else term
            octave[TERMS] += 1
            if octave[TERMS] > MOST_TERMS:
                octave[CURVATURE] /= 2
                octave[TERMS] /= 2
        octave[OLDER], octave[OLDER_WEIGHT] = newer, newer_weight
        octave[NEWER], octave[NEWER_WEIGHT] = mean, weight
        octave[FILLED] = 2 if octave[FILLED] == 3 else octave[FILLED] + 1
        if octave[FILLED] != 2:
            return
        mean, weight = (mean * weight + newer * newer_weight) / (weight + newer_weight), weight + newer_weight


@inner
def _usual_term(baseline: Record, row: int) -> float:
    """The largest mean term of this octave and the shorter ones."""
    usual = 0.0
    for shorter in range(row + 1):
        if baseline.octaves[shorter, TERMS]:
            usual = max(usual, baseline.octaves[shorter, CURVATURE] / baseline.octaves[shorter, TERMS])
    return usual or math.inf


@inner
def leave_gap(baseline: Record) -> None:
    for row in range(OCTAVES):
        baseline.octaves[row, FILLED] = 0


@inner
def freedom(baseline: Record, row: int) -> float:
    terms = FREEDOM_A_TERM * baseline.octaves[row, TERMS]
    return terms / (1 + terms / MOST_FREEDOM)


@inner
def _log_fit(baseline: Record, noise: float, base: np.ndarray, extra: np.ndarray, variance: float) -> float:
    log_fit = 0.0
    for row in range(OCTAVES):
        terms = baseline.octaves[row, TERMS]
        if terms:
            expected = base[row] + variance * extra[row]
            found = baseline.octaves[row, CURVATURE] / terms / noise
            log_fit -= freedom(baseline, row) / 2 * (math.log(expected) + found / expected)
    return log_fit


@inner
def _band(size: float, duration: float, dispersion: float, history: float, budget: float) -> float:
    """The good band with which such wander keeps the budget.

    Over each stretch that the filter may add up, the band takes the part of the mean's error that noise does not.
    """
    correlation = math.exp(-1 / duration)
    level_error = _block_variance(correlation, history)
    band = 0.0
    for length in (duration / 8, duration / 2, 2 * duration):
        noise = dispersion / length
        error = math.sqrt(noise + size**2 * (_block_variance(correlation, length) + level_error))
        sigmas = math.sqrt(2 * math.log(max(budget / max(length, duration), 15.0)))
        band = max(band, sigmas * (error - math.sqrt(noise)))
    return band


@compiled
def estimate(
    baseline: Record, shortest: float, noise: float, correlation: float, budget: float, scratch: np.ndarray
) -> tuple[float, float, float]:
    """Return the good band, and what brief wander adds to the variance of one value and to that of long sums.

    The blocks of the first octave are `shortest` long. Beside any wander there is noise of the variance `noise`,
    with this `correlation`. All three results are relative to that noise, and 0 unless wander is more likely than not.
    """
    base, extra = scratch[0], scratch[1]
    for row in range(OCTAVES):
        base[row] = _curvature(correlation, shortest * 2.0**row)
    steady = _log_fit(baseline, noise, base, base, 0.0)
    dispersion = (1 + correlation) / (1 - correlation)
    odds = band = variance = long_run = 0.0
    top = 0.0  # the sums above are divided by its exponential
    for d in range(len(DURATIONS)):
        duration = DURATIONS[d]
        fading = math.exp(-1 / duration)
        for row in range(OCTAVES):
            extra[row] = _curvature(fading, shortest * 2.0**row)
        for s in range(len(SIZES)):
            size = SIZES[s]
            # Large wander is rarer than small, or the first hint of slow wander would be taken for the largest.
            log_odds = _log_fit(baseline, noise, base, extra, size * size) - steady - math.log1p(size * size)
            if log_odds < top - 8:
                continue
            if log_odds > top:
                shrink, top = math.exp(top - log_odds), log_odds
                odds, band, variance, long_run = odds * shrink, band * shrink, variance * shrink, long_run * shrink
            weight = math.exp(log_odds - top)
            odds += weight
            if duration <= BRIEF:
                variance += weight * size * size * fading
                long_run += weight * size * size * (1 + fading) / (1 - fading)
            else:
                band += weight * _band(size, duration, dispersion, baseline.learnt, budget)
    if not odds or math.log(PRIOR_ODDS * odds / (len(DURATIONS) * len(SIZES))) + top < 0:
        return 0.0, 0.0, 0.0
    return band / odds, variance / odds, long_run / odds
