"""Telling a change to another product from the limits that events carry, where no product is named."""

import math

from monitor.core.baselines.record import Record
from monitor.core.compiled import anywhere, inner

OTHER_TOLERANCE = 1.25  # a product whose tolerance differs by more than this ratio probably has another spread
SHORTEST_RUN = 40  # readings; products that take turns more often would never get a baseline of their own

Specification = tuple[float, float, float]  # lsl, usl and nominal; each is NaN or infinite where there is none


@anywhere
def shift_between(old: Specification, new: Specification) -> float:
    """How far the level should move: 0 for the same product, and NaN if that cannot be known.

    The nominal says it. Without one, two limits that move the same way say as much, but a lone limit does not.
    """
    lower, upper = new[0] - old[0], new[1] - old[1]
    if not math.isnan(new[2]):
        return 0.0 if math.isnan(old[2]) else new[2] - old[2]
    if math.isfinite(lower) and math.isfinite(upper):
        return (lower + upper) / 2 if lower * upper > 0 else 0.0
    return math.nan if 0 < abs(lower) < math.inf or 0 < abs(upper) < math.inf else 0.0


@inner
def take_limits(baseline: Record, detail: Record, in_incident: bool) -> bool:
    """Take an event's own limits and nominal. At a changeover the baseline moves with them.

    True if it must be learnt afresh instead, since the new product is not just the old one at another level.
    """
    shift = shift_between((baseline.lsl, baseline.usl, baseline.nominal), (detail.lsl, detail.usl, detail.nominal))
    if shift:
        ratio = (detail.usl - detail.lsl) / (baseline.usl - baseline.lsl)
        is_unlike = math.isnan(shift) or ratio > OTHER_TOLERANCE or 0 < ratio < 1 / OTHER_TOLERANCE
        has_run = baseline.seen + baseline.queued - baseline.changed_at >= SHORTEST_RUN
        baseline.changeovers += 1
        baseline.changed_at = baseline.seen + baseline.queued
        if is_unlike and has_run and not in_incident:
            return True
        _move(baseline, 0.0 if math.isnan(shift) else shift)
    if not math.isnan(detail.nominal):
        baseline.nominal = detail.nominal
    # A limit that is absent is NaN, and compares as unchanged.
    if abs(detail.lsl - baseline.lsl) > baseline.width / 100 or abs(detail.usl - baseline.usl) > baseline.width / 100:
        baseline.refit_at = 0.0
    baseline.lsl = baseline.lsl if math.isnan(detail.lsl) else detail.lsl
    baseline.usl = baseline.usl if math.isnan(detail.usl) else detail.usl
    return False


@inner
def _move(baseline: Record, shift: float) -> None:
    """Go on as if all readings so far had been higher by `shift`."""
    baseline.origin += shift
    baseline.target += shift
    baseline.centre += shift
    baseline.previous += shift
    baseline.lsl += shift
    baseline.usl += shift
    baseline.reach[0] += shift
    baseline.reach[1] += shift
    for i in range(baseline.queued):
        baseline.waiting[i] += shift
