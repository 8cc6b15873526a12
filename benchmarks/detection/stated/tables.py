"""The results as Markdown."""

import math

from benchmarks.detection.markdown import geometric_mean, table
from benchmarks.detection.stated.ours import OURS
from benchmarks.detection.stated.processes import Process
from benchmarks.detection.stated.trial import Result

TOLD = "CUSUM told the fault"


def best_by_family(results: list[Result], process: Process) -> dict[str, Result]:
    """Each family at its best single setting for this process, and the best CUSUM for each fault."""
    here = [result for result in results if result.process == process]
    ranked = sorted(here, key=lambda result: -geometric_mean(mean for mean, _ in result.delays.values()))
    best = {result.family: result for result in here} | {result.family: result for result in ranked}
    cusums = [result for result in here if result.family == "CUSUM"]
    delays = {fault.name: min(result.delays[fault.name] for result in cusums) for fault in process.faults}
    return best | {TOLD: Result(TOLD, "", process, math.nan, 0, delays)}


def cells(results: list[Result], process: Process) -> str:
    rows = [["Detector", "Setting", "Run to a false alarm", *(fault.name for fault in process.faults)]]
    for result in best_by_family(results, process).values():
        error = result.run_to_false_alarm / math.sqrt(max(result.false_alarms, 1))
        run = f"{result.run_to_false_alarm:.2f} ±{error:.2f}" if result.false_alarms else ""
        rows.append([result.family, result.setting, run, *(_with_error(*delay) for delay in result.delays.values())])
    return f"### {process.name}\n\n{table(rows)}"


def ratios(results: list[Result], processes: list[Process]) -> str:
    best = [best_by_family(results, process) for process in processes]
    rows = [["Delay, as a multiple of line-monitor's", *(process.name for process in processes), "All faults"]]
    for family in dict.fromkeys(family for families in best for family in families if family != OURS):
        each = [_against(families[family], families[OURS]) if family in families else [] for families in best]
        means = [*each, [ratio for some in each for ratio in some]]
        rows.append([family, *(f"{geometric_mean(some):.2f}" if some else "" for some in means)])
    told = [ratio for families in best for ratio in _against(families[OURS], families[TOLD])]
    closing = f"{OURS} takes {geometric_mean(told):.2f} times as long as a {TOLD}, and {max(told):.2f} times at worst."
    return f"{table(rows)}\n\n{closing}"


def _against(result: Result, other: Result) -> list[float]:
    return [mean / other.delays[fault][0] for fault, (mean, _) in result.delays.items()]


def _with_error(mean: float, error: float) -> str:
    decimals = 0 if mean >= 100 else 1 if mean >= 10 else 2
    return f"{mean:,.{decimals}f} ±{error:,.{decimals}f}"
