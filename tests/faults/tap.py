"""Copies the workers' log and decisions as they are written, since the log is trimmed."""

import json
import threading
import time
import zlib

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from monitor.broker import clients
from monitor.pipeline import packets
from tests.faults.workload import MACHINES, number_of

LOGGED = np.dtype([("number", "i8"), ("machine", "i2"), ("failed", "?")])
NUMBERS = {name: number for number, name in enumerate(MACHINES)}


class Tap:
    def __init__(self, kafka, folder):
        self.kafka, self._file = kafka, folder / "copied.json"
        self.logs = [[] for _ in range(kafka.shards)]  # arrays of LOGGED, repeats included
        self.records = [[] for _ in range(kafka.shards)]  # the logs as they are
        self.copied = [0] * kafka.shards
        self.decisions = []
        self.arrivals = [[] for _ in range(kafka.shards)]  # (when, the deciding event's number)
        self.error = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._publish()

    def start(self):
        self._thread.start()

    def stop(self):
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def flowing_since(self, number):
        """When the last shard first decided on this event or a later one, or None."""
        if self.error:
            raise self.error
        firsts = [next((when for when, deciding in list(each) if deciding >= number), None) for each in self.arrivals]
        return None if None in firsts else max(firsts)

    def has(self, number):
        """Whether an event that was written lately is in the log."""
        return any(number in logged["number"] for log in self.logs for logged in log[-2000:])

    def _run(self):
        consumer = clients.reader(self.kafka, **{"reconnect.backoff.max.ms": 500})
        topics, shards = (self.kafka.packets, self.kafka.decisions), range(self.kafka.shards)
        consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for topic in topics for n in shards])
        try:
            while not self._stop.is_set():
                for message in consumer.consume(1000, 0.1):
                    if not message.error():
                        (self._packet if message.topic() == self.kafka.packets else self._decision)(message)
                self._publish()
        except Exception as error:
            self.error = error
        finally:
            consumer.close()

    def _packet(self, message):
        shard, record = message.partition(), packets.decode(message.value())
        assert message.offset() == self.copied[shard], "the tap has missed part of the log"
        self.records[shard].append(message.value())
        if isinstance(record, packets.Packet) and len(events := record.events):
            logged = np.empty(len(events), LOGGED)
            logged["number"], logged["failed"] = number_of(events.time), events.outcome
            logged["machine"] = np.array([NUMBERS[name] for name in events.subjects])[events.subject]
            self.logs[shard].append(logged)
        self.copied[shard] += 1

    def _decision(self, message):
        self.decisions.append(message.value())
        decision = json.loads(message.value())
        arrivals = self.arrivals[zlib.crc32(decision["machine"].encode()) % self.kafka.shards]
        number = int(number_of(decision["time"].removesuffix("Z")))
        if not arrivals or number > arrivals[-1][1]:
            arrivals.append((time.monotonic(), number))

    def _publish(self):
        scratch = self._file.with_suffix(".new")
        scratch.write_text(json.dumps(self.copied))
        scratch.replace(self._file)
