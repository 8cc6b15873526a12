"""Which tracks a scrape may show.

A limit on each scrape is not enough. Prometheus holds every series in memory for hours after its last sample, so
serial numbers in `machine` would fill it with a new set at each scrape. New tracks are therefore rationed.
"""

from collections.abc import Iterable
from threading import Lock

from monitor.core.status import TrackStatus

REMEMBERED = 2 * 3600  # seconds; a track that returns within this time finds its series still in Prometheus' memory
REFILL = 24 * 3600  # seconds in which a spent allowance grows back


def identity(track: TrackStatus) -> tuple[str, str, str, str]:
    return track.machine, track.characteristic, track.stream, track.profile


class Admission:
    """Admits `limit` new tracks at once, and then as many a day, the most used first."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._allowance = float(limit)
        self._then: float | None = None
        self._shown: dict[tuple[str, ...], float] = {}
        self._lock = Lock()  # scrapes run in threads, and may overlap

    def admit(self, tracks: Iterable[TrackStatus], now: float) -> tuple[list[TrackStatus], list[TrackStatus]]:
        """The tracks to show in full, and those that are not admitted but are in trouble, to show in brief."""
        with self._lock:
            self._advance(now)
            known: list[TrackStatus] = []
            new: list[TrackStatus] = []
            for track in tracks:
                (known if identity(track) in self._shown else new).append(track)
            new.sort(key=lambda track: -track.events)
            room = min(len(new), int(self._allowance))
            self._allowance -= room
            admitted = known + new[:room]
            self._shown.update((identity(track), now) for track in admitted)
            return admitted, [track for track in new[room:] if track.gravity or track.resurrected_at]

    def _advance(self, now: float) -> None:
        if self._then is not None and now > self._then:
            self._allowance = min(self._limit, self._allowance + self._limit * (now - self._then) / REFILL)
            # Measured from the last scrape, so that an outage of Prometheus does not make every track new.
            self._shown = {key: at for key, at in self._shown.items() if self._then - at < REMEMBERED}
        self._then = now
