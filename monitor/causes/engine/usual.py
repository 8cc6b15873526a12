"""What is usual for a track, learnt from its first rows: the level, the scatter, and values that always differ."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from monitor.causes.engine.families import HIGHEST_FRACTION, Sums
from monitor.causes.engine.rows import Codes, Rows, by_value
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

FEWEST_ROWS = 12  # to learn from; with fewer, the level and the scatter come from all rows
LARGEST_SCORE = 5.5  # so that one wild reading cannot outweigh everything else
NEGLIGIBLE = 0.02  # a standing difference, in log rate or in sigmas


@dataclass(frozen=True)
class Usual:
    sums: Sums  # for each row
    scatter: float  # the squared coefficient of variation of the rate from row to row
    standing: dict[str, Floats]  # by factor and value: how far it always lay from the rest, in log rate or in sigmas


def learn(rows: Rows, reference: int, standing: bool = True) -> Usual:
    """Learn from the first `reference` rows. Without `standing`, all values are expected to be alike."""
    if reference < FEWEST_ROWS:
        reference, standing = len(rows), False
    factors = rows.factors if standing else {}
    return (_learn_readings if rows.kind == Kind.VALUE else _learn_rates)(rows, slice(reference), factors)


def overdispersion(rows: Rows, rate: Floats) -> Floats:
    """For each row, what a `scatter` of 1 adds to its variance, as a multiple. A single part cannot scatter."""
    return rate * np.maximum(rows.amount - (rows.kind == Kind.COUNT), 0)


def _learn_rates(rows: Rows, early: slice, factors: dict[str, Codes]) -> Usual:
    past = rows.take(early)
    ceiling = HIGHEST_FRACTION if rows.kind == Kind.COUNT else np.inf

    def rates(offset: Floats) -> Floats:
        relative = np.exp(offset)
        return np.minimum(relative * (past.outcome.sum() + 0.5) / (past.amount @ relative[early]), ceiling)

    offset = np.zeros(len(rows))
    standing: dict[str, Floats] = {}
    rate = rates(offset)
    dispersion = 1 + _scatter(past, rate[early]) * overdispersion(past, rate[early]).mean()
    for name in _sweeps(factors, standing):
        codes, effect = factors[name], standing.get(name, np.zeros(factors[name].max() + 1))
        seen = by_value(codes[early], past.outcome, len(effect)) / dispersion
        due = by_value(codes[early], past.amount * rate[early], len(effect)) / np.exp(effect) / dispersion
        new = _shrunk(*_log_ratio(seen, due), codes, early)
        if _update(standing, name, new, effect, offset, codes):
            rate = rates(offset)
    sums = Sums(rows.amount, rows.outcome, rows.amount * rate, np.zeros(len(rows)))
    return Usual(sums, _scatter(past, rate[early]), standing)


def _log_ratio(seen: Floats, due: Floats) -> tuple[Floats, Floats]:
    """The log of seen over due, and the information that gives it the same significance as the Poisson deviance."""
    estimate = np.log((seen + 0.5) / (due + 0.5))
    deviance = 2 * ((seen + 0.5) * estimate - (seen - due))
    is_small = np.abs(estimate) < 0.01
    return estimate, np.where(is_small, due, deviance / np.where(is_small, 1, estimate**2)) * (due > 0)


def _scatter(rows: Rows, rate: Floats) -> float:
    """From the differences of neighbouring rows, which a slow wander or a step does not widen."""
    room = overdispersion(rows, rate).mean()
    if room == 0 or len(rows) < 3:
        return 0.0
    variance = rows.amount * rate * (1 - rate if rows.kind == Kind.COUNT else 1)
    return max(_short_term_sd((rows.outcome - rows.amount * rate) / np.sqrt(variance)) ** 2 - 1, 0) / room


def _learn_readings(rows: Rows, early: slice, factors: dict[str, Codes]) -> Usual:
    if np.ptp(rows.outcome[early]) == 0:
        early, factors = slice(None), {}
    past = np.clip(rows.outcome[early], *np.quantile(rows.outcome[early], [0.005, 0.995]))
    offset = np.zeros(len(rows))
    standing: dict[str, Floats] = {}
    sigma = _short_term_sd(past)
    for name in _sweeps(factors, standing) if sigma else ():
        codes, effect = factors[name], standing.get(name, np.zeros(factors[name].max() + 1))
        left = past - offset[early]
        count = by_value(codes[early], None, len(effect))
        mean = by_value(codes[early], left - left.mean(), len(effect)) / np.maximum(count, 1) + effect
        if _update(standing, name, sigma * _shrunk(mean / sigma, count, codes, early), effect, offset, codes):
            sigma = _short_term_sd(past - offset[early]) or sigma
    scores = normal_scores(rows.outcome - offset, early)
    sums = Sums(np.ones(len(rows)), scores, np.zeros(len(rows)), scores**2)
    return Usual(sums, 0.0, {name: effect / sigma for name, effect in standing.items()})


def normal_scores(readings: Floats, early: slice) -> Floats:
    """Readings on a scale where the early ones are normal, with a short-term sigma of 1, however skewed they were."""
    past = np.sort(readings[early])
    if past[0] == past[-1]:
        return np.zeros(len(readings))
    reach = -ndtri(min(2 / len(past), 0.25))
    knots = np.unique(np.quantile(past, ndtr(np.linspace(-reach, reach, 9)), method="nearest"))
    knots = knots if len(knots) > 1 else np.unique(past)
    scores = ndtri((np.searchsorted(past, knots, "left") + np.searchsorted(past, knots, "right")) / 2 / len(past))
    middle = len(knots) // 2
    low, high = max(middle, 1), min(middle, len(knots) - 2)
    # Beyond the knots, go on at the slope of the longer tail. The shorter one's would blow up the spread of a shift.
    slope = min(
        (scores[low] - scores[0]) / (knots[low] - knots[0]), (scores[-1] - scores[high]) / (knots[-1] - knots[high])
    )
    beyond = readings - np.clip(readings, knots[0], knots[-1])
    scored = np.clip(np.interp(readings, knots, scores) + slope * beyond, -LARGEST_SCORE, LARGEST_SCORE)
    return np.clip(scored / max(_short_term_sd(scored[early]), 0.3), -LARGEST_SCORE, LARGEST_SCORE)


def _short_term_sd(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.diff(values) ** 2) / 2)) if len(values) > 1 else 0.0


def _sweeps(factors: dict[str, Codes], standing: dict[str, Floats]) -> Iterator[str]:
    """Each factor once, then twice more those that have standing differences, since each estimate moves the others."""
    yield from factors
    yield from list(standing) * 2


def _update(standing: dict[str, Floats], name: str, new: Floats, old: Floats, offset: Floats, codes: Codes) -> bool:
    """Put a factor's new differences into `standing` and the rows' `offset`, unless it has none."""
    if name not in standing and not new.any():
        return False
    standing[name] = new
    offset += np.append(new - old, 0)[codes]  # ABSENT picks the appended 0
    return True


def _shrunk(estimate: Floats, information: Floats, codes: Codes, early: slice) -> Floats:
    """The posterior mean of each value's difference, summed over how many values differ and by how much.

    A value that is not used again gets none: a past lot that was a little worse shows how the machine wanders.
    """
    seen = information > 0
    effect = np.zeros(len(estimate))
    if seen.sum() < 2:
        return effect
    variance = np.array([0.1, 0.3, 1, 3])[:, None, None] ** 2
    share = np.array([1 / seen.sum(), 0.999])[:, None]
    shrink = variance * information[seen] / (1 + variance * information[seen])
    log_ratio = (np.log1p(-shrink) + shrink * information[seen] * estimate[seen] ** 2) / 2
    log_either = np.logaddexp(np.log(share) + log_ratio, np.log1p(-share))
    differs = np.exp(np.log(share) + log_ratio - log_either)
    by_model = log_either.sum(axis=2)
    posterior = softmax(np.append(by_model - np.log(by_model.size), 0))[:-1].reshape(by_model.shape)
    effect[seen] = np.einsum("ts,tsv->v", posterior, differs * shrink) * estimate[seen]
    effect *= by_value(codes[early.stop :], None, len(effect)) > 0
    return effect * (np.abs(effect).max() > NEGLIGIBLE)
