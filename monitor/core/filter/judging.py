"""One count or reading: weigh it, update the verdict, look for outliers and gains, and learn from it."""

import math

from monitor.core.baselines import readings, scores
from monitor.core.baselines.reading_fit import NEVER_STUCK
from monitor.core.baselines.record import AMOUNT, UNKNOWN
from monitor.core.compiled import inner, pasted
from monitor.core.filter import forward, learning, signals, update, verdicts
from monitor.core.filter.records import Record, Store
from monitor.core.kinds import Kind

# What an event leaves for Python to do. Several may be set:
VERDICT, CONFIRMED, OUT_OF_SPEC, OUTLIER, IMPROVED, REFIT, CHANGEOVER = (64 << bit for bit in range(7))
BAD = 2  # the index of that hypothesis


@pasted
def judge(
    store: Store, model: Record, row: int, time: int, amount: float, outcome: float, sd: float, below: bool
) -> int:
    """`sd` is a subgroup's, and `below` marks a reading under a detection limit. Returns what is left to do."""
    track, weights, powers = store.tracks[row], store.weights[row], store.powers[row]
    before, good, can_weigh, to_do = track.verdict, track.total, True, 0
    if model.learns and model.kind == Kind.VALUE:
        amount, outcome = 1.0, readings.prepared(store.baselines[row], amount, outcome, below)
        can_weigh = store.baselines[row].width > 0
    elif model.learns and model.kind == Kind.DEFECTS:
        can_weigh = not _has_no_scale(store.baselines[row])
    elif below:
        outcome = scores.stand_in(model, outcome)

    update.leave_mark(track, time, store.marks[row])
    if not can_weigh and model.kind == Kind.VALUE:  # for the suspect range, it counts as a usual reading
        track.amount += 1
        track.squares += 1
    if can_weigh:
        if track.has_powers:
            forward.clear_tiny_cells(model, track, weights, powers)
        if model.kind == Kind.VALUE:
            seen = _weigh_reading(store, model, row, amount, outcome, sd, below)
        else:
            seen = _weigh_count(store, model, row, amount, outcome)
        good = forward.mass(track, weights, powers, 0, model.healthy_cells)
        to_do = _conclude(store, model, row, amount, outcome, seen, good)
    if model.learns and learning.learn(store, model, row, before, amount, outcome, sd, good):
        to_do |= REFIT
    return to_do


@pasted
def _conclude(store: Store, model: Record, row: int, amount: float, outcome: float, seen: float, good: float) -> int:
    """After weighing. `seen` is the event's score or its defects, and NaN for a dropout."""
    track, weights, powers = store.tracks[row], store.weights[row], store.powers[row]
    rest = forward.mass(track, weights, powers, model.healthy_cells, model.cells)
    track.total = good + rest
    was_favoured, to_do = track.fault_favoured, 0
    verdict = verdicts.next_verdict(model, track, weights, powers, good, rest)
    if not math.isnan(seen):
        update.update_surprise(model, track, amount, outcome)
        if model.has_signals:
            to_do = _signals(store, model, row, amount, seen, not was_favoured and (not verdict or track.erratic))
    if track.erratic and not verdict:
        verdict = track.verdict or BAD
    return to_do | _set_verdict(model, track, verdict, good, rest)


@inner
def _has_no_scale(baseline: Record) -> bool:
    """Defects a unit may be any number, so there is nothing to judge the first count by, unless `bad` is stated."""
    return not baseline.total[AMOUNT] and math.isnan(baseline.bad)


@pasted
def _weigh_count(store: Store, model: Record, row: int, amount: float, outcome: float) -> float:
    track, weights, powers = store.tracks[row], store.weights[row], store.powers[row]
    if model.kind == Kind.COUNT and amount == 1 and model.all_entered:
        update.by_result(model, track, weights, outcome, store.scratch[0])
    else:
        update.by_count(model, track, weights, powers, amount, outcome, store.long_moves, store.scratch)
    return outcome


@pasted
def _weigh_reading(store: Store, model: Record, row: int, size: float, value: float, sd: float, below: bool) -> float:
    """Returns the score, or NaN for a dropout."""
    track, weights, powers = store.tracks[row], store.weights[row], store.powers[row]
    if size > 1:
        update.by_subgroup(model, track, weights, powers, size, value, sd, store.long_moves, store.scratch)
        return (value - model.target) / model.sigma
    if model.learns:
        score, habit, dropouts = _scored(store.baselines[row], track, value, model.sigma)
    else:
        score, habit, dropouts = _scored(model, track, value, model.sigma)
    if dropouts and value == 0:
        update.by_dropout(model, track, weights, score, dropouts, store.scratch[0])
        return math.nan
    update.by_reading(model, track, weights, powers, score, NEVER_STUCK if below else habit, store.scratch)
    return score


@inner
def _scored(scale: Record, track: Record, value: float, sigma: float) -> tuple[float, float, float]:
    """The score, the gauge's habit and its share of dropouts.

    The filter takes a score for a distance in `sigma`s. Where it is not, this keeps Z a density of the readings.
    """
    score = scores.score(scale, value)
    if scale.width != sigma or scale.lower_tail or scale.upper_tail or scale.freedom or scale.dropouts:
        factor = (1 - scale.dropouts) * sigma * scores.score_slope(scale, value, score)
        log_factor = math.log(scale.dropouts if scale.dropouts and value == 0 else max(factor, 1e-300))
        track.log_z += log_factor
        track.block_log_z += log_factor
    return score, scale.habit, scale.dropouts


@inner
def _signals(store: Store, model: Record, row: int, amount: float, seen: float, is_alone: bool) -> int:
    """An event is alone if it is no part of a fault that the filter sees."""
    track = store.tracks[row]
    is_outlier = is_alone and _is_extreme(store, model, row, amount, seen)
    if (is_outlier or track.outlier_evidence) and not (model.learns and store.baselines[row].spiky):
        # A learnt rate reports what may be only scatter. That must not add up to an incident.
        is_sure = is_outlier and (model.kind == Kind.VALUE or _is_beyond_model(model, amount, seen))
        signals.count_outliers(model, track, is_sure, track.parts)
    is_known = not model.learns or store.baselines[row].stage != UNKNOWN
    has_gained = model.better_side and is_known and signals.has_gained(model, track, amount, seen)
    return (OUTLIER if is_outlier else 0) | (IMPROVED if has_gained else 0)


@inner
def _is_extreme(store: Store, model: Record, row: int, amount: float, seen: float) -> bool:
    if model.kind == Kind.VALUE:
        return signals.is_extreme_score(model, store.tracks[row], seen, amount)
    if seen < 2:
        return False
    if not model.learns:
        return _is_beyond_model(model, amount, seen)
    baseline = store.baselines[row]
    if baseline.stage == UNKNOWN:
        return False
    dispersion = baseline.sure_dispersion * (1 + amount / baseline.total[AMOUNT])
    return signals.is_extreme_count(model, baseline.highest_usual, dispersion, amount, seen)


@inner
def _is_beyond_model(model: Record, amount: float, defects: float) -> bool:
    return signals.is_extreme_count(model, model.highest_good, update.dispersion_of(model, amount), amount, defects)


@inner
def _set_verdict(model: Record, track: Record, verdict: int, good: float, rest: float) -> int:
    track.repairs_off = verdicts.repairs_are_off(model, verdict, good, rest)
    if verdict != track.verdict:
        track.verdict, track.unconfirmed = verdict, False
        return VERDICT
    if track.unconfirmed and good > rest and verdicts.is_confirmed(model, track):
        track.unconfirmed = False
        return CONFIRMED
    return 0
