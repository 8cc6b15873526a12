"""Collecting the evidence after every event, for `replay --trace` and reports."""

import numpy as np
from numpy.typing import NDArray

from monitor.core.filter.kernel import Batch, Tracing
from monitor.core.results import Trace, TraceTrack
from monitor.core.tracks.table import Tracks

STANDARD_HYPOTHESES = 5


def empty_arrays(size: int, widest: int, estimate_at: NDArray[np.bool_] | None) -> Tracing:
    return Tracing(
        row=np.full(size, -1, np.int32),
        events=np.zeros(size, np.int64),
        parts=np.zeros(size),
        verdict=np.zeros(size, np.int32),
        evidence_db=np.full((size, widest), np.nan),
        estimate=np.full((size, 4), np.nan),
        estimate_at=np.zeros(size, np.bool_) if estimate_at is None else np.array(estimate_at, np.bool_),
        levels=np.full((size, 7), np.nan),
        learning=np.zeros(size, np.bool_),
        retest=np.zeros(size, np.bool_),
    )


UNTRACED = empty_arrays(0, 0, None)


class Tracer:
    def __init__(self, tracks: Tracks, size: int, estimate_at: NDArray[np.bool_] | None) -> None:
        self._tracks = tracks
        self._named: dict[TraceTrack, int] = {}
        self._done = 0
        widest = max((len(p.hypotheses or ()) or STANDARD_HYPOTHESES for p in tracks.rules.profiles), default=0)
        self.arrays = empty_arrays(size, widest, estimate_at)

    def name_rows(self, stop: int) -> None:
        """Replace rows by indices into the trace's own tracks. Call it before a row may be given to another track."""
        rows = self.arrays.row[self._done : stop]
        self._done = stop
        used = rows[rows >= 0]
        if len(used):
            index = np.zeros(used.max() + 1, np.int32)
            for row in np.flatnonzero(np.bincount(used)).tolist():
                track = self._tracks.by_row[row]
                name = TraceTrack(*track.source, track.profile, self._tracks.rule(row).names, track.own_product)
                index[row] = self._named.setdefault(name, len(self._named))
            rows[rows >= 0] = index[used]

    def show_lot(self, index: int, evidence_db: tuple[float, ...]) -> None:
        self.arrays.evidence_db[index, : len(evidence_db)] = evidence_db
        self.arrays.verdict[index] = np.argmax(evidence_db)
        self.arrays.estimate[index] = np.nan

    def finish(self, batch: Batch) -> Trace:
        self.name_rows(len(self.arrays.row))
        row, events, parts, verdict, evidence_db, estimate, _, levels, learning, retest = self.arrays
        applied, retested = np.where(retest, -1, row), np.where(retest, row, -1)
        return Trace(
            list(self._named),
            applied,
            batch.amount,
            batch.outcome,
            events,
            parts,
            verdict,
            evidence_db,
            estimate,
            levels,
            learning,
            retested,
        )
