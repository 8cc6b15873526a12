"""The median and the 0.135 and 99.865 percentiles of skewed readings.

Few samples reach that far, so a curve is fitted to their normal probability plot: a + b * (1 + power * bend * z) **
(1 / power), a shifted Box-Cox curve. It is exact for lognormal readings, and close for gamma, Weibull and folded ones.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from monitor.analysis import spread
from monitor.core.arrays import Floats

POINTS = 200  # of the probability plot
DRAWS = 400  # of the bootstrap
ENOUGH = 20_000  # readings; then 27 lie beyond each percentile, and no curve is needed
FEWEST_ABOVE = 4  # readings above a detection limit, for a curve through them
MATERIAL = 0.2  # skewness; it moves three sigmas by a tenth
POWERS, BENDS = (grid.reshape(-1, 1) for grid in np.meshgrid(np.linspace(1e-6, 0.8, 9), np.geomspace(0.02, 2.5, 80)))


class NaturalLimits(NamedTuple):
    """Rows of lower percentile, median and upper percentile: first the estimate, then a bootstrap's draws."""

    within: Floats  # as they would be with the short-term spread alone
    overall: Floats


def is_skewed(values: Floats, expected: int = 0) -> bool:
    """Clearly more than chance would make normal readings, and enough to matter.

    Less proof is asked for a long tail on the side that is `expected`: 1 for upwards, -1 for downwards.
    """
    count, skewness = len(values), _skewness(values)
    chance = math.sqrt(6 * (count - 2) / ((count + 1) * (count + 3)))
    return abs(skewness) > max(MATERIAL, (2 if skewness * expected > 0 else 3) * chance)


def natural_limits(values: Floats, subgroup: int | None) -> NaturalLimits:
    """The same readings always give the same draws."""
    if _skewness(values) < 0:
        return NaturalLimits(*(-limits[:, ::-1] for limits in natural_limits(-values, subgroup)))
    random, ordered = np.random.default_rng(0), np.sort(values)
    sigmas = np.array([-3.0, 0.0, 3.0])
    scores = np.hstack([_share_within(values, subgroup, random)[:, None] * sigmas, np.tile(sigmas, (DRAWS + 1, 1))])
    found = (
        _counted(ordered, scores, random)
        if len(values) >= ENOUGH and not _piled(ordered)
        else _fitted(ordered, scores, random)
    )
    return NaturalLimits(found[:, :3], found[:, 3:])


def normal_scores(values: Floats) -> Floats:
    """By rank. Equal readings are ranked in a fixed random order, or their runs would look like a moving process."""
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values))
    return ndtri((order.argsort() + 0.5) / len(values))


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    scaled = centred / centred.std()
    return float((scaled**3).mean())


def _share_within(values: Floats, subgroup: int | None, random: np.random.Generator) -> Floats:
    """The short-term spread as a share of the whole, on the scale on which the readings are normal."""
    scores = normal_scores(values)
    within, overall = spread.within(scores, subgroup), spread.overall(scores)
    doubt = math.sqrt(max(0.0, 1 / (2 * within.freedom) - 1 / (2 * overall.freedom)))
    return within.value / overall.value * np.exp(np.r_[0, random.normal(0, doubt, DRAWS)])


def _piled(ordered: Floats) -> int:
    """How many readings sit at a detection limit: the lowest value, if over a tenth have it and enough lie above."""
    lowest = int(ordered.searchsorted(ordered[0], "right"))
    return lowest if len(ordered) / 10 < lowest <= len(ordered) - FEWEST_ABOVE else 0


def _counted(ordered: Floats, scores: Floats, random: np.random.Generator) -> Floats:
    """The sample's own percentiles. In a resample, the rank of each is beta distributed."""
    count = len(ordered)
    ranks = np.clip(ndtr(scores) * (count + 1), 1, count)
    shares = np.vstack([ranks[:1] / (count + 1), random.beta(ranks[1:], count + 1 - ranks[1:])])
    return ordered[np.minimum(shares * count, count - 1).astype(np.intp)]


def _fitted(ordered: Floats, scores: Floats, random: np.random.Generator) -> Floats:
    """Fit the readings, then samples of the same size from the fitted curve."""
    count = len(ordered)
    reach = ndtri((count - 0.375) / (count + 0.25))
    below = _piled(ordered)  # these say only how many lie below the rest, so the curve does not go through them
    ranks = np.rint(ndtr(np.linspace(-reach, reach, POINTS)) * (count + 0.25) + 0.375)
    ranks = np.unique(np.clip(ranks, below + 1, count))
    plotted = ndtri((ranks - 0.375) / (count + 0.25))
    # Each point counts for the readings that it stands for.
    weights = np.diff(np.r_[below + 0.5, (ranks[1:] + ranks[:-1]) / 2, count + 0.5]) / (count - below)
    fit = _fit(ordered[ranks.astype(np.intp) - 1][None], plotted, weights)
    spacings = random.gamma(np.diff(np.r_[0, ranks, count + 1]), size=(DRAWS, len(ranks) + 1)).cumsum(axis=1)
    refits = _fit(fit.at(ndtri(spacings[:, :-1] / spacings[:, -1:])), plotted, weights)
    return np.vstack([fit.at(scores[:1]), refits.at(scores[1:])])


class _Curves(NamedTuple):
    """A row for each curve."""

    offset: Floats
    scale: Floats
    power: Floats
    bend: Floats

    def at(self, scores: Floats) -> Floats:
        return self.offset + self.scale * _box_cox(scores, self.power, self.bend)


def _box_cox(scores: Floats, power: Floats, bend: Floats) -> Floats:
    return np.maximum(1 + power * bend * scores, 0) ** (1 / power)


def _fit(samples: Floats, scores: Floats, weights: Floats) -> _Curves:
    """For each row of ordered readings, the curve with the least weighted squares."""
    shapes = _box_cox(scores, POWERS, BENDS)
    means = shapes @ weights
    centred = shapes - means[:, None]
    variances = centred**2 @ weights
    levels = samples @ weights
    covariances = ((samples - levels[:, None]) * weights) @ centred.T
    best = np.argmax(covariances / np.sqrt(variances), axis=1)
    scales = covariances[np.arange(len(samples)), best] / variances[best]
    return _Curves((levels - scales * means[best])[:, None], scales[:, None], POWERS[best], BENDS[best])
