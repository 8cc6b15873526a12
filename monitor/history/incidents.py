"""Incidents, put together from the decisions that name them."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from monitor.core.events import FALSE_ALARM
from monitor.history.names import Period, TrackKey

Document = dict[str, Any]  # a decision, as it was on the topic


class Note(msgspec.Struct, frozen=True):
    at: datetime | None
    by: str | None
    text: str | None
    cause: str | None


class Incident(msgspec.Struct, frozen=True, kw_only=True):
    """`opened_at`, `closed_at` and `since_time` are by the machine's clock; other times by the monitor's, if known."""

    id: str
    machine: str
    characteristic: str
    stream: str
    profile: str
    track_product: str
    product: str
    verdict: str  # the latest that was not healthy
    worst: str
    severity: int  # of the worst
    summary: str
    estimate: dict[str, float] | None  # at the alarm
    opened_at: datetime | None
    opened_received: datetime | None
    opened_event: int
    opened_part: float
    since_part: int
    since_time: datetime | None
    may_be_older: bool
    open: bool = True
    closed_at: datetime | None = None
    closed_received: datetime | None = None
    closed_event: int | None = None
    closed_part: float | None = None
    ended_by: str | None = None  # the kind of the decision that ended it, or "superseded"
    closed_by: str | None = None
    action: str | None = None  # the reason given for the reset
    acknowledged: bool = False
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    cause: str | None = None  # the last one given
    false_alarm: bool = False
    notes: tuple[Note, ...] = ()
    has_refused: bool = False  # while it was open, events of its track were refused, and so are in no hold list
    confirmed: bool = False
    confirmed_at: datetime | None = None
    seconds_to_acknowledge: float | None = None
    seconds_to_repair: float | None = None  # None unless a reset or the data ended it

    @property
    def track(self) -> TrackKey:
        return TrackKey(self.machine, self.characteristic, self.stream, self.profile, self.track_product)

    def overlaps(self, period: Period) -> bool:
        """By the machine's clock or the monitor's, so that a wrong clock hides no incident."""
        by_monitor = self.opened_received is not None and period.overlaps(self.opened_received, self.closed_received)
        return by_monitor or period.overlaps(self.since_time or self.opened_at, self.closed_at)


def opened(decision: Document, severity: int) -> Incident:
    """From the first decision about an incident that says from where on the output is suspect."""
    suspect = decision["suspect"]
    return Incident(
        **TrackKey.of(decision)._asdict(),
        **{name: decision[name] for name in ("product", "verdict", "summary", "estimate")},
        id=decision["incident"],
        worst=decision["verdict"],
        severity=severity,
        opened_at=_time(decision["time"]),
        opened_received=_time(decision.get("received")),
        opened_event=decision["events"],
        opened_part=decision["parts"],
        since_part=suspect["since_part"],
        since_time=_time(suspect["since_time"]),
        may_be_older=suspect["may_be_older"],
    )


def updated(incident: Incident, decision: Document, severity: int) -> Incident:
    """The incident after one more decision that names it. `severity` is that of the decision's verdict."""
    kind = decision["kind"]
    if decision["machine"] != incident.machine:  # a remark with a mistyped id
        return incident
    if kind == "noted" and decision["reason"] == "no_profile" and not decision.get("by"):
        return replace(incident, has_refused=True)
    if kind in ("acknowledged", "noted"):
        return _with_note(incident, decision)
    if not incident.open:
        return incident
    if kind in ("reset", "retired") or (kind in ("verdict", "baseline") and not decision["suspect"]):
        return _closed(incident, decision)
    if kind != "verdict":
        return incident
    incident = replace(incident, verdict=decision["verdict"], summary=decision["summary"])
    if severity >= incident.severity:
        incident = replace(incident, worst=decision["verdict"], severity=severity)
    suspect = decision["suspect"]
    if suspect["since_part"] < incident.since_part:
        incident = replace(incident, since_part=suspect["since_part"], since_time=_time(suspect["since_time"]))
    return incident


def confirmed(incident: Incident, decision: Document) -> Incident:
    return replace(incident, confirmed=True, confirmed_at=_time(decision.get("received") or decision["time"]))


def superseded(incident: Incident, decision: Document) -> Incident:
    """For a decision that shows the track out of this incident, though no decision ended it.

    Either that decision was lost, or a new group has started the track afresh. Its last part is not known.
    """
    time = _time(decision["time"])
    if not incident.open or (time and incident.opened_at and time < incident.opened_at):
        return incident
    received = _time(decision.get("received"))
    return replace(incident, open=False, closed_at=time, closed_received=received, ended_by="superseded")


def _closed(incident: Incident, decision: Document) -> Incident:
    return replace(
        incident,
        open=False,
        closed_at=_time(decision["time"]),
        closed_received=_time(decision.get("received")),
        closed_event=decision["events"],
        closed_part=decision["parts"],
        ended_by=decision["kind"],
        closed_by=decision.get("by"),
        action=decision["reason"],
        seconds_to_repair=_seconds_open(incident, decision) if decision["kind"] in ("reset", "verdict") else None,
        **_cause(decision),
    )


def _with_note(incident: Incident, decision: Document) -> Incident:
    at, by = _time(decision.get("received") or decision["time"]), decision.get("by")
    if decision["kind"] == "acknowledged" and not incident.acknowledged:
        waited = _seconds_open(incident, decision)
        incident = replace(
            incident, acknowledged=True, acknowledged_at=at, acknowledged_by=by, seconds_to_acknowledge=waited
        )
    if decision["reason"] or decision.get("cause"):
        note = Note(at, by, decision["reason"], decision.get("cause"))
        incident = replace(incident, notes=(*incident.notes, note), **_cause(decision))
    return incident


def _cause(decision: Document) -> dict[str, Any]:
    cause = decision.get("cause")
    if cause and cause.casefold() == FALSE_ALARM:
        return {"cause": FALSE_ALARM, "false_alarm": True}
    return {"cause": cause, "false_alarm": False} if cause else {}


def _seconds_open(incident: Incident, decision: Document) -> float | None:
    """By the monitor's clock, since a machine's and a person's may differ. A file has only its own times."""
    start, end = incident.opened_received, _time(decision.get("received"))
    if not (start and end):
        start, end = incident.opened_at, _time(decision["time"])
    return max(0.0, (end - start).total_seconds()) if start and end else None


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
