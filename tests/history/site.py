"""A judge and a store with no Kafka between them, and events whose every field can be told from their number."""

from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np

from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.history import History, TrackKey
from monitor.history.store import Store
from monitor.pipeline import recording

START = datetime(2027, 1, 1, tzinfo=UTC)
PRESS = TrackKey("press", "", "", "parts")
LATHE = TrackKey("lathe", "bore", "", "bores")


def profiles(parts="parts", **more):
    tables = [
        {"name": parts, "good": 0.01, "bad": 0.05, **more},
        {"name": "bores", "target": 10.0, "sigma": 0.1, "lsl": 9.5, "usl": 10.5},
    ]
    return msgspec.convert(tables, list[Profile])


def at(second):
    return START + timedelta(seconds=int(second))


def events(outcomes, first=1, machine="press", characteristic="", **columns):
    """Event n comes at second n, and is part "SN-n" of lot "L-(n // 100)"."""
    outcomes = np.atleast_1d(outcomes)
    numbers = first + np.arange(len(outcomes))
    times = (int(START.timestamp()) + numbers) * 10**6
    names = {"part": [f"SN-{n}" for n in numbers], "lot": [f"L-{n // 100}" for n in numbers]}
    given = {"time": times, "received": times, **names, **columns}
    given = {name: column for name, column in given.items() if column is not None}
    return Events.of([Subject(machine, characteristic).key], outcomes, **given)


def bores(values, first=1, **columns):
    return events(values, first, "lathe", "bore", kind=Kind.VALUE, **columns)


def action(kind, second, machine="press", **columns):
    return events(0, second, machine, kind=kind, part=None, lot=None, **columns)


def results(good, bad=0):
    """So many parts of which every 100th fails, and then so many of which every third does."""
    return np.r_[np.arange(1, good + 1) % 100 == 50, np.arange(bad) % 3 == 0].astype(float)


class Site:
    def __init__(self, path, log="log-1", **more):
        self.path, self.time = path, START
        self.store = Store(path, durable=False, clock=lambda: self.time)
        self.history = History(path)
        self.decisions = []
        self.start_group(log, **more)

    def start_group(self, log, **more):
        self.plant, self.log, self.number = Plant(profiles(**more)), log, 0

    def judge(self, batch):
        """The history records and the decisions of a batch, which are not stored yet."""
        judged = self.plant.apply(batch, trace=True, estimate_at=recording.to_estimate(batch))
        records = recording.encode(self.plant, batch, judged, recording.Start(self.log, 0, self.number))
        self.number += len(batch)
        self.decisions += judged.decisions
        return records, judged.decisions

    def take(self, records=(), decisions=()):
        for record in records:
            self.store.shard(0).add(recording.decode(record))
        self.store.decisions.add([msgspec.json.encode(decision) for decision in decisions])

    def feed(self, *batches):
        """Each batch becomes a file."""
        for batch in batches:
            self.take(*self.judge(batch))
            self.store.flush()
        return self

    def crash(self):
        """What was not flushed is gone."""
        self.store.close()
        self.store = Store(self.path, durable=False, clock=lambda: self.time)
        self.history = History(self.path)
