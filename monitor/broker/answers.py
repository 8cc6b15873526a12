"""What the workers make of an action, read from the topics that they write."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from confluent_kafka import Consumer, Message

from monitor.broker import clients
from monitor.broker.errors import BrokerError
from monitor.broker.reader import decode
from monitor.broker.settings import Kafka

Record = dict[str, Any]


class Answers:
    def __init__(self, kafka: Kafka, consumer: Consumer | None) -> None:
        self.kafka, self.consumer = kafka, consumer

    def wait(self, decided: Record, sent: Message, seconds: float) -> Record | None:
        """The next decision with the fields `decided`, or the invalid record of `sent`, which alone has a `detail`."""
        origin = {"topic": sent.topic(), "partition": sent.partition(), "offset": sent.offset()}
        deadline = time.monotonic() + seconds
        while self.consumer and time.monotonic() < deadline:
            with clients.uninterrupted():
                messages = self.consumer.consume(10_000, 0.05)
            for message in messages:
                wanted = origin if message.topic() == self.kafka.invalid else decided
                if (record := decode(message, Record)) and wanted.items() <= record.items():
                    return record
        return None


@contextmanager
def listening(kafka: Kafka) -> Iterator[Answers]:
    """Listen from now on to the decisions and the invalid topic. One that is missing or forbidden is left out."""
    ends = []
    with clients.connect(kafka) as admin:
        for topic in kafka.decisions, kafka.invalid:
            with suppress(BrokerError):
                ends += clients.end_offsets(kafka, admin, topic)
    if ends:
        with closing(clients.reader(kafka)) as consumer:
            consumer.assign(ends)
            yield Answers(kafka, consumer)
    else:
        yield Answers(kafka, None)
