"""What learning costs beside a stated profile: the time to judge events, and the memory of a track."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.detection.markdown import table
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import AUTO, Profile

TRACKS, BATCH = 500, 10_000
ROWS, EVENTS = 20_000, 300  # for memory: tracks, and the events of each
STATED = {
    Kind.VALUE: Profile("stated", target=0, sigma=1, bad_shift=2),
    Kind.COUNT: Profile("stated", good=0.02, bad=0.06),
}
STRETCHES = {Kind.VALUE: (1000, 3000, 2000), Kind.COUNT: (5000, 10_000, 10_000)}  # events a track: young, -, settled


def _batch(kind: Kind, tracks: int, size: int, random: np.random.Generator) -> Events:
    outcome = random.standard_normal(size) if kind == Kind.VALUE else random.random(size) < 0.02
    return Events.of([f"m{i}" for i in range(tracks)], outcome, subject=np.arange(size) % tracks, kind=kind)


def _speeds(kind: Kind) -> list[float]:
    """For each stretch, learning's events a CPU-second over the stated profile's. The two take turns."""
    random, plants, ratios = np.random.default_rng(0), (Plant([STATED[kind]]), Plant([AUTO])), []
    for events in STRETCHES[kind]:
        seconds = np.zeros(2)
        for _ in range(events * TRACKS // BATCH):
            batch = _batch(kind, TRACKS, BATCH, random)
            for which, plant in enumerate(plants):
                began = time.process_time()
                plant.apply(batch)
                seconds[which] += time.process_time() - began
        ratios.append(seconds[0] / seconds[1])
    return ratios


def _resident_pages() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1])


def _pages_of_tracks(kind: Kind, profile: Profile) -> int:
    random, plant = np.random.default_rng(0), Plant([profile])
    Plant([profile]).apply(_batch(kind, 10, ROWS, random))  # loads the compiled code
    before = _resident_pages()
    for _ in range(EVENTS):
        plant.apply(_batch(kind, ROWS, ROWS, random))
    return _resident_pages() - before


def _memory(kind: Kind, profile: Profile) -> int:
    """In a new process, which has no freed memory to use again."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_pages_of_tracks, kind, profile).result()


def report() -> str:
    rows = [
        ["Against a stated profile", "Judging speed, provisional", "Judging speed, settled", "Memory of the tracks"]
    ]
    for kind, name in ((Kind.VALUE, "Measurements"), (Kind.COUNT, "Pass/fail")):
        Plant([AUTO]).apply(_batch(kind, 1, 1000, np.random.default_rng(0)))  # loads the compiled code
        young, _, settled = _speeds(kind)
        memory = _memory(kind, AUTO) / _memory(kind, STATED[kind])
        rows.append([name, *(f"{ratio:.2f}" for ratio in (young, settled, memory))])
    return table(rows)
