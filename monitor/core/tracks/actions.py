"""What a person's action does to tracks."""

from collections.abc import Callable
from typing import NamedTuple, Self

from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.results import Decision
from monitor.core.tracks import announce, baselines
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.roster import Roster
from monitor.core.tracks.table import Tracks


class Action(NamedTuple):
    kind: Kind
    subject: Subject
    moment: Moment
    lot: str | None
    incident: str | None
    stated: dict[str, str | None]  # who, why and the cause, for the decisions

    @classmethod
    def of(cls, events: Events, index: int) -> Self:
        subject, moment = Subject.of(events.subjects[events.subject[index]]), Moment.of(events, index)
        stated = {name: events.extra(name, index) for name in ("reason", "by", "cause")}
        lot, incident = events.extra("lot", index), events.extra("incident", index)
        return cls(Kind(events.kind[index]), subject, moment, lot, incident, stated)

    @property
    def is_remark(self) -> bool:
        """It only adds to the record, and so needs no live track."""
        return self.kind == Kind.NOTE or (self.kind == Kind.ACKNOWLEDGE and self.incident is not None)


def rows_of(tracks: Tracks, action: Action) -> list[int]:
    """The tracks that an action applies to. One that names an incident touches only that incident's track."""
    rows = tracks.named_by(action.subject)
    if action.incident:
        return [row for row in rows if tracks.by_row[row].latest_incident == action.incident]
    if action.kind == Kind.REBASE and action.subject.product:
        return [row for row in rows if tracks.by_row[row].own_product in ("", action.subject.product)]
    if action.kind in (Kind.ACKNOWLEDGE, Kind.NOTE):
        in_incident = [row for row in rows if tracks.by_row[row].incident]
        return in_incident if in_incident or action.kind == Kind.ACKNOWLEDGE else rows[:1]
    return rows


def no_effect_reason(tracks: Tracks, action: Action, rows: list[int]) -> str | None:
    what = action.subject._replace(product="").described
    if not tracks.named_by(action.subject):
        return f"there is no track of {what}"
    if not rows and action.kind == Kind.REBASE and not action.incident:
        return f"there is no track of {action.subject.described}"
    if not rows:
        return (
            f"{action.incident!r} is not the latest incident of {what}"
            if action.incident
            else f"{what} has no open incident"
        )
    if action.kind in (Kind.RESET, Kind.REBASE) and not any(_can_be_reset(tracks, row) for row in rows):
        return f"only the lots of {what} are judged"
    if action.kind == Kind.CLOSE and action.lot:
        books = filter(None, (tracks.by_row[row].lots for row in rows))
        if not any(action.lot in book.open or action.lot in book.finished for book in books):
            return f"{what} has no lot {action.lot!r} under test"
    return None


def apply(roster: Roster, row: int, action: Action) -> list[Decision]:
    decisions = _EFFECTS[action.kind](roster, row, action)
    if action.kind in (Kind.ACKNOWLEDGE, Kind.NOTE):
        decisions += baselines.on_remark(
            roster.tracks, row, action.moment, action.stated["cause"], decisions[0].incident
        )
    return decisions


def remark_without_track(tracks: Tracks, action: Action) -> Decision:
    kind = "noted" if action.kind == Kind.NOTE else "acknowledged"
    return announce.without_track(
        tracks, action.subject, action.moment, kind, incident=action.incident, **action.stated
    )


def _can_be_reset(tracks: Tracks, row: int) -> bool:
    return tracks.rule(row).profile.judges or tracks.by_row[row].incident is not None


def _reset(roster: Roster, row: int, action: Action) -> list[Decision]:
    tracks = roster.tracks
    if not _can_be_reset(tracks, row):
        return []
    baselines.on_reset(tracks, row)
    decision = announce.reset(tracks, row, action.moment, **action.stated)
    record = tracks.store.tracks[row]
    record["unconfirmed"], record["startup_left"] = True, tracks.rule(row).profile.startup_parts
    return [decision]


def _rebase(roster: Roster, row: int, action: Action) -> list[Decision]:
    """Under a stated profile there is nothing to learn, and this is a reset."""
    if not roster.tracks.rule(row).profile.learns:
        return _reset(roster, row, action)
    baselines.rebase(roster.tracks, row)
    reason = ": ".join(filter(None, ("it learns afresh", action.stated["reason"])))
    decisions = _reset(roster, row, action._replace(stated={**action.stated, "reason": reason}))
    roster.tracks.store.tracks["unconfirmed"][row] = False  # data cannot confirm a baseline that is made from them
    return decisions


def _pause(roster: Roster, row: int, action: Action) -> list[Decision]:
    """A pause decides nothing. One that a person has signed is noted, so that the record shows who and when."""
    roster.tracks.store.tracks["paused"][row] = True
    if not action.stated["by"]:
        return []
    reason = ": ".join(filter(None, ("paused", action.stated["reason"])))
    return _note(roster, row, action._replace(stated={**action.stated, "reason": reason}))


def _close(roster: Roster, row: int, action: Action) -> list[Decision]:
    return announce.close_lots(roster.tracks, row, action.moment, action.lot)


def _retire(roster: Roster, row: int, action: Action) -> list[Decision]:
    return roster.retire(row, action.moment, action.stated["reason"], by=action.stated["by"])


def _acknowledge(roster: Roster, row: int, action: Action) -> list[Decision]:
    track = roster.tracks.by_row[row]
    track.change_incident(acknowledged=True)
    return [
        announce.decide(
            roster.tracks, row, action.moment, "acknowledged", None, incident=track.latest_incident, **action.stated
        )
    ]


def _note(roster: Roster, row: int, action: Action) -> list[Decision]:
    named = {"incident": action.incident} if action.incident else {}
    return [announce.decide(roster.tracks, row, action.moment, "noted", None, **named, **action.stated)]


_EFFECTS: dict[Kind, Callable[[Roster, int, Action], list[Decision]]] = {
    Kind.RESET: _reset,
    Kind.REBASE: _rebase,
    Kind.PAUSE: _pause,
    Kind.CLOSE: _close,
    Kind.RETIRE: _retire,
    Kind.ACKNOWLEDGE: _acknowledge,
    Kind.NOTE: _note,
}
