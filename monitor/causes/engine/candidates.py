"""Which values are weighed, and how the prior is divided."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.causes.engine.blocks import Blocks, log_sum
from monitor.causes.engine.families import Sums
from monitor.causes.engine.rows import Candidate, by_value
from monitor.core.arrays import Floats

MOST_WEIGHED = 32  # values of one factor; the others, which look the least like a cause, are left out
DB = 10 / np.log(10)
SURE_DB = 10.0


@dataclass(frozen=True)
class Shortlist:
    candidates: list[Candidate]
    values: dict[str, int]  # for each factor that has a candidate, how many values it has in all

    def one_in(self) -> Floats:
        """For each candidate, its share of its factor's values."""
        return np.array([1 / self.values[candidate.factor] for candidate in self.candidates])


def shortlist(tracks: Sequence[Blocks], starts: Sequence[int] = (0,)) -> Shortlist:
    """Values that could explain something: those on two rows or more, but not on every row of their tracks.

    Of a factor with many, keep those that stand out the most in the rows from any of `starts` on.
    """
    candidates, values = [], {}
    for factor in tracks[0].rows.factors:
        size = max(int(track.rows.factors[factor].max()) for track in tracks) + 1
        count, contrasted = np.zeros(size), np.zeros(size, bool)
        for track in tracks:
            used = by_value(track.rows.factors[factor], None, size)
            count += used
            contrasted |= (used > 0) & (used < len(track.rows))
        codes = np.flatnonzero(contrasted & (count > 1))
        if len(codes) > MOST_WEIGHED:
            surprise = np.max([_surprise(tracks, factor, size, start) for start in starts], axis=0)
            codes = np.sort(codes[np.argsort(-surprise[codes], kind="stable")[:MOST_WEIGHED]])
        if len(codes):
            candidates += [Candidate(factor, int(code)) for code in codes]
            values[factor] = int(np.count_nonzero(count))
    return Shortlist(candidates, values)


def _surprise(tracks: Sequence[Blocks], factor: str, size: int, start: int) -> Floats:
    sums = np.zeros((len(Sums._fields), size))
    for track in tracks:
        sums += [by_value(track.rows.factors[factor][start:], column[start:], size) for column in track.sums]
    return tracks[0].family.surprise(Sums(*sums))


def evidence_db(log_weights: Floats) -> Floats:
    """Each rival's odds against all the others together."""
    if len(log_weights) == 1:
        return np.array([np.inf])
    best, total = log_weights.argmax(), log_sum(log_weights)
    with np.errstate(divide="ignore"):
        others = total + np.log1p(-np.exp(log_weights - total))
    others[best] = log_sum(np.delete(log_weights, best))  # a subtraction would lose it
    return DB * (log_weights - others)
