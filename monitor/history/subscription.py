"""One topic as the follower reads it: from the stored offsets on, through outages and a topic that is made again."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from confluent_kafka import OFFSET_BEGINNING, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from monitor.broker import clients
from monitor.broker.errors import BrokerError, explain
from monitor.broker.reader import TopicReader
from monitor.broker.settings import Kafka
from monitor.history.folder import Gap, Progress

Take = Callable[[list[Message]], None]

RETRY_SECONDS = 1.0
CHECK_SECONDS = 5.0


class Subscription:
    """`progress` gives where a partition's offset is kept, and `lose` is told of records that Kafka deleted."""

    def __init__(
        self, kafka: Kafka, topic: str, progress: Callable[[int], Progress], lose: Callable[[int, Gap], None]
    ) -> None:
        self.kafka, self.topic = kafka, topic
        self._progress, self._lose = progress, lose
        self._reader: TopicReader | None = None
        self._admin: AdminClient | None = None
        self._clients = ExitStack()
        self._identity = ("", 0)  # the topic's id, and its number of partitions
        self._next_check = 0.0
        self.problem: str | None = None
        self.lag = 0  # records

    @property
    def caught_up(self) -> bool:
        """Whether it has read to the end since it connected, and is connected still."""
        reader = self._reader
        return reader is not None and not reader.behind and reader.connected

    def read(self, take: Take, timeout: float, most: int) -> int:
        """Hand up to `most` messages to `take`, and only then move the offsets past them. Return how many."""
        try:
            if time.monotonic() >= self._next_check:
                self._check()
            messages = self._reader.poll(timeout, most) if self._reader else []
        except (BrokerError, KafkaException) as error:
            is_worded = isinstance(error, BrokerError)
            self.fail(str(error if is_worded else explain(self.kafka, error.args[0], "Read", self.topic)))
            return 0
        if self._reader is None:
            time.sleep(timeout)
            return 0
        self._note_jumps(messages)
        take(messages)
        for partition, offset in {_partition(message): _offset(message) for message in messages}.items():
            self._progress(partition).offsets[self._key(partition)] = offset + 1
        self.problem = None if self._reader.connected else f"Kafka at {self.kafka.bootstrap} does not answer"
        self.lag = self._lag(self._reader)
        return len(messages)

    def fail(self, problem: str) -> None:
        """Disconnect, and soon start again from the offsets of what was taken."""
        self.close()
        self.problem, self._next_check = problem, time.monotonic() + RETRY_SECONDS

    def close(self) -> None:
        self._reader = self._admin = None
        self._clients.close()

    def _check(self) -> None:
        """Connect, or connect again if the topic is no longer the same: a new one starts again at offset 0."""
        if self._admin is None:
            self._admin = self._clients.enter_context(clients.connect(self.kafka))
        if not (partitions := clients.partition_count(self.kafka, self._admin, self.topic, "Read")):
            raise BrokerError(f"there is no topic {self.topic} yet: start `monitor run`, with [history] configured")
        identity = clients.topic_id(self.kafka, self._admin, self.topic), partitions
        if self._reader and identity != self._identity:
            self.close()
            return
        if self._reader is None:
            self._identity = identity
            self._skip_deleted(self._admin)
            self._reader = TopicReader(self.kafka, self.topic, lambda number: self._next(number) or OFFSET_BEGINNING)
            self._clients.callback(self._reader.close)
        self._next_check = time.monotonic() + CHECK_SECONDS

    def _skip_deleted(self, admin: AdminClient) -> None:
        earliest = {TopicPartition(self.topic, number): OffsetSpec.earliest() for number in range(self._identity[1])}
        for each, answer in admin.list_offsets(earliest, request_timeout=clients.PATIENCE).items():
            self._arrive_at(each.partition, answer.result().offset)

    def _note_jumps(self, messages: list[Message]) -> None:
        """Kafka may also delete records while they wait to be read."""
        for partition, offset in {_partition(message): _offset(message) for message in reversed(messages)}.items():
            self._arrive_at(partition, offset)

    def _arrive_at(self, partition: int, offset: int) -> None:
        expected = self._next(partition)
        if expected is not None and offset > expected:
            detail = (
                f"Kafka deleted offsets {expected} to {offset - 1} of {self.topic}[{partition}] before the console "
                "read them: keep that topic for longer"
            )
            self._lose(partition, Gap(detail=detail))
        if expected is None or offset > expected:
            self._progress(partition).offsets[self._key(partition)] = offset

    def _lag(self, reader: TopicReader) -> int:
        lag = 0
        for number in reader.partitions:
            _, end = reader.consumer.get_watermark_offsets(TopicPartition(self.topic, number), cached=True)
            lag += max(0, end - (self._next(number) or 0))
        return lag

    def _next(self, partition: int) -> int | None:
        return self._progress(partition).offsets.get(self._key(partition))

    def _key(self, partition: int) -> str:
        return f"{self._identity[0]}/{partition}"


def _partition(message: Message) -> int:
    return message.partition() or 0


def _offset(message: Message) -> int:
    return message.offset() or 0
