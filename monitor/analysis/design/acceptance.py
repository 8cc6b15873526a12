"""A lot plan's accept and reject numbers, and exactly what follows from them.

The numbers stay the same over long stretches of parts, and each stretch is crossed in one move. So a plan for parts
per million costs no more than one for percents.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.stats import binom, hypergeom

from monitor.core.arrays import Floats
from monitor.core.lots import LotPlan

MOST_STRETCHES = 4000
LARGEST_SAMPLE = 10**15
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Stretch:
    """From `first` to `last` parts tested: accept at `accept` defectives or fewer, reject at `reject` or more."""

    first: int
    last: int
    accept: int  # -1 if no result can accept yet
    reject: int  # above `last` if no result can reject yet


@dataclass(frozen=True)
class Point:
    rate: float
    accepted: float
    mean_sample: float
    undecided: float  # the chance of being open where the calculation ends; the other two figures leave those lots out


def is_one_sided(plan: LotPlan) -> bool:
    """True if every rival is worse than the healthy hypothesis. Only then do accept and reject numbers exist."""
    healthy, *rivals = plan.model.hypotheses
    return max(cell.level.high for cell in healthy.cells) <= min(cell.level.low for h in rivals for cell in h.cells)


def stretches(plan: LotPlan, size: int | None = None) -> Iterator[Stretch]:
    """The plan's stretches in order. They go on for ever, unless the plan has a largest sample or the lot a `size`."""

    def decision(inspected: int, defective: int) -> str | None:
        found = plan.outcome(inspected, defective, size) if defective <= inspected else None
        return found[0] if found else None

    def changed(inspected: int) -> bool:
        """Do the present accept and reject numbers no longer hold after so many parts?"""
        return (
            inspected >= end or decision(inspected, accept + 1) == "accept" or decision(inspected, reject) != "reject"
        )

    end = min(filter(None, (size, plan.largest_sample, LARGEST_SAMPLE)))
    first, accept, reject = 1, -1, 0
    while True:
        while decision(first, accept + 1) == "accept":
            accept += 1
        reject = accept + 1 if first == end else reject
        while reject <= first and decision(first, reject) != "reject":
            reject += 1
        if reject == accept + 1 or first == end:
            yield Stretch(first, first, accept, reject)
            return
        reach = 1  # find the stretch's end by doubling, then by bisection
        while reject <= first and not changed(first + reach):
            reach *= 2
        following = first + bisect_left(range(first, first + reach), True, reach // 2 + 1, reach, key=changed)
        yield Stretch(first, following - 1, accept, reject)
        first = following


def curve(plan: LotPlan, rates: Sequence[float], size: int | None = None) -> list[Point]:
    """With a lot's `size`, each rate is rounded to a whole number of defectives."""
    lots = _Lots(np.round(np.array(rates) * size) / size if size else np.array(rates), size)
    for stretch in islice(stretches(plan, size), MOST_STRETCHES):
        lots.test(1, stretch)
        lots.test(stretch.last - stretch.first, stretch)
        if lots.open.sum() < NEGLIGIBLE:
            break
    columns = lots.rates, lots.accepted, lots.sample, lots.open.sum(axis=1)
    return [Point(*row) for row in np.column_stack(columns).tolist()]


class _Lots:
    """`open[r, d]` is the chance, at the true rate `rates[r]`, that a lot is still open with `fewest + d` defectives.

    By rate, `accepted` is the chance that it has been accepted, and `sample` the mean number of parts tested so far.
    """

    def __init__(self, rates: Floats, size: int | None) -> None:
        self.rates, self.size = rates, size
        self.open, self.fewest, self.tested = np.ones((len(rates), 1)), 0, 0
        self.accepted, self.sample = np.zeros(len(rates)), np.zeros(len(rates))

    def test(self, parts: int, stretch: Stretch) -> None:
        """Test so many more parts of each open lot, under the stretch's accept and reject numbers."""
        if not parts or not self.open.size:
            return
        width, before = stretch.reject - self.fewest, self.open
        self.open = np.zeros((len(self.rates), max(width, 0)))
        chances, stays = self._moves(parts, before.shape[1], max(width, 1))
        for found in range(before.shape[1]):
            room = max(width - found, 0)
            self.open[:, found:] += before[:, found, None] * chances[:, found, :room]
            self.sample += before[:, found] * (1 if parts == 1 else stays[:, found, :room].sum(axis=1))
        done = max(stretch.accept + 1 - self.fewest, 0)
        self.accepted += self.open[:, :done].sum(axis=1)
        self.open, self.fewest, self.tested = self.open[:, done:], self.fewest + done, self.tested + parts

    def _moves(self, parts: int, states: int, width: int) -> tuple[Floats, Floats]:
        """By rate, defectives so far and further ones: the chance of ending there, and the mean parts tested there."""
        rates, more = self.rates[:, None, None], np.arange(width)
        if self.size:
            left = self.size - self.tested
            hidden = np.clip(np.round(rates * self.size) - self.fewest - np.arange(states)[:, None], 0, left)
            chances = hypergeom.pmf(more, left, hidden, parts)
            passed_on = 1 - np.cumsum(hypergeom.pmf(more, left + 1, hidden + 1, parts), axis=2)
            return chances, passed_on * (left + 1) / (hidden + 1)
        shape = len(self.rates), states, width
        chances, stays = binom.pmf(more, parts, rates), binom.sf(more, parts, rates) / rates
        return np.broadcast_to(chances, shape), np.broadcast_to(stays, shape)
