"""The classic charts. For pass/fail they look upwards only, and for measurements both ways."""

import math
from collections.abc import Callable
from functools import partial
from typing import Self

import numba
import numpy as np

from benchmarks.detection.stated.processes import Process
from benchmarks.detection.stated.trial import Detector

STATE = 8


@numba.njit(cache=True)
def _cusum(
    state: np.ndarray, data: np.ndarray, level: float, gain: float, cost: float, down: float, blur: float
) -> int:
    """Where the sum moves in big lumps, a limit that is blurred by a coin lets it have the wanted false-alarm rate."""
    upper, lower = state[0], state[1]
    for i, x in enumerate(data):
        upper, lower = max(0.0, upper + gain * x - cost), max(0.0, lower - down * x - cost)
        if max(upper, lower) > level - blur and max(upper, lower) > level + blur * (2 * np.random.random() - 1):
            return i
    state[0], state[1] = upper, lower
    return -1


@numba.njit(cache=True)
def _ewma(state: np.ndarray, data: np.ndarray, level: float, weight: float, mean: float, floor: float) -> int:
    off = state[0]
    limit = level * math.sqrt(weight / (2 - weight) * (mean * (1 - mean) if mean else 1.0))
    for i, x in enumerate(data):
        off = max(floor, (1 - weight) * off + weight * (x - mean))
        if abs(off) > limit:
            return i
    state[0] = off
    return -1


@numba.njit(cache=True)
def _shewhart(state: np.ndarray, data: np.ndarray, level: float, size: int, mean: float, rules: bool) -> int:
    """The zones of the Western Electric rules lie one, two and three sigmas inside the limit, and move with it."""
    spread = math.sqrt(size * (mean * (1 - mean) if mean else 1.0))
    total, taken = state[0], state[1]
    for i, x in enumerate(data):
        total, taken = total + x, taken + 1
        if taken < size:
            continue
        # A count is whole, so a coin decides on the boundary: else no limit would give the wanted false-alarm rate.
        z = (total - size * mean + (np.random.random() - 0.5 if mean else 0.0)) / spread
        total = taken = 0
        for side in range(1 if mean else 2):
            signed = -z if side else z
            if signed > level:
                return i
            for zone, (beyond, out_of) in enumerate(((2, 3), (4, 5), (8, 8))):
                history = (int(state[2 + 3 * side + zone]) * 2 + (signed > level - 1 - zone)) % 2**out_of
                state[2 + 3 * side + zone] = history
                if rules and sum([history >> bit & 1 for bit in range(out_of)]) >= beyond:
                    return i
    state[0], state[1] = total, taken
    return -1


@numba.njit(cache=True)
def _seed_coin() -> None:
    np.random.seed(0)


class Chart:
    def __init__(self, step: Callable[..., int], settings: tuple, level: float) -> None:
        self.step, self.settings, self.level = step, settings, level
        self.states: dict[int, np.ndarray] = {}
        _seed_coin()

    def feed(self, run: int, data: np.ndarray) -> int:
        return self.step(self.states.setdefault(run, np.zeros(STATE)), data, self.level, *self.settings)

    def copy(self) -> Self:
        twin = type(self)(self.step, self.settings, self.level)
        twin.states = {run: state.copy() for run, state in self.states.items()}
        return twin


def detectors(process: Process) -> list[Detector]:
    p = process.rate or 0.0
    size = round(5 / p) if p else 5
    found = [
        Detector(
            family, "5 expected defects" if p else "5 readings", partial(Chart, _shewhart, (size, p, rules)), (1, 6)
        )
        for family, rules in (("Shewhart", False), ("Shewhart with rules", True))
    ]
    if not p:
        for weight in (0.02, 0.05, 0.1, 0.2, 0.4):
            found.append(Detector("EWMA", f"weight {weight}", partial(Chart, _ewma, (weight, 0.0, -math.inf)), (2, 5)))
        for shift in (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0):
            found.append(
                Detector("CUSUM", f"{shift} sigma", partial(Chart, _cusum, (shift, shift**2 / 2, shift, 0.0)), (1, 12))
            )
        return found
    for memory in (1, 2, 5, 10, 20):
        found.append(Detector("EWMA", f"{memory} defects", partial(Chart, _ewma, (p / memory, p, 0.0)), (2, 8)))
    for times in (1.25, 1.5, 2, 3, 5, 10, 50):
        faulty = min(times * p, 0.9)
        cost = math.log((1 - p) / (1 - faulty))
        settings = math.log(faulty / p) + cost, cost, 0.0, 0.5 if faulty == 0.9 else 0.0
        found.append(Detector("CUSUM", f"x{times}", partial(Chart, _cusum, settings), (1, 12)))
    return found
