"""A batch's results on their way into lots.

Leaving the kernel costs more than adding a result to its lot. So the kernel only notes where each track stood, and the
results are added here, in order, before anything else is decided.
"""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import Events
from monitor.core.extras import as_numbers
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
        self._settled = 0
        self.noted = np.zeros(len(events) if "lot" in events.extras else 0, SAMPLE)
        if len(self.noted):
            lots = events.extras["lot"].cast(pa.string()).fill_null("").dictionary_encode()
            self._names, self._lots = lots.dictionary.to_pylist(), lots.indices.to_numpy()
            sizes = as_numbers(events.extras.get("lot_size", pa.nulls(len(events))))
            self._sizes = np.nan_to_num(sizes).astype(np.int64)  # 0 where it is not known
            self.noted["named"] = np.array(list(map(bool, self._names)))[self._lots]
            self.noted["fits"] = self.noted["named"] & ~(events.amount > sizes)

    def settle(self, stop: int) -> list[tuple[int, Decision]]:
        """Add the results before `stop` to their lots. Returns each decision, after the index of its event."""
        if not len(self.noted):
            return []
        waiting = self._settled + np.flatnonzero(self.noted["events"][self._settled : stop])
        self._settled = stop
        return sorted(self._decisions(waiting), key=itemgetter(0))

    def _decisions(self, waiting: NDArray) -> Iterator[tuple[int, Decision]]:
        """Results are added in runs of one track, lot and size. A trace wants the lot's evidence after each one."""
        waiting = waiting if self.tracer else waiting[self._counts[0][waiting] > 0]
        waiting = waiting[self.noted["row"][waiting].argsort(kind="stable")]
        keys = np.column_stack([self.noted["row"][waiting], self._lots[waiting], self._sizes[waiting]])
        starts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1) | bool(self.tracer))
        indices, inspected, defective = (
            column.astype(np.int64).tolist() for column in (waiting, *(counts[waiting] for counts in self._counts))
        )
        ends = [*starts[1:].tolist(), len(indices)]
        for start, end, (row, code, size) in zip(starts.tolist(), ends, keys[starts].tolist(), strict=False):
            track, rule, lot = self.tracks.by_row[row], self.tracks.rule(row), self._names[code]
            book = track.lots = track.lots or LotBook()
            results = zip(indices[start:end], inspected[start:end], defective[start:end], strict=True)
            for index, finished in book.add(rule.plan, lot, size or None, results) if inspected[start] else ():
                then = self.noted[index]["events"], self.noted[index]["parts"]
                yield index, announce.lot(self.tracks, row, Moment.of(self.events, index), finished, then)
            if self.tracer and rule.plan and not rule.profile.judges:
                seen = book.open.get(lot) or book.finished.get(lot, (0, 0, None))
                self.tracer.show_lot(indices[start], rule.plan.evidence_db(*seen))
