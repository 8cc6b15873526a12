"""Which values differ over a period, on one track or pooled over many that measure the same thing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from monitor.causes.engine.blocks import Blocks, log_sum
from monitor.causes.engine.candidates import evidence_db, shortlist
from monitor.causes.engine.rows import Candidate, Rows
from monitor.causes.engine.usual import learn
from monitor.core.arrays import Floats

BLOCKS = 32
AFFECTED = 0.9  # the prior that a value which is bad on some machines is bad on any one of them
STEPPED = 0.2  # the prior that a machine as a whole was worse for some part of the period
SURE_DB = 10.0


class Difference(NamedTuple):
    candidate: Candidate
    evidence_db: float


class Track:
    """One machine's rows, ready for the question whether those with some value differ from the rest."""

    def __init__(self, rows: Rows, reference: int = 0) -> None:
        """Differences that the first `reference` rows show are taken as usual."""
        edges = np.unique(np.linspace(0, len(rows), BLOCKS + 1).round().astype(np.int64))
        self.blocks = Blocks(rows, learn(rows, reference), edges, rows.amount.sum() / 8)
        self._log_no_factor = self._no_factor()

    def _no_factor(self) -> float:
        """A lot must beat a change of the whole machine that began and ended at about the same times."""
        ends = np.append(np.arange(2, self.blocks.count, 2), self.blocks.count)
        stretches = (np.arange(self.blocks.count) < ends[:, None]) * np.where(ends == ends[-1], len(ends), 1)[:, None]
        prior = self.blocks.family.size_prior(np.ones(1))[:, :, None, None] * stretches / stretches.sum()
        with np.errstate(divide="ignore"):
            stepped = log_sum(self.blocks.log_ratios(self.blocks.whole(), ends) + np.log(prior))
        return float(np.logaddexp(np.log(1 - STEPPED), np.log(STEPPED) + stepped))

    def log_ratios(self, candidates: Sequence[Candidate], since: int = 0) -> Floats:
        """By candidate and size: that its rows differ from row `since` on, against no factor. 0 if it has none."""
        cells = self.blocks.cells(candidates)
        onset = min(int(np.searchsorted(self.blocks.edges, since, "right")) - 1, self.blocks.count - 1)
        steady = self.blocks.log_ratios(cells)[:, :, 0, onset]
        # The value may differ beside whatever the machine as a whole did. Then only rows of one block compare.
        later = cells.map(lambda column: column * (np.arange(self.blocks.count) >= onset))
        machine_share = 1 - np.exp(np.log(1 - STEPPED) - self._log_no_factor)
        beside = self.blocks.log_contrasts(later) + np.log(max(machine_share, 1e-300))
        return np.logaddexp(steady + np.log(1 - STEPPED) - self._log_no_factor, beside)


def pooled(tracks: Sequence[Track], log_ratios: Sequence[Floats]) -> Floats:
    """By candidate, the log likelihood ratio of all tracks together: one size for all, though some may be spared."""
    total = sum(np.logaddexp(np.log(AFFECTED) + one, np.log(1 - AFFECTED)) for one in log_ratios)
    return log_sum(total + np.log(tracks[0].blocks.family.size_prior(np.array([0.6]))), 1)


def rivals(tracks: Sequence[Rows]) -> tuple[list[Difference], float]:
    """The values best first, each against all others and "no value differs"; and the evidence for that.

    All tracks are of one kind, and number each factor's values alike.
    """
    ready = [Track(rows) for rows in tracks if len(rows) > 1]
    listed = shortlist([track.blocks for track in ready]) if ready else None
    if not listed or not listed.candidates:
        return [], 0.0
    weights = pooled(ready, [track.log_ratios(listed.candidates) for track in ready])
    evidence = evidence_db(np.append(weights + np.log(listed.one_in() / len(listed.values)), 0.0))
    found = map(Difference, listed.candidates, evidence[:-1].tolist())
    return sorted(found, key=lambda one: -one.evidence_db), float(evidence[-1])


def rounds(tracks: Sequence[Rows]) -> Iterator[tuple[Sequence[Rows], list[Difference], float]]:
    """Several values may differ. While some surely does, set the best one's rows aside and weigh the rest again."""
    while True:
        found, none_db = rivals(tracks)
        yield tracks, found, none_db
        if not found or none_db > -SURE_DB:
            return
        tracks = [rows.take(~rows.having(found[0].candidate)) for rows in tracks]
