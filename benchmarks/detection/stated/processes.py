"""The simulated processes and their faults. Every detector sees the same numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np


class Fault(NamedTuple):
    name: str
    step: float = 0.0  # added at once: in base rates, or in sigmas
    slope: float = 0.0  # added for each expected defect, or for each reading


@dataclass(frozen=True)
class Process:
    rate: float | None  # None for measurements, which are standard normal

    @property
    def name(self) -> str:
        return f"{self.rate:.1%} defective" if self.rate else "measurements"

    @property
    def target(self) -> float:
        """The mean run to a false alarm."""
        return 1000 / self.rate if self.rate else 10_000

    @property
    def faults(self) -> list[Fault]:
        if self.rate:
            steps = [Fault(f"x{times}", step=times - 1) for times in (1.5, 2, 3, 5, 10, 50)]
            return steps + [Fault(f"ramp {every}", slope=1 / every) for every in (20, 100, 500)]
        steps = [Fault(f"{sigmas} sigma", step=sigmas) for sigmas in (0.5, 1, 2, 3, 5)]
        return steps + [Fault(f"ramp {slope}", slope=slope) for slope in (0.001, 0.01, 0.1)]

    def healthy(self, random: np.random.Generator, size: int) -> np.ndarray:
        if not self.rate:
            return random.standard_normal(size)
        results = np.zeros(size)
        failures = np.cumsum(random.geometric(self.rate, int(size * self.rate * 1.5) + 100)) - 1
        results[failures[failures < size]] = 1
        return results

    def warm_up(self, seed: int, run: int) -> np.ndarray:
        """A healthy run of 15 % to 25 % of the run to a false alarm."""
        random = np.random.default_rng([seed, 0, run])
        return self.healthy(random, int(self.target * random.uniform(0.15, 0.25)))

    def faulty(self, seed: int, run: int, fault: Fault) -> Iterator[np.ndarray]:
        random = np.random.default_rng([seed, 1 + self.faults.index(fault), run])
        start = 0
        for piece in count():
            size = int(self.target / 500 * 1.5 ** min(piece, 12))
            since = np.arange(start + 1, start + size + 1)
            start += size
            if self.rate:
                yield (random.random(size) < self.rate * (1 + fault.step + fault.slope * self.rate * since)) * 1.0
            else:
                yield random.standard_normal(size) + (fault.step + fault.slope * since) * (-1) ** run


PROCESSES = [Process(0.001), Process(0.01), Process(0.05), Process(None)]
