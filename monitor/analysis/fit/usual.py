"""What a history says about a machine when it is healthy."""

import math
from dataclasses import dataclass

from monitor.analysis.fit.faults import Mask
from monitor.core.batch import Kind

SURE = 3.5  # standard errors
RATES_DIFFER = math.log(1.2)
MEANS_DIFFER = 0.3  # sigmas
SIGMAS_DIFFER = math.log(1.25)


@dataclass(frozen=True)
class Usual:
    """`error`, `wander` and `bursts` are standard deviations: of a rate's logarithm, or in the unit of the readings."""

    kind: Kind
    healthy: Mask
    level: float
    error: float
    wander: float = 0.0
    scatter: float = 0.0
    sigma: float = 0.0
    correlation: float = 0.0
    sample: int | None = None
    swings: int = 0  # about how many independent values the wander took
    bursts: float = 0.0  # like `wander`, but only what is sure, and with changes that are over within a few defects


def differ(a: Usual, b: Usual) -> bool:
    """Surely, and by enough to matter."""
    error = SURE * math.hypot(a.error, b.error)
    if a.kind != Kind.VALUE:
        return abs(math.log(a.level / b.level)) > max(error, RATES_DIFFER)
    if not a.sigma or not b.sigma:
        return abs(a.level - b.level) > max(error, SURE * max(a.sigma, b.sigma))
    sigma_error = SURE * math.hypot(a.error / a.sigma, b.error / b.sigma) / math.sqrt(2)
    spread = abs(math.log(a.sigma / b.sigma)) > max(sigma_error, SIGMAS_DIFFER)
    return spread or abs(a.level - b.level) > max(error, MEANS_DIFFER * min(a.sigma, b.sigma))
