"""How far a healthy level will swing, given a history that may hold only a few of its swings.

The level is taken to drift about a centre and be drawn back to it (an Ornstein-Uhlenbeck process). A short history fits
a small quick wander and a large slow one alike, so none is chosen: each size and pace keeps its posterior weight.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtr, softmax

from monitor.analysis.fit import faults
from monitor.analysis.fit.faults import Mask
from monitor.core.arrays import Floats

SIZES = np.geomspace(0.03, 6, 24)  # standard deviations, in the unit of the blocks
PACES = 10  # from one block to the history's length
JITTERS = (1.0, 1.5, 2.5)  # times the noise: what is over within a block
STEADY = 0.8  # the prior of no wander at all
FEWEST_BLOCKS = 8
CHANCES = 4  # to reach a new extreme, in the time that the level takes to forget itself
FAULT_PRICE = 8.0  # nats: a fault must also say where it begins and ends
SHORTEST_CREST = 6  # blocks
MOST_CRESTS = 25  # a stretch shorter than one such share of the history is no crest of a slow wander


class Scale(NamedTuple):
    """What differs between rates and readings."""

    usual_size: float  # wander much larger than this is unlikely beforehand
    unnoticed: float  # standard errors of its own mean, by which a crest must pass the band to raise an alarm


class Blocks(NamedTuple):
    """A history as levels of equal stretches, in sigmas or as the logarithm of a rate."""

    level: Floats
    noise: Floats  # each level's variance by chance
    starts: NDArray[np.int64]  # each block's first event


class Swings(NamedTuple):
    """Rival wanders, with their posterior weights."""

    weight: Floats
    spread: Floats  # of a future level about the history's mean
    time: Floats  # in histories
    unnoticed: Floats

    def reach(self, histories: float) -> float:
        """The half-width of a band that the level leaves, noticeably, once in so many histories."""

        def excess(reach: float) -> float:
            beyond = ndtr(-(reach + self.unnoticed) / self.spread)
            return float(self.weight @ (CHANCES * histories / self.time * beyond)) - 1

        return float(brentq(excess, 0, 10 * self.spread.max())) if excess(0) > 0 else 0.0

    def scaled(self, unit: float) -> "Swings":
        return self._replace(spread=unit * self.spread, unnoticed=unit * self.unnoticed)


def of(blocks: Blocks, scale: Scale) -> Swings | None:
    """None unless wander is more likely than not: the prior alone must not widen a short history's band."""
    if len(blocks.level) < FEWEST_BLOCKS:
        return None
    size, time, jitter, prior = _grid(len(blocks.level), scale.usual_size)
    evidence, doubt = _filtered(blocks.level, blocks.noise, size, time, jitter)
    weight = softmax(evidence + prior) * (size > 0)
    if weight.sum() < 0.5:
        return None
    unnoticed = scale.unnoticed * np.sqrt(blocks.noise.mean() / time)
    return Swings(weight, np.sqrt(size**2 + doubt), time / len(blocks.level), unnoticed)


def with_crests(blocks: Blocks, healthy: Mask, possible: Mask, scale: Scale) -> Mask:
    """The `healthy` events, and each stretch of `possible` ones that wander predicts better than a fault does.

    A slow wander's crest stands out from the rest as far as a fault does, but it comes and goes gradually.
    """
    kept = np.logical_and.reduceat(healthy, blocks.starts)
    if kept.all() or kept.sum() < FEWEST_BLOCKS:
        return healthy
    size, time, jitter, prior = _grid(len(kept), scale.usual_size)

    def evidence(which: Mask) -> float:
        found, _ = _filtered(blocks.level, np.where(which, blocks.noise, np.inf), size, time, jitter)
        return float(logsumexp(found + prior))

    edges = np.flatnonzero(np.diff(kept, prepend=True, append=True)).reshape(-1, 2)
    allowed = np.logical_and.reduceat(possible, blocks.starts)
    shortest = max(SHORTEST_CREST, len(kept) / MOST_CRESTS)
    # The blocks at its ends are part healthy, and would count against a fault.
    runs = [slice(a + 1, b - 1) for a, b in edges.tolist() if b - a >= shortest and allowed[a:b].all()]
    joined, so_far = kept.copy(), evidence(kept) if runs else 0.0
    # The mildest go first, one at a time, so that faults cannot vouch for each other.
    for run in sorted(runs, key=lambda run: abs(blocks.level[run].mean())):
        joined[run] = True
        if (more := evidence(joined)) > so_far + _as_fault(blocks.level[run], blocks.noise[run]):
            so_far = more
        else:
            joined[run] = False
    return healthy | faults.by_event(joined & ~kept, blocks.starts, len(healthy))


def _as_fault(level: Floats, noise: Floats) -> float:
    """The log evidence for a stretch as a step or a steady drift, away from the rest."""
    weight = 1 / noise
    along = np.linspace(0, 1, len(level))
    off, along = (x - np.average(x, weights=weight) for x in (level, along))
    step = -(weight @ off**2 + np.log(noise).sum() + math.log(weight.sum())) / 2
    firmness = 1 + weight @ along**2
    drift = step + ((weight @ (along * off)) ** 2 / firmness - math.log(firmness)) / 2
    return float(np.logaddexp(step, drift)) - FAULT_PRICE


def _grid(blocks: int, usual_size: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Each rival's size, time in blocks, jitter and log prior. The first ones do not wander."""
    size, time, jitter = (x.ravel() for x in np.meshgrid(SIZES, np.geomspace(1, blocks, PACES), JITTERS))
    prior = size / (1 + (size / usual_size) ** 2) ** 2
    still = np.ones(len(JITTERS))
    prior = np.append(STEADY * still / len(still), (1 - STEADY) * prior / prior.sum())
    return np.append(0 * still, size), np.append(still, time), np.append(JITTERS, jitter), np.log(prior)


@numba.njit(cache=True)
def _filtered(level: Floats, noise: Floats, size: Floats, time: Floats, jitter: Floats) -> tuple[Floats, Floats]:
    """A Kalman filter for each rival: its log evidence with the centre integrated out, and the centre's variance.

    A block with infinite noise is missing.
    """
    evidence, doubt = np.empty(len(size)), np.empty(len(size))
    for rival in range(len(size)):
        keeps, variance = math.exp(-1 / time[rival]), size[rival] ** 2
        # The filter is linear, so the centre's part in each surprise is the surprise at a series of ones.
        guess = guess_one = logs = squares = cross = weight = 0.0
        unsure = variance
        for at in range(len(level)):
            if noise[at] < np.inf:
                total = unsure + jitter[rival] * noise[at]
                off, off_one, gain = level[at] - guess, 1 - guess_one, unsure / total
                logs += math.log(total)
                squares += off * off / total
                cross += off * off_one / total
                weight += off_one * off_one / total
                guess, guess_one, unsure = guess + gain * off, guess_one + gain * off_one, unsure * (1 - gain)
            guess, guess_one, unsure = keeps * guess, keeps * guess_one, variance + keeps**2 * (unsure - variance)
        evidence[rival], doubt[rival] = -(logs + squares - cross * cross / weight + math.log(weight)) / 2, 1 / weight
    return evidence, doubt
