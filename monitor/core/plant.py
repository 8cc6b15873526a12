"""All the tracks of one shard or one replay: the core's main interface."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.events import MAX_TRACKS, Events
from monitor.core.profiles import Profile, select
from monitor.core.results import Decision, Judged, TrackStatus
from monitor.core.rules import Rules
from monitor.core.tracks import announce, readout
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.batch_run import BatchRun
from monitor.core.tracks.roster import Roster
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.tracing import Tracer


class Plant:
    """The same calls in the same order give the same results, however the events are cut into batches.

    Times are microseconds since 1970, and are always handed in. One thread at a time may call it.
    """

    def __init__(self, profiles: Sequence[Profile] = (), max_tracks: int = MAX_TRACKS) -> None:
        self.tracks = Tracks(Rules(profiles))
        self.roster = Roster(self.tracks, max_tracks)

    def __len__(self) -> int:
        return len(self.tracks.by_row)

    @property
    def profiles(self) -> tuple[Profile, ...]:
        return self.tracks.rules.profiles

    @property
    def rules(self) -> Rules:
        return self.tracks.rules

    @property
    def max_tracks(self) -> int:
        return self.roster.max_tracks

    @property
    def evicted(self) -> int:
        """How many tracks have had to make room since this object was made or loaded."""
        return self.roster.evicted

    def apply(self, events: Events, trace: bool = False, estimate_at: NDArray[np.bool_] | None = None) -> Judged:
        """Judge events in order. On request, trace the evidence after each, and the estimate after some."""
        return BatchRun(self.roster, events, Tracer(self.tracks, len(events), estimate_at) if trace else None).run()

    def status(self, limit: int | None = None, machine: str | None = None) -> Iterator[TrackStatus]:
        """The tracks, or those of one machine, as they are at this call, in no order; iterate in any thread.

        With a `limit`: that many of the most used, and all others that are not healthy or have had a resurrection.
        """
        return readout.statuses(self.tracks, limit, machine)

    def idle(self, now: int) -> bool:
        """True if `retire_idle` would retire some track."""
        return bool(self._idle_rows(now))

    def retire_idle(self, now: int) -> list[Decision]:
        rows = self.tracks.in_order(self._idle_rows(now))
        return [decision for row in rows for decision in self.roster.retire(row, Moment(now, now), "idle for too long")]

    def configure(self, profiles: Sequence[Profile], max_tracks: int, time: int) -> list[Decision]:
        """Change the profiles. A track keeps its evidence unless the one that now matches it has other statistics."""
        if max_tracks != self.max_tracks:
            self.roster.max_tracks = max_tracks
            self.roster.clear_caches()
        if msgspec.json.encode(tuple(profiles)) == msgspec.json.encode(self.profiles):  # the order of hypotheses counts
            return []
        tracks, rules, moment = self.tracks, Rules(profiles), Moment(time, time)
        targets, decisions = {}, []
        for row, profile in self._new_profiles(rules).items():
            if profile is None:
                decisions += self.roster.retire(row, moment, "it has no place under the new profiles")
                continue
            if profile.lots is None:
                decisions += announce.close_lots(tracks, row, moment)
            targets[row] = tracks.rule(row).fingerprint, rules.of(profile, tracks.by_row[row].kind)
        tracks.use(rules)
        tracks.rename({row: rule.profile.name for row, (_, rule) in targets.items()})
        changed = [row for row, (fingerprint, rule) in targets.items() if fingerprint != rule.fingerprint]
        for row, (_, rule) in targets.items():
            tracks.assign(row, rule)
        self.roster.clear_caches()
        for row in changed:
            decision = announce.reset(tracks, row, moment, "the profile's statistics changed")
            decisions += [decision] if decision.events else []
        return decisions

    def _new_profiles(self, rules: Rules) -> dict[int, Profile | None]:
        """Each track's profile among other rules. Where two would become one, the one that keeps its name stays.

        A track that no profile matches lies dormant under its own, so that a mistyped pattern costs no evidence.
        """
        rows = self.tracks.in_order(self.tracks.by_row)
        held = [self.tracks.by_row[row] for row in rows]
        targets = [select(rules.candidates(track.machine), track.subject, track.kind) for track in held]
        by_name = {profile.name: profile for profile in rules.profiles}
        for i in [i for i, target in enumerate(targets) if target is None]:
            own = by_name.get(held[i].profile) or self.tracks.rule(rows[i]).profile
            targets[i] = own if own.fits(held[i].kind) else None
        taken = {
            track.key for track, target in zip(held, targets, strict=True) if target and target.name == track.profile
        }
        for i, (track, target) in enumerate(zip(held, targets, strict=True)):
            if target and target.name != track.profile:
                key = (*track.source, target.name)
                targets[i] = None if key in taken else target
                taken.add(key)
        return dict(zip(rows, targets, strict=True))

    def _idle_rows(self, now: int) -> list[int]:
        rows = np.fromiter(self.tracks.by_row, np.int64)
        records = self.tracks.store.tracks
        allowed = np.array([rule.retire_after * 1e6 for rule in self.tracks.rules.built])[records["model"][rows]]
        return rows[now - records["received"][rows] > allowed].tolist()
