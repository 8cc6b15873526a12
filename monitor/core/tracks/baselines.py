"""What Python does for tracks that learn: starting a baseline, giving it its model, and saying what was learnt."""

import math

import numpy as np
from scipy.special import gammaincinv

from monitor.core.baselines import incidents, start
from monitor.core.baselines.description import measured_mean
from monitor.core.baselines.reading_fit import lower_spec
from monitor.core.baselines.record import AMOUNT, OUTCOME, UNKNOWN
from monitor.core.events import FALSE_ALARM
from monitor.core.filter import kernel, learning, records
from monitor.core.filter.estimate import TAIL
from monitor.core.kinds import Kind
from monitor.core.results import Decision, Estimate
from monitor.core.rules import Rule
from monitor.core.tracks import announce
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.readout import posterior
from monitor.core.tracks.table import Tracks

BORROWED_DEFECTS = 100  # what a stated rate counts as
OFF_CENTRE = 1.5  # sigmas
FARTHEST_SCORE = 10
GAIN_BLOCKS = 10  # what the data of a gain count as, in blocks


def after_event(tracks: Tracks, row: int, is_due: bool) -> bool:
    """Refit a baseline if that is due, or if the data have just ended an incident. True if it is at a new stage."""
    track, record, rule = tracks.by_row[row], tracks.store.tracks[row], tracks.rule(row)
    if not rule.profile.learns:
        return False
    baseline = tracks.store.baselines[row]
    if track.incident and not record["verdict"] and track.has_borrowed:
        rebase(tracks, row)
        return False
    if track.incident and not record["verdict"]:
        incidents.on_unaided_end(baseline, track.kind == Kind.VALUE, record["parts"])
    elif not is_due:
        return False
    stage = baseline["stage"]
    _refit(tracks, row)
    return bool(baseline["stage"] != stage)


def _refit(tracks: Tracks, row: int) -> None:
    """Work out a track's baseline afresh, and give the track the model that suits it."""
    track, baseline, rule = tracks.by_row[row], tracks.store.baselines[row], tracks.rule(row)
    if track.kind == Kind.VALUE and rule.profile.budget is None:
        baseline["budget"] = start.shared_budget(tracks.characteristics(track.machine))
    is_first = bool(baseline["stage"] == UNKNOWN)
    start.refit_due(baseline, track.kind)
    if track.kind == Kind.VALUE:
        learning.rescore(tracks.store.tracks, tracks.store.baselines, row)
        if is_first and baseline["width"]:
            _count_first_readings(tracks, row)
    index = tracks.learnt_rule(row, rule).index
    if index != rule.index:
        tracks.record_rules()
        store = tracks.store
        learning.change_model(store.models, store.tracks, store.weights, store.powers, row, index, is_first)


def _count_first_readings(tracks: Tracks, row: int) -> None:
    """They stand in the sums with a mean score of 0. If their level cannot be called good, they are suspect too."""
    baseline, record, marks = tracks.store.baselines[row], tracks.store.tracks[row], tracks.store.marks[row]
    score = (measured_mean(baseline) - baseline["target"]) / baseline["width"]
    score = np.clip(np.nan_to_num(score), -FARTHEST_SCORE, FARTHEST_SCORE)
    marks[:, records.SUM] += score * marks[:, records.AMOUNT]
    marks[:, records.SQUARES] += score**2 * marks[:, records.AMOUNT]
    record["sum"] += score * record["amount"]
    record["squares"] += score**2 * record["amount"]


def has_centred(tracks: Tracks, row: int) -> bool:
    """Is the incident that the filter is opening only a move to the nominal, or the middle of the specification?"""
    track, rule = tracks.by_row[row], tracks.rule(row)
    if track.incident or track.kind != Kind.VALUE or not rule.profile.learns or rule.profile.target is not None:
        return False
    baseline, (_, estimate) = tracks.store.baselines[row], posterior(tracks.store, row, rule)
    target, nominal, lsl, usl = (float(baseline[name]) for name in ("target", "nominal", "lsl", "usl"))
    centre = (lower_spec(lsl, target, usl) + usl) / 2 if math.isnan(nominal) else nominal
    off = abs(target - centre)
    if estimate is None or not OFF_CENTRE * baseline["sigma"] < off < math.inf:
        return False
    return abs(estimate.mean - centre) < off / 3 and not estimate.low <= target <= estimate.high


def improved(tracks: Tracks, row: int, moment: Moment) -> Decision:
    """Announce a lasting gain. A track that learns takes the better level for its baseline."""
    kind, record = tracks.by_row[row].kind, tracks.store.tracks[row]
    gained = float(record["gain_amount"]), float(record["gain_outcome"])
    stated = {} if kind == Kind.VALUE else {"estimate": _rate_of(*gained)}
    record["verdict"] = 0
    decision = announce.aside(tracks, row, moment, "improved", **stated)
    if tracks.rule(row).profile.learns:
        event_size = tracks.store.baselines["event_size"][row]
        rebase(tracks, row)
        if kind != Kind.VALUE:
            baseline = tracks.store.baselines[row]
            baseline["total"][[AMOUNT, OUTCOME]] = gained
            baseline["learnt"], baseline["event_size"] = GAIN_BLOCKS, event_size
            _refit(tracks, row)
            baseline["stage"] = UNKNOWN  # so that the next refit announces it
        announce.mark_good(tracks, row)
    return decision


def _rate_of(amount: float, defects: float) -> Estimate:
    """The filter has few cells below the good band, so a gain is estimated from its own counts."""
    low, high = (gammaincinv(defects + 0.5, [TAIL, 1 - TAIL]) / amount).tolist()
    return Estimate((defects + 0.5) / amount, low, high, 0.0)


def borrow(tracks: Tracks, row: int, stated: Rule) -> None:
    """A track starts to learn during an incident. Until that ends it is judged by the level that was stated."""
    track, baseline = tracks.by_row[row], tracks.store.baselines[row]
    track.has_borrowed = True
    if track.kind == Kind.VALUE:
        baseline["given_target"], baseline["given_sigma"] = stated.model.target, stated.model.sigma
    else:
        baseline["total"][[AMOUNT, OUTCOME]] = BORROWED_DEFECTS / stated.model.usual, BORROWED_DEFECTS
        start.refit(baseline, track.kind)


def rebase(tracks: Tracks, row: int) -> None:
    """Forget all that a track has learnt. Its evidence restarts too, and nothing is announced."""
    tracks.by_row[row].has_borrowed = False
    tracks.start_baseline(row, tracks.rule(row))
    tracks.assign(row, tracks.rule(row))
    kernel.restart(tracks.store, row)


def change_over(tracks: Tracks, row: int) -> None:
    """The events' limits show a product that is unlike the last."""
    changeovers = tracks.store.baselines["changeovers"][row]
    rebase(tracks, row)
    tracks.store.baselines["changeovers"][row] = changeovers
    announce.mark_good(tracks, row)


def on_reset(tracks: Tracks, row: int) -> None:
    if tracks.by_row[row].has_borrowed and tracks.rule(row).profile.learns:
        rebase(tracks, row)
    elif tracks.rule(row).profile.learns:
        incidents.forget_waiting(tracks.store.baselines[row])


def on_remark(tracks: Tracks, row: int, moment: Moment, cause: str | None, incident: str | None) -> list[Decision]:
    """If a person calls the track's latest incident a false alarm, learn from it, once."""
    track = tracks.by_row[row]
    if (cause or "").strip().lower() != FALSE_ALARM or not tracks.rule(row).profile.learns:
        return []
    if not incident or incident == track.false_alarm:
        return []
    track.false_alarm, baseline, record = incident, tracks.store.baselines[row], tracks.store.tracks[row]
    if track.alerts.erratic:
        baseline["spiky"], record["erratic"], record["outlier_evidence"] = True, False, 0.0
    else:
        incidents.on_false_alarm(baseline, track.kind == Kind.VALUE)
    if track.kind != Kind.VALUE or baseline["width"]:
        _refit(tracks, row)
    return [announce.decide(tracks, row, moment, "baseline", reason=FALSE_ALARM)]
