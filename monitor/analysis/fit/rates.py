"""The usual defect rate, its wander, and the scatter from count to count."""

import math
from functools import partial

import numpy as np

from monitor.analysis.fit import bursts, faults, swings
from monitor.analysis.fit.faults import Mask
from monitor.analysis.fit.history import Series
from monitor.analysis.fit.usual import Usual
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

DEFECTS_IN_A_BLOCK = 4
DEFECTS_TO_NOTICE = 16  # a modest change that is over sooner raises no alarm, and needs no wider band
FEWEST_BLOCKS = 4
CHANCE_OF_FALSE_BURSTS = 1e-4  # in small blocks; far stricter than for wander, since one short fault looks alike
FAULT_ABOVE, FAULT_BELOW = 1.75, 1 / 3  # times the usual rate; anything between is wander
SURE_FAULT = 4  # times the usual odds or rate
SCALE = swings.Scale(usual_size=0.3, unnoticed=1.4)  # a crest has more defects, so it is noticed sooner than a mean's
DEFECTS_FOR_A_LOGARITHM = 10


def fit(series: Series, bad: float | None) -> Usual:
    healthy = _tame(series)
    healthy[healthy] = _with_crests(series.take(healthy), bad)
    if _is_single(series):
        healthy[healthy] = _without_bursts(series.take(healthy))
    kind, _, amount = kept = series.take(healthy)
    rate = _rate(kept)
    noise, scatter = _noise(kept, rate)
    most = 0.9 * (1 - rate) / rate if kind == Kind.COUNT else 100.0
    return Usual(
        kind,
        healthy,
        rate,
        error=math.sqrt(noise.sum()) / (rate * float(amount.sum())),
        wander=math.sqrt(math.log1p(_wander(kept, noise) / rate**2)),
        swings=swings.of(_blocks(kept, rate, noise), SCALE),
        scatter=math.sqrt(min(scatter / rate**2, most)),
    )


def _rate(series: Series) -> float:
    """Half a defect is added, so that a history with none still gives a rate."""
    return float((series.outcome.sum() + 0.5) / (series.amount.sum() + (series.kind == Kind.COUNT)))


def _noise(series: Series, rate: float, healthy: Mask | slice = slice(None)) -> tuple[Floats, float]:
    """The variance of each outcome at a steady rate, and that of the scatter with its standard error added."""
    kind, _, amount = series
    chance = rate * (1 - rate) if kind == Kind.COUNT else rate
    pairs = amount * (amount - 1) if kind == Kind.COUNT else amount**2
    scatter, error = _scatter_variance(series.take(healthy), chance)
    return chance * amount + scatter * pairs, scatter + error


def _wander(series: Series, noise: Floats) -> float:
    """The variance of the true rate. Too few defects are cut into smaller blocks, and then only what is sure counts."""
    defects = series.outcome.sum()
    enough = defects >= FEWEST_BLOCKS * DEFECTS_TO_NOTICE
    starts = faults.block_starts(series.amount, defects / (DEFECTS_TO_NOTICE if enough else DEFECTS_IN_A_BLOCK))
    failed, amount, variance = (np.add.reduceat(x, starts) for x in (series.outcome, series.amount, noise))
    wander = partial(faults.wander, failed, amount, variance)
    if enough:
        return wander().variance
    return wander().at_least if wander(CHANCE_OF_FALSE_BURSTS).variance else 0.0


def _blocks(series: Series, rate: float, noise: Floats) -> swings.Blocks:
    blocks = min(rate * series.amount.sum() / DEFECTS_FOR_A_LOGARITHM, faults.MOST_BLOCKS)
    starts = faults.block_starts(series.amount, blocks)
    failed, amount, variance = (np.add.reduceat(x, starts) for x in (series.outcome, series.amount, noise))
    return swings.Blocks(np.log((failed + 0.5) / (rate * amount + 0.5)), variance / (rate * amount) ** 2, starts)


def _with_crests(series: Series, bad: float | None) -> Mask:
    healthy = _steady(series, bad)
    if healthy.all():
        return healthy
    rate = _rate(series.take(healthy))
    blocks = _blocks(series, rate, _noise(series, rate, healthy)[0])
    possible = blocks.level - 2 * np.sqrt(blocks.noise) < math.log(min(SURE_FAULT, (bad or math.inf) / rate))
    return swings.with_crests(blocks, healthy, faults.by_event(possible, blocks.starts, len(healthy)), SCALE)


def _is_single(series: Series) -> bool:
    return bool(series.kind == Kind.COUNT and series.amount.max() == 1)


def _without_bursts(series: Series) -> Mask:
    rate = _rate(series)
    return bursts.outside(series.outcome, *(rate * _factor(series, rate, times) for times in (FAULT_ABOVE, SURE_FAULT)))


def _factor(series: Series, rate: float, times: float) -> float:
    """By which a rate grows when its odds grow so many times. Defects have no odds, and simply multiply."""
    return times / (1 + (times - 1) * rate) if series.kind == Kind.COUNT else times


def _tame(series: Series) -> Mask:
    """All but the counts that are far too high. On the scale of square roots, chance varies alike at every rate."""
    _, failed, amount = series
    if _is_single(series):
        return np.ones(len(failed), np.bool_)
    roots = np.sqrt(failed / amount)
    return roots - np.median(roots) <= faults.WILD * np.maximum(faults.robust_sd(roots), 0.5 / np.sqrt(amount))


def _steady(series: Series, bad: float | None) -> Mask:
    def bounds(centre: float) -> faults.Bounds:
        ceiling = _factor(series, centre**2, SURE_FAULT)
        return faults.Bounds(*(centre * math.sqrt(times) for times in (FAULT_BELOW, FAULT_ABOVE, ceiling)))

    starts = faults.block_starts(series.amount, min(series.outcome.sum() / DEFECTS_IN_A_BLOCK, faults.MOST_BLOCKS))
    failed, amount = (np.add.reduceat(x, starts) for x in (series.outcome, series.amount))
    blocks = faults.healthy_blocks(np.sqrt(failed / amount), 0.25 / amount, bounds, math.sqrt(bad or math.inf))
    return faults.by_event(blocks, starts, len(series.outcome))


def _scatter_variance(series: Series, chance: float) -> tuple[float, float]:
    """Of the true rate from one count to the next, with its standard error. Wander cancels in the differences."""
    counts = series.take(series.amount > (series.kind == Kind.COUNT))
    if len(counts.amount) < 4:
        return 0.0, 0.0
    halves = np.diff(counts.outcome / counts.amount) ** 2 / 2
    inverse = (1 / counts.amount[1:] + 1 / counts.amount[:-1]) / 2
    shown = 1 - inverse if series.kind == Kind.COUNT else 1.0
    estimates, variance = (halves - chance * inverse) / shown, 0.0
    for _ in range(3):
        weights = (chance * inverse / shown + variance) ** -2.0
        variance = max(float(np.average(estimates, weights=weights)), 0.0)
    # Neighbouring differences share a count, which makes the error 1.5 times as large in variance.
    error = math.sqrt(1.5) * float(np.linalg.norm(weights * (estimates - variance)) / weights.sum())
    by_chance = math.sqrt(3 / ((chance * inverse / shown) ** -2.0).sum())
    return (variance, error) if variance > max(2 * by_chance, error) else (0.0, 0.0)
