"""The judge agent's work: the shards that this worker holds, their decisions and their checkpoints."""

import asyncio
import logging
import math
import os
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from aiokafka import TopicPartition

from monitor.broker.errors import Unreachable
from monitor.broker.settings import Kafka
from monitor.core.results import TrackStatus
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.judge import JudgeOutput
from monitor.pipeline.packets import PipelineError, TrackCounts, encode
from monitor.pipeline.routers import Routers
from monitor.pipeline.schedule import Schedule
from monitor.pipeline.snapshots import Snapshot, restore
from monitor.worker.clock import now
from monitor.worker.driver import Consumer
from monitor.worker.fetched import Polled
from monitor.worker.publisher import Publisher
from monitor.worker.shard import Shard
from monitor.worker.table import SnapshotTable
from monitor.worker.topics import Topics

log = logging.getLogger(__name__)

MAX_REPLAY = 20.0  # seconds of judging, for all shards together, that a recovery may have to do again
OUTPUT_BYTES = 4 << 20  # that wait before they are published
STEP_SECONDS = 0.5  # after which a step takes no more records, so that a flood holds up nothing else
THREADS = min(os.cpu_count() or 1, 4)  # that judge a shard each; the filter does not hold the GIL
SHARED_FROM = 16 << 10  # bytes of a record, below which another thread costs more than it saves


class Judging:
    def __init__(
        self,
        kafka: Kafka,
        consumer: Consumer,
        publisher: Publisher,
        topics: Topics,
        table: SnapshotTable,
        metrics: WorkerMetrics,
    ) -> None:
        self.kafka, self.consumer, self.publisher = kafka, consumer, publisher
        self.topics, self.table, self.metrics = topics, table, metrics
        self.shards: dict[int, Shard] = {}
        self._writer = uuid.uuid4().hex[:12]
        self._log_id = ""
        self._threads = ThreadPoolExecutor(THREADS, "judge")
        self.published = 0.0  # when output was last acknowledged, in seconds since 1970

    def keep(self, numbers: Collection[int]) -> None:
        """Forget every other shard."""
        self.shards = {number: shard for number, shard in self.shards.items() if number in numbers}

    async def load(self, numbers: Collection[int]) -> None:
        """Restore, from the recovered table, those of these shards that are not in memory."""
        logs = [TopicPartition(self.kafka.packets, number) for number in sorted(numbers) if number not in self.shards]
        if not logs:
            return
        if not (described := await self.topics.describe([self.kafka.packets])):
            raise Unreachable(f"topic {self.kafka.packets} is missing")
        self._log_id = described[self.kafka.packets].id
        starts = await self.consumer.call(lambda client: client.beginning_offsets(logs))
        ends = await self.consumer.call(lambda client: client.end_offsets(logs))
        for each in logs:
            number, stored = each.partition, self.table.chunks(each.partition)
            try:
                judge, index = await asyncio.to_thread(restore, stored, self._log_id, starts[each], ends[each])
            except PipelineError as error:
                raise PipelineError(
                    f"shard {number} of {self.kafka.packets} and {self.kafka.snapshots} cannot be restored: {error}. "
                    "If a restart does not help, start afresh under a new group, which reads the input again"
                ) from None
            judge.shard = number
            schedule = Schedule(self.kafka.snapshot_every, MAX_REPLAY / self.kafka.shards, time.monotonic())
            self.shards[number] = Shard(number, judge, index, ends[each], schedule, fetched=judge.offset)
            self.table.forget(stored)

    def positions(self) -> dict[TopicPartition, int]:
        """Where to fetch each shard's log."""
        return {self._log(shard): shard.fetched for shard in self.shards.values()}

    def judged(self) -> dict[TopicPartition, int]:
        return {self._log(shard): shard.judge.offset for shard in self.shards.values()}

    def full(self) -> set[TopicPartition]:
        """The logs with records that are fetched and not yet judged."""
        return {self._log(shard) for shard in self.shards.values() if shard.unread}

    def views(self) -> list[Routers]:
        return [shard.judge.ordering.routers for shard in self.shards.values()]

    def offer(self, polled: Polled) -> None:
        for shard in self.shards.values():
            for piece in polled.pieces.get(self._log(shard), ()):
                if piece.start == shard.fetched:
                    run = piece.unpack()
                    shard.unread += zip(run.offsets.tolist(), run.values().to_pylist(), strict=True)
                    shard.fetched = piece.end
            if not shard.unread:
                shard.judge.offset = shard.fetched

    async def step(self) -> None:
        """Judge what was fetched, and have the output acknowledged. Only then may a snapshot be taken."""
        output, deadline = JudgeOutput(), time.monotonic() + STEP_SECONDS
        while (shards := [shard for shard in self.shards.values() if shard.unread]) and time.monotonic() < deadline:
            for more in self._read_next(shards):
                output += more
                if output.size > OUTPUT_BYTES:
                    await self._publish(output)
                    output = JudgeOutput()
            self.metrics.records.labels("judge").inc(len(shards))
        await self._publish(output)

    def _read_next(self, shards: list[Shard]) -> Iterator[JudgeOutput]:
        """Judge each shard's next record. The event loop waits for the threads, so no scrape sees half a batch."""
        is_large = any(len(shard.unread[0][1] or b"") >= SHARED_FROM for shard in shards)
        run = self._threads.map if is_large else map
        readers = [shard.read_next() for shard in shards]
        while readers:
            found = list(run(partial(_gather, limit=OUTPUT_BYTES // len(readers)), readers))
            readers = [reader for reader, (_, has_more) in zip(readers, found, strict=True) if has_more]
            yield from (output for output, _ in found)

    async def count_tracks(self) -> None:
        """Tell every shard how many tracks this worker's shards hold, once that has changed by a hundredth."""
        shards = [shard for shard in self.shards.values() if shard.up_to_date]
        counts = {shard.number: len(shard.judge.plant) for shard in shards}
        if self.kafka.shards == 1 or not any(shard.count_is_stale for shard in shards):
            return
        for shard in shards:
            shard.counted = counts[shard.number]
        others = ({each: count for each, count in counts.items() if each != n} for n in range(self.kafka.shards))
        await self.publisher.packets({number: encode(TrackCounts(each)) for number, each in enumerate(others)})

    def due(self) -> list[Shard]:
        return [shard for shard in self.shards.values() if shard.changed and shard.schedule.is_due(time.monotonic())]

    def snapshot(self, shard: Shard) -> Snapshot:
        shard.schedule.restart(time.monotonic())
        return Snapshot.of(shard.judge, self._log_id)

    async def save(self, shard: Shard, snapshot: Snapshot) -> None:
        """Store a snapshot, and only then delete those that it replaces. Judging may go on meanwhile."""
        chunks = await asyncio.to_thread(
            snapshot.chunks, shard.number, self._writer, self.topics.max_bytes[self.kafka.snapshots]
        )
        shard.schedule.size = sum(map(len, chunks.values()))
        await self.publisher.snapshots(chunks)
        await self.publisher.snapshots(dict.fromkeys(shard.index.add(chunks)))
        self.metrics.checkpoint_duration.observe(time.monotonic() - shard.schedule.taken_at)
        self.metrics.last_checkpoint.set_to_current_time()

    async def trim(self) -> None:
        shards = dict(self.shards)
        floors = {number: shard.index.floor for number, shard in shards.items() if shard.index.floor > shard.trimmed_to}
        await self.topics.trim(floors)
        for number, floor in floors.items():
            shards[number].trimmed_to = floor

    def statuses(self, limit: int) -> tuple[Iterable[TrackStatus], int]:
        """Of the shards that are up to date, and how many tracks those hold. Room that one leaves goes to the rest."""
        judges = [shard.judge for shard in self.shards.values() if shard.up_to_date]
        # An incident that is open halfway through a new group's backfill must not page.
        plants = [judge.plant for judge in judges if judge.backfill.done]
        self.metrics.shards_owned.set(len(judges))
        self.metrics.waiting_events.set(sum(len(judge.ordering) for judge in judges))
        ages = [age for plant in plants if (age := plant.id_window_age(now())) is not None]
        self.metrics.id_window_age.set(min(ages, default=math.nan))
        room, statuses = limit * len(plants) // self.kafka.shards, []
        for done, plant in enumerate(sorted(plants, key=len)):
            share = min(len(plant), room // (len(plants) - done))
            statuses.append(plant.status(share))
            room -= share
        return chain.from_iterable(statuses), sum(len(judge.plant) for judge in judges)

    def _log(self, shard: Shard) -> TopicPartition:
        return TopicPartition(self.kafka.packets, shard.number)

    async def _publish(self, output: JudgeOutput) -> None:
        await self.publisher.decisions(output.decisions)
        await self.publisher.history(output.history)
        await self.publisher.invalid(output.invalid)
        # Not counted as invalid, which alerts: a plant also resets and pauses machines that have sent nothing yet.
        await self.publisher.invalid(output.unmatched + output.notices, counted=False)
        await self._report_gaps(output)
        self._count(output)
        if output.size:
            self.published = time.time()

    async def _report_gaps(self, output: JudgeOutput) -> None:
        records = []
        for origin, start, end in output.gaps:
            detail = (
                f"offsets {start} to {end - 1} were deleted or skipped before they were read: keep input for longer"
            )
            log.error("input was lost from %s[%d]: %s", origin.topic, origin.partition, detail)
            records.append(Invalid.at(origin, start, "lost", detail, end - start))
            # Every shard finds the gap, and none can know whose events were in it.
            self.metrics.count_lost((end - start) / self.kafka.shards)
        await self.publisher.invalid(records, counted=False)

    def _count(self, output: JudgeOutput) -> None:
        metrics = self.metrics
        metrics.events.inc(output.applied)
        metrics.repeats.inc(output.repeats)
        metrics.retests.inc(output.retests)
        metrics.notices.inc(len(output.notices))
        metrics.history_rows.inc(output.recorded)
        metrics.unmatched.inc(len(output.unmatched))
        metrics.count_evicted(output.evicted)
        if output.received:
            metrics.latency.observe(max(0, now() - min(output.received)) / 1e6)
        for record in output.unmatched[:1] + output.notices[:1]:
            log.warning("%s", record.detail)
        if output.reconfigured:
            log.warning("the profiles have changed: all workers now judge by the file of the one that started last")
        if output.foreign:
            log.error(
                "skipped records that the monitor did not write: nothing else may write to %s", self.kafka.packets
            )


def _gather(outputs: Iterator[JudgeOutput], limit: int) -> tuple[JudgeOutput, bool]:
    """The next outputs, until they have so many bytes, and whether more may follow."""
    total = JudgeOutput()
    for output in outputs:
        total += output
        if total.size > limit:
            return total, True
    return total, False
