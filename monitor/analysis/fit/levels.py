"""Choosing the stretches at the best lasting level, from which a first baseline is learnt."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import siegelslopes

from monitor.analysis.fit.history import Mask, Series
from monitor.analysis.fit.stretches import Stretches, block_starts, numbered, robust_sd, stretches
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

DEFECTS_IN_A_BLOCK = 4
READINGS_FOR_A_SPREAD = 16
FEWEST = 20  # events; a shorter series is one stretch
LASTING = 0.1  # of the history: a level must hold for so long to be the baseline
# Stretches that differ by no more than this are at one level.
SAME_RATE, SAME_MEAN, SAME_SPREAD = 1.75, 1.0, 1.5  # a ratio; short-term sigmas; a ratio
NEAR_BAD = 2.5  # times the best rate: a stretch that jumps so high is never healthy, whatever wander there is besides
SURE = 3.0  # standard errors; rates that differ by less are at one level too
LARGEST_CORRELATION = 0.95
TREND_BLOCKS = 24
TREND_OVER_SCATTER = 10  # a trend's whole rise, in standard deviations of the blocks about its line


class Levels(NamedTuple):
    stretch: NDArray[np.int32]  # by event: the number of its stretch
    best: Mask  # by stretch: it is at the best lasting level
    barred: Mask  # by stretch: it is never healthy
    trend: tuple[float, float] | None = None  # the first and the last level, if it moves one way throughout


def of(series: Series, bad: float | None = None, nominal: float | None = None) -> Levels:
    """The best level is the lowest rate; or the mean nearest to `nominal`, or else the one that lasted longest."""
    if len(series.outcome) < FEWEST or not np.ptp(series.outcome):
        return Levels(np.zeros(len(series.outcome), np.int32), np.array([True]), np.array([False]))
    return _of_readings(series, nominal) if series.kind == Kind.VALUE else _of_rates(series, bad or math.inf)


def _of_rates(series: Series, bad: float) -> Levels:
    """Levels are the square roots of rates, which vary alike by chance at every rate."""
    starts = block_starts(series.amount, series.outcome.sum() / DEFECTS_IN_A_BLOCK)
    failed, amount = (np.add.reduceat(column, starts) for column in (series.outcome, series.amount))
    found = stretches(starts, np.sqrt(failed / amount), amount, 0.25 / amount)
    failed, amount = (np.add.reduceat(column, found.starts) for column in (series.outcome, series.amount))
    level = np.sqrt(failed / amount)
    barred = _inspection_was_off(level, found.share)
    order = np.flatnonzero(~barred)[np.argsort(level[~barred])]
    trend = _rate_trend(series)
    lowest = order[np.searchsorted(np.cumsum(found.share[order]), LASTING / 2 if trend else LASTING)]
    barred |= (level**2 >= bad) & (level[lowest] ** 2 < bad)
    best = level <= level[lowest]
    if not trend:
        best |= level <= math.sqrt(SAME_RATE) * level[lowest]
        best |= level <= level[lowest] + SURE * np.sqrt(0.25 / amount + 0.25 / amount[lowest])
        best = _with_swings(best, np.log((failed + 0.5) / amount), math.log(SAME_RATE))
        barred |= ~best & (level**2 >= NEAR_BAD * level[lowest] ** 2)
    return Levels(numbered(found.starts, len(series.outcome)), best & ~barred, barred, trend)


def _rate_trend(series: Series) -> tuple[float, float] | None:
    starts = block_starts(series.amount, TREND_BLOCKS)
    rates = np.add.reduceat(series.outcome, starts) / np.add.reduceat(series.amount, starts)
    return _trend(rates, (SAME_RATE - 1) * float(rates.min()))


def _inspection_was_off(level: Floats, share: Floats) -> Mask:
    """A single stretch with no defect at all, in the middle of a history and under a quarter of it, is no level."""
    clean = level == 0
    is_lone = clean.sum() == 1 and not clean[0] and not clean[-1]
    return clean & is_lone & (share < 0.25)


def _of_readings(series: Series, nominal: float | None) -> Levels:
    values, size = series.outcome, len(series.outcome)
    steps = np.abs(np.diff(values, prepend=values[1]))
    largest = 3 * np.quantile(steps[steps > 0], 0.75)  # so that a wild reading or a step of the level counts for little
    steps, double_steps = np.minimum(steps, largest), np.minimum(np.abs(values[2:] - values[:-2]), largest)
    # Correlated readings differ less from the next than from the next but one.
    correlation = float(np.clip(np.mean(double_steps**2) / np.mean(steps**2) - 1, 0, LARGEST_CORRELATION))
    sigma = math.sqrt(np.mean(steps**2) / 2 / (1 - correlation))
    means, spreads = _means(values, sigma, (1 + correlation) / (1 - correlation)), _spreads(steps)

    medians = np.array([np.median(block) for block in np.array_split(values, min(TREND_BLOCKS, size))])
    trend = _trend(medians, 1.5 * SAME_MEAN * sigma)
    starts = np.union1d(means.starts, spreads.starts)
    mean_of, spread_of = (np.searchsorted(found.starts, starts, "right") - 1 for found in (means, spreads))
    if trend:
        best_mean = _near_start(means, sigma, trend[0])[mean_of]
    else:
        best_mean = _with_swings(_near_best(means, SAME_MEAN * sigma, nominal), means.level, SAME_MEAN * sigma)[mean_of]
    best = best_mean & _near_best(spreads, math.log(SAME_SPREAD))[spread_of]
    return Levels(numbered(starts, size), best if best.any() else best_mean, np.zeros(len(starts), np.bool_), trend)


def _means(values: Floats, sigma: float, dispersion: float) -> Stretches:
    """`dispersion` readings are worth one independent one."""
    starts = block_starts(np.ones(len(values)), len(values))
    sizes, middle = np.diff(starts, append=len(values)), np.median(values)
    tamed = np.clip(values - middle, -1e4 * sigma, 1e4 * sigma)
    return stretches(starts, middle + np.add.reduceat(tamed, starts) / sizes, sizes, dispersion * sigma**2 / sizes)


def _spreads(steps: Floats) -> Stretches:
    """Levels are the logarithms of the mean moving range. A coarse gauge, which seldom moves, gets longer blocks."""
    starts = block_starts(np.ones(len(steps)), np.count_nonzero(steps) / READINGS_FOR_A_SPREAD)
    sizes = np.diff(starts, append=len(steps))
    return stretches(starts, np.log(np.add.reduceat(steps, starts) / sizes + 0.05 * steps.mean()), sizes, 0.8 / sizes)


def _near_best(found: Stretches, reach: float, ideal: float | None = None) -> Mask:
    """The stretches within `reach` of the lasting level nearest to `ideal`, or else of the one that lasted longest."""
    apart = np.abs(found.level - found.level[:, None])
    lasted = (apart <= reach / 2) @ found.share
    if ideal is None:
        return apart[lasted.argmax()] <= reach
    is_lasting = lasted >= min(LASTING, lasted.max())
    return apart[np.where(is_lasting, np.abs(found.level - ideal), np.inf).argmin()] <= reach


def _with_swings(best: Mask, level: Floats, largest_step: float) -> Mask:
    """The `best` stretches, and each run of others that goes away and comes back in small steps, as wander does."""
    best = best.copy()
    for start, stop in np.flatnonzero(np.diff(best, prepend=True, append=True)).reshape(-1, 2).tolist():
        steps = np.abs(np.diff(level[max(start - 1, 0) : stop + 1]))
        best[start:stop] = stop < len(best) and steps.max() <= largest_step
    return best


def _near_start(means: Stretches, sigma: float, start: float) -> Mask:
    """The stretches of a trend that lie within a sigma of where it began, or else the nearest."""
    off = np.abs(means.level - start)
    return off <= max(SAME_MEAN * sigma, off.min())


def _trend(levels: Floats, least_rise: float) -> tuple[float, float] | None:
    """The ends of a straight line that the levels follow. The line is robust, so a large fault does not hide it."""
    if len(levels) < TREND_BLOCKS / 2:
        return None
    slope, first = siegelslopes(levels)
    line = first + slope * np.arange(len(levels))
    scatter = robust_sd(levels - line)
    return (float(first), float(line[-1])) if np.ptp(line) > max(least_rise, TREND_OVER_SCATTER * scatter) else None
