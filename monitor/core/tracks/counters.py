"""From running totals, which restart and are sometimes delivered twice, to what was made since the last reading."""

from typing import NamedTuple

from monitor.core.events import NO_TIME

LATE_BY_AT_MOST = 86_400 * 10**6  # a reading that is older still means that the clock was wrong before


class Totals(NamedTuple):
    inspected: float
    defective: float
    time: int
    stride: float = 0.0  # the parts that its last rise brought


def difference(last: Totals | None, now: Totals) -> tuple[float, float, Totals] | None:
    """The parts, the defective ones, and the totals to remember; or None for a reading that has come before."""
    if last is None:
        return 0.0, 0.0, now
    inspected, defective = now.inspected - last.inspected, now.defective - last.defective
    if inspected < 0:
        if not _has_restarted(last, now):
            return None
        inspected = now.inspected
    if defective < 0:  # it has started again too, or somebody has taken back a reject
        defective = now.defective if now.inspected < last.inspected or 2 * now.defective < last.defective else 0.0
    elif (
        defective > inspected and now.inspected >= last.inspected
    ):  # scrap was reported before its parts: wait for them
        return 0.0, 0.0, last
    return inspected, min(defective, inspected), now._replace(stride=inspected or last.stride)


def _has_restarted(last: Totals, now: Totals) -> bool:
    """Taking an old reading for a restart would count the machine's whole life again."""
    if now.time != NO_TIME and 0 < last.time - now.time < LATE_BY_AT_MOST:
        return False
    return 2 * now.inspected < last.inspected or now.inspected <= 2 * last.stride
