"""Which tracks a scrape may show, and how much of each.

A limit on each scrape is not enough. Prometheus holds every series in memory for hours after its last sample, so
serial numbers in `machine` would fill it with a new set at each scrape. So new tracks are admitted at a limited rate.
"""

from threading import Lock
from typing import NamedTuple

from monitor.core.results import TrackStatus

REMEMBER_SECONDS = 2 * 3600  # a track that returns within this time finds its series still in Prometheus' memory
REFILL_SECONDS = 24 * 3600  # a used-up quota grows back in this time
RECENT_SECONDS = 3600  # longer than any alert lasts after its cause has ended
FEW_EVENTS = 3  # a serial number has no more: its part's inspection, and a retest or two
SUDDEN_TRACKS = 1000  # the quota for tracks in trouble after so few events. It is small, because each one pages


def identity(track: TrackStatus) -> tuple[str, ...]:
    return track.machine, track.characteristic, track.stream, track.profile, track.product


class Shown(NamedTuple):
    """The tracks of one scrape, by how many of their series it shows."""

    full: list[TrackStatus]  # within the quota: every series
    brief: list[TrackStatus]  # past the quota but in trouble: the series that alerts read
    overflow: list[TrackStatus]  # in trouble, but like a flood of serial numbers: one series, for Prometheus to drop


class Admission:
    def __init__(self, limit: int) -> None:
        self._usual, self._sudden = _Quota(limit), _Quota(SUDDEN_TRACKS)
        self._lock = Lock()  # scrapes run in threads, and may overlap

    def admit(self, tracks: list[TrackStatus], now: float) -> Shown:
        """Sort tracks for a scrape at `now` (seconds). Only healthy tracks are ever left out."""
        with self._lock:
            usual = [track for track in tracks if not self._like_a_serial(track, now)]
            sudden = [track for track in tracks if self._like_a_serial(track, now)]
            full, rest = self._usual.admit(usual, now)
            named, overflow = self._sudden.admit(sudden, now)
        return Shown(full + named, [track for track in rest if _in_trouble(track, now)], overflow)

    def _like_a_serial(self, track: TrackStatus, now: float) -> bool:
        return track.events <= FEW_EVENTS and _in_trouble(track, now) and not self._usual.knows(track)


def _in_trouble(track: TrackStatus, now: float) -> bool:
    """True if some alert may fire for the track."""
    lately = max(track.opened_at, track.out_of_spec_at, track.rejected_at)
    return bool(track.gravity or track.resurrected_at) or lately > max(0, now - RECENT_SECONDS)


class _Quota:
    """Admits `limit` new tracks at once, and then as many a day, those with most events first."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._left = float(limit)
        self._last_scrape: float | None = None
        self._shown: dict[tuple[str, ...], float] = {}  # when each track was last shown

    def knows(self, track: TrackStatus) -> bool:
        return identity(track) in self._shown

    def admit(self, tracks: list[TrackStatus], now: float) -> tuple[list[TrackStatus], list[TrackStatus]]:
        """Those that are admitted, and the rest."""
        self._refill(now)
        known = [track for track in tracks if self.knows(track)]
        new = sorted((track for track in tracks if not self.knows(track)), key=lambda track: -track.events)
        room = min(len(new), int(self._left))
        self._left -= room
        admitted = known + new[:room]
        self._shown.update((identity(track), now) for track in admitted)
        return admitted, new[room:]

    def _refill(self, now: float) -> None:
        if self._last_scrape is not None and now > self._last_scrape:
            self._left = min(self._limit, self._left + self._limit * (now - self._last_scrape) / REFILL_SECONDS)
            # Measured from the last scrape, so that an outage of Prometheus does not make every track new.
            self._shown = {key: at for key, at in self._shown.items() if self._last_scrape - at < REMEMBER_SECONDS}
        self._last_scrape = now
