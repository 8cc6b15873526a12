"""All the tracks of one shard or one replay: the core's main interface."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import MAX_TRACKS, Events
from monitor.core.filter.records import BEGUN, FILLED, FILLING
from monitor.core.kinds import Kind
from monitor.core.profiles import AUTO, Profile
from monitor.core.results import Change, Decision, Judged, TrackStatus
from monitor.core.rules import Rules
from monitor.core.tracks import changes, readout
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.batch_run import BatchRun
from monitor.core.tracks.roster import Roster
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.tracing import Tracer

LONGEST_WAIT = 90 * 86_400 * 10**6  # the default of `retire_after`, in microseconds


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

    @max_tracks.setter
    def max_tracks(self, limit: int) -> None:
        self.roster.set_limit(limit)

    @property
    def evicted(self) -> int:
        """How many tracks have had to make room since this object was made or loaded."""
        return self.roster.evicted

    def apply(
        self,
        events: Events,
        trace: bool = False,
        estimate_at: NDArray[np.bool_] | None = None,
        backfill: NDArray[np.bool_] | None = None,
    ) -> Judged:
        """Judge events in order. On request, trace the evidence after each, and the estimate after some.

        `backfill` marks the events that were already in Kafka when the monitor first started.
        """
        if backfill is not None:
            events = replace(events, extras={**events.extras, "backfill": pa.array(backfill)})
        return BatchRun(self.roster, events, Tracer(self.tracks, len(events), estimate_at) if trace else None).run()

    def status(self, limit: int | None = None, machine: str | None = None) -> Iterator[TrackStatus]:
        """The tracks, or those of one machine, as they are at this call, in no order; iterate in any thread.

        With a `limit`: that many of the most used, and all others that are not healthy or have lately paged.
        """
        return readout.statuses(self.tracks, limit, machine)

    @property
    def open_lots(self) -> int:
        """How many lots have samples that neither accept nor reject them yet."""
        return sum(len(track.lots.open) for track in self.tracks.by_row.values() if track.lots)

    def idle(self, now: int) -> bool:
        """True if `retire_idle` would retire some track."""
        return bool(self._idle_rows(now))

    def retire_idle(self, now: int) -> list[Decision]:
        rows = self.tracks.in_order(self._idle_rows(now))
        return [decision for row in rows for decision in self.roster.retire(row, Moment(now, now), "idle for too long")]

    def configure(self, profiles: Sequence[Profile], max_tracks: int) -> None:
        """Change the profiles. This decides nothing: see `tracks.changes`."""
        self.max_tracks = max_tracks
        if msgspec.json.encode(tuple(profiles)) != msgspec.json.encode(self.profiles):  # the order of hypotheses counts
            changes.configure(self.tracks, profiles)
            self.roster.profiles_changed()

    def preview(self, profiles: Sequence[Profile]) -> list[Change]:
        """The tracks that `configure` would affect, in the order of their names. Nothing is changed."""
        return changes.preview(self.tracks, profiles)

    def id_window_age(self, now: int) -> float | None:
        """In seconds, how old an event can be and still be known again by its `id`. None until an id has come."""
        state, window = self.tracks.store.window_state, self.tracks.store.window
        if not state[FILLED]:
            return None
        older = 1 - state[FILLING]
        return max(0, now - int(state[BEGUN + (older if window[older, :1000].any() else 1 - older)])) / 1e6

    def _idle_rows(self, now: int) -> list[int]:
        """A track with an open incident or lot waits for at least the default time, so that a typo cannot end those."""
        rows = np.fromiter(self.tracks.by_row, np.int64)
        records = self.tracks.store.tracks
        allowed = np.array([rule.retire_after * 1e6 for rule in self.tracks.rules.built])[records["model"][rows]]
        idle = rows[now - records["received"][rows] > allowed].tolist()
        return [
            row
            for row in idle
            if not self.tracks.by_row[row].has_open_business or now - records["received"][row] > LONGEST_WAIT
        ]


def warm_up() -> None:
    """Have Numba compile and cache all that judging and learning can call, by judging a little of everything."""
    faulty = np.arange(900) // 300 == 1
    for kind, outcome in ((Kind.VALUE, np.sin(np.arange(900.0) ** 2) + 3 * faulty), (Kind.COUNT, 1 + 20 * faulty)):
        plant = Plant([AUTO])
        plant.apply(
            Events.of(["m"], outcome, kind=kind, amount=1 if kind == Kind.VALUE else 50, id=np.arange(900).astype(str))
        )
        (status,) = plant.status()
        plant.apply(
            Events.of(
                ["m"], [0, 0], kind=[Kind.NOTE, Kind.RESET], incident=status.last_incident or "", cause="false alarm"
            )
        )
