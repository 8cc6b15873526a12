"""Rival configurations, weighed by the probability Z that each gave to the same history."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from monitor.analysis.fit.history import indices_by_number
from monitor.core.events import Events, Subject
from monitor.core.kinds import TRACK_KIND, Kind
from monitor.core.plant import Plant
from monitor.core.profiles import DECIBELS
from monitor.core.results import Judged, TrackStatus

FIRST_READINGS = 50

Source = tuple[str, str, str]  # characteristic, stream and kind


@dataclass(frozen=True)
class Weighing:
    """By rival, from equal prior weights."""

    log_z: list[float]
    bayes_factor_db: list[float]  # against the first rival
    weight: list[float]


@dataclass(frozen=True)
class Averaged:
    """The present rate or mean, and the probability that it is past the limit, averaged over the rivals."""

    mean: float
    past_limit: float


@dataclass(frozen=True)
class Level:
    characteristic: str
    stream: str
    kind: str
    means: list[float]  # by rival
    by_machine: Averaged  # by this machine's own weights
    overall: Averaged  # by the weights from all machines


@dataclass(frozen=True)
class Machine:
    machine: str
    events: int
    weighing: Weighing
    levels: list[Level]


@dataclass(frozen=True)
class Comparison:
    rivals: list[str]
    overall: Weighing | None  # None if no machine can be compared
    machines: list[Machine]
    left_out: dict[str, str]  # machine to the reason


def weigh(log_z: Sequence[float]) -> Weighing:
    """From each rival's natural logarithm of Z."""
    logs = np.array(log_z)
    return Weighing(logs.tolist(), (DECIBELS * (logs - logs[0])).tolist(), softmax(logs).tolist())


class Comparer:
    """Runs the same events through each rival's plant, by name."""

    def __init__(self, plants: dict[str, Plant]) -> None:
        self._plants = plants
        self._seen = 0
        # A track that learns cannot predict its first readings. So their Z is found apart, and taken off every rival's.
        learns = any(profile.learns for plant in plants.values() for profile in plant.profiles)
        self._openings = [Plant(plant.profiles, plant.max_tracks) for plant in plants.values() if learns]
        self._readings: Counter[str] = Counter()  # by subject
        self._refused_by_some: dict[str, str] = {}

    def apply(self, events: Events) -> Judged:
        """Return what the first rival dropped, and what every rival refused."""
        events = dataclasses.replace(
            events,
            # Retiring a track would throw its Z away. A reset forgets the same evidence, and keeps Z.
            kind=np.where(events.kind == Kind.RETIRE, Kind.RESET, events.kind).astype(np.uint8),
            received=self._seen + np.arange(len(events)),  # tells which of a machine's tracks is the present one
        )
        self._seen += len(events)
        if self._openings and len(first_readings := self._first_readings(events)):
            for plant in self._openings:
                plant.apply(first_readings)
        judged = {name: plant.apply(events) for name, plant in self._plants.items()}
        refused = {name: own.refused for name, own in judged.items()}
        times = Counter(refusal.at for refusals in refused.values() for refusal in refusals)
        for name, refusals in refused.items():
            for refusal in (refusal for refusal in refusals if times[refusal.at] < len(refused)):
                machine = Subject.of(events.subjects[events.subject[refusal.at]]).machine
                self._refused_by_some.setdefault(
                    machine, f"{name} refuses events that a rival weighs: {refusal.detail}"
                )
        first = next(iter(judged.values()))
        return dataclasses.replace(first, refused=[one for one in first.refused if times[one.at] == len(refused)])

    def _first_readings(self, events: Events) -> Events:
        rows = np.flatnonzero(TRACK_KIND[events.kind] == Kind.VALUE)
        wanted = np.zeros(len(events), np.bool_)
        for subject, own in zip(events.subjects, indices_by_number(events.subject[rows]), strict=False):
            wanted[rows[own[: max(0, FIRST_READINGS - self._readings[subject])]]] = True
            self._readings[subject] += len(own)
        return events.take(wanted)

    def result(self) -> Comparison:
        tracks: dict[str, list[list[TrackStatus]]] = defaultdict(lambda: [[] for _ in self._plants])
        for rival, (name, plant) in enumerate(self._plants.items()):
            if plant.evicted:
                raise ValueError(f"{name} had to drop tracks, and their Z with them: raise [limits] tracks")
            for track in plant.status():
                own = tracks[track.machine][rival]
                if track.evidence_db:  # a track that only tests lots has none
                    own.append(track)
        left_out = {
            name: why for name, held in tracks.items() if (why := self._why_not_comparable(held))
        } | self._refused_by_some
        log_z = {
            name: [sum(track.log_z for track in own) for own in tracks[name]]
            for name in sorted(tracks.keys() - left_out.keys())
        }
        for rival, plant in enumerate(self._openings):
            for track in (track for track in plant.status() if track.machine in log_z):
                log_z[track.machine][rival] -= track.log_z
        if not log_z:
            return Comparison(list(self._plants), None, [], left_out)
        overall = weigh(np.sum(list(log_z.values()), axis=0))
        machines = [_machine(name, tracks[name], weigh(logs), overall) for name, logs in log_z.items()]
        return Comparison(list(self._plants), overall, machines, left_out)

    def _why_not_comparable(self, tracks: list[list[TrackStatus]]) -> str | None:
        """Z is the probability of the events weighed, so rivals must have weighed the same. `tracks` is by rival."""
        names, weighed = list(self._plants), [_weighed(own) for own in tracks]
        for name, own in zip(names, weighed, strict=True):
            if not own:
                return f"{name} only tests its lots, and has no Z for the machine"
            if own.keys() != weighed[0].keys() or not all(np.allclose(own[k], weighed[0][k], 1e-10, 0) for k in own):
                return f"{names[0]} and {name} weigh different events: see `retests`, `startup_parts` and `lots`"
        return None


def _source(track: TrackStatus) -> Source:
    return track.characteristic, track.stream, track.kind


def _weighed(tracks: list[TrackStatus]) -> dict[Source, np.ndarray]:
    """The events, parts and defects that these tracks weighed."""
    totals: dict[Source, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for track in tracks:
        totals[_source(track)] += (
            track.events,
            track.parts - track.startup_parts,
            track.defective - track.startup_defective,
        )
    return totals


def _machine(name: str, tracks: list[list[TrackStatus]], own: Weighing, overall: Weighing) -> Machine:
    present = [{_source(t): t.estimate for t in sorted(held, key=lambda t: t.last_event)} for held in tracks]
    levels = []
    for source in sorted(present[0]):
        known = [(estimate.mean, estimate.past_limit) for rival in present if (estimate := rival[source])]
        if len(known) == len(present):  # a gauge that is stuck or shows nonsense gives no estimate
            averages = (Averaged(*np.dot(weighing.weight, known).tolist()) for weighing in (own, overall))
            levels.append(Level(*source, [mean for mean, _ in known], *averages))
    return Machine(name, sum(track.events for track in tracks[0]), own, levels)
