"""Measure line-monitor's speed on real Kafka, beside the alternatives. Prints Markdown; see docs/performance.md."""

import argparse
import os
import platform
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.throughput import backlog, codecs, commands, live, memory, snapshots
from benchmarks.throughput.bench import Bench, say, table

PARTS = {
    "peers": backlog.peers,
    "rich": backlog.rich,
    "codecs": codecs.codecs,
    "shapes": backlog.shapes,
    "workers": backlog.workers,
    "latency": live.latency,
    "idle": live.idle,
    "recovery": live.recovery,
    "memory": memory.memory,
    "windows": memory.windows,
    "snapshots": snapshots.snapshots,
    "replay": commands.replay,
    "start": commands.start,
    "analysis": commands.analysis,
}


def run_part(bench, part):
    """A part that fails is reported, and the others still run."""
    name, _, only = part.partition(":")
    began = time.monotonic()
    say(f"{part}...")
    try:
        PARTS[name](bench, *([only.split(",")] if only else []))
    except Exception:
        traceback.print_exc()
        return False
    say(f"{part} took {time.monotonic() - began:.0f} s")
    return True


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.throughput", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)}; or some rows, as in peers:bytewax,quix")
    parser.add_argument("--events", type=int, default=5_000_000, help="the size of a backlog")
    parser.add_argument("--rounds", type=int, default=3, help="for the peers and the replay; the median is shown")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part.partition(":")[0] not in PARTS]:
        parser.error(f"no part is called {unknown[0]}: choose from {', '.join(PARTS)}")
    print(f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder), options.events, options.rounds) as bench:
        failed = [part for part in options.parts or PARTS if not run_part(bench, part)]
    if bench.targets:
        table("Targets", ["Measure", "Target", "Measured", "Met"], bench.targets)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
