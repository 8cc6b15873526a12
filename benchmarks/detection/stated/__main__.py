"""Print the tables of docs/detection.md. Progress goes to standard error."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.detection.stated import charts, libraries, ours, tables
from benchmarks.detection.stated.processes import PROCESSES
from benchmarks.detection.stated.trial import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1500, help="for each fault")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    options = parser.parse_args()
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        pending = [
            pool.submit(measure, detector, process, options.runs, options.seed)
            for process in PROCESSES
            for source in (ours, charts, libraries)
            for detector in source.detectors(process)
        ]
        for future in pending:
            results.append(result := future.result())
            print(
                result.process.name, result.family, result.setting, f"{result.run_to_false_alarm:.2f}", file=sys.stderr
            )
    print(tables.ratios(results, PROCESSES), *(tables.cells(results, process) for process in PROCESSES), sep="\n\n")


if __name__ == "__main__":
    main()
