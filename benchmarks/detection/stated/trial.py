"""Setting a detector to the false-alarm rate by simulation, and then timing its alarms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from benchmarks.detection.stated.processes import Fault, Process

MOST_ALARMS = 300  # they fix the false-alarm rate to 6 %, which moves a delay by about 1 %
LONGEST = 3  # times the run to a false alarm; a fault not found by then counts as found then


class Fleet(Protocol):
    """Independent runs of one detector, each of which starts when it is first fed."""

    def feed(self, run: int, data: np.ndarray) -> int:
        """The index of the first alarm, or -1."""

    def copy(self) -> Self: ...


@dataclass(frozen=True)
class Detector:
    family: str
    setting: str
    fleet: Callable[[float], Fleet]  # from the level, which makes alarms rarer as it rises
    levels: tuple[float, float]  # where to look for it
    effort: float = 1.0  # the share of the usual number of runs that can be afforded


@dataclass(frozen=True)
class Result:
    family: str
    setting: str
    process: Process
    run_to_false_alarm: float  # as a share of the target, measured after the level was fixed
    false_alarms: int
    delays: dict[str, tuple[float, float]]  # by fault: the mean and its standard error


def measure(detector: Detector, process: Process, runs: int, seed: int) -> Result:
    runs = max(20, int(runs * detector.effort))
    random = np.random.default_rng([seed, 99])
    level, alarms, ratio = _calibrate(detector, process, min(runs // 2, MOST_ALARMS), random)
    fleet = detector.fleet(level)
    quiet = [run for run in range(runs) if fleet.feed(run, process.warm_up(seed, run)) < 0]
    delays = {}
    for fault in process.faults:
        copy = fleet.copy()
        found = [_delay(copy, process, fault, seed, run) for run in quiet]
        delays[fault.name] = float(np.mean(found)), float(np.std(found) / math.sqrt(len(found)))
    return Result(detector.family, detector.setting, process, ratio, alarms, delays)


def _delay(fleet: Fleet, process: Process, fault: Fault, seed: int, run: int) -> int:
    passed = 0
    for piece in process.faulty(seed, run, fault):
        if (index := fleet.feed(run, piece)) >= 0:
            return passed + index + 1
        passed += len(piece)
        if passed > LONGEST * process.target:
            break
    return passed


def _false_alarms(fleet: Fleet, process: Process, wanted: int, random: np.random.Generator) -> tuple[int, float]:
    """Return their number, and the mean run to one as a share of the target.

    A run ends at an alarm or at the target's length. Some detectors grow deaf with age, and one endless run would
    otherwise pay for any number of early alarms.
    """
    alarms = parts = run = 0
    while alarms < wanted and parts < wanted * process.target:
        run += 1
        for _ in range(20):
            piece = process.healthy(random, int(process.target / 20))
            index = fleet.feed(run, piece)
            parts += index + 1 if index >= 0 else len(piece)
            if index >= 0:
                alarms += 1
                break
    return alarms, parts / process.target / max(alarms, 0.5)


def _calibrate(
    detector: Detector, process: Process, alarms: int, random: np.random.Generator
) -> tuple[float, int, float]:
    """Bisect roughly, then close in along a line fitted to all the trials that came near."""
    trials: list[tuple[float, int, float]] = []

    def attempt(level: float, wanted: int) -> float:
        trials.append((level, *_false_alarms(detector.fleet(level), process, max(wanted, 6), random)))
        return trials[-1][2]

    low, high = detector.levels
    for _ in range(7):
        level = (low + high) / 2
        low, high = (level, high) if attempt(level, alarms // 40) < 1 else (low, level)
    nudge = (detector.levels[1] - detector.levels[0]) / 40
    for side in (-1, 1):
        attempt(level + side * nudge, alarms // 8)
    for share in (8, 4, 2, 1):
        level = _fitted(trials, level, 3 * nudge)
        attempt(level, alarms // share)
    level = _fitted(trials, level, nudge)
    # A statistic that moves in lumps may have no level that fits. The detector then gets the lenient side.
    for lower in (0, 0.25, 0.5, 1, 2, 4):
        if attempt(level - lower * nudge, alarms) <= 1 + 3 / math.sqrt(alarms):
            break
    return trials[-1]


def _fitted(trials: list[tuple[float, int, float]], level: float, reach: float) -> float:
    near = np.array([trial for trial in trials if trial[1] and 0.1 < trial[2] < 10] or [(level, 1, 1.0)])
    if np.ptp(near[:, 0]) == 0:
        return level
    slope, offset = np.polyfit(near[:, 0], np.log(near[:, 2]), 1, w=np.sqrt(near[:, 1]))
    return float(np.clip(-offset / slope, level - reach, level + reach)) if slope > 0 else level
