"""What the workers make of an action, read from the topics that they write."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import msgspec
from confluent_kafka import Consumer, Message

from monitor.broker import clients
from monitor.broker.errors import BrokerError
from monitor.broker.settings import Kafka

Record = dict[str, Any]
KINDS = {"reset": "reset", "retire": "retired", "close": "lot"}  # the decision that follows; a pause has none


class Answers:
    def __init__(self, kafka: Kafka, consumer: Consumer | None) -> None:
        self.kafka, self.consumer = kafka, consumer

    def wait(self, event: Record, sent: Message, seconds: float) -> Record | None:
        """The decision that the action led to, or its record on the invalid topic, which alone has a `detail`."""
        decided = {"machine": event["machine"], "kind": KINDS.get(event["action"])}
        decided |= {key: event[key] for key in ("characteristic", "stream", "lot") if key in event}
        origin = {"topic": sent.topic(), "partition": sent.partition(), "offset": sent.offset()}
        deadline = time.monotonic() + seconds
        while self.consumer and time.monotonic() < deadline:
            with clients.uninterrupted():
                messages = self.consumer.consume(10_000, 0.05)
            for message in messages:
                wanted, record = origin if message.topic() == self.kafka.invalid else decided, _record(message)
                if wanted.items() <= record.items():
                    return record
        return None


def _record(message: Message) -> Record:
    with suppress(ValueError, msgspec.DecodeError):  # somebody else's message
        return {} if message.error() else msgspec.json.decode(message.value() or b"", type=Record)
    return {}


@contextmanager
def listening(kafka: Kafka) -> Iterator[Answers]:
    """From now on, to those of the two topics that exist and may be read: sending needs neither."""
    ends = []
    with clients.connect(kafka) as admin:
        for topic in kafka.decisions, kafka.invalid:
            with suppress(BrokerError):
                ends += clients.end_offsets(kafka, admin, topic)
    if not ends:
        yield Answers(kafka, None)
        return
    with closing(clients.reader(kafka)) as consumer:
        consumer.assign(ends)
        yield Answers(kafka, consumer)
