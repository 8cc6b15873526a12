"""How soon a fault is found after a short history, with every peer set to line-monitor's measured false-alarm rate."""

import sys
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from benchmarks.detection.learnt.machines import GAUGES, NORMAL, TESTERS, Machine
from benchmarks.detection.learnt.ours import Monitor, events_of, told_the_truth
from benchmarks.detection.learnt.peers import Peer, peers
from benchmarks.detection.markdown import geometric_mean, table

OURS, TOLD = "line-monitor", "line-monitor, told the truth"
FEWEST_ALARMS = 3  # a peer may always have as many as this
COMPARED = [*((gauge, 1000) for gauge in GAUGES), *((tester, 100) for tester in TESTERS)]
YOUNG = [(NORMAL, 200), (NORMAL, 30), (TESTERS[1], 50)]


class Result(NamedTuple):
    setting: str
    delays: list[np.ndarray]  # by fault and run; infinite where it was missed
    horizon: int

    @property
    def means(self) -> list[float]:
        return [float(np.minimum(found, self.horizon).mean()) for found in self.delays]

    @property
    def overall(self) -> float:
        return geometric_mean(self.means)

    @property
    def typical(self) -> float:
        return geometric_mean(min(np.median(found), self.horizon) for found in self.delays)

    @property
    def missed(self) -> float:
        return float(np.isinf(np.concatenate(self.delays)).mean())


class Cell(NamedTuple):
    name: str
    machine: Machine
    spent: float  # line-monitor's false alarms, as a share of its budget
    results: dict[str, Result]  # each family at its best setting


def _rate(first_alarms: Iterable[float | None], length: int) -> float:
    """False alarms for each item watched. A run ends at its first, or after `length`."""
    found = np.array([at for at in first_alarms if at is not None])
    return float(max(np.isfinite(found).sum(), FEWEST_ALARMS) / np.minimum(found, length).sum())


def _false_alarm_rate(monitor: Monitor, machine: Machine, history: int, runs: int) -> float:
    healthy = (events_of(machine, machine.series(run, history + machine.budget)) for run in range(runs))
    return _rate((monitor.first_alarm(events, history) for events in healthy), machine.budget)


def _ours(monitor: Monitor, machine: Machine, history: int, runs: int) -> Result:
    delays = []
    for fault in machine.faults:
        faulty = (events_of(machine, machine.series(run, history, fault)) for run in range(runs))
        found = (monitor.first_alarm(events, history) for events in faulty)
        delays.append(np.array([at for at in found if at is not None]))
    return Result("", delays, machine.horizon)


def _level(peer: Peer, healthy: list[np.ndarray], history: int, rate: float) -> float:
    """The highest level at which the peer still has that rate of false alarms."""
    peaks = [np.maximum.accumulate(peer.after(series, history, np.inf)) for series in healthy]
    low, high = 0.0, max(peak[-1] for peak in peaks)
    for _ in range(40):
        level = (low + high) / 2
        firsts = np.array([np.searchsorted(peak, level, "right") for peak in peaks])
        alarms, watched = (firsts < len(peaks[0])).sum(), firsts.sum()
        low, high = (level, high) if alarms >= rate * watched else (low, level)
    return low


def _delay(peer: Peer, series: np.ndarray, history: int, level: float) -> float:
    for length in ((len(series) - history) // 12, len(series)):  # most faults are found early
        above = np.flatnonzero(peer.after(series[: history + length], history, level) > level)
        if len(above):
            return above[0] + 1
    return np.inf


def _peers(machine: Machine, history: int, runs: int, rate: float) -> dict[str, Result]:
    healthy = [machine.series(run, history + machine.budget) for run in range(runs)]
    levels = {peer: _level(peer, healthy[: peer.runs(runs)], history, rate) for peer in peers(machine)}
    delays: dict[Peer, list[np.ndarray]] = {peer: [] for peer in levels}
    for fault in machine.faults:
        faulty = [machine.series(run, history, fault) for run in range(runs)]
        for peer, level in levels.items():
            delays[peer].append(np.array([_delay(peer, one, history, level) for one in faulty[: peer.runs(runs)]]))
    results = [(peer.family, Result(peer.setting, found, machine.horizon)) for peer, found in delays.items()]
    best = dict(sorted(results, key=lambda one: -one[1].overall))
    return {family: best[family] for family, _ in results}


def measure(machine: Machine, history: int, runs: int, with_peers: bool = True) -> Cell:
    """`history` is in readings, or in usual defects."""
    name = f"{machine.name}, after {history:,} {'defects' if machine.rate else 'readings'}"
    history, monitor = machine.length(history), Monitor(machine.budget)
    rate = _false_alarm_rate(monitor, machine, history, runs)
    results = {OURS: _ours(monitor, machine, history, runs)}
    if machine.rate or machine == NORMAL:
        keys = told_the_truth(machine)
        times = _false_alarm_rate(Monitor(machine.budget / 2, **keys), machine, history, runs) / rate
        results[TOLD] = _ours(Monitor(times * machine.budget / 2, **keys), machine, history, runs)
    if with_peers:
        results |= _peers(machine, history, runs, rate)
    print(name, file=sys.stderr)
    return Cell(name, machine, rate * machine.budget, results)


def report(pool: Executor, runs: int) -> str:
    pending = [pool.submit(measure, machine, history, runs) for machine, history in COMPARED + YOUNG]
    cells = [future.result() for future in pending]
    told = [cell for cell in cells if TOLD in cell.results]
    each = [_by_fault(cell) for cell in cells[: len(COMPARED)] if cell.machine in (NORMAL, TESTERS[0])]
    return "\n\n".join([_against_peers(cells[: len(COMPARED)]), _while_young(told), *each])


def _against_peers(cells: list[Cell]) -> str:
    families = [family for family in cells[0].results if family not in (OURS, TOLD)]
    rows = [["Machine", "Budget spent", "Missed", *families]]
    for cell in cells:
        ours = cell.results[OURS]
        rows.append([cell.machine.name, f"{cell.spent:.2f}", f"{ours.missed:.1%}", *_ratios([cell], families)])
    rows.append(["**All measurements**", "", "", *_ratios([cell for cell in cells if not cell.machine.rate], families)])
    rows.append(["**All rates**", "", "", *_ratios([cell for cell in cells if cell.machine.rate], families)])
    return table(rows)


def _ratios(cells: list[Cell], families: list[str]) -> list[str]:
    return [
        f"{geometric_mean(cell.results[family].overall / cell.results[OURS].overall for cell in cells):.2f}"
        for family in families
    ]


def _while_young(cells: list[Cell]) -> str:
    others = ["self-starting CUSUM", "Shewhart"]
    rows = [["Machine", "Budget spent", "Mean delay", "Median delay", "Missed", *(f"Missed by {x}" for x in others)]]
    for cell in cells:
        ours, told = cell.results[OURS], cell.results[TOLD]
        ratios = (f"{x:.2f}" for x in (cell.spent, ours.overall / told.overall, ours.typical / told.typical))
        rows.append([cell.name, *ratios, *(f"{cell.results[family].missed:.1%}" for family in [OURS, *others])])
    return table(rows)


def _by_fault(cell: Cell) -> str:
    rows = [[cell.name, "Setting", *(fault.name for fault in cell.machine.faults)]]
    for family, result in cell.results.items():
        rows.append([family, result.setting, *(f"{x:,.0f}" if x >= 100 else f"{x:.1f}" for x in result.means)])
    return table(rows)
