"""A plant that remembers, as it judges, what the report will show."""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.analysis.report.curves import Curves, Mark, worth_estimating
from monitor.analysis.report.incidents import Incidents
from monitor.core.events import Events
from monitor.core.kinds import KIND_NAMES, TRACK_KIND, Kind
from monitor.core.plant import Plant
from monitor.core.results import Decision, Judged, Trace, TraceTrack
from monitor.core.rules import Rule

SLOTS = 2**18  # subjects are counted by their hash, since products have no limit
MARKS = {"reset": Mark.RESET, "out_of_spec": Mark.OUT_OF_SPEC, "accept": Mark.ACCEPT, "reject": Mark.REJECT}

Key = tuple[str, str, str, str]  # machine, characteristic, stream and profile


@dataclass(slots=True)
class Charted:
    row: int
    key: Key
    rule: Rule
    gravity: int = 0  # of its worst verdict
    rejections: int = 0  # lots rejected, and parts out of specification


class Recorder:
    def __init__(self, plant: Plant) -> None:
        self.plant, self.curves, self.incidents = plant, Curves(), Incidents()
        self.tracks: dict[Key, Charted] = {}
        self.events = self.uncharted = self.repeats = 0
        self._profiles = {profile.name: profile for profile in plant.profiles}
        self._seen = np.zeros(SLOTS, np.int64)

    def apply(self, events: Events) -> Judged:
        """Like `Plant.apply` with a trace."""
        slots = np.array([xxh3_64_intdigest(key.encode()) % SLOTS for key in events.subjects], np.int64)
        wanted = worth_estimating(slots[events.subject], self._seen, self.curves.width)
        judged = self.plant.apply(events, trace=True, estimate_at=wanted)
        assert judged.trace
        rows = self._rows(judged.trace, events)
        before = self.curves.events.copy()
        self.curves.add(rows, judged.trace, events.time)
        self.events += judged.applied
        self.repeats += judged.repeats
        self.uncharted += judged.applied - int(np.count_nonzero(rows >= 0))
        if judged.decisions:
            # An action belongs to no track's events. Its place on a track is after those that came before it.
            places = np.sort(rows[rows >= 0] * len(rows) + np.flatnonzero(rows >= 0))
            for decision, at in zip(judged.decisions, judged.decided_at, strict=True):
                track = self.tracks.get((decision.machine, decision.characteristic, decision.stream, decision.profile))
                row = track.row if track else 0
                first, last = places.searchsorted((row * len(rows), row * len(rows) + at + 1))
                self._note(decision, track, int(before[row] + last - first))
        return judged

    def _rows(self, trace: Trace, events: Events) -> np.ndarray:
        some_event = np.zeros(len(trace.tracks) + 1, np.int64)
        some_event[trace.track] = np.arange(len(events))
        kinds = events.kind[some_event[:-1]].tolist()
        rows = [self._row(track, kind) for track, kind in zip(trace.tracks, kinds, strict=True)]
        self.curves.make_room(len(self.tracks))
        return np.array([*rows, -1], np.int64)[trace.track]

    def _row(self, track: TraceTrack, kind: int) -> int:
        key = track[:4]
        if key not in self.tracks:
            if len(self.tracks) >= self.plant.max_tracks:
                return -1
            rule = self.plant.rules.of(self._profiles[track.profile], Kind(TRACK_KIND[kind]))
            self.tracks[key] = Charted(len(self.tracks), key, rule)
        return self.tracks[key].row

    def _note(self, decision: Decision, track: Charted | None, number: int) -> None:
        profile = self._profiles[decision.profile]
        rule = track.rule if track else self.plant.rules.of(profile, next(filter(profile.fits, KIND_NAMES)))
        gravity = rule.severity(decision.verdict) if decision.kind == "verdict" else 0
        self.incidents.add(decision, track.row if track else None, gravity)
        if track is None:
            return
        mark = MARKS.get(decision.outcome or decision.kind, 0)
        if decision.kind == "verdict":
            mark = Mark.ALARM if gravity else Mark.CLEAR
            track.gravity = max(track.gravity, gravity)
        track.rejections += mark in (Mark.REJECT, Mark.OUT_OF_SPEC)
        estimate = decision.estimate if decision.kind == "verdict" else None
        self.curves.mark(track.row, number, mark, (estimate.mean, estimate.low, estimate.high) if estimate else None)
