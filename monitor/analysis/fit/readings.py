"""The usual mean and spread of a measurement, its wander, and how alike neighbouring readings are."""

import math

import numpy as np

from monitor.analysis.fit import faults, gauge, swings
from monitor.analysis.fit.faults import Mask
from monitor.analysis.fit.history import Series
from monitor.analysis.fit.usual import Usual
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

FEWEST = 20  # readings, below which only a mean and a spread are taken
FAULTY_SHIFT = 1.0  # short-term sigmas; anything less is wander
FAULTY_SPREAD = math.log(1.5)
READINGS_FOR_A_SPREAD = 16
CHANGES_FOR_A_SPREAD = 12  # a coarse gauge's reading seldom changes
LARGEST_SAMPLE = 50
SEARCHED = 5000  # readings, for samples
SURE_PERIOD = 5.0  # standard errors
LARGEST_CORRELATION = 0.98
LEAST_CORRELATION = 0.05
SCALE = swings.Scale(usual_size=0.7, unnoticed=2.0)


def fit(series: Series) -> Usual:
    usual = _as_read(series)
    return gauge.corrected(usual, series.outcome[usual.healthy])


def _as_read(series: Series) -> Usual:
    middle = float(np.median(series.outcome))
    x = series.outcome - middle
    unit = max(faults.robust_sd(x), _resolution(x))
    healthy = np.abs(x) <= (faults.WILD if len(x) >= FEWEST else 4 * faults.WILD) * unit
    for steady in (_steady_spread, _steady_mean):
        if healthy.sum() >= FEWEST and np.ptp(x[healthy]):
            healthy[healthy] = steady(x[healthy] / unit)
    x = x[healthy]
    mean, size = middle + float(x.mean()), len(x)
    total = float(x.var(ddof=1)) if size > 1 else 0.0
    if size < FEWEST or not total:
        sigma = max(math.sqrt(total), unit / 2)
        return Usual(Kind.VALUE, healthy, mean, sigma / math.sqrt(size), sigma=sigma)
    x = (x - x.mean()) / math.sqrt(total)
    wander, correlation, sample = _structure(x, np.flatnonzero(healthy))
    sigma = math.sqrt(total * (1 - wander))
    error = sigma * math.sqrt(_inflation(correlation, sample) / size)
    blocks = _blocks(x / math.sqrt(1 - wander), correlation, sample)
    swung = swings.of(blocks, SCALE)
    wander, swung = math.sqrt(total * wander), swung and swung.scaled(sigma)
    return Usual(Kind.VALUE, healthy, mean, error, wander, 0.0, sigma, correlation, sample, swung)


def _blocks(x: Floats, correlation: float, sample: int | None) -> swings.Blocks:
    """For readings in sigmas."""
    inflation = _inflation(correlation, sample)
    starts = faults.block_starts(np.ones(len(x)), min(len(x) / (4 * (sample or inflation)), faults.MOST_BLOCKS))
    sizes = np.diff(starts, append=len(x))
    return swings.Blocks(np.add.reduceat(x, starts) / sizes, inflation / sizes, starts)


def _resolution(x: Floats) -> float:
    """A coarse gauge shows one value most of the time, and its spread is then about a step."""
    steps = np.abs(x[x != 0])
    return float(np.quantile(steps, 0.1)) if 0 < len(steps) <= len(x) / 2 else 0.0


def _steady_spread(x: Floats) -> Mask:
    """Leave out stretches in which the spread had grown, or the gauge was stuck."""
    steps = np.abs(np.diff(x, prepend=x[1]))
    blocks = min(
        len(x) // READINGS_FOR_A_SPREAD, int(np.count_nonzero(steps)) // CHANGES_FOR_A_SPREAD, faults.MOST_BLOCKS
    )
    starts = faults.block_starts(np.ones(len(x)), blocks)
    sizes = np.diff(starts, append=len(x))
    spread = np.log(np.add.reduceat(steps, starts) / sizes + 0.05 * steps.mean())
    steady = faults.healthy_blocks(
        spread, 0.8 / sizes, lambda at: faults.Bounds(at - FAULTY_SPREAD, at + FAULTY_SPREAD)
    )
    return faults.by_event(steady, starts, len(x))


def _steady_mean(x: Floats) -> Mask:
    starts = faults.block_starts(np.ones(len(x)), faults.MOST_BLOCKS)
    sizes, noise = np.diff(starts, append=len(x)), _half_square(x, 1)
    shift = FAULTY_SHIFT * math.sqrt(noise)
    means = np.add.reduceat(x, starts) / sizes
    steady = faults.healthy_blocks(means, noise / sizes, lambda at: faults.Bounds(at - shift, at + shift))
    return faults.by_event(steady, starts, len(x))


def _half_square(x: Floats, lag: int) -> float:
    """The variogram: the part of the variance that readings this far apart do not share."""
    return float(np.mean((x[lag:] - x[:-lag]) ** 2)) / 2


def _inflation(correlation: float, sample: int | None) -> float:
    """How many correlated readings are worth one independent one."""
    return 1 + (sample - 1) * correlation if sample else (1 + correlation) / (1 - correlation)


def _structure(x: Floats, places: np.ndarray) -> tuple[float, float, int | None]:
    """For readings of variance 1: the share of it that is wander, the correlation, and the size of a sample."""
    near = min(_half_square(x, 1), 1.0)
    sample, short, correlation = None, 1.0, 0.0
    if 1 - near > 2 / math.sqrt(len(x)):
        if found := _sample(x, places):
            sample, near, short = found
            correlation = 1 - near / short
        else:
            correlation = _fading(x, 1 - near)
            short = min(near / (1 - correlation), 1.0)
    inflation = _inflation(correlation, sample)
    starts = faults.block_starts(np.ones(len(x)), len(x) / (4 * (sample or inflation)))
    sizes = np.diff(starts, append=len(x)).astype(float)
    wander = faults.wander(np.add.reduceat(x, starts), sizes, sizes * short * inflation).variance
    wander = min(wander, 1 - near)
    correlation = min(1 - near / (1 - wander), LARGEST_CORRELATION)
    if correlation < max(LEAST_CORRELATION, 2 / math.sqrt(len(x))):
        return wander, 0.0, None
    return wander, correlation, sample


def _fading(x: Floats, most: float) -> float:
    """The correlation that fades from reading to reading. It bends the variogram, which wander hardly does."""
    correlation, lag = 0.0, 1
    for _ in range(2):
        faded = _half_square(x, 2 * lag) / (_half_square(x, lag) or 1.0) - 1
        correlation = min(max(faded, 0.0) ** (1 / lag), most, LARGEST_CORRELATION)
        lag = max(1, min(int(0.7 / (1 - correlation)), len(x) // FEWEST))
    return correlation


def _sample(x: Floats, places: np.ndarray) -> tuple[int, float, float] | None:
    """If the readings were taken in samples: their size, and the variance within one and in all."""
    x, places = x[:SEARCHED], places[:SEARCHED]
    splits = [_split(x, (places + phase) // size, size) for size in _periods(x, places) for phase in range(size)]
    return min(splits)[1:] if splits else None


def _periods(x: Floats, places: np.ndarray) -> list[int]:
    """Readings in samples jump at every so-manyth. These are the likeliest sizes, if any is sure."""
    jumps = np.abs(np.diff(x))
    jumps = (jumps - jumps.mean()) / (jumps.std() or 1.0)
    sure = {}
    for size in range(2, min(LARGEST_SAMPLE, len(x) // 16) + 1):
        phases = places[1:] % size
        sure[size] = np.max(np.bincount(phases, jumps) / np.sqrt(np.maximum(np.bincount(phases), 1) * (1 - 1 / size)))
    return [size for size in sorted(sure, key=sure.__getitem__)[-5:] if sure[size] > SURE_PERIOD]


def _split(x: Floats, sample: np.ndarray, size: int) -> tuple[float, int, float, float]:
    """A one-way analysis of variance. First comes its misfit: minus twice the log-likelihood of a reading."""
    starts = np.flatnonzero(np.diff(sample, prepend=-1))
    sizes = np.diff(starts, append=len(x))
    means = np.add.reduceat(x, starts) / sizes
    within = max(float(np.sum((x - np.repeat(means, sizes)) ** 2)) / max(len(x) - len(means), 1), 1e-6)
    between = max(_half_square(means, 1) - within / size, 0.0)
    misfit = math.log(within) + math.log1p(size * between / within) / size
    return misfit, size, min(within, 1.0), min(within + between, 1.0)
