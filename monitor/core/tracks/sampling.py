"""A batch's results on their way into lots.

Leaving the kernel costs more than adding a result to its lot. So the kernel only notes where each track stood, and the
results are added here, in order, before anything else is decided.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import Events
from monitor.core.filter.records import SAMPLE
from monitor.core.lots import LotBook
from monitor.core.results import Decision
from monitor.core.tracks import announce
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.tracing import Tracer


class Samples:
    def __init__(self, tracks: Tracks, events: Events, columns: dict[str, NDArray], tracer: Tracer | None) -> None:
        """`columns` are those that the kernel sees, where running totals have become counts."""
        self.tracks, self.events, self.tracer = tracks, events, tracer
        self._counts = columns["amount"], columns["outcome"]
        self._lots = events.extras.get("lot", np.empty(0, object))
        self._sizes = events.extras.get("lot_size", np.full(len(self._lots), None))
        self._settled = 0
        self.noted = np.zeros(len(self._lots), SAMPLE)
        self.noted["named"] = self.noted["fits"] = self._lots.astype(np.bool_)
        if "lot" in events.extras and "lot_size" in events.extras:
            self.noted["fits"] &= ~(events.amount > self._sizes.astype(float))

    def settle(self, stop: int) -> Iterator[tuple[int, Decision]]:
        """Add the results before `stop` to their lots. Yield each decision, after the index of its event."""
        if not len(self.noted):
            return
        waiting = self._settled + np.flatnonzero(self.noted["events"][self._settled : stop])
        self._settled = stop
        rows = self.noted["row"][waiting]
        models = self.tracks.store.tracks["model"][rows]
        counts = (column[waiting].astype(np.int64) for column in self._counts)
        columns = (waiting, rows, models, self._lots[waiting], *counts, self._sizes[waiting])
        for index, row, model, lot, inspected, defective, size in zip(*(c.tolist() for c in columns), strict=True):
            track, rule = self.tracks.by_row[row], self.tracks.rules.built[model]
            book = track.lots = track.lots or LotBook()
            if finished := book.add(rule.plan, lot, inspected, defective, size and int(size)):
                then = self.noted[index]["events"], self.noted[index]["parts"]
                yield index, announce.lot(self.tracks, row, Moment.of(self.events, index), finished, then)
            if self.tracer and rule.plan and not rule.profile.judges:
                seen = book.open.get(lot) or book.finished.get(lot, (0, 0, None))
                self.tracer.show_lot(index, rule.plan.evidence_db(*seen))
