"""The simulated machines and their faults. Every detector sees the same numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

SEED = 1402
BUDGET = 10_000  # readings to a false alarm
DEFECTS_BUDGET = 1000  # the same in usual defects
HORIZON = 1500  # readings; a fault that is not found by then is missed, and counts as found then
DEFECTS_HORIZON = 500
DETECTION_LIMIT = 1.0

Random = np.random.Generator


class Fault(NamedTuple):
    name: str
    step: float = 0.0  # added at once: in standard deviations, or in usual rates
    slope: float = 0.0  # added for each reading, or for each usual defect


READING_FAULTS = [
    *(Fault(f"{sigmas} sigma", step=sigmas) for sigmas in (1, 1.5, 2, 3, 5)),
    *(Fault(f"ramp {slope}", slope=slope) for slope in (0.003, 0.02, 0.1)),
]
RATE_FAULTS = [
    *(Fault(f"x{times}", step=times - 1) for times in (1.5, 2, 3, 5, 10, 50)),
    *(Fault(f"ramp {every}", slope=1 / every) for every in (20, 100)),
]


def _unchanged(values: np.ndarray, random: Random) -> np.ndarray:
    return values


@dataclass(frozen=True)
class Gauge:
    """A machine whose parts are measured."""

    name: str
    process: Callable[[Random, int], np.ndarray]
    sd: float  # of the process
    read: Callable[[np.ndarray, Random], np.ndarray] = _unchanged
    two_sided: bool = True  # whether faults go down in every other run
    flags_below: bool = False  # whether a reading at DETECTION_LIMIT is marked as below it

    rate = None
    budget = BUDGET
    horizon = HORIZON
    faults = READING_FAULTS

    def length(self, history: int) -> int:
        return history

    def series(self, run: int, healthy: int, fault: Fault | None = None) -> np.ndarray:
        """So many healthy readings, and then a fault up to the horizon."""
        values = self.process(np.random.default_rng([SEED, 0, run]), healthy + self.horizon * bool(fault))
        if fault:
            side = (-1) ** run if self.two_sided else 1
            values[healthy:] += side * self.sd * (fault.step + fault.slope * np.arange(1, self.horizon + 1))
        return self.read(values, np.random.default_rng([SEED, 1, run]))


@dataclass(frozen=True)
class Tester:
    """A machine whose parts pass or fail."""

    rate: float

    faults = RATE_FAULTS
    flags_below = False

    @property
    def name(self) -> str:
        return f"{self.rate:.1%} defective"

    @property
    def budget(self) -> int:
        return self.length(DEFECTS_BUDGET)

    @property
    def horizon(self) -> int:
        return self.length(DEFECTS_HORIZON)

    def length(self, defects: int) -> int:
        return round(defects / self.rate)

    def series(self, run: int, healthy: int, fault: Fault | None = None) -> np.ndarray:
        rate = np.full(healthy + self.horizon * bool(fault), self.rate)
        if fault:
            rate[healthy:] *= 1 + fault.step + fault.slope * self.rate * np.arange(1, self.horizon + 1)
        return (np.random.default_rng([SEED, 2, run]).random(len(rate)) < rate) * 1.0


Machine = Gauge | Tester


def _normal(random: Random, size: int) -> np.ndarray:
    return random.standard_normal(size)


def _fading(random: Random, size: int, correlation: float) -> np.ndarray:
    noise = random.standard_normal(size)
    noise[1:] *= math.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise)


def _lognormal(random: Random, size: int) -> np.ndarray:
    return random.lognormal(0, 0.5, size)


def _exponential(random: Random, size: int) -> np.ndarray:
    return random.exponential(1, size)


def _heavy(random: Random, size: int) -> np.ndarray:
    return random.standard_t(4, size)


def _off_centre(random: Random, size: int) -> np.ndarray:
    return random.uniform(0, 2) + random.standard_normal(size)


def _two_cavities(random: Random, size: int) -> np.ndarray:
    return random.standard_normal(size) + 4 * (random.random(size) < 0.3)


def _correlated(random: Random, size: int) -> np.ndarray:
    return _fading(random, size, 0.6)


def _wandering(random: Random, size: int) -> np.ndarray:
    return random.standard_normal(size) + 0.6 * _fading(random, size, math.exp(-1 / 100))


def _wearing(random: Random, size: int) -> np.ndarray:
    age = (random.integers(150) + np.arange(size)) % 150
    return random.standard_normal(size) + 4 * (age / 150 - 0.5)


def _at_limit(values: np.ndarray, random: Random) -> np.ndarray:
    return np.maximum(values, DETECTION_LIMIT)


def _as_zero(values: np.ndarray, random: Random) -> np.ndarray:
    return np.where(values < DETECTION_LIMIT, 0.0, values)


def _coarse(values: np.ndarray, random: Random) -> np.ndarray:
    return 100 + 2 * np.round(values / 2)


def _dropping(values: np.ndarray, random: Random) -> np.ndarray:
    return np.where(random.random(len(values)) < 0.2, 0.0, 30 + values)


LOGNORMAL_SD = math.sqrt(math.expm1(0.25) * math.exp(0.25))
NORMAL = Gauge("normal", _normal, 1.0)
GAUGES = [
    NORMAL,
    Gauge("skewed", _lognormal, LOGNORMAL_SD),
    Gauge("bounded at zero", _exponential, 1.0, two_sided=False),
    Gauge("heavy tails", _heavy, math.sqrt(2)),
    Gauge("half below a limit", _lognormal, LOGNORMAL_SD, _at_limit, two_sided=False, flags_below=True),
    Gauge("the same, written as 0", _lognormal, LOGNORMAL_SD, _as_zero, two_sided=False),
    Gauge("coarse gauge", _off_centre, 1.0, _coarse),
    Gauge("two populations", _two_cavities, math.sqrt(1 + 16 * 0.3 * 0.7)),
    Gauge("dropouts", _normal, 1.0, _dropping),
    Gauge("correlated", _correlated, 1.0),
    Gauge("wander", _wandering, math.hypot(1, 0.6)),
    Gauge("tool wear", _wearing, math.hypot(1, 4 / math.sqrt(12))),
]
TESTERS = [Tester(0.01), Tester(0.05)]
