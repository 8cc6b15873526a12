"""Turning what has happened to a track into decisions."""

from typing import Any, NamedTuple, Self

import msgspec
import xxhash
from msgspec.structs import replace

from monitor.core import lots
from monitor.core.events import NO_TIME, Events, Subject, iso
from monitor.core.filter import kernel, onset
from monitor.core.filter.records import PARTS, TIME
from monitor.core.kinds import Kind
from monitor.core.results import Decision, DecisionKind, Suspect
from monitor.core.tracks.readout import baseline, levels, posterior
from monitor.core.tracks.summaries import MANY_OUTLIERS, remark, summary
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.track import Incident


class Moment(NamedTuple):
    """The event, or the other record of the log, that causes a decision."""

    time: int
    received: int
    product: str = ""
    backfill: bool = False  # the event was already in Kafka when the monitor first started

    @classmethod
    def of(cls, events: Events, index: int) -> Self:
        product = Subject.of(events.subjects[events.subject[index]]).product
        return cls(int(events.time[index]), int(events.received[index]), product, bool(events.extra("backfill", index)))


Counted = tuple[int, float]  # a track's events and parts


def verdict(tracks: Tracks, row: int, moment: Moment) -> list[Decision]:
    """The kernel has changed the track's verdict: open, raise or end its incident."""
    track, rule = tracks.by_row[row], tracks.rule(row)
    number = tracks.store.tracks["verdict"][row]
    name, previous = rule.names[number], track.verdict or rule.names[0]
    if not number:
        return [_close_incident(tracks, row, moment, "verdict")]
    tracks.set_verdict(row, name)
    if track.incident is None:
        track.alerts = replace(track.alerts, erratic=bool(tracks.store.tracks["erratic"][row]))
        track.incident = Incident(_next_id(tracks, row, moment), _suspect(tracks, row, name), since=moment.received)
    worst = track.alerts.verdict if track.alerts.incident == track.incident.id else None
    if worst not in rule.names or rule.severity(name) >= rule.severity(worst):
        _alert(tracks, row, moment, "opened_at", incident=track.incident.id, verdict=name)
    ahead = onset.parts_to_limit(tracks.store, row) if name == "drifting" else None
    reason = MANY_OUTLIERS if track.alerts.erratic and previous == rule.names[0] else None
    decisions = [decide(tracks, row, moment, "verdict", previous=previous, parts_to_limit=ahead, reason=reason)]
    if name in rule.dead and name not in track.incident.resurrected:
        track.change_incident(resurrected=(*track.incident.resurrected, name))
        if not moment.backfill:
            track.resurrected_at = {**(track.resurrected_at or {}), name: moment.received}
        tracks.store.tracks["resurrected"][row] = True
        decisions.append(decide(tracks, row, moment, "resurrection", previous=previous, hypothesis=name))
    return decisions


def reset(tracks: Tracks, row: int, moment: Moment, **stated: str | None) -> Decision:
    """Put the track's evidence back to the prior, and end its incident."""
    kernel.restart(tracks.store, row)
    return _close_incident(tracks, row, moment, "reset", **stated)


def lot(tracks: Tracks, row: int, moment: Moment, finished: lots.Finished, then: Counted | None = None) -> Decision:
    plan = finished.plan
    evidence = dict(zip(plan.model.names, finished.evidence_db, strict=True))
    healthy, *rivals = evidence
    leader = healthy if finished.outcome == "accept" else max(rivals, key=evidence.__getitem__)
    resurrected = leader if leader in plan.model.dead else None
    stated = finished._asdict() | {
        "evidence_db": evidence,
        "estimate": None,
        "verdict": leader,
        "hypothesis": resurrected,
    }
    del stated["plan"]
    if finished.outcome == "reject":
        _alert(tracks, row, moment, "rejected_at", rejected_lot=finished.lot)
    return decide(tracks, row, moment, "lot", then, **stated, incident=None, suspect=None)


def out_of_spec(tracks: Tracks, row: int, moment: Moment, events: Events, index: int) -> Decision:
    profile = tracks.rule(row).profile
    limits = {key: events.extra(key, index) for key in ("lsl", "usl")}
    limits = {key: getattr(profile, key) if own is None else float(own) for key, own in limits.items()}
    _alert(tracks, row, moment, "out_of_spec_at")
    value, part = float(events.outcome[index]), events.extra("part", index)
    return decide(tracks, row, moment, "out_of_spec", value=value, part=part, **limits)


def outlier(tracks: Tracks, row: int, moment: Moment, amount: float, outcome: float, part: str | None) -> Decision:
    if tracks.by_row[row].kind == Kind.VALUE:
        return aside(tracks, row, moment, "outlier", value=outcome, part=part)
    inspected = int(amount) if amount.is_integer() else amount
    return aside(tracks, row, moment, "outlier", inspected=inspected, defective=int(outcome))


def aside(tracks: Tracks, row: int, moment: Moment, kind: DecisionKind, **stated: Any) -> Decision:
    """A decision that comes at most once an event, and is named by that. The ids of all others stay as they are."""
    id = _digest(_next_id(tracks, row, moment), kind, int(tracks.store.tracks["events"][row]))
    decision = decide(tracks, row, moment, kind, None, id=id, **stated)
    tracks.by_row[row].decisions -= 1
    tracks.by_row[row].has_asides = True
    return decision


def close_lots(tracks: Tracks, row: int, moment: Moment, only: str | None = None) -> list[Decision]:
    book, plan = tracks.by_row[row].lots, tracks.rule(row).plan
    if book is None:
        return []
    names = [name for name in book.open if only in (None, name)]
    return [lot(tracks, row, moment, book.close(plan, name, "closed")) for name in names]


def decide(
    tracks: Tracks, row: int, moment: Moment, kind: DecisionKind, then: Counted | None = None, **stated: Any
) -> Decision:
    """A decision filled in from the track as it is now. `stated` fields take the place of those.

    `then` gives the events and parts to report, for a decision about an earlier event of the batch.
    """
    track, rule, record = tracks.by_row[row], tracks.rule(row), tracks.store.tracks[row]
    evidence, estimate = (None, None) if kind == "lot" else posterior(tracks.store, row, rule)
    events, parts = then or (record["events"], record["parts"])
    fields = {
        **_when(moment),
        "id": _next_id(tracks, row, moment),
        "incident": track.incident and track.incident.id,
        "machine": track.machine,
        "characteristic": track.characteristic,
        "stream": track.stream,
        "product": track.own_product or moment.product,
        "track_product": track.own_product,
        "profile": track.profile,
        "config": rule.fingerprint,
        "events": int(events),
        "parts": int(parts) if parts.is_integer() and parts < 2**63 else float(parts),
        "verdict": rule.names[record["verdict"]],
        "machine_verdict": tracks.machine_verdict(row),
        "evidence_db": evidence,
        "estimate": estimate,
        "baseline": baseline(tracks.store, row, rule),
        "suspect": track.incident and track.incident.suspect,
    }
    track.decisions += 1
    decision = Decision(kind=kind, summary="", **fields | stated)
    level, sigma = (None, None) if kind == "lot" else levels(tracks.store, row)[:2]
    return replace(decision, summary=summary(decision, rule, level, sigma))


def without_track(tracks: Tracks, subject: Subject, moment: Moment, kind: Any, **stated: Any) -> Decision:
    """A person's remark on a machine that has no track, or on an incident that its track no longer remembers."""
    generation = tracks.generation(subject.machine)
    tracks.end_generation(subject.machine, generation)
    fields: dict[str, Any] = {
        **subject._asdict(),
        **_when(moment),
        **stated,
        "events": 0,
        "parts": 0,
        "evidence_db": {},
    }
    fields |= dict.fromkeys(("profile", "config", "verdict", "machine_verdict", "summary"), "")
    decision = Decision(id=_digest(subject.machine, generation, moment.time), kind=kind, **fields)
    return replace(decision, summary=remark(decision))


def _when(moment: Moment) -> dict[str, Any]:
    received = iso(moment.received) if moment.received > 0 else None
    return {"time": iso(moment.time), "received": received, "backfill": moment.backfill}


def _alert(tracks: Tracks, row: int, moment: Moment, time_field: str, **names: str) -> None:
    """Update `Track.alerts`. It is replaced, not changed, because a scrape in another thread may hold the old one."""
    track, time = tracks.by_row[row], 0 if moment.backfill else moment.received
    track.alerts = replace(track.alerts, **names, **{time_field: time})
    tracks.store.tracks["alerted"][row] = max(tracks.store.tracks["alerted"][row], time)


def _digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(parts))


def _next_id(tracks: Tracks, row: int, moment: Moment) -> str:
    track = tracks.by_row[row]
    started = int(tracks.store.tracks["started"][row])
    key = (*track.source, track.first_profile or track.profile)
    later: list[object] = [track.generation] if track.generation else []
    later += [track.own_product] if track.own_product else []
    return _digest(key, started, track.decisions, moment.time, *later)


def _suspect(tracks: Tracks, row: int, name: str) -> Suspect:
    model = tracks.rule(row).model
    good_mark = (*(tracks.by_row[row].good_mark or (0.0,) * TIME)[:TIME], float(tracks.store.tracks["earliest"][row]))
    find = onset.stuck_from if model.stuck and name == "blind" else onset.suspect_from
    find = onset.erratic_from if tracks.by_row[row].alerts.erratic else find
    mark = find(tracks.store, row, good_mark)
    return Suspect(int(mark[PARTS]) + 1, iso(int(mark[TIME])), may_be_older=name == "drifting")


def _close_incident(tracks: Tracks, row: int, moment: Moment, kind: DecisionKind, **stated: Any) -> Decision:
    """End the track's incident, if it has one, with a decision that still names it."""
    track = tracks.by_row[row]
    previous = track.verdict or tracks.rule(row).names[0]
    tracks.set_verdict(row, None)
    decision = decide(tracks, row, moment, kind, previous=previous, suspect=None, **stated)
    track.incident = None
    mark_good(tracks, row)
    return decision


def mark_good(tracks: Tracks, row: int) -> None:
    """No later suspect range will start before this."""
    tracks.by_row[row].good_mark = onset.mark_of(tracks.store, row, NO_TIME)
    tracks.store.tracks["earliest"][row] = NO_TIME
