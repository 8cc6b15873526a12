"""Reading a track: the evidence for each hypothesis, and the rate or mean with its credible interval."""

import math

import numpy as np

from monitor.core.filter import forward
from monitor.core.filter.beta import log_mass
from monitor.core.filter.compiled import compiled, inner
from monitor.core.filter.records import Floats, Record

TAIL = 0.05


@inner
def _below(model: Record, track: Record, shares: Floats, x: float) -> float:
    """The probability that the process is at or below x. A level's share lies evenly over its stretch."""
    total = 0.0
    for i in range(model.levels):
        low, high = model.low[i], model.high[i]
        if not shares[i] or x < low:
            continue
        if x >= high:
            total += shares[i]
        elif model.whole[i]:
            total += shares[i] * _part_of_range(track, low, x, low, high, 0)
        else:
            total += shares[i] * (x - low) / (high - low)
    return total


@inner
def _part_of_range(track: Record, start: float, stop: float, low: float, high: float, moment: int) -> float:
    if stop <= start:
        return 0.0
    failed, passed = track.sum, track.amount - track.sum
    return math.exp(log_mass(start, stop, failed + moment, passed) - log_mass(low, high, failed, passed))


@inner
def _quantile(model: Record, track: Record, shares: Floats, wanted: float, low: float, high: float) -> float:
    if _below(model, track, shares, low) >= wanted:
        return low
    for _ in range(60):
        middle = (low + high) / 2
        if _below(model, track, shares, middle) >= wanted:
            high = middle
        else:
            low = middle
    return high


@inner
def _estimate(model: Record, track: Record, weights: Floats, powers: Floats, shares: Floats, out: Floats) -> None:
    shares[: model.levels] = 0.0
    for i in range(model.cells):
        if not powers[i] and not math.isnan(model.low[model.level[i]]):
            shares[model.level[i]] += weights[i] / track.total
    known = forward.add_up(shares, 0, model.levels)
    if known < 0.5:  # the gauge is stuck or shows nonsense
        out[:] = math.nan
        return
    mean, past, first, last = 0.0, 0.0, math.inf, -math.inf
    for i in range(model.levels):
        if not shares[i]:
            continue
        shares[i] /= known
        low, high = model.low[i], model.high[i]
        first, last = min(first, low), max(last, high)
        if model.whole[i]:
            mean += shares[i] * _part_of_range(track, low, high, low, high, 1)
            past += shares[i] * _part_of_range(track, max(low, model.upper), high, low, high, 0)
        else:
            mean += shares[i] * model.mean[i]
            past += 0.0 if model.lower < model.mean[i] < model.upper else shares[i]
    out[0] = model.target + model.sigma * mean
    # A cell at the end of the scale lies at the edge of its stretch, and so outside the middle 90 % of it.
    out[1] = model.target + model.sigma * min(mean, _quantile(model, track, shares, TAIL, first, last))
    out[2] = model.target + model.sigma * max(mean, _quantile(model, track, shares, 1 - TAIL, first, last))
    out[3] = min(past, 1.0)


@compiled
def read(
    models: np.ndarray,
    tracks: np.ndarray,
    weights: Floats,
    powers: Floats,
    row: int,
    shares: Floats,
    evidence: Floats,
    estimate: Floats,
) -> None:
    """Fill `evidence` by hypothesis and, unless it is empty, `estimate` (mean, low, high, past the limit)."""
    track = tracks[row]
    model = models[track.model]
    forward.log_masses(model, weights[row], powers[row], evidence)
    forward.to_evidence(evidence[: model.hypotheses])
    if len(estimate):
        _estimate(model, track, weights[row], powers[row], shares, estimate)
