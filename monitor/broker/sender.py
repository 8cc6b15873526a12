"""Writes to a topic: in order within each partition, and every message acknowledged or reported."""

from collections.abc import Sequence
from types import TracebackType
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Message

from monitor.broker import clients
from monitor.broker.errors import BrokerError, explain
from monitor.broker.settings import Kafka
from monitor.events.native import HEADER

NEW_PARTITIONS = 4
DELIVERY_SECONDS = 60


class Sender:
    """Use it in a `with`, whose end waits for Kafka to acknowledge everything."""

    def __init__(
        self, kafka: Kafka, topic: str, create: bool, timeout: float = DELIVERY_SECONDS, largest: int = 1_000_000
    ) -> None:
        self.kafka, self.topic = kafka, topic
        self.delivered = 0
        self.last: Message  # the latest that Kafka has answered
        self.failure: KafkaError | None = None
        with clients.connect(kafka) as admin:
            self.created = not clients.partition_count(kafka, admin, topic, "Write")
            if self.created and not create:
                raise BrokerError(f"there is no topic {topic} at {kafka.bootstrap}: start `monitor run` first")
            if self.created:
                clients.create_topic(kafka, admin, topic, NEW_PARTITIONS)
        settings = {
            "on_delivery": self._report,
            "message.timeout.ms": int(1000 * timeout),
            "message.max.bytes": largest,
        }
        self.producer = clients.producer(kafka, **settings)

    def send(self, machine: str, event: bytes, headers: Sequence[tuple[str, bytes]] = ()) -> None:
        """Send one native event, keyed by its machine."""
        self.write(event, key=machine.encode(), headers=[HEADER, *headers])

    def write(self, value: bytes, **options: Any) -> None:
        """Send any message. `options` are those of `Producer.produce`."""
        # After a loss nothing more is sent, so that no later event overtakes the lost one.
        while not self.failure:
            try:
                self.producer.produce(self.topic, value, **options)
                return
            except BufferError:
                self.check(0.1)
            except KafkaException as error:
                self.failure = error.args[0]
        self.check()

    def check(self, timeout: float = 0) -> None:
        """Raises if some event was not delivered."""
        try:
            with clients.uninterrupted():
                self.producer.poll(timeout)
        except KafkaException as error:
            self.failure = self.failure or error.args[0]
        if self.failure:
            raise explain(self.kafka, self.failure, "Write", self.topic)

    def _report(self, error: KafkaError | None, message: Message) -> None:
        self.last = message
        self.delivered += 0 if error else 1
        self.failure = self.failure or error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            while len(self.producer):
                self.check(0.05)
            self.check()
        finally:
            self.producer.purge()
            self.producer.close()
