"""Learning a rate: of parts that fail, or of defects on an amount. Events are gathered into blocks first."""

import math

from monitor.core.baselines import octaves, youth
from monitor.core.baselines.record import (
    AMOUNT,
    CALM,
    IN_INCIDENT,
    NUMBER,
    OUTCOME,
    TRUSTED,
    UNKNOWN,
    WAITING,
    Record,
)
from monitor.core.compiled import compiled, inner

ANCHOR_BLOCKS = 200  # for large counts, of which a few hold all the defects that anchor a rate
LONGEST_HOLD = 3.0  # times what the rate rests on. Beyond that, it is the rate that is in doubt
SMALL_RISE, RISE_IN_DOUBT = 1.4, 0.7  # times the rate, and nats of evidence for it
SIZE_MEMORY = 20  # blocks


@inner
def observe(baseline: Record, of_parts: bool, amount: float, outcome: float, standing: int) -> bool:
    """Take a count that has been judged, and return whether a refit is due. Blocks wait as readings do."""
    baseline.block[AMOUNT] += amount
    baseline.block[OUTCOME] += outcome
    baseline.block[NUMBER] += 1
    if baseline.block[AMOUNT] < baseline.block_size:
        return False
    return _end_block(baseline, of_parts, standing)


@compiled
def finish(baseline: Record) -> None:
    """Learn all that waits, at the end of a trusted series."""
    for i in range(baseline.queued):
        _hold(baseline, baseline.waiting[2 * i], baseline.waiting[2 * i + 1])
    _hold(baseline, baseline.block[AMOUNT], baseline.block[OUTCOME])
    _learn_held(baseline)


@inner
def _hold(baseline: Record, amount: float, outcome: float) -> None:
    baseline.held[AMOUNT] += amount
    baseline.held[OUTCOME] += outcome
    baseline.held[NUMBER] += amount > 0


@inner
def _end_block(baseline: Record, of_parts: bool, standing: int) -> bool:
    """The filter is slow to see a small rise, which would be learnt meanwhile. So blocks also wait for a CUSUM."""
    # A rate that rests on a few defects may well be too low, and would then hold back all that could correct it.
    expected = (
        baseline.rate * baseline.block[AMOUNT] * (math.exp(baseline.band / 2) if baseline.stage == UNKNOWN else 1)
    )
    step = (baseline.block[OUTCOME] * math.log(SMALL_RISE) - (SMALL_RISE - 1) * expected) / baseline.dispersion
    baseline.rise = max(baseline.rise + step, 0.0) if baseline.total[AMOUNT] else 0.0
    calm = standing == TRUSTED or (standing == CALM and baseline.rise < RISE_IN_DOUBT)
    in_incident = standing == IN_INCIDENT
    baseline.waiting[2 * baseline.queued] = baseline.block[AMOUNT]
    baseline.waiting[2 * baseline.queued + 1] = baseline.block[OUTCOME]
    baseline.queued += 1
    size = baseline.block[AMOUNT] / baseline.block[NUMBER]
    baseline.event_size += (size - baseline.event_size) / min(baseline.seen + 1, SIZE_MEMORY)
    baseline.block[AMOUNT] = baseline.block[OUTCOME] = baseline.block[NUMBER] = 0.0
    if calm and not in_incident:
        count = baseline.queued - (baseline.stage != UNKNOWN)
    else:
        count = int(baseline.queued == WAITING // 2)
    is_own_error = in_incident and youth.is_own_error(baseline, False)
    for i in range(count):
        amount, outcome = baseline.waiting[2 * i], baseline.waiting[2 * i + 1]
        if is_own_error or not in_incident:
            _hold(baseline, amount, outcome)
        octaves.add(baseline, outcome / amount, amount, 1.0, 1.0 * of_parts, in_incident)
    if calm or is_own_error or baseline.held[AMOUNT] > LONGEST_HOLD * baseline.total[AMOUNT]:
        baseline.rise *= calm
        _learn_held(baseline)
    baseline.queued -= count
    for i in range(2 * baseline.queued):
        baseline.waiting[i] = baseline.waiting[2 * count + i]
    baseline.seen += count * (4 if in_incident else 1)  # a wrong incident should end soon
    return count > 0 and baseline.seen >= baseline.refit_at


@inner
def _learn_held(baseline: Record) -> None:
    if baseline.total[OUTCOME] < baseline.anchor_at or baseline.learnt < ANCHOR_BLOCKS:
        baseline.total[AMOUNT] += baseline.held[AMOUNT]
        baseline.total[OUTCOME] += baseline.held[OUTCOME]
        baseline.learnt += baseline.held[NUMBER]
    baseline.held[AMOUNT] = baseline.held[OUTCOME] = baseline.held[NUMBER] = 0.0
