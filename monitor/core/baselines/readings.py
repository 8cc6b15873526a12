"""Learning from measurements: which readings are learnt, and when."""

import math

from monitor.core.baselines import octaves, shape, youth
from monitor.core.baselines.record import CALM, IN_INCIDENT, WAITING, Record
from monitor.core.baselines.scores import level_score, stand_in
from monitor.core.compiled import compiled, inner

FIRST = 20  # readings before the first baseline
STRIDE = 8  # readings are learnt this many at a time
BLOCK = 4  # readings in the shortest block of `octaves`
FEWEST_DROPOUTS = 0.01  # as a share; fewer are outliers
WILD = 5.0  # in scores past the good band
MOST_WILD, WILD_SHARE = 4, 0.03  # so many wild readings, and this share besides, are left out; more are a heavy tail
FARTHEST = 30.0  # in widths; a reading farther out is learnt as lying here
TAMED = 4.5  # in scores past the good band; the same for correlation and wander
DROPOUT_GAP = 10.0  # in sigmas: a 0 that is farther from the other readings is not a reading of the process
FARTHEST_WANDER = 3.5  # in scores past the good band
SAME_SPREAD = 2.2  # times the variance
SUSPECT, MORE_SUSPECT = 1.2, 0.15  # standard errors past the good band, and more for each unit of `youth.strictness`


@inner
def is_dropout(baseline: Record, value: float) -> bool:
    return value == 0 and (abs(baseline.target) > DROPOUT_GAP * baseline.sigma > 0)


@inner
def prepared(baseline: Record, size: float, value: float, is_below: bool) -> float:
    """The reading that an event counts as.

    A subgroup counts as one reading, its mean. One of another size than the first is scaled to vary like that.
    """
    baseline.event_size = baseline.event_size or size
    if is_below:
        baseline.censored = True
        return stand_in(baseline, value)
    if size == baseline.event_size or not baseline.width:
        return value
    return baseline.target + (value - baseline.target) * math.sqrt(size / baseline.event_size)


@inner
def observe(baseline: Record, value: float, sd: float, standing: int) -> bool:
    """Take a prepared reading that has been judged, and a subgroup's `sd` or NaN. True if a refit is due.

    Readings wait while a fault is in doubt, for as long as there is room, so that the start of a fault is
    not learnt. During an incident they teach only wander, unless it is the baseline's own error.
    """
    teaches_level = standing != IN_INCIDENT and baseline.learnt < baseline.anchor_at
    if is_dropout(baseline, value):
        baseline.zeros += teaches_level
        count_dropouts(baseline)
        return False
    if sd > 0 and teaches_level:
        freedom = baseline.event_size - 1
        baseline.within[0] += freedom * min(sd * sd, baseline.event_size * (TAMED * baseline.sigma) ** 2 or math.inf)
        baseline.within[1] += freedom
    baseline.waiting[baseline.queued] = value
    baseline.queued += 1
    if not baseline.width and baseline.learnt:  # the gauge has shown only one value
        return value != baseline.origin or baseline.queued == WAITING
    if baseline.queued % BLOCK:
        return False
    if not baseline.width:
        return baseline.queued >= FIRST
    return baseline.queued > STRIDE and _learn_if_safe(baseline, standing)


@inner
def count_dropouts(baseline: Record) -> None:
    share = baseline.zeros / (baseline.zeros + baseline.learnt + baseline.queued)
    baseline.dropouts = share if share >= FEWEST_DROPOUTS and baseline.zeros > 1 else 0.0


@inner
def _learn_if_safe(baseline: Record, standing: int) -> bool:
    """Learn all but the newest readings if nothing is in doubt. Else, once there is no more room, the oldest."""
    is_full = baseline.queued == WAITING
    may_learn = standing == CALM or is_full
    off = _standard_errors_off(baseline) if may_learn and CALM <= standing < IN_INCIDENT else 0.0
    suspect = SUSPECT + MORE_SUSPECT * youth.strictness(baseline.budget, youth.LENIENT_READINGS) if off > 0 else SUSPECT
    if standing <= CALM and off < suspect:
        count = baseline.queued - BLOCK
    elif not is_full:
        return False
    elif off < suspect * math.sqrt(baseline.dispersion) and (standing != IN_INCIDENT or _has_only_moved(baseline)):
        count = STRIDE
    else:  # this is a fault, or an alarm is probably on its way
        remove_oldest(baseline, STRIDE)
        octaves.leave_gap(baseline)
        return False
    learn_oldest(baseline, count, standing == IN_INCIDENT)
    return baseline.seen >= baseline.refit_at


@inner
def _standard_errors_off(baseline: Record) -> float:
    """How far the mean of the waiting readings lies outside the good band. A young filter is slow to see that."""
    if baseline.learnt >= baseline.anchor_at:
        return 0.0
    total, reach = 0.0, baseline.band + TAMED
    for i in range(baseline.queued):
        total += min(max(level_score(baseline, baseline.waiting[i]), -reach), reach)
    return (abs(total) / baseline.queued - baseline.band) / math.sqrt(1 / baseline.learnt + 1 / baseline.queued)


@inner
def _has_only_moved(baseline: Record) -> bool:
    """Could the waiting readings be wander? They must lie near, and differ from one another as much as usual."""
    total = squares = previous = 0.0
    for i in range(WAITING):
        z = level_score(baseline, baseline.waiting[i])
        total, squares, previous = total + z, squares + (z - previous) ** 2 * (i > 0), z
    usual = baseline.lags[0] / baseline.lags[2] * (baseline.unit / baseline.width) ** 2
    is_near = abs(total) / WAITING < baseline.band + FARTHEST_WANDER
    return is_near and usual / SAME_SPREAD < squares / (WAITING - 1) < usual * SAME_SPREAD


@inner
def remove_oldest(baseline: Record, count: int) -> None:
    baseline.queued -= count
    for i in range(baseline.queued):
        baseline.waiting[i] = baseline.waiting[count + i]


@compiled
def learn_oldest(baseline: Record, count: int, in_incident: bool) -> None:
    """Learn the oldest `count` of the waiting readings."""
    block, teaches_level = 0.0, not in_incident or youth.is_own_error(baseline, True)
    for i in range(count):
        value = baseline.waiting[i]
        z = level_score(baseline, value)
        if teaches_level and baseline.learnt < baseline.anchor_at:
            _learn_level(baseline, value, abs(z) > baseline.band + WILD)
        reach = baseline.band + TAMED
        tamed = (baseline.centre - baseline.origin + baseline.width * min(max(z, -reach), reach)) / baseline.unit
        if baseline.learnt < baseline.anchor_at:
            _learn_neighbours(baseline, value, tamed)
        block += tamed
        if i % BLOCK == BLOCK - 1:
            octaves.add(baseline, block / BLOCK, BLOCK, 0.0, 0.0, in_incident)
            block = 0.0
    remove_oldest(baseline, count)
    baseline.seen += count * (4 if in_incident else 1)  # a wrong incident should end soon


@inner
def _learn_level(baseline: Record, value: float, is_wild: bool) -> None:
    if is_wild and baseline.wild < MOST_WILD + WILD_SHARE * baseline.learnt:
        baseline.wild += 1
        return
    reach = (baseline.band + FARTHEST) * baseline.width
    shape.add(baseline, min(max(value, baseline.centre - reach), baseline.centre + reach))


@inner
def _learn_neighbours(baseline: Record, value: float, tamed: float) -> None:
    """How a reading differs from the two before it: the correlation, the gauge's step and its habit of repeating."""
    change = abs(value - baseline.previous)
    if change and not baseline.finest <= change and not math.isnan(change):
        baseline.finest = change
    baseline.repeats[0] += change == 0
    baseline.repeats[1] += change == 0 and baseline.repeated
    if not math.isnan(baseline.last[1]):
        baseline.lags[0] += (tamed - baseline.last[0]) ** 2
        baseline.lags[1] += (tamed - baseline.last[1]) ** 2
        baseline.lags[2] += 1
    baseline.last[1], baseline.last[0] = baseline.last[0], tamed
    baseline.previous, baseline.repeated = value, change == 0
