"""The peers. Each turns a series into a statistic for every item after the history, and alarms above a level.

All but the self-starting CUSUM take the mean and the standard deviation from the history. For pass/fail they look
upwards only, and for measurements both ways.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
from changepoint_online import Bernoulli, Focus, Gaussian
from scipy.special import ndtri, stdtr

from benchmarks.detection.learnt.machines import Machine


class Peer(NamedTuple):
    family: str
    setting: str
    statistic: Callable[[np.ndarray, int, int, float], np.ndarray]  # of a series, its history, the start and the level
    effort: float = 1.0  # the share of the usual number of runs that can be afforded

    def runs(self, usual: int) -> int:
        return max(10, round(self.effort * usual))

    def after(self, series: np.ndarray, history: int, level: float) -> np.ndarray:
        """The statistic after the history. It starts within that, so a fault does not find it at zero."""
        start = history - history // 5
        return self.statistic(series, history, start, level)[history - start :]


def _standardised(series: np.ndarray, history: int, start: int) -> np.ndarray:
    return (series[start:] - series[:history].mean()) / (series[:history].std(ddof=1) or 1.0)


@numba.njit(cache=True)
def _sums(gains: np.ndarray) -> np.ndarray:
    sums, total = np.empty(len(gains)), 0.0
    for i, gain in enumerate(gains):
        sums[i] = total = max(0.0, total + gain)
    return sums


def _two_sided(z: np.ndarray, shift: float) -> np.ndarray:
    return np.maximum(_sums(z - shift / 2), _sums(-z - shift / 2))


def _cusum(shift: float, series: np.ndarray, history: int, start: int, level: float) -> np.ndarray:
    return _two_sided(_standardised(series, history, start), shift)


def _self_starting(shift: float, series: np.ndarray, history: int, start: int, level: float) -> np.ndarray:
    """Hawkins' chart: each reading is standardised by all those before it, and Student's t turned into a score."""
    x, before = series - series[0], np.arange(start, len(series))
    mean = np.cumsum(x)[before - 1] / before
    variance = (np.cumsum(x * x)[before - 1] - before * mean**2) / (before - 1)
    t = (x[start:] - mean) / np.sqrt(np.maximum(variance, 1e-12) * (1 + 1 / before))
    young = before < 500  # later the two distributions hardly differ
    t[young] = -np.sign(t[young]) * ndtri(np.maximum(stdtr(before[young] - 1, -np.abs(t[young])), 1e-300))
    return _two_sided(t, shift)


def _rate_cusum(
    times: float, self_starting: bool, series: np.ndarray, history: int, start: int, level: float
) -> np.ndarray:
    before = np.arange(start, len(series)) if self_starting else history
    rate = (np.cumsum(series)[before - 1] + 0.5) / (before + 1)
    faulty = np.maximum(np.minimum(times * rate, 0.9), rate)
    return _sums(np.where(series[start:] > 0, np.log(faulty / rate), np.log((1 - faulty) / (1 - rate))))


@numba.njit(cache=True)
def _smoothed(z: np.ndarray, weight: float, floor: float) -> np.ndarray:
    sizes, off = np.empty(len(z)), 0.0
    for i, x in enumerate(z):
        off = max(floor, (1 - weight) * off + weight * x)
        sizes[i] = abs(off)
    return sizes


def _ewma(weight: float, floor: float, series: np.ndarray, history: int, start: int, level: float) -> np.ndarray:
    return _smoothed(_standardised(series, history, start), weight, floor)


@numba.njit(cache=True)
def _with_rules(z: np.ndarray) -> np.ndarray:
    """The Western Electric rules, with zones that lie one, two and three sigmas inside the limit."""
    passed = z.copy()
    for i in range(len(z)):
        for zone, (beyond, out_of) in enumerate(((2, 3), (4, 5), (8, 8))):
            first = max(0, i + 1 - out_of)
            for j in range(first, i + 1):
                if z[j] + 1 + zone > passed[i]:
                    as_high = 0
                    for k in range(first, i + 1):
                        as_high += z[k] >= z[j]
                    if as_high >= beyond:
                        passed[i] = z[j] + 1 + zone
    return passed


def _shewhart(
    size: int, both_ways: bool, rules: bool, series: np.ndarray, history: int, start: int, level: float
) -> np.ndarray:
    """The first sample starts earlier by a number that the data fix, so that a fault may start anywhere within one."""
    early = int(1e6 * series[:history].std()) % size
    z = _standardised(series, history, start - early)
    means = z[: len(z) // size * size].reshape(-1, size).sum(axis=1) / math.sqrt(size)
    sides = [means, -means] if both_ways else [means]
    statistic = np.full(len(z), -np.inf)
    statistic[size - 1 :: size] = np.max([_with_rules(side) if rules else side for side in sides], axis=0)
    return statistic[early:]


def _focus(of_parts: bool, series: np.ndarray, history: int, start: int, level: float) -> np.ndarray:
    if of_parts:
        detector, data = Focus(Bernoulli(p=series[:history].mean()), side="right"), series[start:]
    else:
        detector, data = Focus(Gaussian(loc=0)), _standardised(series, history, start)
    statistic = np.zeros(len(data))
    for i, x in enumerate(data.tolist()):
        detector.update(x)
        statistic[i] = detector.statistic()
        if statistic[i] > level and start + i >= history:
            break
    return statistic


def peers(machine: Machine) -> list[Peer]:
    p = machine.rate
    size, sample = (round(5 / p), "5 usual defects") if p else (5, "5 readings")
    found = [
        Peer(family, sample, partial(_shewhart, size, not p, rules))
        for family, rules in (("Shewhart", False), ("Shewhart with rules", True))
    ]
    if p:
        found += [Peer("EWMA", f"{memory} defects", partial(_ewma, p / memory, 0.0)) for memory in (2, 5, 10, 20)]
        for family, own in (("CUSUM", False), ("self-starting CUSUM", True)):
            found += [Peer(family, f"x{times}", partial(_rate_cusum, times, own)) for times in (1.5, 2, 3, 5)]
    else:
        found += [Peer("EWMA", f"weight {w}", partial(_ewma, w, -math.inf)) for w in (0.05, 0.1, 0.2, 0.4, 0.7)]
        for family, chart in (("CUSUM", _cusum), ("self-starting CUSUM", _self_starting)):
            found += [Peer(family, f"{shift} sigma", partial(chart, shift)) for shift in (0.5, 1.0, 1.5, 2.0, 3.0)]
    return [*found, Peer("FOCuS", "", partial(_focus, bool(p)), 0.05 if p else 0.15)]
