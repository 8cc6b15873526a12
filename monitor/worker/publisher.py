"""Sends that are known to have arrived. Faust's own only log a failure."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from aiokafka.errors import KafkaError, KafkaTimeoutError, TopicAuthorizationFailedError, UnknownTopicOrPartitionError
from faust.exceptions import ProducerSendError
from faust.types import ProducerT

from monitor.broker.errors import BrokerError, missing_acl
from monitor.broker.settings import Kafka
from monitor.core.results import Decision
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.route import Wave
from monitor.pipeline.snapshots import ChunkKey
from monitor.worker.topics import Topics

log = logging.getLogger(__name__)

DELIVERY_TIMEOUT = 120.0  # seconds


class Outgoing(NamedTuple):
    key: bytes | None
    value: bytes | None
    partition: int | None = None


class Publisher:
    """Each method returns once all in-sync replicas have its records, or raises. A record may arrive twice."""

    def __init__(self, kafka: Kafka, producer: ProducerT, topics: Topics, metrics: WorkerMetrics) -> None:
        self.kafka, self.producer, self.topics, self.metrics = kafka, producer, topics, metrics

    async def packets(self, wave: Wave) -> None:
        await self.deliver(self.kafka.packets, [Outgoing(None, data, shard) for shard, data in wave.items()])

    async def snapshots(self, chunks: dict[ChunkKey, bytes] | dict[ChunkKey, None]) -> None:
        """Write to the table's changelog. A value of None deletes."""
        records = [Outgoing(key.encode(), value, key.shard) for key, value in chunks.items()]
        await self.deliver(self.kafka.snapshots, records)

    async def decisions(self, decisions: Sequence[Decision]) -> None:
        records = [Outgoing(decision.machine.encode(), msgspec.json.encode(decision)) for decision in decisions]
        await self.deliver(self.kafka.decisions, records)
        for decision in decisions:
            self.metrics.decisions.labels(decision.kind).inc()

    async def invalid(self, records: Sequence[Invalid], counted: bool = True) -> None:
        await self.deliver(self.kafka.invalid, [Outgoing(None, msgspec.json.encode(record)) for record in records])
        if records and counted:
            for record in records:
                self.metrics.count_invalid(record.reason, record.count, record.machine)
            first = records[0]
            where = f"{first.topic}[{first.partition}] offset {first.offset}"
            log.warning("invalid input goes to %s, such as %s: %s", self.kafka.invalid, where, first.detail)

    async def deliver(self, topic: str, records: Sequence[Outgoing]) -> None:
        deadline = time.monotonic() + DELIVERY_TIMEOUT
        while records and (error := await self._attempt(topic, records)):
            if isinstance(error, TopicAuthorizationFailedError):
                raise missing_acl(self.kafka, "Write", "topic", topic)
            temporary = isinstance(error, KafkaTimeoutError) or (isinstance(error, KafkaError) and error.retriable)
            gone = isinstance(error, UnknownTopicOrPartitionError)
            cause = "it has been deleted, or the broker does not know it" if gone else error
            if not temporary or time.monotonic() > deadline:
                raise BrokerError(f"cannot write to topic {topic}: {cause}. A restart goes on from what was written")
            log.warning("cannot write to topic %s yet: %s", topic, cause)
            if gone and topic in (self.kafka.decisions, self.kafka.invalid):
                await self.topics.make_again(topic)
            await asyncio.sleep(0.5)

    async def _attempt(self, topic: str, records: Sequence[Outgoing]) -> BaseException | None:
        receipts, refused = [], None
        try:
            for key, value, partition in records:
                receipts.append(await self.producer.send(topic, key, value, partition, None, None))
        except ProducerSendError as error:
            refused = error.__cause__
        results = await asyncio.gather(*receipts, return_exceptions=True)
        return next((result for result in results if isinstance(result, BaseException)), refused)
