"""A seeded plant of 10,000 tracks, judged by the real core: 2,000 machines with a test and four gauges each.

Serial numbers are random, so that no file's range of them rules it out. One track in 200 goes bad.
"""

from collections.abc import Iterator

import msgspec
import numpy as np

from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.pipeline import recording

SHARDS, TRACKS, PER_MACHINE = 8, 10_000, 5
BATCH = 16_384  # as in a worker
START = 1_798_761_600 * 10**6  # 2027-01-01
PROFILES = msgspec.convert(
    [
        {"name": "tests", "good": 0.01, "bad": 0.05},
        {"name": "gauges", "target": 10.0, "sigma": 0.1, "lsl": 9.4, "usl": 10.6},
    ],
    list[Profile],
)


def batches(shard: int, count: int) -> Iterator[Events]:
    """Each track has an event a second."""
    random, tracks = np.random.default_rng(shard), TRACKS // SHARDS
    names = [(f"machine-{shard}-{n // PER_MACHINE}", f"check-{n % PER_MACHINE}") for n in range(tracks)]
    subjects = [Subject(*name).key for name in names]
    for first in range(0, count, BATCH):
        number = np.arange(first, min(count, first + BATCH))
        track, second = number % tracks, number // tracks
        is_test, is_bad = track % PER_MACHINE == 0, (track % 200 == 1) & (second >= 50)
        readings = np.round(random.normal(10 + 0.35 * is_bad, 0.1), 3)
        times = START + second * 10**6
        serials = (number // PER_MACHINE * SHARDS + shard).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        yield Events.of(
            subjects,
            np.where(is_test, random.random(len(number)) < 0.01, readings),
            subject=track,
            kind=np.where(is_test, Kind.COUNT, Kind.VALUE),
            time=times,
            received=times,
            position=number,
            part=[f"SN{serial >> 24}" for serial in serials.tolist()],
            lot=[f"L-{n}" for n in (second // 500).tolist()],
            **{"factor:cavity": [str(n) for n in (second % 8).tolist()]},
        )


def judged(shard: int, events: list[Events]) -> tuple[list[bytes], list[bytes]]:
    """The records of the history topic, and of the decisions topic."""
    plant, number, records, decisions = Plant(PROFILES), 0, [], []
    for batch in events:
        result = plant.apply(batch, trace=True, estimate_at=recording.to_estimate(batch))
        records += recording.encode(plant, batch, result, recording.Start("log", shard, number))
        decisions += map(msgspec.json.encode, result.decisions)
        number += len(batch)
    return records, decisions
