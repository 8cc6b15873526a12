"""line-monitor itself, through the calls that the worker makes."""

import itertools

import numpy as np

from benchmarks.detection.learnt.machines import DETECTION_LIMIT, Machine
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile

Incident = tuple[int, float]  # the indices of the events that open and end it; infinite if none ends it


def events_of(machine: Machine, series: np.ndarray) -> Events:
    below = {"below": series == DETECTION_LIMIT} if machine.flags_below else {}
    return Events.of(["m"], series, kind=Kind.COUNT if machine.rate else Kind.VALUE, **below)


def told_the_truth(machine: Machine) -> dict:
    if p := machine.rate:
        return {"good": (p, p), "bad": 3 * p}
    return {"target": 0, "sigma": 1, "good_shift": 0, "bad_shift": 2}


class Monitor:
    """Each run is a new machine of one plant. With no keys but the budget, it learns everything."""

    def __init__(self, budget: float, **keys: object) -> None:
        self._plant = Plant([Profile("trial", false_alarm_every=budget, **keys)])  # type: ignore[arg-type]
        self._names = map(str, itertools.count())

    def incidents(self, events: Events, until_one_after: float = np.inf) -> list[Incident]:
        """It may stop early once an incident has opened at or after that index."""
        name, found, start = next(self._names), [], 0
        while start < len(events) and not (found and found[-1][0] >= until_one_after):
            stop = int(min(len(events), 1.5 * max(start, until_one_after) + 100))
            piece = events.take(slice(start, stop))
            judged = self._plant.apply(Events(**{**vars(piece), "subjects": [name]}))
            for decision, at in zip(judged.decisions, judged.decided_at, strict=True):
                if decision.kind == "verdict" and decision.previous == "good":
                    found.append((start + at, np.inf))
                elif decision.kind == "verdict" and decision.verdict == "good":
                    found[-1] = found[-1][0], start + at
            start = stop
        return found

    def first_alarm(self, events: Events, history: int) -> float | None:
        """Counted from the end of the history, and infinite if there is none. None if an incident is open by then."""
        for opened, ended in self.incidents(events, history):
            if ended >= history:
                return None if opened < history else opened - history + 1
        return np.inf
