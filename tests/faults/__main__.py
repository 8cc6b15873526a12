"""The long form of the fault suite, on real Kafka. It prints the figures of docs/guarantees.md."""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from tests.faults import catalogue as faults
from tests.faults.rig import BROKER, SESSION, Rig
from tests.support.kafka import Cluster

RATES = {1: 20_000, 3: 5000}  # events a second, by the number of brokers
LIMITS = {faults.HAND_OVER: 10, faults.KILL: SESSION + 10}  # seconds until decisions flow again


def on_one_broker(pick):
    """Each episode starts and ends with two workers."""
    single = [
        *faults.KILLS * 3,
        *faults.RECOVERY * 2,
        *faults.FREEZES * 2,
        *faults.SENDS,
        *faults.BROKER,
        *faults.INPUT,
        *faults.MISTAKES,
    ]
    scaling = [[faults.add_worker, down, faults.add_worker] for down in [faults.CLEANLY] * 5 + [faults.ROUGHLY] * 2]
    episodes = [[fault] for fault in single] + scaling
    pick.shuffle(episodes)
    return [faults.add_worker, *(fault for episode in episodes for fault in episode)]


def on_three_brokers(pick):
    return [faults.add_worker, *faults.LEADERS, *pick.sample(faults.KILLS, 2)]


def run(folder, seed, nodes, schedule, least_events=0):
    with Cluster(folder / "kafka", nodes, BROKER) as cluster, Rig(cluster, folder, seed, RATES[nodes]) as rig:
        for number, fault in enumerate(schedule, 1):
            print(f"{number}/{len(schedule)} {fault.__name__}, at {rig.workload.count:,} events", file=sys.stderr)
            rig.run(fault)
        while rig.workload.count < least_events:
            rig.run(rig.random.choice(faults.KILLS))
        print(findings := rig.finish(), file=sys.stderr)
        return rig, findings


def report(runs, seconds):
    """Returns whether every target was met."""
    struck, wrong, pauses = Counter(), Counter(), defaultdict(list)
    for rig, findings in runs:
        struck += rig.faults
        wrong += findings.wrong
        for name, each in rig.pauses.items():
            pauses[name] += each

    def total(name):
        return sum(getattr(findings, name) for _, findings in runs)

    print(f"{os.cpu_count()} cores, load {os.getloadavg()[2]:.1f}, {seconds:.0f} s, session timeout {SESSION} s\n")
    print("| Measure | Result |\n|---|---|")
    print(f"| Faults | {struck.total()}, of {len(struck)} kinds |")
    print(f"| Events | {total('events'):,} |\n| Events that route sent again | {total('repeated_events'):,} |")
    print(f"| Decisions | {total('decisions'):,} |\n| Identical repeats | {total('repeated_decisions'):,} |")
    print(f"| Lost, doubled, missing or different | {dict(wrong) or 0} |")
    for name, each in pauses.items():
        times = f"median {statistics.median(each):.1f} s, longest {max(each):.1f} s of {len(each)}"
        print(f"| Decisions flow again after {name} | {times} (target {LIMITS[name]} s) |")
    return not wrong and all(max(each) <= LIMITS[name] for name, each in pauses.items())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the events and the order of the faults")
    seed, began = parser.parse_args().seed, time.monotonic()
    pick = random.Random(seed)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as three:
        runs = [run(Path(one), seed, 1, on_one_broker(pick), 10_000_000)]
        runs.append(run(Path(three), seed, 3, on_three_brokers(pick)))
    sys.exit(0 if report(runs, time.monotonic() - began) else "a target was missed")


main()
