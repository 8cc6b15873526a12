"""The bytes of snapshots against those of the input, for slow tracks with ids. Time is simulated."""

import numpy as np

from monitor.core.events import Events
from monitor.pipeline.schedule import Schedule
from monitor.pipeline.snapshots import Snapshot, SnapshotIndex
from monitor.worker.judging import MAX_REPLAY
from monitor.worker.shard import Shard
from tests.pipeline.parts import NOW, configured, packets, part, route

SHARDS, TRACKS, EARLIER, SNAPSHOTS = 8, 500, 500_000, 3
MACHINES = [f"m-{number:04}" for number in range(TRACKS // SHARDS)]


def snapshots(bench):
    """One shard of eight, after days of running. Each track has an event a minute, in a packet of its own."""
    judge, numbers = configured(), np.arange(EARLIER)
    columns = {"subject": numbers % len(MACHINES), "id": [f"E{n}" for n in numbers], "time": NOW + numbers}
    judge.plant.apply(Events.of(MACHINES, numbers % 101 == 0, **columns))
    shard = Shard(0, judge, SnapshotIndex(), 0, Schedule(60, MAX_REPLAY / SHARDS, 0))
    number, written, input_bytes = EARLIER, [], 0
    while len(written) <= SNAPSHOTS:
        message = part(MACHINES[number % len(MACHINES)], id=f"E{number}", time="2027-01-04T06:00:00Z")
        shard.unread.append((judge.offset, *packets(route([message], number))))
        list(shard.read_next())
        number, now = number + 1, 60 * number / len(MACHINES)
        input_bytes += len(message) if written else 0
        if shard.schedule.is_due(now):
            shard.schedule.restart(now)
            shard.schedule.size = sum(map(len, Snapshot.of(judge, "log").chunks(0, "writer").values()))
            written.append(shard.schedule.size)
    ratio = sum(written[1:]) / input_bytes
    bench.under(f"Snapshot bytes against the input's, for {TRACKS} slow tracks with ids", ratio, 10, "x")
