"""How likely an event is at each level of a model.

The logarithms leave out what no hypothesis affects: a count's binomial coefficient, and u^k / k! for defects.
"""

import math

import numpy as np

from monitor.core.compiled import compiled, inner
from monitor.core.filter.beta import log_beta, log_mass
from monitor.core.filter.records import Floats, Record
from monitor.core.kinds import Kind

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
NEVER = -math.inf


@inner
def _log_gamma_poisson(mean: float, shape: float, units: float, defects: float) -> float:
    rising = math.lgamma(defects + shape) - math.lgamma(shape)
    return rising + defects * math.log(mean / shape) - (defects + shape) * math.log1p(mean * units / shape)


@inner
def log_count(
    model: Record, rate: float, log_rate: float, log_rest: float, amount: float, outcome: float, scatter: float
) -> float:
    """Binomial or Poisson; with scatter, beta-binomial or gamma-Poisson of the same mean."""
    if model.kind == Kind.DEFECTS:
        return _log_gamma_poisson(rate, 1 / scatter, amount, outcome) if scatter else outcome * log_rate - rate * amount
    if not scatter or amount == 1:
        return outcome * log_rate + (amount - outcome) * log_rest
    a, b = rate * (1 / scatter - 1), (1 - rate) * (1 / scatter - 1)
    return log_beta(a + outcome, b + amount - outcome) - log_beta(a, b)


@inner
def of_count(model: Record, track: Record, amount: float, outcome: float, logs: Floats) -> float:
    """Fill `logs` by level, and return the log-likelihood of a wild count."""
    for i in range(model.levels):
        if model.whole[i]:  # what the range predicts, given all that it has seen
            low, high, failed, passed = model.low[i], model.high[i], track.sum, track.amount - track.sum
            after = log_mass(low, high, failed + outcome, passed + amount - outcome)
            logs[i] = after - log_mass(low, high, failed, passed)
        else:
            logs[i] = log_count(
                model, model.mean[i], model.log_mean[i], model.log_rest[i], amount, outcome, model.level_scatter[i]
            )
    if not model.wild:
        return NEVER
    if model.kind == Kind.COUNT:
        return log_beta(outcome + 1, amount - outcome + 1)
    return _log_gamma_poisson(100 * model.usual, 1.0, amount, outcome)


@inner
def _log_between(low: float, width: float) -> float:
    """The chance that a standard normal value lies from `low` to `low + width`."""
    if low > 30:
        return -0.5 * low * low - math.log(low) - LOG_ROOT_TWO_PI
    return math.log((math.erfc(low / math.sqrt(2)) - math.erfc((low + width) / math.sqrt(2))) / 2)


@inner
def of_reading(model: Record, z: float, previous: float, correlation: float, step: float, logs: Floats) -> float:
    """Fill `logs` by level for a reading z sigmas from the target, and return the log-density of a wild one.

    With a `step`, the reading stands for all values that the gauge rounds to it.
    """
    narrowing = 1 - correlation * correlation
    constant = LOG_ROOT_TWO_PI + (math.log(narrowing) / 2 if correlation else 0.0)
    broken = model.levels - 1 - model.stuck
    for i in range(broken):
        off = (z - correlation * previous - (1 - correlation) * model.mean[i]) / model.spread[i]
        logs[i] = -0.5 * off * off / narrowing - model.log_spread[i] - constant
        if step:
            reach = step / 2 / model.spread[i] / math.sqrt(narrowing)
            logs[i] = _log_between(abs(off) / math.sqrt(narrowing) - reach, 2 * reach) - math.log(step)
    width = model.spread[broken]
    wild = -math.log(math.pi * (width + z * z / width))
    logs[broken : model.levels] = wild
    return wild


@inner
def of_subgroup(model: Record, size: float, z: float, variance: float, logs: Floats) -> float:
    """Like `of_reading`, for `size` readings with the mean z. If `variance` is NaN, only the mean counts."""
    broken = model.levels - 1 - model.stuck
    for i in range(broken):
        spread = model.spread[i]
        logs[i] = -0.5 * size * ((z - model.mean[i]) / spread) ** 2 - model.log_spread[i] - size * LOG_ROOT_TWO_PI
        logs[i] -= (size - 1) * (0.5 if math.isnan(variance) else 0.5 * variance / spread**2 + model.log_spread[i])
    width = model.spread[broken]
    wild = -size * math.log(math.pi * (width + (z * z + (0.0 if math.isnan(variance) else variance)) / width))
    logs[broken : model.levels] = wild
    return wild


@inner
def of_stretch(model: Record, level: int, amount: float, total: float, squares: float) -> float:
    """Of a run of events at one level, from its sums. These already allow for scatter and correlation."""
    mean = model.mean[level]
    if model.kind != Kind.VALUE:
        return log_count(model, mean, model.log_mean[level], model.log_rest[level], amount, total, 0.0)
    off = squares - 2 * mean * total + amount * mean * mean
    return -0.5 * off / model.spread[level] ** 2 - amount * model.log_spread[level]


@compiled
def of_stretches(models: np.ndarray, index: int, sums: Floats, logs: Floats) -> None:
    """`of_stretch` for each row of sums and each cell."""
    model = models[index]
    for row in range(len(sums)):
        for cell in range(model.cells):
            logs[row, cell] = of_stretch(model, model.level[cell], sums[row, 0], sums[row, 1], sums[row, 2])


@inner
def best_possible(model: Record, amount: float, outcome: float, scatter: float) -> float:
    """The log-likelihood that a hypothesis made to fit these very data would get."""
    if model.kind == Kind.VALUE:
        return -LOG_ROOT_TWO_PI - math.log(model.sigma * math.sqrt(1 - model.correlation**2))
    rate = max(outcome / amount, 1e-15)
    rate = min(rate, 1 - 1e-15) if model.kind == Kind.COUNT else rate
    return log_count(model, rate, math.log(rate), math.log1p(-min(rate, 1.0)), amount, outcome, scatter)
