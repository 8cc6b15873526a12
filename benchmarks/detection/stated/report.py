"""The tables for stated profiles."""

import sys
from concurrent.futures import Executor

from benchmarks.detection.stated import charts, libraries, ours, tables
from benchmarks.detection.stated.processes import PROCESSES
from benchmarks.detection.stated.trial import measure

SEED = 2027


def report(pool: Executor, runs: int) -> str:
    pending = [
        pool.submit(measure, detector, process, runs, SEED)
        for process in PROCESSES
        for source in (ours, charts, libraries)
        for detector in source.detectors(process)
    ]
    results = []
    for future in pending:
        results.append(result := future.result())
        print(result.process.name, result.family, result.setting, f"{result.run_to_false_alarm:.2f}", file=sys.stderr)
    return "\n\n".join([tables.ratios(results, PROCESSES), *(tables.cells(results, one) for one in PROCESSES)])
