"""Which track an event belongs to, and how tracks come and go within their limit."""

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import Subject
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.results import Decision
from monitor.core.rules import Rule
from monitor.core.tracks import announce, changes
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.counters import Counter
from monitor.core.tracks.known import KnownRows
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.track import Key, Track, key_of

ESTABLISHED = 100  # events, after which a track never has to make room
Problem = tuple[str, str]  # a refusal's reason and detail


class Roster:
    def __init__(self, tracks: Tracks, max_tracks: int) -> None:
        self.tracks = tracks
        self.max_tracks = max_tracks
        self.evicted = 0
        self.removals = 0  # rises whenever a row may have changed hands, so that a batch looks its rows up again
        self.totals: dict[tuple[str, str, str], Counter] = {}  # by `Track.source`
        self._waiting: dict[Key, list[Track]] = {}  # see `changes.waiting`
        self._known = [KnownRows() for _ in KIND_NAMES]  # by kind
        self._in_use: set[Key] = set()  # the tracks in that cache, while some track is waiting
        self._full = False  # eviction was tried, and found too few candidates

    def rows(self, subjects: list[str], kind: int) -> NDArray[np.int32]:
        """The track of each subject, or -1 where `admit` must be asked."""
        return self._known[kind].find(subjects)

    def admit(self, key: str, kind: Kind, moment: Moment, decisions: list[Decision]) -> int | Problem:
        """Find the subject's track or make one, which may evict others and so add to `decisions`."""
        subject = Subject.of(key)
        rule = self.tracks.find_rule(self.tracks.rules, subject, kind)
        if rule is None:
            decisions += self._note_refusal(subject, kind, moment)
            return "no_profile", self._why_no_profile(subject, kind)
        row = self._existing(key_of(subject, rule), rule, moment, decisions)
        if row is None:
            if len(self.tracks.by_row) >= self.max_tracks and not self._evict(moment, decisions):
                return "too_many_tracks", f"there is no room for a track of {subject.machine!r}: raise [limits] tracks"
            generation = self.tracks.generation(subject.machine)
            track = Track(*subject[:3], rule.profile.name, kind, subject.product, generation=generation)
            track.per_product = rule.profile.learns
            row = self.tracks.add(track, rule)
        elif (other := self.tracks.by_row[row].kind) != kind:
            both = f"{subject.machine!r} sends both {KIND_NAMES[other]} and {KIND_NAMES[kind]}"
            return "mixed_kinds", f"{both} under one profile: give one of them its own `characteristic`"
        elif self.tracks.rule(row).profile is not rule.profile:
            if self.tracks.by_row[row].key in self._in_use:  # other products still go to it under its old name
                self.clear_caches()
            decisions += changes.adopt(self.tracks, row, rule, moment)
        if len(self._known[kind]) > 2 * self.max_tracks:  # there is no limit on the number of products
            self._known[kind].clear()
        self._known[kind].add(key, row)
        if self._waiting:
            self._in_use.add(self.tracks.by_row[row].key)
        return row

    def _note_refusal(self, subject: Subject, kind: Kind, moment: Moment) -> list[Decision]:
        """Tell each open incident of this source, once, that its hold list now lacks parts."""
        decisions = []
        for row in self.tracks.in_order(self.tracks.in_incident(subject.machine)):
            track = self.tracks.by_row[row]
            if track.source == subject[:3] and track.kind == kind and track.incident and not track.incident.has_refused:
                track.change_incident(has_refused=True)
                decisions.append(announce.aside(self.tracks, row, moment, "noted", reason="no_profile"))
        return decisions

    def _existing(self, key: Key, rule: Rule, moment: Moment, decisions: list[Decision]) -> int | None:
        """The track that has this key, or else one that has waited to take it since the profiles changed."""
        by_key, by_row = self.tracks.by_key, self.tracks.by_row
        row = by_key.get(key)
        if row is not None and not rule.profile.fits(by_row[row].kind):
            decisions += self.retire(row, moment, "its profile and its events are now of another kind")
        elif row is not None:
            return row
        for track in self._waiting.get(key, ()):
            if track.kind == rule.model.kind and by_row.get(by_key.get(track.key, -1)) is track:
                return by_key[track.key]
        return None

    @property
    def has_moves_pending(self) -> bool:
        """Some track may change its profile at its next event."""
        return bool(self._waiting) or self.tracks.rules.has_earlier

    def profiles_changed(self) -> None:
        self._waiting = changes.waiting(self.tracks)
        self.clear_caches()

    def set_limit(self, max_tracks: int) -> None:
        self.max_tracks, self._full = max_tracks, self._full and max_tracks == self.max_tracks

    def retire(
        self, row: int, moment: Moment, reason: str | None, quietly: bool = False, by: str | None = None
    ) -> list[Decision]:
        decisions = announce.close_lots(self.tracks, row, moment)
        if not quietly and self.tracks.store.tracks["events"][row]:
            decisions.append(announce.decide(self.tracks, row, moment, "retired", reason=reason, by=by))
        track = self.tracks.by_row[row]
        self.tracks.remove(row)
        others = (self.tracks.by_row[other] for other in self.tracks.of_machine(track.machine))
        if not (track.per_product and track.source in self.totals and any(o.source == track.source for o in others)):
            self.totals.pop(track.source, None)  # unless other products still count on it
        self.clear_caches()
        return decisions

    def clear_caches(self) -> None:
        """Call it after a track has been removed, or the profiles or the limit have changed."""
        self.removals += 1
        self._full = False
        self._in_use.clear()
        for known in self._known:
            known.clear()

    def _evict(self, moment: Moment, decisions: list[Decision]) -> bool:
        """Remove some barely used tracks, such as those of serial numbers sent as `machine`. False if none can go.

        Only tracks with fewer than `ESTABLISHED` events are candidates. The half that were used most recently are
        safe, so that a real machine has time to send its next event. Of the rest, those with the fewest events go.
        """
        if self._full:
            return False
        rows = np.fromiter(self.tracks.by_row, np.int64)
        events, last_used = (self.tracks.store.tracks[name][rows] for name in ("events", "last_used"))
        young = np.flatnonzero(events < ESTABLISHED)
        # Looking at every track is slow, so it is done only where a sixteenth of the limit can go at once.
        self._full = len(young) < max(2, self.max_tracks // 8)
        if self._full:
            return False
        older = young[last_used[young] <= np.median(last_used[young])]
        idle = older[events[older] <= max(np.median(events[young]), events[older].min())]
        ranked = sorted(idle.tolist(), key=lambda i: (events[i], last_used[i], self.tracks.by_row[int(rows[i])].key))
        for row in rows[ranked[: max(1, self.max_tracks // 16)]].tolist():
            quietly = self.tracks.by_row[row].incident is None
            decisions += self.retire(row, moment._replace(product=""), "evicted: too many tracks", quietly)
            self.evicted += 1
        return True

    def _why_no_profile(self, subject: Subject, kind: Kind) -> str:
        what = subject.described
        unfit = next((profile for profile in self.tracks.rules.profiles if profile.matches(subject)), None)
        if unfit is None:
            return f"no [[profile]] matches {what}: add one, or widen the patterns of one"
        needs = {
            Kind.COUNT: "`good` and `bad` as fractions below 1",
            Kind.DEFECTS: "`good` and `bad` in defects a unit, and no `lots`",
            Kind.VALUE: "`target`, `sigma` and `bad_shift`",
        }
        return f"profile {unfit.name!r} matches {what} but cannot judge {KIND_NAMES[kind]}: add one with {needs[kind]}"
