"""One member of the group: rounds of fetching, routing and judging, the housekeeping between them, and rebalances."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from monitor.broker.errors import BrokerError, Unreachable
from monitor.config import Config
from monitor.core.stored import profile_records
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.packets import Configure, encode
from monitor.worker.app import Agent, make_app, make_table
from monitor.worker.clock import now
from monitor.worker.fetched import Polled
from monitor.worker.judging import Judging
from monitor.worker.problems import Problems
from monitor.worker.publisher import Publisher
from monitor.worker.retirement import Retirement
from monitor.worker.routing import Routing
from monitor.worker.topics import TopicInfo, Topics

log = logging.getLogger(__name__)

HOUSEKEEPING_EVERY = 5.0  # seconds between commits, and between looks for new topics and idle tracks
UNHEALTHY_AFTER = 15.0  # seconds without progress after which the worker is unhealthy
EXIT_AFTER = 600.0  # and after which it exits, since a restart may help
POLL_WAIT = 0.5  # seconds
INTERRUPTED_AFTER = 1.5  # seconds between two fetches, after which the input counts as a backlog


class Worker:
    """Runs until `stop` is called or `failed` holds an error. It is the `driver.GroupMember` of its Faust app."""

    def __init__(
        self, config: Config, topics: Topics, inputs: dict[str, TopicInfo], metrics: WorkerMetrics, problems: Problems
    ) -> None:
        self.config, self.kafka, self.topics, self.metrics = config, config.kafka, topics, metrics
        self.app = app = make_app(self.kafka, self)
        self.table = make_table(app, self.kafka, lambda number: number in self.judging.shards)
        self.route, self.judge = Agent(app, "route"), Agent(app, "judge")
        self.publisher = Publisher(self.kafka, app.producer, topics, metrics)
        self.routing = Routing(config, app.consumer, self.publisher, topics, metrics)
        self.judging: Judging = Judging(self.kafka, app.consumer, self.publisher, topics, self.table, metrics)
        self.retirement = Retirement(self.judging)
        self.failed: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self.inputs, self.problems = inputs, problems
        self.running = False  # false from the start of a rebalance until all that it brought is loaded
        self.progress = 0.0  # when a round last ended with every partition heard from
        self._polled_at = 0.0
        self._partitions: set[TopicPartition] | None = None  # None during a rebalance
        self._opening: asyncio.Task[None] | None = None
        self._ends: dict[TopicPartition, int | None] = {}
        self._configured = self._stopping = False
        self._seconds_unhealthy = 0  # seconds
        self._lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        often = min(HOUSEKEEPING_EVERY, self.kafka.snapshot_every)
        self._spawn(self.app.start())
        self._spawn(self._rounds())
        self._spawn(self._every(often, self._commit))
        self._spawn(self._every(min(1.0, often), self._checkpoint))
        self._spawn(self._every(1.0, self.judging.count_tracks))
        self._spawn(self._follow_inputs())
        self._spawn(self._every(often, lambda: self.retirement.retire_idle(self.inputs)))
        self._spawn(self._watch())

    async def stop(self) -> None:
        self._stopping = True
        await self.release()

    @property
    def healthy(self) -> bool:
        return time.time() - max(self.progress, self.judging.published) < UNHEALTHY_AFTER and not self.failed.done()

    def lag(self) -> dict[str, int]:
        routed = {partition: buffer.position for partition, buffer in self.routing.buffers.items()}
        return {
            stage: sum(max(0, (self._ends.get(partition) or 0) - offset) for partition, offset in positions.items())
            for stage, positions in (("route", routed), ("judge", self.judging.judged()))
        }

    # The group: see `driver.GroupMember`.

    def wanted_topics(self) -> set[str]:
        return {*self.inputs, self.kafka.actions, self.kafka.packets, self.kafka.snapshots}

    async def release(self) -> None:
        """Stop, and leave as little as possible for the next owner to do again. Any shard may be about to leave."""
        self._partitions = None
        if self._opening:
            self._opening.cancel()
        try:
            async with self._exclusive():
                was_running, self.running = self.running, False
                if was_running:
                    await self.routing.commit(await self.routing.flush())
                    for shard in [shard for shard in self.judging.shards.values() if shard.changed]:
                        await self.judging.save(shard, self.judging.snapshot(shard))
        except Exception as error:  # aiokafka would only log it
            self._fail(error)

    def assigned(self, partitions: set[TopicPartition], continuous: bool) -> None:
        self._partitions = partitions
        self.metrics.rebalances.inc()
        self.judging.keep(self._shards() if continuous else ())
        self.routing.buffers = {}
        self.table.data.clear()

    def recovered(self) -> None:
        opening = self._opening and not self._opening.done() and not self._opening.cancelling()
        if self._partitions is not None and not (self.running or opening or self._stopping):
            self._opening = self._spawn(self._open(self._partitions))

    def _shards(self) -> set[int]:
        return {each.partition for each in self._partitions or () if each.topic == self.kafka.packets}

    async def _open(self, partitions: set[TopicPartition]) -> None:
        inputs = [each for each in partitions if each.topic not in (self.kafka.packets, self.kafka.snapshots)]
        while not self.running:
            try:
                await self._configure()
                await self.judging.load(self._shards())
                await self.routing.open(inputs, self.inputs)
                self.running = True
            except (Unreachable, KafkaTimeoutError) as error:
                log.warning("waiting for Kafka: %s", error)
                await asyncio.sleep(1)
        log.info("routing %d input partitions, judging shards %s", len(self.routing.buffers), sorted(self._shards()))

    async def _configure(self) -> None:
        """Put our profiles into every log, ahead of our first packet."""
        if not self._configured:
            config, shards = self.config, self.kafka.shards
            profiles, tracks = profile_records(config.profiles), config.limits.tracks
            record = Configure(profiles, max(1, tracks // shards), now(), tracks, config.history is not None)
            await self.publisher.packets(dict.fromkeys(range(shards), encode(record)))
            self._configured = True

    # Rounds.

    async def _rounds(self) -> None:
        while not self._stopping:
            if self.running:
                await self._round()
            elif await self.app.consumer.feed_recovery():
                self._seconds_unhealthy = 0
            else:
                await asyncio.sleep(0.02)

    async def _round(self) -> None:
        routing, judging, router = self.routing, self.judging, self.routing.router
        wait = 0 if routing.busy or judging.full() else POLL_WAIT
        try:
            polled = await self.app.consumer.poll(
                routing.positions() | judging.positions(), routing.full() | judging.full(), wait
            )
        except OffsetOutOfRangeError as error:
            polled = Polled()
            self._out_of_range(*error.args[0])
        async with self._exclusive():
            if not self.running or router is not routing.router:
                return
            self._take(polled)
            steps = [self.route.do(partial(routing.step, judging.views()))] if routing.has_input else []
            await asyncio.gather(*steps, *([self.judge.do(judging.step)] if judging.full() else []))
            await routing.report(judging.views(), informed=len(judging.full()) < len(judging.shards))
            self.problems.registry = routing.unavailable if routing.has_input else ""
            self.progress = max(self.progress, polled.answered)
            if routing.stale:
                await routing.commit(await routing.flush())
                self.running = False
                self.recovered()

    def _take(self, polled: Polled) -> None:
        """Hand what was fetched to route and judge."""
        # The first shows that the process was held up, and the second that the broker was.
        gaps = time.time() - self._polled_at, polled.answered - self.progress
        self._polled_at = time.time()
        self.routing.offer(polled, interrupted=max(gaps) > INTERRUPTED_AFTER)
        self.judging.offer(polled)
        if polled.ends:
            self._ends = polled.high_watermarks
            self.problems.see_fetch(polled)

    def _out_of_range(self, partition: TopicPartition) -> None:
        log.warning("%s[%d] no longer has the offset that was to be read next", *partition)
        if partition.topic == self.kafka.packets:  # another worker has had the shard: load what it left
            self.judging.keep(self.judging.shards.keys() - {partition.partition})
            self.app.consumer.rejoin()
        else:
            self.routing.stale = True

    @asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[None]:
        """Lock route and judge. An exception leaves them locked, so that nothing half done is committed or saved."""
        await self._lock.acquire()
        yield
        self._lock.release()

    # Housekeeping.

    async def _every(self, seconds: float, task: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                if self.running:
                    await task()
            except (Unreachable, KafkaTimeoutError) as error:
                log.warning("waiting for Kafka: %s", error)

    async def _commit(self) -> None:
        async with self._exclusive():
            offsets = await self.routing.flush() if self.running else None
        if offsets:
            await self.routing.commit(offsets)

    async def _checkpoint(self) -> None:
        for shard in self.judging.due():
            async with self._exclusive():
                snapshot = self.judging.snapshot(shard) if self.running else None
            if snapshot:
                await self.judging.save(shard, snapshot)
        await self.judging.trim()

    async def _follow_inputs(self) -> None:
        """It also runs during a rebalance, which lasts for as long as Kafka is away."""
        while True:
            await asyncio.sleep(HOUSEKEEPING_EVERY)
            try:
                await self._look_at_inputs()
            except (Unreachable, KafkaTimeoutError) as error:
                log.warning("waiting for Kafka: %s", error)
                self.problems.unreachable = str(error)

    async def _look_at_inputs(self) -> None:
        found, actions = await self.topics.inputs(), await self.topics.describe([self.kafka.actions])
        self.problems.see_inputs(found)
        if not actions:
            await self.topics.make_again(self.kafka.actions)
        if not self.running:
            return
        self.routing.notice(found | actions)
        before, self.inputs = self.inputs, found
        if found.keys() != before.keys():
            log.info("the input topics are now: %s", ", ".join(sorted(found)) or "none")
            await self._commit()
            await self.app.consumer.subscribe()

    async def _watch(self) -> None:
        """Fail if Faust has crashed, or after EXIT_AFTER seconds without progress.

        It counts seconds rather than read the clock, which jumps when a computer wakes from sleep.
        """
        while self._seconds_unhealthy < EXIT_AFTER:
            if failure := self.app.failure:
                raise failure
            await asyncio.sleep(1)
            self._seconds_unhealthy = 0 if self.healthy else self._seconds_unhealthy + 1
        raise BrokerError(f"no progress with Kafka at {self.kafka.bootstrap} for {EXIT_AFTER:.0f} s")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self.failed.done():
            self.failed.set_result(error)
