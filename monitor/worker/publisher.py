"""Sends that are known to have arrived. Faust's own only log a failure."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import msgspec
from aiokafka.errors import (
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
)
from faust.types import ProducerT

from monitor.broker.errors import BrokerError, missing_acl
from monitor.broker.settings import Kafka
from monitor.core.results import Decision
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.invalid import KEPT_BYTES, Invalid
from monitor.pipeline.packing import Wave
from monitor.pipeline.snapshots import ChunkKey
from monitor.worker.driver import Outgoing, send
from monitor.worker.topics import Topics

log = logging.getLogger(__name__)

DELIVERY_TIMEOUT = 120.0  # seconds
BATCH_BYTES = 512 << 10  # for one partition at a time

T = TypeVar("T")


class TooLarge(BrokerError):
    """A topic refuses a single record for its size."""


class Publisher:
    """Each method returns once all in-sync replicas have its records, or raises. A record may arrive twice."""

    def __init__(self, kafka: Kafka, producer: ProducerT, topics: Topics, metrics: WorkerMetrics) -> None:
        self.kafka, self.producer, self.topics, self.metrics = kafka, producer, topics, metrics
        self._batch_bytes: dict[str, int] = defaultdict(lambda: BATCH_BYTES)  # lowered when a topic refuses that much
        self._kept_bytes = KEPT_BYTES  # of an invalid message; lowered likewise
        self._invalid_lock = asyncio.Lock()  # route's records and judge's would share a batch, and its limit

    async def packets(self, wave: Wave) -> None:
        await self.deliver(self.kafka.packets, [Outgoing(None, data, shard) for shard, data in wave.items()])

    async def snapshots(self, chunks: dict[ChunkKey, bytes] | dict[ChunkKey, None]) -> None:
        """Write to the table's changelog. A value of None deletes."""
        records = [Outgoing(key.encode(), value, key.shard) for key, value in chunks.items()]
        await self.deliver(self.kafka.snapshots, records)

    async def history(self, records: Sequence[tuple[int, bytes]]) -> None:
        await self.deliver(self.kafka.history, [Outgoing(None, data, shard) for shard, data in records])

    async def decisions(self, decisions: Sequence[Decision]) -> None:
        for some in _in_groups(decisions, 2000):
            records = [Outgoing(decision.machine.encode(), msgspec.json.encode(decision)) for decision in some]
            await self.deliver(self.kafka.decisions, records)
        for kind, count in Counter(decision.kind for decision in decisions).items():
            self.metrics.decisions.labels(kind).inc(count)

    async def invalid(self, records: Sequence[Invalid], counted: bool = True) -> None:
        for some in _in_groups(records, 500):
            async with self._invalid_lock:
                await self._deliver_invalid(some)
        if counted:
            self._count_invalid(records)

    async def deliver(self, topic: str, records: Sequence[Outgoing]) -> None:
        """Send in batches that the topic takes. Kafka's limit on a message applies to a whole batch."""
        while records:
            count = _fitting(records, self._batch_bytes[topic])
            try:
                await self._deliver_batch(topic, records[:count])
                records = records[count:]
            except TooLarge:
                if count == _fitting(records, 0):
                    raise
                self._batch_bytes[topic] //= 2

    async def _deliver_invalid(self, records: Sequence[Invalid]) -> None:
        while True:
            values = [msgspec.json.encode(record.shortened(self._kept_bytes)) for record in records]
            try:
                return await self.deliver(self.kafka.invalid, [Outgoing(None, value) for value in values])
            except TooLarge:
                if not self._kept_bytes:
                    raise
                self._kept_bytes //= 4

    def _count_invalid(self, records: Sequence[Invalid]) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        for record in records:
            counts[record.reason, record.machine] += record.count
        for (reason, machine), count in counts.items():
            self.metrics.count_invalid(reason, count, machine)
        for example in {record.reason: record for record in reversed(records)}.values():
            where = f"{example.topic}[{example.partition}] offset {example.offset}"
            text = "invalid input goes to %s, such as %s: %s"
            log.warning(text, self.kafka.invalid, where, example.detail, extra={"kind": example.reason})

    async def _deliver_batch(self, topic: str, records: Sequence[Outgoing]) -> None:
        deadline = time.monotonic() + DELIVERY_TIMEOUT
        while error := await self._attempt(topic, records):
            if isinstance(error, TopicAuthorizationFailedError):
                raise missing_acl(self.kafka, "Write", "topic", topic)
            if isinstance(error, MessageSizeTooLargeError | RecordListTooLargeError):
                raise TooLarge(f"cannot write to topic {topic}: a record is over its limit; raise max.message.bytes")
            temporary = isinstance(error, KafkaTimeoutError) or (isinstance(error, KafkaError) and error.retriable)
            gone = isinstance(error, UnknownTopicOrPartitionError)
            cause = "it has been deleted, or the broker does not know it" if gone else error
            if not temporary or time.monotonic() > deadline:
                raise BrokerError(f"cannot write to topic {topic}: {cause}. A restart goes on from what was written")
            log.warning("cannot write to topic %s yet: %s", topic, cause)
            if gone and topic not in (self.kafka.packets, self.kafka.snapshots):
                await self.topics.make_again(topic)
            await asyncio.sleep(0.5)

    async def _attempt(self, topic: str, records: Sequence[Outgoing]) -> BaseException | None:
        receipts, refused = [], None
        try:
            async for receipt in send(self.producer, topic, records):
                receipts.append(receipt)
        except KafkaError as error:
            refused = error
        results = await asyncio.gather(*receipts, return_exceptions=True)
        return next((result for result in results if isinstance(result, BaseException)), refused)


def _in_groups(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _fitting(records: Sequence[Outgoing], limit: int) -> int:
    """How many of the first records give no partition more than `limit` bytes. Each partition may have one."""
    sizes: dict[int | None, int] = {}
    for count, (key, value, partition) in enumerate(records):
        size = sizes.get(partition, 0) + len(key or b"") + len(value or b"")
        if size > limit and partition in sizes:
            return count
        sizes[partition] = size
    return len(records)
