"""The incidents of healthy machines, from their first event on."""

from collections.abc import Iterable
from concurrent.futures import Executor

import numpy as np

from benchmarks.detection.learnt.machines import GAUGES, SEED, TESTERS, Machine
from benchmarks.detection.learnt.ours import Incident, Monitor, events_of
from benchmarks.detection.markdown import table
from benchmarks.fitting import KINDS

BUDGETS = 4  # the length of a run


def _figures(runs: Iterable[list[Incident]], start: int, stop: int, budget: int) -> list[str]:
    """Between two events: the incidents that open, over those allowed, and the share of the time in one."""
    opened, inside = [], []
    for incidents in runs:
        opened.append(sum(start <= first < stop for first, _ in incidents))
        inside.append(sum(max(0, min(last, stop) - max(first, start)) for first, last in incidents))
    return [f"{np.mean(opened) * budget / (stop - start):.2f}", f"{np.mean(inside) / (stop - start):.1%}"]


def of_shape(machine: Machine, runs: int) -> list[str]:
    monitor, budget = Monitor(machine.budget), machine.budget
    found = [monitor.incidents(events_of(machine, machine.series(run, BUDGETS * budget))) for run in range(runs)]
    return [machine.name, *_figures(found, 0, budget, budget), *_figures(found, budget, BUDGETS * budget, budget)]


def of_kind(name: str, runs: int) -> list[str]:
    """The budget is the length of the first half, which stands for the history."""
    made = [KINDS[name](np.random.default_rng([SEED, list(KINDS).index(name), run])) for run in range(runs)]
    half = len(made[0]) // 2
    monitor = Monitor(float(made[0].amount[:half].sum()))
    found = [monitor.incidents(events) for events in made]
    return [name, *_figures(found, 0, half, half), *_figures(found, half, 2 * half, half)]


def report(pool: Executor, runs: int) -> str:
    pending = [pool.submit(of_shape, machine, runs) for machine in [*GAUGES, *TESTERS]]
    pending += [pool.submit(of_kind, name, runs) for name in KINDS]
    header = ["Machine", "Alarms in the first budget", "Time in them", "Alarms a budget, later", "Time in them"]
    return table([header, *(future.result() for future in pending)])
