"""FOCuS from changepoint-online, and river's drift detectors.

They take one observation a call, in Python, so they get fewer runs. Below 1 % defective they see groups of parts as
one result (failed if any part did), and an alarm is dated to the group's first failure, or else its first part.
River's KSWIN is left out: at some 150 microseconds an observation it cannot be set by simulation.
"""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from changepoint_online import Bernoulli, Focus, Gaussian
from river import drift

from benchmarks.detection.stated.processes import Process
from benchmarks.detection.stated.trial import Detector

SLOW, BRISK = 0.08, 0.2


class Streaming:
    def __init__(self, make: Callable[[float], Any], group: int, flip: bool, level: float) -> None:
        self.make, self.group, self.flip, self.level = make, group, flip, level
        self.runs: dict[int, Any] = {}

    def feed(self, run: int, data: np.ndarray) -> int:
        if run not in self.runs:
            self.runs[run] = self.make(self.level)
        detector = self.runs[run]
        seen = np.maximum.reduceat(data, np.arange(0, len(data), self.group))
        for i, x in enumerate((1 - seen if self.flip else seen).tolist()):
            detector.update(x)
            if detector.statistic() > self.level if isinstance(detector, Focus) else detector.drift_detected:
                return i * self.group + int(data[i * self.group : (i + 1) * self.group].argmax())
        return -1

    def copy(self) -> Self:
        return copy.deepcopy(self)


def _focus(p: float | None, level: float) -> Focus:
    return Focus(Bernoulli(p=p), side="right") if p else Focus(Gaussian(loc=0))


def _river(kind: type, knob: str, scale: Callable[[float], float], settings: dict[str, Any], level: float) -> Any:
    return kind(**settings, **{knob: scale(level)})


def _small(level: float) -> float:
    return math.exp(-math.exp(level))


def _under_one(level: float) -> float:
    return 1 - level


def detectors(process: Process) -> list[Detector]:
    group = max(1, round(0.01 / process.rate)) if process.rate else 1
    p = process.rate and 1 - (1 - process.rate) ** group
    binary = drift.binary
    # The class, the knob and how the level turns it, the other settings, where to look, and the effort.
    rivers: list[tuple] = [(drift.ADWIN, "delta", _small, {"clock": 4}, (-4, 3), SLOW)]
    for slack in (0.25, 0.5, 1.0):
        settings = {"delta": round(slack * (p or 1), 4), "mode": "up" if p else "both", "alpha": 1.0}
        rivers.append((drift.PageHinkley, "threshold", float, settings, (2, 25), BRISK))
    if p:
        defects = round(1 / p)
        rivers += [
            (binary.DDM, "drift_threshold", float, {"warm_start": 30 * defects}, (1, 9), BRISK),
            (binary.EDDM, "beta", _under_one, {}, (0.01, 0.8), BRISK),
            *(
                (binary.FHDDM, "confidence_level", _small, {"sliding_window_size": n * defects}, (-3, 2), BRISK)
                for n in (5, 15)
            ),
            (binary.HDDMA, "drift_confidence", _small, {}, (-3, 3), SLOW),
            (binary.HDDMW, "drift_confidence", _small, {"lambda_val": round(p / 10, 4)}, (-4, 3), SLOW),
        ]
    found = [Detector("FOCuS", "", partial(Streaming, partial(_focus, p), group, False), (3, 14), SLOW)]
    for kind, knob, scale, settings, levels, effort in rivers:
        make = partial(_river, kind, knob, scale, settings)
        setting = ", ".join(f"{key} {value}" for key, value in list(settings.items())[:1])
        # FHDDM watches for a fall in the share of ones.
        found.append(
            Detector(
                f"river {kind.__name__}", setting, partial(Streaming, make, group, kind is binary.FHDDM), levels, effort
            )
        )
    return found
