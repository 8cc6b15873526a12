"""A machine's level is never known exactly, and may wander. This sums over both."""

import numpy as np

from monitor.core.arrays import Floats

LEVEL_VARIANCE = 2.0  # of the usual level about its estimate, in log rate or in sigmas: wide enough to say nothing
STEADY = 0.4  # the prior of no wander
SIZES = {0.25: 0.5, 0.5: 0.35, 1.0: 0.15}  # standard deviations, in a family's `wander_unit`, and their priors
LENGTHS = (1 / 16, 1 / 2, 4)  # how long an excursion lasts, in the length of the stretch under study


def block_correlation(edges: Floats, length: float) -> Floats:
    """The covariance of the blocks' means, for a unit process whose correlation falls as exp(-distance / length)."""
    width = np.diff(edges) / length
    reach = -np.expm1(-width) / width
    gap = np.maximum(edges[:-1, None] - edges[None, 1:], 0) / length
    covariance = np.outer(reach, reach) * np.exp(-gap - gap.T)
    np.fill_diagonal(covariance, np.where(width > 1e-4, 2 * (1 - reach) / width, 1))
    return covariance


def covariances(edges: Floats, stretch: float, unit: float) -> tuple[Floats, Floats]:
    """Each kind of wander's prior, and its covariance of the blocks' levels. `edges` and `stretch` count parts."""
    priors, found = [STEADY], [np.zeros((len(edges) - 1,) * 2)]
    for length in LENGTHS:
        correlation = block_correlation(edges, length * stretch)
        priors += [(1 - STEADY) * prior / len(LENGTHS) for prior in SIZES.values()]
        found += [(size * unit) ** 2 * correlation for size in SIZES]
    return np.array(priors), np.array(found) + LEVEL_VARIANCE


class Wander:
    """If the blocks' residuals are d, summing over levels adds `log_weight + d @ absorbed @ d / 2` to a log likelihood.

    Both have a first axis for the kind of wander. That is exact for normal readings, and Laplace's method for counts.
    """

    def __init__(self, edges: Floats, stretch: float, unit: float, information: Floats) -> None:
        priors, covariance = covariances(edges, stretch, unit)
        identity = np.eye(len(information))
        total = identity + covariance * np.sqrt(np.outer(information, information))
        self.absorbed: Floats = identity - np.linalg.inv(total)
        self.log_weight: Floats = np.log(priors) - np.linalg.slogdet(total).logabsdet / 2
