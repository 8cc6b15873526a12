"""A seeded plant that writes to Kafka without a break, and remembers what it wrote.

Event number n has the time START + n microseconds, which identifies it wherever it turns up.
"""

import threading
import time

import numpy as np

from monitor.broker import clients

PROFILE = '[[profile]]\nname = "all"\ngood = 0.02\nbad = 0.1\nfalse_alarm_every = 3000\n'
START = np.datetime64("2027-01-01T00:00:00", "us")
KEYED, SPREAD, PARTITIONS = 150, 50, 3
# A keyed machine keeps to one partition. `standing` breaks at the start and is never heard of again.
MACHINES = [*(f"keyed-{n}" for n in range(KEYED)), *(f"spread-{n}" for n in range(SPREAD)), "standing"]
EVENT = np.dtype([("machine", "i2"), ("failed", "?"), ("stream", "i2"), ("counts", "?")])


def number_of(times):
    return np.asarray(times, "datetime64[us]").astype(np.int64) - START.astype(np.int64)


class Workload:
    def __init__(self, cluster, topic, seed, rate):
        self.cluster, self.topic, self.rate = cluster, topic, rate
        self.partitions = PARTITIONS
        self.count = 0
        self.junk = []  # messages that must reach the invalid topic
        self.lost = set()  # (topic, first offset, how many) that must be reported
        self._lock = threading.Lock()
        self._events = np.zeros(1 << 20, EVENT)
        self._streams = {}
        self._random = np.random.default_rng(seed)
        self._rates = np.full(len(MACHINES), 0.02)
        self._failures, self._stop = [], threading.Event()
        reports = {"on_delivery": lambda error, _: self._failures.append(error), "delivery.report.only.error": True}
        room = {"queue.buffering.max.messages": 5_000_000, "reconnect.backoff.max.ms": 500}
        self._producer = clients.producer(cluster.kafka, **reports, **room)
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def events(self):
        return self._events[: self.count]

    def start(self):
        self._rates[-1] = 1
        self._write(np.full(50, len(MACHINES) - 1))
        self._thread.start()

    def stop(self):
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def close(self):
        self.stop()
        self._producer.purge()
        self._producer.close()

    def flush(self):
        assert self._producer.flush(180) == 0 and not self._failures, self._failures[:1]

    def widen(self, partitions):
        """Write to more partitions from now on."""
        with self._lock:
            while len(self._producer.list_topics(self.topic, 30).topics[self.topic].partitions) < partitions:
                time.sleep(0.1)
            self.partitions = partitions

    def make(self, size, topic):
        """The numbers and messages of events for partition 0 of a topic, which the caller writes."""
        with self._lock:
            machines = self._random.integers(KEYED, KEYED + SPREAD, size)
            return np.arange(self.count, self.count + size), self._draw(machines, topic, np.zeros(size, int))

    def discount(self, numbers):
        """These must never be judged."""
        with self._lock:
            self._events["counts"][numbers] = False

    def _run(self):
        last = time.monotonic()
        while not self._stop.wait(0.02):
            with self._lock:
                elapsed, last = time.monotonic() - last, time.monotonic()
                self._write(self._random.integers(0, KEYED + SPREAD, 1 + int(self.rate * min(elapsed, 0.5))))
                if self._random.random() < 0.2:
                    self.junk.append(f"junk {len(self.junk)}")
                    self._producer.produce(self.topic, self.junk[-1], partition=len(self.junk) % self.partitions)

    def _write(self, machines):
        anywhere = self._random.integers(0, self.partitions, len(machines))
        partitions = np.where((machines >= KEYED) & (machines < KEYED + SPREAD), anywhere, machines % PARTITIONS)
        for value, partition in zip(self._draw(machines, self.topic, partitions), partitions.tolist(), strict=True):
            self._producer.produce(self.topic, value, partition=partition)
        self._producer.poll(0)

    def _draw(self, machines, topic, partitions):
        size, random = len(machines), self._random
        changing = machines[random.random(size) < 1 / 150]  # often, so that every shard always has decisions to make
        self._rates[changing] = random.choice([0.01, 0.01, 0.3, 1], len(changing))
        self._rates[-1] = 1
        failed = random.random(size) < self._rates[machines]
        if self.count + size > len(self._events):
            self._events = np.concatenate([self._events, np.zeros_like(self._events)])
        new = self._events[self.count : self.count + size]
        new["machine"], new["failed"], new["counts"] = machines, failed, True
        new["stream"] = 100 * self._streams.setdefault(topic, len(self._streams)) + partitions
        times = np.datetime_as_string(START + np.arange(self.count, self.count + size)).tolist()
        self.count += size
        return [
            f'{{"machine":"{MACHINES[machine]}","result":"{"fail" if fail else "pass"}","time":"{when}Z"}}'
            for machine, fail, when in zip(machines.tolist(), failed.tolist(), times, strict=True)
        ]
