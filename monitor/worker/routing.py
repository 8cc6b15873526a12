"""The route agent's work: where each input partition starts, routing, and committing offsets."""

import asyncio
import logging
import time
from collections.abc import Collection

from aiokafka import TopicPartition
from aiokafka.errors import AuthenticationFailedError, GroupAuthorizationFailedError, KafkaError
from aiokafka.structs import OffsetAndMetadata

from monitor.broker.errors import Unreachable
from monitor.config import Config
from monitor.events.messages import MessageParser
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.merge import Feed
from monitor.pipeline.packets import Source
from monitor.pipeline.route import Routed, Router
from monitor.worker.clock import now
from monitor.worker.driver import Consumer
from monitor.worker.fetched import Polled
from monitor.worker.sender import Sender
from monitor.worker.topics import Topic, Topics

log = logging.getLogger(__name__)

TRUSTED = 0.5  # seconds for which a topic's id is taken to hold
COMMIT_PATIENCE = 5.0


class Routing:
    def __init__(
        self, config: Config, consumer: Consumer, sender: Sender, topics: Topics, metrics: WorkerMetrics
    ) -> None:
        self.kafka, self.consumer, self.sender = config.kafka, consumer, sender
        self.topics, self.metrics = topics, metrics
        self.router = Router(MessageParser(config.input), self.kafka.shards, {})
        self.feeds: dict[TopicPartition, Feed] = {}
        self.described: dict[str, Topic] = {}  # the topics as they were when `feeds` was made
        self.busy = False  # the last step routed something, and there is more
        self.stale = False  # an input is no longer what it was: `open` again
        self._names: set[str] = set()
        self._changed: set[str] = set()
        self._verified = 0.0
        self._sending: asyncio.Task[None] | None = None
        self._committed: dict[Source, int] = {}

    async def open(self, partitions: Collection[TopicPartition]) -> None:
        """Start from the group's offsets, dropping all that was fetched and not routed."""
        self._names = {partition.topic for partition in partitions}
        self.described = described = await self.topics.describe(self._names)
        existing = sorted(p for p in partitions if p.topic in described and p.partition < described[p.topic].partitions)
        starts = await self._starts(existing) if existing else {}
        self.router = Router(self.router.parser, self.kafka.shards, starts)
        self.feeds = dict(zip(existing, self.router.feeds, strict=True))
        self.stale, self._changed, self._committed = False, set(), {}
        await self.commit(await self.settle())

    def notice(self, inputs: dict[str, Topic]) -> None:
        """Take note of the input topics as they are now."""
        self._changed |= {name for name in self._names if inputs.get(name) != self.described.get(name)}
        self.stale |= bool(self._changed)

    def positions(self) -> dict[TopicPartition, int]:
        return {partition: feed.fetched for partition, feed in self.feeds.items()}

    def full(self) -> set[TopicPartition]:
        return {partition for partition, feed in self.feeds.items() if feed.full}

    def offer(self, polled: Polled) -> bool:
        """Returns whether there is anything to route."""
        for partition, feed in self.feeds.items():
            feed.offer(polled.pieces.get(partition, ()), polled.ends.get(partition))
        self.busy = False
        return any(feed.position < feed.fetched for feed in self.router.feeds)

    async def step(self) -> None:
        """Route one round. Its records travel while the next is parsed, but are acknowledged before that is sent."""
        if not await self._unchanged():
            return
        routed = self.router.route(now())
        await self._acknowledged()
        self._sending = asyncio.create_task(self._send(routed))
        self.busy = routed.messages > 0 and any(feed.packed for feed in self.router.feeds)

    async def settle(self) -> dict[Source, int]:
        """The offsets that are safe to commit: every shard's log covers them."""
        await self._acknowledged()
        wave, offsets = self.router.settle()
        await self.sender.packets(wave)
        return offsets

    async def commit(self, offsets: dict[Source, int]) -> None:
        """A commit that fails costs nothing but repeats, which judge drops."""
        noted = {
            TopicPartition(source.topic, source.partition): (offset, f"{source.topic_id} {source.epoch}")
            for source, offset in offsets.items()
            if source.topic not in self._changed  # aiokafka would keep trying for a topic that is gone
        }
        if offsets == self._committed or not noted:
            return
        try:
            await asyncio.wait_for(self.consumer.call(lambda client: client.commit(noted)), COMMIT_PATIENCE)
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
            await self.sender.packets(wave)
        await self.sender.invalid(routed.invalid)
        self.metrics.records.labels("route").inc(routed.messages)
        self.metrics.skipped.inc(routed.skipped)

    async def _unchanged(self) -> bool:
        """Fetches name a topic, not its id. One that was made again would pass its messages off as the old one's."""
        if (asked := time.monotonic()) - self._verified > TRUSTED:
            try:
                self.notice(await self.topics.describe(self._names))
            except Unreachable:
                return False
            self._verified = asked
        return not self.stale

    async def _starts(self, partitions: list[TopicPartition]) -> dict[Source, int]:
        call = self.consumer.call
        committed = await self.consumer.committed(partitions)
        first = await call(lambda client: client.beginning_offsets(partitions))
        ends = await call(lambda client: client.end_offsets(partitions))
        fresh = first
        if self.kafka.since:
            since = dict.fromkeys(partitions, max(0, int(self.kafka.since.timestamp() * 1000)))
            found = await call(lambda client: client.offsets_for_times(since))
            fresh = {p: found[p].offset if found[p] else ends[p] for p in partitions}
        return dict(self._start(p, committed.get(p), fresh[p], first[p], ends[p]) for p in partitions)

    def _start(
        self, partition: TopicPartition, committed: OffsetAndMetadata | None, fresh: int, first: int, end: int
    ) -> tuple[Source, int]:
        """A start past the committed offset leaves a gap, which judge reports: only it knows what it has had."""
        source = Source(partition.topic, partition.partition, self.described[partition.topic].id)
        if committed is None:
            return source, fresh
        topic_id, _, epoch = (committed.metadata or "").partition(" ")
        if not epoch.isdecimal():  # set with Kafka's own tools
            return source, min(max(committed.offset, first), end)
        if topic_id != source.topic_id:
            return source, fresh
        if committed.offset <= end:
            return source._replace(epoch=int(epoch)), max(committed.offset, first)
        log.error("%s[%d] has lost its end: it stops at offset %d, and %d was read", *partition, end, committed.offset)
        self.metrics.count_lost(committed.offset - end)
        return source._replace(epoch=int(epoch) + 1), end
