"""Reads one of the monitor's topics from outside. It joins no consumer group, so it disturbs no worker."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import msgspec
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, KafkaError, Message, TopicPartition

from monitor.broker import clients
from monitor.broker.errors import BrokerError, Unreachable, explain
from monitor.broker.settings import Kafka

SILENT_SECONDS = 3  # a broker answers a fetch ten times a second, even when it has nothing new
STALLED_SECONDS = 30


def decode(message: Message, form: Any) -> Any:
    """The message's JSON as the type `form`, or None if it is not one: somebody else may write to the topic."""
    try:
        return msgspec.json.decode(message.value() or b"", type=form)
    except (ValueError, msgspec.DecodeError):
        return None


class TopicReader:
    """Every partition of `topic`, each from the offset that `start` gives for its number. Close it after use.

    An offset that Kafka no longer has falls back to the earliest that it has.
    """

    def __init__(self, kafka: Kafka, topic: str, start: Callable[[int], int] = lambda _: OFFSET_BEGINNING) -> None:
        self.kafka, self.topic = kafka, topic
        with clients.connect(kafka) as admin:
            self.partitions = range(clients.partition_count(kafka, admin, topic, "Read"))
        if not self.partitions:
            raise BrokerError(f"there is no topic {topic} at {kafka.bootstrap}: start `monitor run` first")
        self.behind = set(self.partitions)  # the partitions whose end has never been reached
        self._silent_seconds = 0
        reports = {"enable.partition.eof": True, "statistics.interval.ms": 1000, "stats_cb": self._check_leaders}
        self.consumer = clients.reader(kafka, **reports, **{"reconnect.backoff.max.ms": 2000})
        self.consumer.assign([TopicPartition(topic, number, start(number)) for number in self.partitions])

    @property
    def connected(self) -> bool:
        """False once the leader of some partition has not answered for a few seconds."""
        return self._silent_seconds < SILENT_SECONDS

    def poll(self, timeout: float, most: int = 10_000) -> list[Message]:
        """Up to `most` messages, in order within each partition. With fewer, it waits for the whole timeout."""
        with clients.uninterrupted():
            messages = self.consumer.consume(most, timeout)
        for message in messages:
            if (error := message.error()) and error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise explain(self.kafka, error, "Read", self.topic)
            if error and error.code() == KafkaError._PARTITION_EOF:
                self.behind -= {message.partition()}
        return [message for message in messages if not message.error()]

    def close(self) -> None:
        self.consumer.close()

    def _check_leaders(self, report: str) -> None:
        """Called each second with librdkafka's statistics. Its errors show neither a hung broker nor a recovery."""
        statistics = msgspec.json.decode(report)
        answering = {
            broker["nodeid"]
            for broker in statistics["brokers"].values()
            if broker["state"] == "UP" and broker["rxidle"] < SILENT_SECONDS * 1e6 and broker["nodeid"] != -1
        }
        partitions = statistics["topics"].get(self.topic, {}).get("partitions", {})
        leaders = {partitions.get(str(number), {}).get("leader") for number in self.partitions}
        self._silent_seconds = 0 if leaders <= answering else self._silent_seconds + 1


def read_to_end(
    kafka: Kafka, topic: str, partition: int | None = None, start: int = OFFSET_BEGINNING
) -> Iterator[Message]:
    """All that the topic, or one of its partitions, holds now. Raises if some of it cannot be read."""

    def first_offset(number: int) -> int:
        return start if partition in (None, number) else OFFSET_END

    with closing(TopicReader(kafka, topic, first_offset)) as reader, clients.connect(kafka) as admin:
        ends = {end.partition: end.offset for end in clients.end_offsets(kafka, admin, topic)}
        unread = set(reader.partitions) if partition is None else {partition}
        deadline = time.monotonic() + STALLED_SECONDS
        while unread := unread & reader.behind:
            if not ends or time.monotonic() > deadline:
                raise Unreachable(f"cannot read all of topic {topic} from Kafka at {kafka.bootstrap}")
            for message in reader.poll(0.02, most=500):
                if (number := message.partition()) not in unread:
                    continue
                if (message.offset() or 0) < ends[number]:
                    yield message
                else:  # written since this began; a busy partition may never show its end
                    unread.remove(number)
                deadline = time.monotonic() + STALLED_SECONDS
