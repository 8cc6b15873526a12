"""Whether a healthy process fits inside its specification."""

import math

from scipy.special import ndtr

from monitor.core.profiles import number


def incapable(mean: float, sigma: float, lsl: float | None, usl: float | None) -> str | None:
    """What follows if Cpk is under 1, that is if a limit lies within three sigmas of the mean."""
    rooms = [side * (limit - mean) / sigma for side, limit in ((-1, lsl), (1, usl)) if limit is not None]
    if min(rooms, default=math.inf) >= 3 - 1e-9:
        return None
    outside = number(100 * sum(float(ndtr(-room)) for room in rooms), 2)
    cpk = math.floor(100 * min(rooms) / 3) / 100
    return f"Cpk is {cpk:.2f}, so about {outside} % of readings will be out of specification even when it is healthy"
