"""Reading a track: the evidence for each hypothesis, and the rate or mean with its credible interval."""

import math

import numpy as np

from monitor.core.baselines.record import AMOUNT, SETTLED
from monitor.core.baselines.scores import mean_of_estimate, mean_of_score
from monitor.core.compiled import compiled, inner
from monitor.core.filter import forward
from monitor.core.filter.beta import log_mass
from monitor.core.filter.records import Floats, Record, Store
from monitor.core.kinds import Kind
from monitor.core.profiles import DECIBELS

LEVEL, SIGMA, LOWER, UPPER, LSL, USL, BUDGET = range(7)  # the columns of `Trace.levels`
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
    """By bisection. The distribution is mostly straight between its corners, so a straight line soon hits it."""
    below_low, below_high = _below(model, track, shares, low), _below(model, track, shares, high)
    if below_low >= wanted:
        return low
    for step in range(120):
        x = low + (high - low) * ((wanted - below_low) / (below_high - below_low) if step % 2 else 0.5)
        below = _below(model, track, shares, x)
        if abs(below - wanted) < 1e-13:
            return x
        if below >= wanted:
            high, below_high = x, below
        else:
            low, below_low = x, below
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
    out[0] = mean
    # A cell at the end of the scale lies at the edge of its stretch, and so outside the middle 90 % of it.
    out[1] = min(mean, _quantile(model, track, shares, TAIL, first, last))
    out[2] = max(mean, _quantile(model, track, shares, 1 - TAIL, first, last))
    out[3] = min(past, 1.0)


@compiled
def read(
    models: np.ndarray,
    tracks: np.ndarray,
    baselines: np.ndarray,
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
    if track.has_powers:
        forward.log_masses(model, weights[row], powers[row], evidence)
        forward.to_evidence(evidence[: model.hypotheses])
    else:
        _plain_evidence(model, weights[row], evidence)
    if len(estimate):
        _estimate(model, track, weights[row], powers[row], shares, estimate)
        if model.learns and model.kind == Kind.VALUE:
            _to_units(baselines[row], estimate)
        else:
            _to_units(model, estimate)


@compiled
def read_all(store: Store, shares: Floats, evidence: Floats, estimates: Floats, all_levels: Floats) -> None:
    """`read` and `levels`, for each row."""
    models, tracks, baselines = store.models, store.tracks, store.baselines
    for row in range(len(tracks)):
        read(models, tracks, baselines, store.weights, store.powers, row, shares, evidence[row], estimates[row])
        levels(models, tracks, baselines, row, all_levels[row])


@inner
def _plain_evidence(model: Record, weights: Floats, evidence: Floats) -> None:
    """Where no cell is tiny, one logarithm for each hypothesis is enough. The leader is never taken from the total."""
    leader = 0
    for i in range(model.hypotheses):
        evidence[i] = forward.add_up(weights, model.end[i - 1] if i else 0, model.end[i])
        leader = i if evidence[i] > evidence[leader] else leader
    leading, others = evidence[leader], 0.0
    for i in range(model.hypotheses):
        others += 0.0 if i == leader else evidence[i]
    for i in range(model.hypotheses):
        rest = others if i == leader else leading + (others - evidence[i])
        evidence[i] = DECIBELS * math.log(evidence[i] / rest)


@inner
def _to_units(scale: Record, estimate: Floats) -> None:
    for i in range(3):
        estimate[i] = mean_of_estimate(scale, estimate[i]) if scale.width else math.nan


@compiled
def levels(models: np.ndarray, tracks: np.ndarray, baselines: np.ndarray, row: int, out: Floats) -> bool:
    """Fill `out` like a row of `Trace.levels`. Returns whether the track is still learning."""
    model = models[tracks[row].model]
    if model.kind != Kind.VALUE:
        out[LEVEL], out[SIGMA], out[LOWER], out[UPPER] = model.usual, math.nan, math.nan, model.upper
        out[LSL] = out[USL] = math.nan
        if model.learns and baselines[row].total[AMOUNT]:
            out[LEVEL] = baselines[row].rate
        elif model.learns:
            out[LEVEL], out[UPPER] = math.nan, baselines[row].bad
    elif model.learns:
        _reading_levels(model, baselines[row], baselines[row].sigma * math.sqrt(baselines[row].event_size), out)
    else:
        _reading_levels(model, model, model.sigma, out)
    out[BUDGET] = model.budget
    for i in range(len(out)):
        out[i] = out[i] if math.isfinite(out[i]) else math.nan
    return model.learns and baselines[row].stage != SETTLED


@inner
def _reading_levels(model: Record, scale: Record, sigma: float, out: Floats) -> None:
    out[LSL], out[USL] = scale.lsl, scale.usl
    out[LEVEL] = out[SIGMA] = out[LOWER] = out[UPPER] = math.nan
    if scale.width:
        out[LEVEL], out[SIGMA] = scale.target, sigma
        out[LOWER] = mean_of_score(scale, model.lower) if model.lower > -math.inf else math.nan
        out[UPPER] = mean_of_score(scale, model.upper) if model.upper < math.inf else math.nan
