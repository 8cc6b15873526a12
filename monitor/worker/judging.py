"""The judge agent's work: the shards that this worker holds, their decisions and their checkpoints."""

import asyncio
import logging
import time
import uuid
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from aiokafka import TopicPartition

from monitor.broker.errors import Unreachable
from monitor.broker.settings import Kafka
from monitor.core.results import TrackStatus
from monitor.metrics.worker import WorkerMetrics
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.judge import Judge, JudgeOutput
from monitor.pipeline.packets import PipelineError
from monitor.pipeline.snapshots import Snapshot, SnapshotIndex, restore
from monitor.worker.clock import now
from monitor.worker.driver import Consumer
from monitor.worker.fetched import Polled
from monitor.worker.publisher import Publisher
from monitor.worker.table import SnapshotTable
from monitor.worker.topics import Topics

log = logging.getLogger(__name__)

MAX_REPLAYED_EVENTS = 20_000_000  # events of all shards; a snapshot is taken early, so that a recovery stays short


@dataclass
class Shard:
    number: int
    judge: Judge
    index: SnapshotIndex
    caught_up_at: int  # before this offset it is going over old ground, and its verdicts may be out of date
    saved_at: float = field(default_factory=time.monotonic)
    unsaved_events: int = 0
    trimmed_to: int = 0

    @property
    def changed(self) -> bool:
        return self.judge.offset > self.index.newest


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
            self.shards[number] = Shard(number, judge, index, ends[each])
            self.table.forget(stored)

    def positions(self) -> dict[TopicPartition, int]:
        return {TopicPartition(self.kafka.packets, number): shard.judge.offset for number, shard in self.shards.items()}

    async def step(self, polled: Polled) -> None:
        """Judge what was fetched, and have the decisions acknowledged. Only then may a snapshot be taken."""
        output, records = JudgeOutput(), 0
        for number, shard in self.shards.items():
            applied = output.applied
            for piece in polled.pieces.get(TopicPartition(self.kafka.packets, number), ()):
                if piece.start == shard.judge.offset:
                    run = piece.unpack(keys=False, headers=False)
                    for offset, value in zip(run.offsets.tolist(), run.values, strict=True):
                        shard.judge.read(offset, value, output)
                    shard.judge.offset = piece.end
                    records += len(run)
            shard.unsaved_events += output.applied - applied
        await self.publisher.decisions(output.decisions)
        await self.publisher.invalid(output.invalid)
        # Not counted as invalid, which alerts: a plant also resets and pauses machines that have sent nothing yet.
        await self.publisher.invalid(output.unmatched, counted=False)
        await self._report_gaps(output)
        self._count(output, records)

    def due(self, shard: Shard) -> bool:
        old = time.monotonic() - shard.saved_at >= self.kafka.snapshot_every
        return shard.changed and (old or shard.unsaved_events > MAX_REPLAYED_EVENTS / self.kafka.shards)

    def snapshot(self, shard: Shard) -> Snapshot:
        shard.saved_at, shard.unsaved_events = time.monotonic(), 0
        return Snapshot.of(shard.judge, self._log_id)

    async def save(self, shard: Shard, snapshot: Snapshot) -> None:
        """Store a snapshot, and only then delete those that it replaces. Judging may go on meanwhile."""
        chunks = await asyncio.to_thread(snapshot.chunks, shard.number, self._writer)
        await self.publisher.snapshots(chunks)
        await self.publisher.snapshots(dict.fromkeys(shard.index.add(chunks)))
        self.metrics.checkpoint_duration.observe(time.monotonic() - shard.saved_at)
        self.metrics.last_checkpoint.set_to_current_time()

    async def trim(self) -> None:
        shards = dict(self.shards)
        floors = {number: shard.index.floor for number, shard in shards.items() if shard.index.floor > shard.trimmed_to}
        await self.topics.trim(floors)
        for number, floor in floors.items():
            shards[number].trimmed_to = floor

    def statuses(self, limit: int) -> tuple[Iterable[TrackStatus], int]:
        """Of the shards that are up to date, and how many tracks those hold. Room that one leaves goes to the rest."""
        plants = [shard.judge.plant for shard in self.shards.values() if shard.judge.offset >= shard.caught_up_at]
        self.metrics.shards_owned.set(len(plants))
        room, statuses = limit * len(plants) // self.kafka.shards, []
        for done, plant in enumerate(sorted(plants, key=len)):
            share = min(len(plant), room // (len(plants) - done))
            statuses.append(plant.status(share))
            room -= share
        return chain.from_iterable(statuses), sum(map(len, plants))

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

    def _count(self, output: JudgeOutput, records: int) -> None:
        metrics = self.metrics
        metrics.records.labels("judge").inc(records)
        metrics.events.inc(output.applied)
        metrics.repeats.inc(output.repeats)
        metrics.unmatched.inc(len(output.unmatched))
        metrics.count_evicted(output.evicted)
        if output.oldest is not None:
            metrics.latency.observe(max(0, now() - output.oldest) / 1e6)
        if output.unmatched:
            log.warning("%s", output.unmatched[0].detail)
        if output.reconfigured:
            log.warning("the profiles have changed: all workers now judge by the file of the one that started last")
        if output.foreign:
            log.error(
                "skipped records that the monitor did not write: nothing else may write to %s", self.kafka.packets
            )
