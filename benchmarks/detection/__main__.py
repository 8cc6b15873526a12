"""Print the tables of docs/detection.md. Progress goes to standard error."""

import argparse
from concurrent.futures import ProcessPoolExecutor

from benchmarks.detection.learnt import cost, delays, false_alarms

PARTS = ("delays", "false-alarms", "cost", "stated")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS[:3], help="`stated` runs only on request")
    parser.add_argument("--runs", type=int, help="for each fault: by default 200, and 1,500 for `stated`")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        if "delays" in options.only:
            print(delays.report(pool, options.runs or 200), end="\n\n", flush=True)
        if "false-alarms" in options.only:
            print(false_alarms.report(pool, (options.runs or 200) // 4), end="\n\n", flush=True)
        if "stated" in options.only:
            from benchmarks.detection.stated.report import report  # only this part needs river

            print(report(pool, options.runs or 1500), end="\n\n", flush=True)
    if "cost" in options.only:
        print(cost.report())


if __name__ == "__main__":
    main()
