"""The route agent's work: opening the input partitions, routing, and committing offsets."""

import asyncio
import logging
import time
from collections.abc import Collection

from aiokafka import TopicPartition
from aiokafka.errors import AuthenticationFailedError, GroupAuthorizationFailedError, KafkaError

from monitor.broker.errors import Unreachable
from monitor.config import Config
from monitor.events.messages import MessageParser
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.merge import PartitionBuffer
from monitor.pipeline.packets import Origin
from monitor.pipeline.route import Routed, Router
from monitor.worker.clock import now
from monitor.worker.driver import Consumer
from monitor.worker.fetched import Polled
from monitor.worker.publisher import Publisher
from monitor.worker.starts import commit_metadata, offset_ranges, start_of
from monitor.worker.topics import TopicInfo, Topics

log = logging.getLogger(__name__)

TOPIC_ID_CACHE = 0.5  # seconds for which a topic's id is taken to hold
COMMIT_TIMEOUT = 5.0


class Routing:
    def __init__(
        self, config: Config, consumer: Consumer, publisher: Publisher, topics: Topics, metrics: WorkerMetrics
    ) -> None:
        self.kafka, self.consumer, self.publisher = config.kafka, consumer, publisher
        self.topics, self.metrics = topics, metrics
        self.router = Router(MessageParser(config.input), self.kafka.shards, {})
        self.buffers: dict[TopicPartition, PartitionBuffer] = {}
        self.described: dict[str, TopicInfo] = {}  # the topics as they were when `buffers` was made
        self.busy = False  # the last step routed something, and there is more
        self.stale = False  # an input is no longer what it was: `open` again
        self._names: set[str] = set()
        self._changed: set[str] = set()
        self._verified = 0.0
        self._sending: asyncio.Task[None] | None = None
        self._committed: dict[Origin, int] = {}

    async def open(self, partitions: Collection[TopicPartition]) -> None:
        """Start from the group's offsets, dropping all that was fetched and not routed."""
        self._names = {partition.topic for partition in partitions}
        self.described = described = await self.topics.describe(self._names)
        existing = sorted(p for p in partitions if p.topic in described and p.partition < described[p.topic].partitions)
        starts = await self._starts(existing) if existing else {}
        self.router = Router(self.router.parser, self.kafka.shards, starts, self.kafka.actions)
        self.buffers = dict(zip(existing, self.router.buffers, strict=True))
        self.stale, self._changed, self._committed = False, set(), {}
        await self.commit(await self.flush())

    def notice(self, inputs: dict[str, TopicInfo]) -> None:
        """Take note of the input topics as they are now."""
        self._changed |= {name for name in self._names if inputs.get(name) != self.described.get(name)}
        self.stale |= bool(self._changed)

    def positions(self) -> dict[TopicPartition, int]:
        return {partition: buffer.fetched for partition, buffer in self.buffers.items()}

    def full(self) -> set[TopicPartition]:
        return {partition for partition, buffer in self.buffers.items() if buffer.full}

    def offer(self, polled: Polled) -> bool:
        """Returns whether there is anything to route."""
        for partition, buffer in self.buffers.items():
            buffer.offer(polled.pieces.get(partition, ()), polled.ends.get(partition))
        self.busy = False
        return any(buffer.position < buffer.fetched for buffer in self.router.buffers)

    async def step(self) -> None:
        """Route one round. Its records travel while the next is parsed, but are acknowledged before that is sent."""
        if not await self._unchanged():
            return
        routed = self.router.route(now())
        await self._acknowledged()
        self._sending = asyncio.create_task(self._send(routed))
        self.busy = routed.messages > 0 and any(buffer.packed for buffer in self.router.buffers)

    async def flush(self) -> dict[Origin, int]:
        """The offsets that are safe to commit: every shard's log covers them."""
        await self._acknowledged()
        wave, offsets = self.router.flush()
        await self.publisher.packets(wave)
        return offsets

    async def commit(self, offsets: dict[Origin, int]) -> None:
        """A commit that fails costs nothing but repeats, which judge drops."""
        commits = {
            TopicPartition(origin.topic, origin.partition): (offset, commit_metadata(origin))
            for origin, offset in offsets.items()
            if origin.topic not in self._changed  # aiokafka would keep trying for a topic that is gone
        }
        if offsets == self._committed or not commits:
            return
        try:
            await asyncio.wait_for(self.consumer.call(lambda client: client.commit(commits)), COMMIT_TIMEOUT)
            self._committed = offsets
        except (GroupAuthorizationFailedError, AuthenticationFailedError):
            raise
        except (KafkaError, TimeoutError) as error:
            log.info("offsets were not committed this time: %s", type(error).__name__)

    async def _acknowledged(self) -> None:
        if self._sending:
            await asyncio.shield(self._sending)

    async def _send(self, routed: Routed) -> None:
        for wave in routed.waves:
            await self.publisher.packets(wave)
        await self.publisher.invalid(routed.invalid)
        self.metrics.records.labels("route").inc(routed.messages)
        self.metrics.skipped.inc(routed.skipped)

    async def _unchanged(self) -> bool:
        """Fetches name a topic, not its id. One that was made again would pass its messages off as the old one's."""
        if (asked := time.monotonic()) - self._verified > TOPIC_ID_CACHE:
            try:
                self.notice(await self.topics.describe(self._names))
            except Unreachable:
                return False
            self._verified = asked
        return not self.stale

    async def _starts(self, partitions: list[TopicPartition]) -> dict[Origin, int]:
        committed, starts = await self.consumer.committed(partitions), {}
        found = await self.consumer.call(lambda client: offset_ranges(client, partitions, self.kafka.since))
        for partition, offsets in found.items():
            topic, number = partition
            start = start_of(Origin(topic, number, self.described[topic].id), committed.get(partition), offsets)
            if start.lost:
                log.error("%s[%d] has lost its last %d offsets, which had been read", topic, number, start.lost)
                self.metrics.count_lost(start.lost)
            starts[start.origin] = start.offset
        return starts
