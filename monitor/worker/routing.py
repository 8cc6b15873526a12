"""The route agent's work: opening the input partitions, routing, and committing offsets."""

import asyncio
import logging
import time
from collections.abc import Collection, Sequence

from aiokafka import TopicPartition
from aiokafka.errors import AuthenticationFailedError, GroupAuthorizationFailedError, KafkaError

from monitor.broker.errors import Unreachable
from monitor.config import Config
from monitor.events.messages import MessageParser
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.merge import PartitionBuffer
from monitor.pipeline.packets import Origin, Partition
from monitor.pipeline.parsing import Routed
from monitor.pipeline.route import Router
from monitor.pipeline.routers import Routers
from monitor.worker.clock import now
from monitor.worker.driver import Consumer
from monitor.worker.fetched import Polled
from monitor.worker.publisher import Publisher
from monitor.worker.starts import commit_metadata, offset_ranges, start_of
from monitor.worker.topics import TopicInfo, Topics

log = logging.getLogger(__name__)

TOPIC_ID_CACHE = 0.5  # seconds for which a topic's id is taken to hold
FEW = 2000  # messages
COMMIT_TIMEOUT = 5.0
RETRY_AFTER = 2.0  # seconds, when the schema registry is away
REPORT_EVERY = 1.0  # seconds between reports of progress while a backlog waits for some router


class Routing:
    def __init__(
        self, config: Config, consumer: Consumer, publisher: Publisher, topics: Topics, metrics: WorkerMetrics
    ) -> None:
        self.kafka, self.consumer, self.publisher = config.kafka, consumer, publisher
        self.topics, self.metrics = topics, metrics
        self.router = Router(self.kafka, MessageParser(config.input), {})
        self.buffers: dict[TopicPartition, PartitionBuffer] = {}
        self.described: dict[str, TopicInfo] = {}  # the topics as they were when `buffers` was made
        self.may_block = config.input.schema_registry is not None  # parsing may have to ask the registry
        self.busy = False  # the last step routed something, and there is more
        self.stale = False  # an input is no longer what it was: `open` again
        self.unavailable = ""  # `Routed.unavailable` of the last round
        self._names: set[str] = set()
        self._changed: set[str] = set()
        self._verified = self._reported = self._retry_at = 0.0
        self._sending: asyncio.Task[None] | None = None
        self._committed: dict[Origin, int] = {}
        self._goal: tuple[int, dict[Partition, int]] | None = None  # a backlog, and the offsets at which it is finished

    async def open(self, partitions: Collection[TopicPartition], inputs: Collection[str]) -> None:
        """Start from the group's offsets, dropping all that was fetched and not routed."""
        self._names = {partition.topic for partition in partitions}
        self.described = await self.topics.describe({*self._names, *inputs, self.kafka.actions})
        every = {TopicPartition(name, n) for name, topic in self.described.items() for n in range(topic.partitions)}
        own = sorted(every.intersection(partitions))
        starts, ends = await self._starts(own) if own else ({}, {})
        max_bytes = self.topics.max_bytes[self.kafka.packets]
        self.router = Router(self.kafka, self.router.parser, starts, every.difference(own), max_bytes)
        self.buffers = dict(zip(own, self.router.buffers, strict=True))
        self.stale, self._changed, self._committed, self._goal = False, set(), {}, None
        await self._acknowledged()
        await self.publisher.packets(self.router.introduce(now(), ends))
        await self.commit(self.router.positions())

    def notice(self, inputs: dict[str, TopicInfo]) -> None:
        """Take note of the input topics as they are now."""
        self._changed |= {name for name in self._names if inputs.get(name) != self.described.get(name)}
        self.stale |= bool(self._changed)

    def positions(self) -> dict[TopicPartition, int]:
        return {partition: buffer.fetched for partition, buffer in self.buffers.items()}

    def full(self) -> set[TopicPartition]:
        return {partition for partition, buffer in self.buffers.items() if buffer.full}

    def offer(self, polled: Polled, interrupted: bool) -> None:
        """`interrupted` says that the worker was out of touch, so that input may have piled up for any router."""
        for partition, buffer in self.buffers.items():
            buffer.offer(polled.pieces.get(partition, ()), polled.ends.get(partition))
        if interrupted and self.router.pace.others:
            self.router.pace.begin(now())
        self.busy = False

    @property
    def has_input(self) -> bool:
        return any(buffer.position < buffer.fetched for buffer in self.buffers.values())

    async def step(self, views: Sequence[Routers]) -> None:
        """Route one round. Its records travel while the next is parsed, but are acknowledged before that is sent.

        `views` is what the logs of this worker's shards tell of all routers.
        """
        if time.monotonic() < self._retry_at or self.router.pace.must_wait(views) or not await self._unchanged():
            return
        # Most of routing, and of judging, frees the GIL. A few messages are not worth waking another thread.
        is_few = sum(buffer.fetched - buffer.position for buffer in self.router.buffers) < FEW and not self.may_block
        routed = self.router.route(now()) if is_few else await asyncio.to_thread(self.router.route, now())
        self.unavailable = routed.unavailable
        if routed.unavailable:
            log.warning("waiting for the schema registry: %s", routed.unavailable)
            self._retry_at = time.monotonic() + RETRY_AFTER
        await self._acknowledged()
        self._sending = asyncio.create_task(self._send(routed))
        self.busy = routed.messages > 0 and any(buffer.packed for buffer in self.router.buffers)

    async def report(self, views: Sequence[Routers], informed: bool) -> None:
        """Tell the logs when a backlog is finished, and meanwhile that this router is alive.

        A worker that is not `informed`, being up to date with no log, cannot hear of other routers' backlogs. It
        answers at intervals instead.
        """
        if not self.buffers:
            return
        pace = self.router.pace
        pace.join(max((view.backlog for view in views), default=0))
        due = time.monotonic() - self._reported > REPORT_EVERY
        unasked = due and bool(pace.others) and not informed
        finished = (pace.catching_up or unasked) and await self._finish_backlog()
        if finished or (due and pace.others and (pace.catching_up or any(view.waiting for view in views))):
            self._reported = time.monotonic()
            await self.flush(every_shard=True)

    async def flush(self, every_shard: bool = False) -> dict[Origin, int]:
        """Returns the offsets that are safe to commit: every shard's log covers them."""
        await self._acknowledged()
        wave, offsets = self.router.flush(now(), every_shard), self.router.positions()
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

    async def _finish_backlog(self) -> bool:
        """Asks the broker where the partitions end, since the last fetch may have been answered long ago."""
        if not self._reached_goal() and self.router.is_drained(now()):
            self._goal = max(now(), self.router.pace.backlog), await self.topics.ends(self.buffers)
        if not (self._goal and self._reached_goal()):
            return False
        self.router.pace.finish(self._goal[0])
        self._goal = None
        return True

    def _reached_goal(self) -> bool:
        positions = {origin.place: offset for origin, offset in self.router.positions().items()}
        return self._goal is not None and all(positions[each] >= end for each, end in self._goal[1].items())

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

    async def _starts(self, partitions: list[TopicPartition]) -> tuple[dict[Origin, int], dict[Origin, int]]:
        """Where to start reading each partition, and where it ends now."""
        committed, starts, ends = await self.consumer.committed(partitions), {}, {}
        found = await self.consumer.call(lambda client: offset_ranges(client, partitions, self.kafka.since))
        for partition, offsets in found.items():
            topic, number = partition
            start = start_of(Origin(topic, number, self.described[topic].id), committed.get(partition), offsets)
            if start.lost:
                log.error("%s[%d] has lost its last %d offsets, which had been read", topic, number, start.lost)
                self.metrics.count_lost(start.lost)
            starts[start.origin], ends[start.origin] = start.offset, offsets.end
        return starts, ends
