"""What Python keeps of a track: its names, its incident and its lots. The numbers are in `records.TRACK`."""

from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from monitor.core.events import Subject
from monitor.core.kinds import Kind
from monitor.core.lots import LotBook
from monitor.core.results import Suspect
from monitor.core.rules import Rule

Key = tuple[str, str, str, str, str]  # machine, characteristic, stream, profile, and `Track.own_product`


def key_of(subject: Subject, rule: Rule) -> Key:
    product = subject.product if rule.profile.learns else ""
    return subject.machine, subject.characteristic, subject.stream, rule.profile.name, product


class Incident(msgspec.Struct, omit_defaults=True):
    """Stored by field name, like `Track`."""

    id: str  # that of the decision that opened it
    suspect: Suspect
    resurrected: tuple[str, ...] = ()  # the dead hypotheses that have been its verdict
    since: int = 0  # `Events.received` when it opened
    acknowledged: bool = False
    has_refused: bool = False  # events of its machine were refused for want of a profile, and that was noted


class Alerts(msgspec.Struct, frozen=True, omit_defaults=True):
    """The latest things that alerts page for, even if they were over between two scrapes. Stored like `Track`.

    Times are `Events.received`, and stay 0 for backfill, which is old news.
    """

    incident: str | None = None  # the latest one's id
    verdict: str | None = None  # its most severe verdict
    opened_at: int = 0  # when it got that verdict
    out_of_spec_at: int = 0
    rejected_at: int = 0
    rejected_lot: str | None = None
    erratic: bool = False  # the latest incident was opened by many outliers


class Track(msgspec.Struct, omit_defaults=True, gc=False):
    """Stored by field name: a change here needs a migration in `monitor.core.stored`."""

    machine: str
    characteristic: str
    stream: str
    profile: str  # its name
    kind: Kind
    product: str  # of its first event; it decides where the track belongs when the profiles change
    decisions: int = 0  # how many it has made
    verdict: str | None = None  # as last announced, while an incident is open
    incident: Incident | None = None
    # The mark at the last reset or end of an incident. No suspect range starts before it.
    good_mark: tuple[float, ...] | None = None
    resurrected_at: dict[str, int] | None = None  # by hypothesis: `Events.received` at its last resurrection
    lots: LotBook | None = None
    alerts: Alerts = Alerts()
    # With its source, these two make its decisions' ids differ from those of any other track, past or present.
    first_profile: str | None = None  # where that is not `profile`
    generation: int = 0
    per_product: bool = False  # its profile learns, so no other product shares it
    has_asides: bool = False  # it has made decisions that `decisions` does not count: see `announce.aside`
    has_borrowed: bool = False  # see `baselines.borrow`
    false_alarm: str | None = None  # the last incident from which it has learnt as such

    def key_under(self, rule: Rule) -> Key:
        return key_of(self.subject, rule)

    def change_incident(self, **changes: Any) -> None:
        """The incident is replaced, not changed, because a scrape in another thread may hold the old one."""
        self.incident = self.incident and msgspec.structs.replace(self.incident, **changes)

    @property
    def latest_incident(self) -> str | None:
        return self.alerts.incident

    @property
    def has_open_business(self) -> bool:
        """It has an open incident or an open lot."""
        return bool(self.incident or (self.lots and self.lots.open))

    @property
    def salt(self) -> int:
        return xxh3_64_intdigest(msgspec.json.encode((self.subject, self.kind))) >> 1

    @property
    def key(self) -> Key:
        return self.machine, self.characteristic, self.stream, self.profile, self.own_product

    @property
    def own_product(self) -> str:
        return self.product if self.per_product else ""

    @property
    def source(self) -> tuple[str, str, str]:
        """Where its events come from, whatever their product and profile. Running counters belong to this."""
        return self.machine, self.characteristic, self.stream

    @property
    def subject(self) -> Subject:
        return Subject(self.machine, self.characteristic, self.stream, self.product)
