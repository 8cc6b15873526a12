"""Which values differ over a period, on one track or pooled over many that measure the same thing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.causes.engine.blocks import Blocks, Indices, log_sum
from monitor.causes.engine.candidates import SURE_DB, evidence_db, shortlist
from monitor.causes.engine.rows import Candidate, Rows
from monitor.causes.engine.usual import Usual, learn
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

BLOCKS = 32
AFFECTED = 0.9  # the prior that a value which is bad on some machines is bad on any one of them
STEPPED = 0.2  # the prior that a machine as a whole was worse for some part of the period
TYPICAL = 0.6  # the size of a difference that raised no alarm, against that of a fault which did


class Contrast(NamedTuple):
    candidate: Candidate
    evidence_db: float


class Round(NamedTuple):
    tracks: Sequence[Rows]  # the rows that were left
    found: list[Contrast]
    none_db: float


class Track:
    """One machine's rows, ready for the question whether those with some value differ from the rest."""

    def __init__(self, rows: Rows, reference: int = 0) -> None:
        """Differences that the first `reference` rows show are taken as usual."""
        edges = np.unique(np.linspace(0, len(rows), BLOCKS + 1).round().astype(np.int64))
        usual = learn(rows, reference)
        if rows.kind != Kind.VALUE:
            usual = _at_better_times(usual, edges)
        self.blocks = Blocks(rows, usual, edges, rows.amount.sum() / 8)
        self._log_no_factor = self._no_factor()

    def _no_factor(self) -> float:
        """A lot must beat a change of the whole machine that began and ended at about the same times."""
        ends = np.append(np.arange(2, self.blocks.count, 2), self.blocks.count)
        stretches = (np.arange(self.blocks.count) < ends[:, None]) * np.where(ends == ends[-1], len(ends), 1)[:, None]
        prior = self.blocks.family.size_prior(np.ones(1))[:, :, None, None] * stretches / stretches.sum()
        with np.errstate(divide="ignore"):
            stepped = log_sum(self.blocks.log_ratios(self.blocks.whole(), ends) + np.log(prior))
        return float(np.logaddexp(np.log(1 - STEPPED), np.log(STEPPED) + stepped))

    def log_ratios(self, candidates: Sequence[Candidate]) -> Floats:
        """By candidate and size: that its rows differ, against no factor. It is 0 for a value that has no rows."""
        cells = self.blocks.cells(candidates)
        log_steady = np.log(1 - STEPPED) - self._log_no_factor  # the posterior that the machine did not change
        alone = self.blocks.log_ratios(cells)[:, :, 0, 0] + log_steady
        # If it did, the value may differ beside that, and only the rows of one block compare.
        beside = self.blocks.log_contrasts(cells) + np.log(max(-np.expm1(log_steady), 1e-300))
        return np.where(cells.parts.any(axis=1, keepdims=True), np.logaddexp(alone, beside), 0)


def _at_better_times(usual: Usual, edges: Indices) -> Usual:
    """Lower the usual rate to near that of the better blocks, where they are far below the mean.

    Every hypothesis makes some rows worse than usual, and the sum over levels is accurate only near the usual one.
    """
    seen, due = (np.add.reduceat(column, edges[:-1]) for column in (usual.sums.outcome, usual.sums.expected))
    scale = 1.0
    for _ in range(4):
        scale *= min(1.5 * float(np.quantile((seen + 3) / (scale * due + 3), 0.25)), 1)
    return replace(usual, sums=usual.sums._replace(expected=scale * usual.sums.expected))


class Pooled(NamedTuple):
    """By candidate, log likelihood ratios against no factor on any track."""

    shared: Floats  # the value differs by one size on nearly all tracks
    each: Floats  # it differs on one track, whatever the others show; the first axis is the track


def pool(tracks: Sequence[Track], candidates: Sequence[Candidate]) -> Pooled:
    by_size = np.array([track.log_ratios(candidates) for track in tracks])
    log_prior = np.log(tracks[0].blocks.family.size_prior(np.array([TYPICAL])))
    together = np.logaddexp(np.log(AFFECTED) + by_size, np.log(1 - AFFECTED)).sum(axis=0)
    return Pooled(log_sum(together + log_prior, 1), log_sum(by_size + log_prior, 2))


def rivals(tracks: Sequence[Rows]) -> tuple[list[Contrast], float]:
    """The values best first, each against all others and "no value differs"; and the evidence for that.

    All tracks are of one kind, and number each factor's values alike.
    """
    ready = [Track(rows) for rows in tracks if len(rows) > 1]
    listed = shortlist([track.blocks for track in ready]) if ready else None
    if not listed or not listed.candidates:
        return [], 0.0
    pooled = pool(ready, listed.candidates)
    weights = np.logaddexp(pooled.shared, log_sum(pooled.each, 0) - np.log(len(ready))) - np.log(2)
    evidence = evidence_db(np.append(weights + np.log(listed.one_in() / len(listed.values)), 0.0))
    found = map(Contrast, listed.candidates, evidence[:-1].tolist())
    return sorted(found, key=lambda one: -one.evidence_db), float(evidence[-1])


def rounds(tracks: Sequence[Rows]) -> Iterator[Round]:
    """Several values may differ. While some surely does, set the best one's rows aside and weigh the rest again."""
    while True:
        found, none_db = rivals(tracks)
        yield Round(tracks, found, none_db)
        if not found or none_db > -SURE_DB:
            return
        tracks = [rows.take(~rows.having(found[0].candidate)) for rows in tracks]
