"""python -m benchmarks.history {queries,intake,recording} [--events N] [--folder F]"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

from benchmarks.history import asking, intake, large, plant
from monitor.core.plant import Plant
from tests.support.kafka import Cluster


def apart(function, *arguments) -> None:
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)


def queries(events: int, folder: Path) -> None:
    if not (folder / "events").exists():
        apart(large.build, folder, events)
    apart(asking.ask, folder)


def taking_in(events: int, folder: Path) -> None:
    events -= events % plant.SHARDS
    with Cluster(folder / "kafka") as cluster:
        decision = intake.fill(cluster, events)
        apart(intake.follow, cluster.bootstrap, folder / "history", events, decision)


def recording(events: int, _: Path) -> None:
    """Judge's own work, without the routing and sending that a worker does too."""
    batches = list(plant.batches(0, events))
    plant.judged(0, batches[:2])
    Plant(plant.PROFILES).apply(batches[0])
    began, judge = time.process_time(), Plant(plant.PROFILES)
    for batch in batches:
        judge.apply(batch)
    between = time.process_time()
    records, _ = plant.judged(0, batches)
    alone, recorded = (1e9 * seconds / events for seconds in (between - began, time.process_time() - between))
    size = sum(map(len, records)) / events
    print(f"an event takes {alone:.0f} ns to judge, {recorded:.0f} ns to judge and record, and {size:.0f} bytes")


PARTS = {"queries": (queries, 100_000_000), "intake": (taking_in, 10_000_000), "recording": (recording, 1_000_000)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--events", type=int)
    parser.add_argument("--folder", type=Path, help="keep the history here, and use it again if it is there")
    given = parser.parse_args()
    run, usual = PARTS[given.part]
    with tempfile.TemporaryDirectory() as temporary:
        run(given.events or usual, given.folder or Path(temporary))
