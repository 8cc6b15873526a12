"""The bytes of snapshots against those of the input, for slow tracks with ids. Time is simulated."""

import json
import time

import numpy as np

from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.pipeline.judge import Judge
from monitor.pipeline.schedule import Schedule
from monitor.pipeline.snapshots import Snapshot
from monitor.worker.judging import MAX_REPLAY

SHARDS, TRACKS, MINUTES = 8, 500, 600
MACHINES = [f"press-{number:04}" for number in range(TRACKS // SHARDS)]


def events(first, count):
    numbers = np.arange(first, first + count)
    ids = [f"E{number}" for number in numbers]
    return Events.of(MACHINES, numbers % 101 == 0, subject=numbers % len(MACHINES), id=ids, time=numbers * 10**6)


def snapshots(bench):
    """One shard of eight, after days of running. Each of its tracks has an event a minute, and each is judged alone."""
    judge, number = Judge(Plant([Profile(name="all", good=0.01, bad=0.03)])), 500_000
    judge.plant.apply(events(0, number))
    schedule, written = Schedule(60, MAX_REPLAY / SHARDS, 0), []
    for minute in range(1, MINUTES + 1):
        began = time.thread_time()
        for _ in MACHINES:
            judge.plant.apply(events(number := number + 1, 1))
        schedule.replay += time.thread_time() - began
        schedule.events += len(MACHINES)
        if schedule.is_due(60 * minute):
            schedule.restart(60 * minute)
            schedule.size = sum(map(len, Snapshot.of(judge, "log").chunks(0, "writer").values()))
            written.append((minute, schedule.size))
    message = json.dumps({"machine": MACHINES[0], "result": "pass", "id": f"E{number}", "time": "2027-01-04T06:00:00Z"})
    input_bytes = (written[-1][0] - written[0][0]) * len(MACHINES) * len(message)
    ratio = sum(size for _, size in written[1:]) / input_bytes
    bench.under(f"Snapshot bytes against the input's, for {TRACKS} slow tracks with ids", ratio, 10, "x")
