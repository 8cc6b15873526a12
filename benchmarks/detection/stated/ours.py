"""line-monitor itself, through the calls that the worker makes. Its level is the logarithm of `false_alarm_every`."""

import math
from functools import partial
from typing import Any, Self

import numpy as np

from benchmarks.detection.stated.processes import Process
from benchmarks.detection.stated.trial import Detector
from monitor.core import stored
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile

OURS = "line-monitor"
OURS_BY_DEFAULT = "line-monitor, default profile"


class Machines:
    def __init__(self, plant: Plant, kind: Kind) -> None:
        self.plant, self.kind = plant, kind

    def feed(self, run: int, data: np.ndarray) -> int:
        judged = self.plant.apply(Events.of([str(run)], data, kind=self.kind))
        return next(
            (at for at, one in zip(judged.decided_at, judged.decisions, strict=True) if one.kind == "verdict"), -1
        )

    def copy(self) -> Self:
        return type(self)(stored.load(stored.dump(self.plant)), self.kind)


def _machines(keys: dict[str, Any], kind: Kind, level: float) -> Machines:
    return Machines(Plant([Profile("trial", false_alarm_every=math.exp(level), **keys)]), kind)


def detectors(process: Process) -> list[Detector]:
    if p := process.rate:
        kind, default, exact = Kind.COUNT, {"good": p, "bad": 3 * p}, {"good": (p, p)}
    else:
        kind, default, exact = Kind.VALUE, {"target": 0, "sigma": 1, "bad_shift": 2}, {"good_shift": 0, "wild": 0}
    levels = math.log(process.target) - 5, math.log(process.target) + 0.5
    rows = {OURS: default | exact, OURS_BY_DEFAULT: default}
    return [Detector(family, "", partial(_machines, keys, kind), levels) for family, keys in rows.items()]
