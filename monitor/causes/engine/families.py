"""How a change shows in each kind of event: its possible sizes, their prior, and their likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, xlogy

from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

HIGHEST_FRACTION = 0.999  # so that one good part does not refute a total failure
TINY = 1e-300


class Sums(NamedTuple):
    """What is known of some rows. The four arrays have one shape, and add up over rows."""

    parts: Floats
    outcome: Floats  # failures, defects, or the sum of the readings' normal scores
    expected: Floats  # the outcome if nothing had changed
    squares: Floats  # of the normal scores; 0 for rates

    def map(self, function: Callable[[Floats], Floats]) -> "Sums":
        return Sums(*map(function, self))

    def take(self, which: NDArray) -> "Sums":
        return self.map(lambda column: column[which])


class Change(NamedTuple):
    """What a change of each size would mean for some rows. The last two axes are size and block."""

    log_ratio: Floats  # the log likelihood against no change
    expected: Floats  # added to the expected outcome
    variance: Floats  # added to its variance, by a wider spread of readings


def _size_masses(excess: Floats, typical: Floats) -> Floats:
    """A log-logistic prior about each `typical` size, as masses on the ladder `excess`. Each row sums to 1."""
    between = np.log(excess[1:] * excess[:-1]) / 2
    below = expit((between - np.log(typical)[:, None]) / 0.6)
    return np.diff(below, prepend=0, append=1, axis=1)


class Family(ABC):
    wander_unit: float  # a large wander of the level: in log rate, or in sigmas
    spreads: Floats  # for each size, by what it multiplies the spread of readings

    @abstractmethod
    def size_prior(self, scale: Floats) -> Floats:
        """By row and size: the prior of a change that is typically `scale` times that of a usual fault."""

    @abstractmethod
    def change(self, cells: Sums) -> Change:
        """The cells have a last axis of blocks, and an axis of length 1 before it."""

    @abstractmethod
    def residual(self, sums: Sums, expected: Floats | float = 0.0, variance: Floats | float = 0.0) -> Floats:
        """The deviance residual, about standard normal, after these are added to the expectation and variance."""

    @abstractmethod
    def information(self, blocks: Sums) -> Floats:
        """The squared change of each block's residual for a unit of wander."""

    def surprise(self, sums: Sums) -> Floats:
        """Roughly by how many standard errors some rows are worse than expected."""
        return self.residual(sums)


class Defects(Family):
    """Poisson counts. A change multiplies the rate."""

    wander_unit = 0.6
    ratios = 1.25 * np.cumprod([1] + [1.25] * 12 + [1.6] * 10 + [5] * 4)
    spreads = np.ones(len(ratios))

    def size_prior(self, scale: Floats) -> Floats:
        return _size_masses(self.ratios - 1, 2 * scale)

    def multiplied(self, rate: Floats, ratio: Floats | float) -> Floats:
        return rate * ratio

    def log_likelihood(self, sums: Sums, rate: Floats) -> Floats:
        return xlogy(sums.outcome, rate) - sums.parts * rate

    def change(self, cells: Sums) -> Change:
        usual = _rate(cells.expected, cells)
        changed = self.multiplied(usual, self.ratios[:, None])
        log_ratio = self.log_likelihood(cells, changed) - self.log_likelihood(cells, usual)
        return Change(log_ratio, cells.parts * (changed - usual), np.zeros_like(changed))

    def residual(self, sums: Sums, expected: Floats | float = 0.0, variance: Floats | float = 0.0) -> Floats:
        seen, rate = _rate(sums.outcome, sums), _rate(sums.expected + expected, sums)
        deviance = 2 * (self.log_likelihood(sums, seen) - self.log_likelihood(sums, rate))
        return np.sign(seen - rate) * np.sqrt(np.maximum(deviance, 0))

    def information(self, blocks: Sums) -> Floats:
        level = local_level(blocks)
        low, high = (self.multiplied(level, np.exp(step)) * blocks.parts - blocks.expected for step in (-0.05, 0.05))
        return ((self.residual(blocks, low) - self.residual(blocks, high)) / 0.1) ** 2


class Parts(Defects):
    """Binomial counts. A change multiplies the chances to fail, so a low rate is multiplied and none passes 100 %."""

    def multiplied(self, rate: Floats, ratio: Floats | float) -> Floats:
        return np.minimum(-np.expm1(ratio * np.log1p(-np.minimum(rate, HIGHEST_FRACTION))), HIGHEST_FRACTION)

    def log_likelihood(self, sums: Sums, rate: Floats) -> Floats:
        passed = np.maximum(sums.parts - sums.outcome, 0)
        return xlogy(sums.outcome, rate) + xlogy(passed, np.maximum(1 - rate, TINY))


class Readings(Family):
    """Normal scores. A change shifts them up or down, widens their spread, or does both."""

    wander_unit = 0.8
    _shifts = np.array([0.25, 0.4, 0.6, 0.8, 1.05, 1.35, 1.7, 2.2, 2.8, 3.5, 4.3, 5.2])
    _spreads = np.array([1.5, 2.2, 3.3])
    _wide_shifts = np.array([0.7, 1.3, 2.2, 3.4])
    shifts = np.concatenate([_shifts, -_shifts, _wide_shifts, -_wide_shifts, 0 * _spreads])
    spreads = np.concatenate([np.ones(2 * len(_shifts)), np.full(2 * len(_wide_shifts), 1.5), _spreads])

    def size_prior(self, scale: Floats) -> Floats:
        shift, both = 0.35 * _size_masses(self._shifts, scale), 0.075 * _size_masses(self._wide_shifts, scale)
        return np.hstack([shift, shift, both, both, 0.15 * _size_masses(self._spreads - 1, scale)])

    def change(self, cells: Sums) -> Change:
        shift, spread = self.shifts[:, None], self.spreads[:, None]
        squares = cells.squares - 2 * shift * cells.outcome + cells.parts * shift**2
        log_ratio = (cells.squares - squares / spread**2) / 2 - cells.parts * np.log(spread)
        return Change(log_ratio, cells.parts * shift, cells.parts * (spread**2 - 1))

    def residual(self, sums: Sums, expected: Floats | float = 0.0, variance: Floats | float = 0.0) -> Floats:
        return (sums.outcome - expected) / np.sqrt(np.maximum(sums.parts + variance, TINY))

    def information(self, blocks: Sums) -> Floats:
        return blocks.parts

    def surprise(self, sums: Sums) -> Floats:
        wider = (sums.squares - sums.parts) / np.sqrt(np.maximum(2 * sums.parts, TINY))
        return np.maximum(np.abs(self.residual(sums)), wider)


def _rate(outcome: Floats, sums: Sums) -> Floats:
    return np.maximum(outcome / np.maximum(sums.parts, TINY), TINY)


def local_level(blocks: Sums) -> Floats:
    """Each block's own rate where it has many failures, and the expected rate where it has few."""
    return _rate(blocks.expected, blocks) * (blocks.outcome + 3) / (blocks.expected + 3)


FAMILIES: dict[Kind, Family] = {Kind.COUNT: Parts(), Kind.DEFECTS: Defects(), Kind.VALUE: Readings()}
