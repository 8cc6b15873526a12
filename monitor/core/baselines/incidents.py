"""What an incident teaches. A fault teaches nothing, but these three show how a healthy machine behaves:

- a small excursion that comes back unaided is wander, and a repeated drift that does so is tool wear;
- brief incidents that end unaided, more often than the budget explains, are the machine's habit;
- a person can mark an incident as a false alarm.

Levels are mean scores for measurements, and rates otherwise.
"""

import math

from monitor.core.baselines import octaves
from monitor.core.baselines.readings import FARTHEST_WANDER
from monitor.core.baselines.record import AMOUNT, BUDGET, DISPERSION, NUMBER, OUTCOME, Record
from monitor.core.baselines.scores import mean_of_score
from monitor.core.compiled import compiled, inner

SURE = 3.0  # standard errors
BRIEF = 30.0  # readings, or usual defects
SMALL_SHIFT = 0.8  # in scores past the good band
SMALL_RISE = 1.5  # times the top of the good band
MARGIN = 1.3  # on a small excursion's mean, since its peak lay farther out
DRIFTS_OF_WEAR = 2  # the first drift that ends unaided may have been repaired without a word
MORE_CAUTION, LESS_CAUTION, MOST_CAUTION = 2**0.5, 2**-0.25, 2.5
FARTHEST = 6.0  # nothing is learnt from a level farther out: in scores past the good band; for rates, times its top


@compiled
def forget_waiting(baseline: Record) -> None:
    """An incident has opened or ended, or the machine was reset: what waits to be learnt may hold a fault."""
    baseline.queued, baseline.rise = 0, 0.0
    for entry in (AMOUNT, OUTCOME, NUMBER):
        baseline.block[entry] = baseline.held[entry] = 0.0
    baseline.previous = baseline.last[0] = baseline.last[1] = math.nan
    octaves.leave_gap(baseline)


@inner
def on_opening(baseline: Record) -> None:
    forget_waiting(baseline)
    baseline.away[AMOUNT] = baseline.away[OUTCOME] = baseline.away[NUMBER] = 0.0


@inner
def add(baseline: Record, amount: float, outcome: float) -> None:
    """Take a count, or 1 and a score, that came during an incident."""
    baseline.away[NUMBER] += baseline.away[AMOUNT] * outcome
    baseline.away[AMOUNT] += amount
    baseline.away[OUTCOME] += outcome


@compiled
def on_unaided_end(baseline: Record, of_readings: bool, parts: float) -> None:
    """The data have ended an incident, when the track had counted so many parts."""
    forget_waiting(baseline)
    amount = baseline.away[AMOUNT]
    if not amount:
        return
    level = baseline.away[OUTCOME] / amount
    if of_readings and abs(level) < baseline.band + FARTHEST_WANDER and baseline.learnt < baseline.anchor_at:
        baseline.returned[AMOUNT] += amount
        baseline.returned[OUTCOME] += amount * (mean_of_score(baseline, level) - baseline.origin) / baseline.unit
    if of_readings and _is_wear(baseline, level):
        return
    size = amount * (1.0 if of_readings else baseline.rate)
    off = abs(level) if of_readings else level / baseline.rate - 1
    if not _is_near(baseline, of_readings, level):
        return
    if size < BRIEF or off * math.sqrt(size / baseline.rung[DISPERSION]) < SURE:
        _count_brief(baseline, parts)
    elif of_readings and abs(level) < baseline.band + SMALL_SHIFT:
        octaves.widen(baseline.reach, mean_of_score(baseline, MARGIN * level))
    elif not of_readings and level < SMALL_RISE * _top(baseline):
        octaves.widen(baseline.reach, baseline.rate * (level / baseline.rate) ** MARGIN)


@inner
def _is_wear(baseline: Record, level: float) -> bool:
    """Did the readings move ever farther out? If they have done so before, the level that they reached is harmless."""
    count = baseline.away[AMOUNT]
    spread = count * (count * count - 1) / 12
    slope = (baseline.away[NUMBER] - baseline.away[OUTCOME] * (count - 1) / 2) / spread
    if not math.copysign(1.0, level) * slope * math.sqrt(spread) > SURE:
        return False
    baseline.drifts += 1
    has_limits = math.isfinite(baseline.lsl) and math.isfinite(baseline.usl)  # they bound what can be learnt
    if baseline.drifts < DRIFTS_OF_WEAR and not has_limits:
        return False
    octaves.widen(baseline.reach, mean_of_score(baseline, level + slope * count / 2))
    return True


@inner
def _count_brief(baseline: Record, parts: float) -> None:
    if baseline.brief_at and parts - baseline.brief_at < baseline.rung[BUDGET] / 2:
        _be_cautious(baseline)
    else:
        baseline.caution = max(baseline.caution * LESS_CAUTION, 1.0)
    baseline.brief_at = parts


@inner
def _be_cautious(baseline: Record) -> None:
    baseline.caution = min(baseline.caution * MORE_CAUTION, MOST_CAUTION)


@compiled
def on_false_alarm(baseline: Record, of_readings: bool) -> None:
    """Take the mean level of the last incident as harmless, unless it is so far out that this would hide any fault."""
    level = baseline.away[OUTCOME] / baseline.away[AMOUNT]
    if not _is_near(baseline, of_readings, level):
        return
    _be_cautious(baseline)
    octaves.widen(baseline.reach, mean_of_score(baseline, level) if of_readings else level)


@inner
def _is_near(baseline: Record, of_readings: bool, level: float) -> bool:
    return abs(level) <= baseline.band + FARTHEST if of_readings else 0 < level <= FARTHEST * _top(baseline)


@inner
def _top(baseline: Record) -> float:
    return baseline.rate * math.exp(baseline.band)
