"""A stream with some of everything in it. `python -m tests.core.mixed` stores the sample of the present format."""

import gzip
from pathlib import Path

import msgspec
import numpy as np

from monitor.core import stored
from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from tests.core.making import GAUGE, PRESS, WIDGETS, profile

SAMPLES = Path(__file__).parent / "samples"
PROFILES = (
    profile("widgets", machines="w", **WIDGETS),
    profile("ranges", machines="r", hypotheses={"low": {"rate": [0, 0.1]}, "high": {"rate": [0.1, 1]}}),
    profile("lots", machines="l", good=0.01, bad=0.1, lots={"producer_risk": 0.05, "consumer_risk": 0.1}),
    profile("looms", machines="d", good=1.5, bad=3, scatter=0.3),
    profile("special", machines="p*", products="x", good=[0.02, 0.05], bad=0.2, startup_parts=3),
    profile("presses", machines=["p*", "t"], **PRESS),
    profile("gauges", machines="g", lsl=9.7, usl=10.3, correlation=0.3, **GAUGE),
)
LEARNING = profile("learning", machines="learner", false_alarm_every=3000)
SOURCES = [
    *((Subject(name), Kind.COUNT) for name in ("w", "r", "l", "p1", "unknown")),
    *((Subject("p1", stream=stream, product=product), Kind.COUNT) for stream in "ab" for product in "xyz"),
    *((Subject(f"p-serial-{i}"), Kind.COUNT) for i in range(6)),
    (Subject("d"), Kind.DEFECTS),
    (Subject("p1"), Kind.DEFECTS),
    (Subject("t"), Kind.TOTALS),
    (Subject("g", "width"), Kind.VALUE),
    (Subject("g", "length"), Kind.VALUE),
]


def mixed_events(seed, size):
    random = np.random.RandomState(seed)  # its numbers are the same in every release of NumPy
    subjects = list(dict.fromkeys(subject.key for subject, _ in SOURCES))
    source = random.randint(len(SOURCES), size=size)
    kind = np.array([kind for _, kind in SOURCES])[source]
    rate = random.choice([0.01, 0.05, 0.99], size // 300 + 1).repeat(300)[:size]
    amount = np.where(kind == Kind.VALUE, 1, random.choice([1, 1, 1, 1, 20, 10_000], size))
    outcome = np.where(kind == Kind.VALUE, random.normal(10 + rate / 3, 0.1).round(2), random.binomial(amount, rate))
    actions = random.choice([Kind.RESET, Kind.PAUSE, Kind.RETIRE, Kind.CLOSE], size)

    def labels(count):
        return [str(n) if n < count else None for n in random.randint(count + count // 4, size=size)]

    return Events.of(
        subjects,
        outcome,
        subject=np.array([subjects.index(subject.key) for subject, _ in SOURCES])[source],
        kind=np.where(random.rand(size) < 0.02, actions, kind),
        amount=amount,
        time=(np.arange(size) + seed * size) * 10**6,
        received=(np.arange(size) + seed * size) * 10**6 + 5,
        id=labels(400),
        part=labels(2000),
        lot=labels(30),
    )


def learning_events(seed, size):
    """Skewed readings of two products, and counts, each with a fault in its last third."""
    random = np.random.RandomState(seed)
    subjects = [Subject("learner", "runout", "", "a").key, Subject("learner", "runout", "", "b").key, "learner"]
    subject, fault = random.randint(3, size=size), np.arange(size) > 2 * size // 3
    readings, counts = random.gamma(2, 1, size) + 3 * fault, random.binomial(50, 0.03 + 0.1 * fault)
    is_count = subject == 2
    kind, amount = np.where(is_count, Kind.COUNT, Kind.VALUE), np.where(is_count, 50, 1)
    return Events.of(subjects, np.where(is_count, counts, readings), subject=subject, kind=kind, amount=amount)


def sample_events(seed, size):
    return Events.join([mixed_events(seed, size), learning_events(seed, size)])


if __name__ == "__main__":
    plant = Plant((*PROFILES, LEARNING))
    plant.apply(sample_events(1, 1500))
    SAMPLES.mkdir(exist_ok=True)
    (SAMPLES / f"state-{stored.VERSION}.gz").write_bytes(gzip.compress(stored.dump(plant), mtime=0))
    next_decisions = msgspec.json.encode(plant.apply(sample_events(2, 600)).decisions)
    (SAMPLES / f"decisions-{stored.VERSION}.json.gz").write_bytes(gzip.compress(next_decisions, mtime=0))
