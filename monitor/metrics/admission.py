"""Which tracks a scrape may show, and how much of each.

A limit on each scrape is not enough. Prometheus holds every series in memory for hours after its last sample, so
serial numbers in `machine` would fill it with a new set at each scrape. New tracks are therefore rationed.
"""

from collections.abc import Iterable
from threading import Lock
from typing import NamedTuple

from monitor.core.results import TrackStatus

REMEMBERED = 2 * 3600  # seconds; a track that returns within this time finds its series still in Prometheus' memory
REFILL = 24 * 3600  # seconds in which a spent allowance grows back
FEW_EVENTS = 3  # a serial number has no more: its part's inspection, and a retest or two
SUDDEN = 1000  # the ration for tracks in trouble after so few events. It is small, as each one pages


def identity(track: TrackStatus) -> tuple[str, str, str, str]:
    return track.machine, track.characteristic, track.stream, track.profile


class Shown(NamedTuple):
    full: list[TrackStatus]
    brief: list[TrackStatus]  # in trouble: the series that alerts read
    overflow: list[TrackStatus]  # in trouble, but like a flood of serial numbers: one series, for Prometheus to drop


class Admission:
    def __init__(self, limit: int) -> None:
        self._usual, self._sudden = _Ration(limit), _Ration(SUDDEN)
        self._lock = Lock()  # scrapes run in threads, and may overlap

    def admit(self, tracks: Iterable[TrackStatus], now: float) -> Shown:
        """No track that is in trouble is left out."""
        with self._lock:
            usual: list[TrackStatus] = []
            sudden: list[TrackStatus] = []
            for track in tracks:
                suspect = track.events <= FEW_EVENTS and _in_trouble(track) and not self._usual.knows(track)
                (sudden if suspect else usual).append(track)
            full, rest = self._usual.admit(usual, now)
            named, overflow = self._sudden.admit(sudden, now)
        return Shown(full + named, list(filter(_in_trouble, rest)), overflow)


def _in_trouble(track: TrackStatus) -> bool:
    return bool(track.gravity or track.resurrected_at)


class _Ration:
    """Admits `limit` new tracks at once, and then as many a day, the most used first."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._allowance = float(limit)
        self._then: float | None = None
        self._shown: dict[tuple[str, ...], float] = {}

    def knows(self, track: TrackStatus) -> bool:
        return identity(track) in self._shown

    def admit(self, tracks: Iterable[TrackStatus], now: float) -> tuple[list[TrackStatus], list[TrackStatus]]:
        """Those that are admitted, and the rest."""
        self._advance(now)
        known: list[TrackStatus] = []
        new: list[TrackStatus] = []
        for track in tracks:
            (known if self.knows(track) else new).append(track)
        new.sort(key=lambda track: -track.events)
        room = min(len(new), int(self._allowance))
        self._allowance -= room
        admitted = known + new[:room]
        self._shown.update((identity(track), now) for track in admitted)
        return admitted, new[room:]

    def _advance(self, now: float) -> None:
        if self._then is not None and now > self._then:
            self._allowance = min(self._limit, self._allowance + self._limit * (now - self._then) / REFILL)
            # Measured from the last scrape, so that an outage of Prometheus does not make every track new.
            self._shown = {key: at for key, at in self._shown.items() if self._then - at < REMEMBERED}
        self._then = now
