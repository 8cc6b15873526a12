"""A temporary history of a file, written by the same code as a running monitor's."""

import tempfile
from pathlib import Path
from typing import Self

import msgspec

from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.core.results import Judged
from monitor.history.names import HistoryError
from monitor.history.queries import History
from monitor.history.store import Store
from monitor.pipeline import recording

# Estimates are dear. A short file gets one for every event, and a long one for its start and then for a share.
FIRST_ESTIMATES, EVENTS_TO_AN_ESTIMATE = 20_000, 100


class Recorder:
    """Use it in `with`, and call its `apply` in place of the plant's. Leaving the block deletes the history."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self._folder = tempfile.TemporaryDirectory(prefix="line-monitor-")
        self._store = Store(Path(self._folder.name), durable=False)
        self._number = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def apply(self, events: Events) -> Judged:
        most = max(FIRST_ESTIMATES - self._number, len(events) // EVENTS_TO_AN_ESTIMATE, recording.ESTIMATES)
        judged = self.plant.apply(events, trace=True, estimate_at=recording.to_estimate(events, most))
        start = recording.Start("file", 0, self._number)
        self._store.shard(0).add(recording.rows_of(self.plant, events, judged, start))
        self._store.decisions.add([msgspec.json.encode(decision) for decision in judged.decisions])
        self._number += len(events)
        if self._store.is_full:
            self._flush()
        return judged

    def history(self) -> History:
        """Of all that has been applied."""
        self._flush(with_index=True)
        return History(self._store.path)

    def close(self) -> None:
        self._store.close()
        self._folder.cleanup()

    def _flush(self, with_index: bool = False) -> None:
        try:
            self._store.flush()
            if with_index:
                self._store.save_indexes()
        except OSError as error:
            folder = self._store.path
            raise HistoryError(f"cannot write to {folder}: {error.strerror}; TMPDIR can name another place") from error
