"""The commands that need no Kafka, timed as a user meets them: whole, start-up included."""

import subprocess
import sys
from typing import NamedTuple

from benchmarks.throughput.bench import say, table
from benchmarks.throughput.workloads import Workload
from tests.support.worker import MONITOR, PROFILE

# A child's peak memory starts at its parent's, so a small process stands between the benchmark and the command.
STOPWATCH = """import resource, subprocess, sys, time
began = time.monotonic()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
sys.exit(status)"""
READ_CSV = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"
USUAL_ROWS = 100_000
USUAL_MACHINES = 20


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def cells(self):
        return [f"{self.wall:.2f}", f"{self.cpu:.2f}", f"{self.megabytes:.0f}"]


def cost(command, expect=""):
    done = subprocess.run([sys.executable, "-c", STOPWATCH, *map(str, command)], capture_output=True, text=True)
    if done.returncode or expect not in done.stderr:
        raise RuntimeError(f"{command} ended with {done.returncode}; expected {expect!r} in:\n{done.stderr[-2000:]}")
    return Cost(*map(float, done.stdout.split()))


def middle(costs):
    costs = sorted(costs)
    return costs[len(costs) // 2]


def replayed(bench, workload, *options):
    path, config = workload.write(bench.folder)
    expect = "" if workload.shape == "lots" else f"{workload.events:,}"
    return cost([*MONITOR, "replay", path, "--config", config, *options], expect)


def replay(bench):
    replayed(bench, Workload(1000, 5))  # compiles, if this is the first run ever
    short, long = Workload(1_000_000), Workload(10_000_000)
    reader = [sys.executable, "-c", READ_CSV, long.write(bench.folder)[0]]
    rounds = [(replayed(bench, long), cost(reader)) for _ in range(bench.rounds)]
    ours, theirs = map(middle, zip(*rounds, strict=True))
    tenth = replayed(bench, short)
    rows = [["`monitor replay`", "1,000,000", *tenth.cells()], ["`monitor replay`", "10,000,000", *ours.cells()]]
    rows.append(["`csv.reader`, reading only", "10,000,000", *theirs.cells()])
    table("Replay of a CSV file", ["Program", "Rows", "Wall s", "CPU s", "Peak memory MB"], rows)
    bench.at_least("Replay of 10 million rows, against `csv.reader`", theirs.wall / ours.wall, 1.5)
    bench.under("Its memory, against a file of a tenth the length", ours.megabytes / tenth.megabytes, 1.25, "x")


def start(bench):
    bench.under("`monitor --help`", middle(cost([*MONITOR, "--help"]) for _ in range(5)).wall, 0.3, " s")
    costs = [replayed(bench, Workload(1000, 5)) for _ in range(4)]
    bench.under("A replay of 1,000 rows, after the first", middle(costs[1:]).wall, 2, " s")


def analysis(bench, only=()):
    def history(scale, shape="parts"):
        return Workload(USUAL_ROWS * scale, USUAL_MACHINES, shape)

    def compare(scale):
        path, config = history(scale).write(bench.folder)
        (rival := bench.folder / "rival.toml").write_text(PROFILE.replace("0.01", "0.015"))
        return cost([*MONITOR, "compare", path, config, rival])

    def design(scale):
        profiles = [
            f'[[profile]]\nname = "p{n}"\nmachines = "m{n}"\ngood = 0.01{n}\nbad = 0.03\n' for n in range(scale)
        ]
        (config := bench.folder / "design.toml").write_text("".join(profiles))
        return cost([*MONITOR, "design", "--config", config])

    jobs = {
        "fit": ("`fit`", lambda scale: cost([*MONITOR, "fit", history(scale).write(bench.folder)[0]])),
        "compare": ("`compare`, two configurations", compare),
        "design": ("`design`, 1 and 10 profiles", design),
        "report": ("`replay --report`", lambda n: replayed(bench, history(n), "--report", bench.folder / "out.html")),
        "lots": ("`replay` of lots", lambda scale: replayed(bench, history(scale, "lots"))),
        "counts": ("`replay` of counts", lambda scale: replayed(bench, history(scale, "counts"))),
    }
    replayed(bench, Workload(1000, 5))
    rows = []
    for name in only or jobs:
        say(f"  {name}")
        title, run = jobs[name]
        rows.append([title, *run(1).cells(), *run(10).cells()])
    header = ["Command", f"{USUAL_ROWS:,} rows: wall s", "CPU s", "MB", "Ten times that: wall s", "CPU s", "MB"]
    table("Other commands", header, rows)
