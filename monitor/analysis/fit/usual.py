"""What a history says about a machine when it is healthy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from monitor.analysis.fit.faults import Mask
from monitor.analysis.fit.swings import Swings
from monitor.core.kinds import Kind

CHANCE_OF_FALSE_DIFFERENCE = 1e-3
FEWEST_FOR_A_SIGMA = 30
RATES_DIFFER = math.log(1.2)
MEANS_DIFFER = 0.3  # sigmas
SIGMAS_DIFFER = math.log(1.25)


@dataclass(frozen=True)
class Usual:
    """`error` and `wander` are standard deviations: of a rate's logarithm, or in the unit of the readings."""

    kind: Kind
    healthy: Mask
    level: float
    error: float
    wander: float = 0.0
    scatter: float = 0.0
    sigma: float = 0.0
    correlation: float = 0.0
    sample: int | None = None
    swings: Swings | None = None  # None where it shows no wander
    resolution: float | None = None  # the gauge's step, if it is coarse


def differ(rivals: Sequence[Usual], comparisons: int) -> bool:
    """Does any differ from the best known of them: surely, among so many comparisons, and by enough to matter?"""
    sizes = np.array([usual.healthy.sum() for usual in rivals])
    known = rivals[int(sizes.argmax())]
    if known.kind == Kind.VALUE and 1 < sizes.max() < FEWEST_FOR_A_SIGMA:
        pooled = math.sqrt(np.average([usual.sigma**2 for usual in rivals], weights=sizes - 1))
        known = replace(known, sigma=pooled, error=pooled / math.sqrt(sizes.max()))
    return any(_differs(usual, known, -ndtri(CHANCE_OF_FALSE_DIFFERENCE / 2 / comparisons)) for usual in rivals)


def _differs(other: Usual, known: Usual, sure: float) -> bool:
    if known.kind != Kind.VALUE:
        return abs(math.log(known.level / other.level)) > max(sure * math.hypot(known.error, other.error), RATES_DIFFER)
    size = int(other.healthy.sum())
    error = math.hypot(known.error, max(other.error, known.sigma / math.sqrt(size)))
    if abs(known.level - other.level) > max(sure * error, MEANS_DIFFER * known.sigma):
        return True
    if size < FEWEST_FOR_A_SIGMA or not known.sigma or not other.sigma:
        return False
    sigma_error = math.hypot(known.error / known.sigma, other.error / other.sigma)
    return abs(math.log(known.sigma / other.sigma)) > max(sure * sigma_error, SIGMAS_DIFFER)
