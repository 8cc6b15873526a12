"""Turning what has happened to a track into decisions."""

from typing import Any, NamedTuple, Self

import msgspec
import xxhash
from msgspec.structs import replace

from monitor.core import lots
from monitor.core.events import Events, Subject, iso
from monitor.core.filter import kernel, onset
from monitor.core.filter.records import PARTS, TIME
from monitor.core.results import Decision, DecisionKind, Suspect
from monitor.core.tracks.readout import posterior
from monitor.core.tracks.summaries import summary
from monitor.core.tracks.table import Incident, Tracks


class Moment(NamedTuple):
    """The event, or the other record of the log, that causes a decision."""

    time: int
    received: int
    product: str = ""

    @classmethod
    def of(cls, events: Events, index: int) -> Self:
        product = Subject.of(events.subjects[events.subject[index]]).product
        return cls(int(events.time[index]), int(events.received[index]), product)


Counted = tuple[int, float]  # a track's events and parts


def verdict(tracks: Tracks, row: int, moment: Moment) -> list[Decision]:
    """The kernel has changed the track's verdict: open, raise or end its incident."""
    track, rule = tracks.by_row[row], tracks.rule(row)
    number = tracks.store.tracks["verdict"][row]
    name, previous = rule.names[number], track.verdict or rule.names[0]
    if not number:
        return [_close_incident(tracks, row, moment, "verdict")]
    tracks.set_verdict(row, name)
    track.incident = track.incident or Incident(_next_id(tracks, row, moment), _suspect(tracks, row, name))
    ahead = onset.parts_to_limit(tracks.store, row) if name == "drifting" else None
    decisions = [decide(tracks, row, moment, "verdict", previous=previous, parts_to_limit=ahead)]
    if name in rule.dead and name not in track.incident.resurrected:
        # Replaced, not changed, because a scrape in another thread may hold the old ones.
        track.incident = replace(track.incident, resurrected=(*track.incident.resurrected, name))
        track.resurrected_at = {**(track.resurrected_at or {}), name: moment.received}
        tracks.store.tracks["resurrected"][row] = True
        decisions.append(decide(tracks, row, moment, "resurrection", previous=previous, hypothesis=name))
    return decisions


def reset(tracks: Tracks, row: int, moment: Moment, reason: str | None) -> Decision:
    """Put the track's evidence back to the prior, and end its incident."""
    kernel.restart(tracks.store, row)
    return _close_incident(tracks, row, moment, "reset", reason)


def lot(tracks: Tracks, row: int, moment: Moment, finished: lots.Finished, then: Counted | None = None) -> Decision:
    plan = tracks.rule(row).plan
    evidence = dict(zip(plan.model.names if plan else (), finished.evidence_db, strict=True))
    healthy, *rivals = evidence
    leader = healthy if finished.outcome == "accept" else max(rivals, key=evidence.__getitem__)
    resurrected = leader if plan and leader in plan.model.dead else None
    stated = finished._asdict() | {
        "evidence_db": evidence,
        "estimate": None,
        "verdict": leader,
        "hypothesis": resurrected,
    }
    return decide(tracks, row, moment, "lot", then, **stated, incident=None, suspect=None)


def close_lots(tracks: Tracks, row: int, moment: Moment, only: str | None = None) -> list[Decision]:
    book, plan = tracks.by_row[row].lots, tracks.rule(row).plan
    if book is None or plan is None:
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
    evidence, estimate = posterior(tracks.store, row, rule)
    events, parts = then or (record["events"], record["parts"])
    fields = {
        "id": _next_id(tracks, row, moment),
        "incident": track.incident and track.incident.id,
        "machine": track.machine,
        "characteristic": track.characteristic,
        "stream": track.stream,
        "product": moment.product,
        "profile": track.profile,
        "config": rule.fingerprint,
        "time": iso(moment.time),
        "events": int(events),
        "parts": int(parts) if parts.is_integer() and parts < 2**63 else float(parts),
        "verdict": rule.names[record["verdict"]],
        "machine_verdict": tracks.machine_verdict(row),
        "evidence_db": evidence,
        "estimate": estimate,
        "suspect": track.incident and track.incident.suspect,
    }
    track.decisions += 1
    decision = Decision(kind=kind, summary="", **fields | stated)
    return replace(decision, summary=summary(decision, rule))


def _next_id(tracks: Tracks, row: int, moment: Moment) -> str:
    track = tracks.by_row[row]
    started = int(tracks.store.tracks["started"][row])
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode((track.key, started, track.decisions, moment.time)))


def _suspect(tracks: Tracks, row: int, name: str) -> Suspect:
    model = tracks.rule(row).model
    good_mark = tracks.by_row[row].good_mark or (0.0, 0.0, 0.0, 0.0, float(tracks.store.tracks["started"][row]))
    find = onset.stuck_from if model.stuck and name == "blind" else onset.suspect_from
    mark = find(tracks.store, row, good_mark)
    return Suspect(int(mark[PARTS]) + 1, iso(int(mark[TIME])), may_be_older=name == "drifting")


def _close_incident(
    tracks: Tracks, row: int, moment: Moment, kind: DecisionKind, reason: str | None = None
) -> Decision:
    """End the track's incident, if it has one, with a decision that still names it."""
    track = tracks.by_row[row]
    previous = track.verdict or tracks.rule(row).names[0]
    tracks.set_verdict(row, None)
    decision = decide(tracks, row, moment, kind, previous=previous, reason=reason, suspect=None)
    track.incident, track.good_mark = None, onset.mark_of(tracks.store, row, moment.time)
    return decision
