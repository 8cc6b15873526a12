"""Simulated machines, judged by the real core: how often a profile alarms falsely, and how soon on a fault."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.signal import lfilter

from monitor.core.arrays import Floats
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.models import mean_of_score, model_of
from monitor.core.plant import Plant
from monitor.core.profiles import Profile

RUNS = 200
SETTLING = 200  # events before a fault, each a reading or as many parts as usually hold half a defect
LONGEST_STREAK = 5000
ENOUGH_ALARMS = 100
SCORES = np.linspace(-8, 8, 321)  # at which a stated shape is tabulated
# Effort is counted in events and not in seconds, so that the figures are the same on every computer.
EFFORT = 800_000
SINGLE_RESULTS_PER_EFFORT = 10  # they take the core's fast path


@dataclass(frozen=True)
class Delay:
    """Parts from a fault's onset to the alarm; None where that is beyond `watched`."""

    level: float
    median: float | None
    mean: float | None
    nine_in_ten: float | None
    watched: float


@dataclass(frozen=True)
class FalseAlarms:
    """So many alarms came in so many parts, at this healthy rate or mean."""

    level: float
    alarms: int
    parts: float


class Trials:
    """Events hold `size` parts or units each; with None, results come one by one."""

    def __init__(self, profile: Profile, kind: Kind, size: float | None = None, seed: int = 1) -> None:
        anywhere = {"machines": "*", "products": "*", "characteristics": "*", "streams": "*", "lots": None}
        self.profile = replace(profile, **anywhere)
        if size is None and kind != Kind.VALUE:  # counts then stand in for runs of single results, which cannot scatter
            self.profile = replace(self.profile, scatter=None, wild=None)
        self.kind, self.size, self.model = kind, size, model_of(self.profile, kind)
        self.usual = self.model.target if kind == Kind.VALUE else self.model.usual
        self._random = np.random.default_rng(seed)

    def failures_in_a_row(self, settled: bool) -> dict[str, int]:
        """After how many each verdict is first reached: on a new machine, or on one that has run at its usual rate."""
        plant = Plant([self.profile])
        if settled:
            amount = self._settling_amount()
            failed = np.diff(np.floor(np.arange(SETTLING + 1) * amount * self.usual + 0.75))
            plant.apply(Events.of(["machine"], failed, amount=amount))
        judged = plant.apply(Events.of(["machine"], np.ones(LONGEST_STREAK)))
        reached = zip(judged.decisions, judged.decided_at, strict=True)
        firsts: dict[str, int] = {}
        for decision, at in reached:
            firsts.setdefault(decision.verdict, at + 1)
        return firsts

    def false_alarms(self, level: float) -> FalseAlarms:
        """Run one machine at a healthy level, until there are enough alarms or the effort is spent."""
        plant, amount = Plant([self.profile]), self._amount(max(level, self.model.limits[1] or 0), 0.5)
        length = self._effort(amount) // 16
        self._alarms(plant, [0], level, self._settling_amount(), SETTLING)
        alarms = events = 0
        while alarms < ENOUGH_ALARMS and events < self._effort(amount):
            alarms += len(self._alarms(plant, [0], level, amount, length))
            events += length
        return FalseAlarms(level, alarms, events * amount)

    def delay(self, level: float) -> Delay:
        """Run many machines at their usual level, and then at this one until each alarms or the effort is spent."""
        plant, amount = Plant([self.profile]), self._amount(max(level, self.usual), 0.1)
        waiting = list(range(RUNS))
        if any(self.model.entries):  # with no onsets the delay grows with the healthy run before it, so there is none
            self._alarms(plant, waiting, self.usual, self._settling_amount(), SETTLING)
            waiting = sorted(set(waiting) - {int(track.machine) for track in plant.status() if track.gravity})
        delays, watched, spent = dict.fromkeys(waiting, math.inf), 0, 0
        while waiting and spent < self._effort(amount) // 2:
            length = max(32, watched // 2)
            for run, at in self._alarms(plant, waiting, level, amount, length):
                delays[run] = min(delays[run], (watched + at + 1) * amount)
            watched, spent = watched + length, spent + length * len(waiting)
            waiting = [run for run in waiting if delays[run] == math.inf]
        times = list(delays.values()) or [math.inf]
        median, late = np.quantile(times, [0.5, 0.9], method="higher")
        figures = [float(x) if math.isfinite(x) else None for x in (median, np.mean(times), late)]
        return Delay(level, figures[0], figures[1], figures[2], watched * amount)

    def _alarms(self, plant: Plant, runs: list[int], level: float, amount: float, length: int) -> list[tuple[int, int]]:
        """Give each run more events. Return the run and the event of each incident that opens."""
        outcome = self._draw(level, amount, (len(runs), length)).ravel()
        subject = np.repeat(np.arange(len(runs)), length)
        judged = plant.apply(Events.of(list(map(str, runs)), outcome, subject=subject, kind=self.kind, amount=amount))
        return [
            (int(decision.machine), at % length)
            for decision, at in zip(judged.decisions, judged.decided_at, strict=True)
            if decision.kind == "verdict" and decision.previous == self.model.names[0]
        ]

    def _draw(self, level: float, amount: float, shape: tuple[int, int]) -> np.ndarray:
        """Outcomes by run and event, with the profile's scatter, correlation and resolution."""
        random, scatter = self._random, self.model.scatter
        if self.kind == Kind.VALUE:
            exact, step = level + self._deviations(self._noise(shape)), self.profile.resolution
            return np.round(exact / step) * step if step else exact
        if self.kind == Kind.DEFECTS:
            rate = random.gamma(1 / scatter, level * scatter, shape) if scatter else level
            return random.poisson(rate * amount, shape)
        if amount == 1:
            return random.random(shape) < level
        weight = 1 / scatter - 1 if scatter else 0
        rate = random.beta(level * weight, (1 - level) * weight, shape) if scatter else level
        return random.binomial(int(amount), rate, shape)

    def _deviations(self, scores: Floats) -> Floats:
        """How far readings with these normal scores lie from their mean."""
        if not self.profile.shape:
            return self.model.sigma * scores
        scale = self.model.scale
        readings = [mean_of_score(scale, score) - scale.target + scale.centre for score in SCORES]
        return np.interp(scores, SCORES, readings) - scale.target

    def _noise(self, shape: tuple[int, int]) -> Floats:
        """Normal scores with the profile's correlation."""
        noise, correlation = self._random.standard_normal(shape), self.profile.correlation or 0.0
        if sample := self.profile.sample:
            shared = self._random.standard_normal((shape[0], shape[1] // sample + 1))[:, np.arange(shape[1]) // sample]
            return math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * noise
        noise[:, 1:] *= math.sqrt(1 - correlation**2)
        return lfilter([1], [1, -correlation], noise)

    def _amount(self, rate: float, defects: float) -> float:
        """Rare failures are simulated in counts that seldom hold two. A power of two is the core's cheapest move."""
        if self.kind == Kind.VALUE or self.size:
            return self.size or 1.0
        amount = 2.0 ** math.floor(math.log2(defects / rate))
        return amount if self.kind == Kind.DEFECTS or amount > SINGLE_RESULTS_PER_EFFORT else 1.0

    def _settling_amount(self) -> float:
        if self.kind == Kind.COUNT and not self.size:
            return max(1.0, round(0.5 / self.usual))
        return self._amount(self.usual, 0.5)

    def _effort(self, amount: float) -> int:
        """The most events that one simulation may use."""
        return EFFORT * (SINGLE_RESULTS_PER_EFFORT if self.kind == Kind.COUNT and amount == 1 else 1)
