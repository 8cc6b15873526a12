"""A track cut into blocks of consecutive rows, and the likelihood of a change from any block to any other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.causes.engine.families import FAMILIES, Sums, local_level
from monitor.causes.engine.rows import Candidate, Rows
from monitor.causes.engine.usual import Usual, overdispersion
from monitor.causes.engine.wander import Wander
from monitor.core.arrays import Floats

Indices = NDArray[np.int64]

AT_ONCE = 8  # candidates times ends, so that the arrays stay small


def log_sum(logs: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """As `scipy.special.logsumexp`, which takes several times as long."""
    top = np.maximum(np.max(logs, axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).sum(axis)) + np.squeeze(top, axis)


def _from_each_on(values: Floats) -> Floats:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


class Blocks:
    """Likelihoods are ratios against no change, with the level and the wander summed out of both."""

    def __init__(self, rows: Rows, usual: Usual, edges: Indices, stretch: float) -> None:
        """`edges` are rising row numbers from 0 to the end. `stretch`, in parts, scales how long wander may last."""
        self.rows, self.edges, self.family = rows, edges, FAMILIES[rows.kind]
        self.count = len(edges) - 1
        self._block = np.repeat(np.arange(self.count), np.diff(edges))
        self.sums = usual.sums
        self.parts = self._by_block(rows.amount)
        if usual.scatter:  # rows that scatter count for less, the more so where the rate is high
            level = local_level(usual.sums.map(self._by_block))[self._block]
            self.sums = usual.sums.map(lambda column: column / (1 + usual.scatter * overdispersion(rows, level)))
        self.totals = self.sums.map(self._by_block)
        self._residual = self.family.residual(self.totals)
        information = self.family.information(self.totals)
        wander = Wander(np.append(0, np.cumsum(self.parts)), stretch, self.family.wander_unit, information)
        # Each pair of blocks is counted at the earlier one, so that one running sum serves every onset.
        self._pairs = np.tril(wander.absorbed) - wander.absorbed * np.eye(self.count) / 2
        self._pull = wander.absorbed @ self._residual
        unchanged = wander.log_weight + self._pull @ self._residual / 2
        self._log_weight = unchanged - log_sum(unchanged)

    def _by_block(self, column: Floats) -> Floats:
        return np.add.reduceat(column, self.edges[:-1])

    def whole(self) -> Sums:
        """The cells of the machine as a whole, shaped as those of one candidate."""
        return self.totals.map(lambda column: column[None])

    def cells(self, candidates: Sequence[Candidate]) -> Sums:
        """By candidate and block, the sums of the rows that have its value."""
        cells = np.zeros((len(Sums._fields), len(candidates), self.count))
        for factor in {candidate.factor for candidate in candidates}:
            places = [place for place, candidate in enumerate(candidates) if candidate.factor == factor]
            wanted, codes = [candidates[place].code for place in places], self.rows.factors[factor]
            number = np.full(max(codes.max(), *wanted) + 2, len(places))  # the last is for ABSENT
            number[wanted] = np.arange(len(places))
            cell, size = number[codes] * self.count + self._block, len(places) * self.count
            for into, column in zip(cells, self.sums, strict=True):
                into[places] = np.bincount(cell, column, size)[:size].reshape(-1, self.count)
        return Sums(*cells)

    def log_ratios(self, cells: Sums, ends: Indices | None = None) -> Floats:
        """By candidate, size, end and onset: a change of the cells from block `onset` to just before block `end`."""
        lasting = np.arange(self.count) < np.array([self.count] if ends is None else ends)[:, None]
        pieces = np.array_split(np.arange(len(cells.parts)), -(-len(cells.parts) // max(AT_ONCE // len(lasting), 1)))
        return np.concatenate([self._log_ratios(cells.take(piece), lasting) for piece in pieces])

    def _log_ratios(self, cells: Sums, lasting: NDArray[np.bool_]) -> Floats:
        log_ratio, moved = (column[:, :, None] * lasting for column in self._changed(cells))
        flat = moved.reshape(-1, self.count)
        by_wander = np.empty((len(self._pull), *flat.shape))
        for into, pairs, pull in zip(by_wander, self._pairs, self._pull, strict=True):
            into[:] = _from_each_on(flat * (pull + flat @ pairs))
        summed = log_sum(by_wander + self._log_weight[:, None, None], 0)
        return _from_each_on(log_ratio) + summed.reshape(moved.shape)

    def log_contrasts(self, cells: Sums) -> Floats:
        """By candidate and size: a difference in all blocks, judged only against the other rows of the same block.

        Only levels compare in this way, so a size that is a wider spread gets no weight.
        """
        log_ratio, moved = self._changed(cells)
        contrasts = np.sum(log_ratio + moved * (self._residual + moved / 2), axis=-1)
        return np.where(self.family.spreads == 1, contrasts, -np.inf)

    def _changed(self, cells: Sums) -> tuple[Floats, Floats]:
        """By candidate, size and block: the log likelihood ratio, and how far the block's residual moves."""
        change = self.family.change(cells.map(lambda column: column[:, None]))
        return change.log_ratio, self.family.residual(self.totals, change.expected, change.variance) - self._residual
