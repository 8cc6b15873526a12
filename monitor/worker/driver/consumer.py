"""Faust's consumer, told at each poll where to go on."""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import aiokafka
import faust
from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.structs import OffsetAndMetadata
from faust.transport.drivers import aiokafka as stock
from faust.types import TP, Message

from monitor.pipeline.merge import RawMessages
from monitor.worker.driver.fetching import Records, WholeBatches
from monitor.worker.fetched import Fetched, Polled

T = TypeVar("T")

FETCH_BYTES = 16 << 20
# Milliseconds that the broker may hold a fetch. While events trickle in it gathers them, as each round has a price.
BUSY_WAIT, IDLE_WAIT = 35, 400


class _Thread(stock.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        conf = self.app.conf
        fetcher.MemoryRecords, fetcher.PartitionRecords = Records, WholeBatches
        aiokafka.conn.READER_LIMIT = FETCH_BYTES  # or it stops and restarts reading all through a large answer
        return aiokafka.AIOKafkaConsumer(
            bootstrap_servers=stock.server_list(transport.url, transport.default_port),
            client_id=conf.broker_client_id,
            group_id=conf.id,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_bytes=FETCH_BYTES,
            metadata_max_age_ms=5000,  # how soon added partitions are seen
            request_timeout_ms=int(conf.broker_request_timeout * 1000),
            session_timeout_ms=int(conf.broker_session_timeout * 1000),
            rebalance_timeout_ms=int(conf.broker_rebalance_timeout * 1000),
            heartbeat_interval_ms=int(conf.broker_heartbeat_interval * 1000),
            **stock.credentials_to_aiokafka_auth(conf.broker_credentials),
        )

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        client = self._ensure_consumer()
        for partition in client.assignment():  # nothing is fetched or looked up until `poll` asks for it
            client.seek(partition, 0)
            client.pause(partition)
        await super().on_partitions_assigned(assigned, generation_id)


class Consumer(stock.Consumer):
    """Faust's consumer runs aiokafka's in a thread, which keeps the heartbeat going while a round computes."""

    app: Any  # an `App`, which imports this module
    _generation = -2
    _last_data = 0.0

    @property
    def _connected(self) -> bool:
        return bool(self._thread._consumer and self._thread._consumer._coordinator)

    async def call(self, use: Callable[[aiokafka.AIOKafkaConsumer], Coroutine[Any, Any, T]]) -> T:
        """Use aiokafka's consumer, on its own loop."""
        work = use(self._thread._ensure_consumer())
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop))

    async def poll(
        self, positions: Mapping[TopicPartition, int], full: Collection[TopicPartition], wait: float
    ) -> Polled:
        """What follows these positions, after at most `wait` seconds. No more is fetched ahead for those in `full`."""
        return await self.call(lambda client: self._poll(client, positions, full, wait))

    async def committed(self, partitions: list[TopicPartition]) -> dict[TopicPartition, OffsetAndMetadata]:
        return await self.call(lambda client: client._coordinator.fetch_committed_offsets(partitions))

    def rejoin(self) -> None:
        self._thread.thread_loop.call_soon_threadsafe(self._thread._ensure_consumer()._coordinator.request_rejoin)

    async def leave(self) -> None:
        """Leave the group, so that the others need not wait for the session to time out."""
        if self._connected:
            await self.call(lambda client: client.stop())

    async def feed_recovery(self) -> bool:
        """Hand Faust's recovery the changelog's next records, if it waits for any. Raises what the group met."""
        if not self._connected:
            return False
        recovery, queue = self.app.tables.recovery, self.app.tables.changelog_queue
        wanted = self._active_partitions & recovery.active_tps if self.flow_active and queue.empty() else set()
        remaining = recovery.active_remaining()
        positions = {TopicPartition(*tp): recovery.active_offsets[tp] + 1 for tp in wanted if remaining[tp] > 0}
        generation = self._generation
        polled = await self.poll(positions, (), 0.1 if positions else 0)
        if generation != self._generation or not self.flow_active:
            return False
        for partition, pieces in polled.pieces.items():
            if pieces[0].start == positions.get(partition):
                for event in self._changelog_events(TP(*partition), pieces):
                    queue.force_put_nowait(event)
        return bool(polled.pieces)

    def _changelog_events(self, tp: TP, pieces: list[Fetched]) -> Iterator[faust.EventT]:
        run = RawMessages.join([piece.unpack() for piece in pieces])
        records = zip(run.offsets.tolist(), run.keys().to_pylist(), run.values().to_pylist(), strict=True)
        # Recovery waits for the last offset, whose record compaction may have removed. It ignores one that it has seen.
        for offset, key, value in [*records, (pieces[-1].end - 1, b"", None)]:
            message = Message(tp.topic, tp.partition, offset, 0, 0, None, key, value, None, tp=tp)
            yield self.app.create_event(key, value, None, message)

    async def _poll(
        self, client: Any, positions: Mapping[TopicPartition, int], full: Collection[TopicPartition], wait: float
    ) -> Polled:
        client._coordinator.check_errors()  # Faust never asks, and a worker with a fatal error would just sit there
        subscription = client._subscription.subscription
        assignment = subscription and subscription.assignment
        if not assignment or client._subscription.reassignment_in_progress:
            await asyncio.sleep(min(wait, 0.05))
            return Polled()
        if not positions:  # there are more workers than partitions, or this is a pause
            with client._subscription.fetch_context():  # or aiokafka takes the worker for hung, and leaves the group
                await asyncio.sleep(wait)
            return Polled(answered=time.time())
        states = {partition: assignment.state_value(partition) for partition in assignment.tps}
        for partition, state in states.items():
            if partition not in positions:
                state.pause()
                continue
            if state.position != positions[partition]:
                client.seek(partition, positions[partition])
            if partition not in full:
                state.resume()
        pieces = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(wait + 0.5):  # aiokafka would wait out a rebalance
                pieces = await client.getmany(timeout_ms=wait * 1000)
        # Only now: pausing a partition throws away what was fetched for it.
        for partition in states.keys() & full:
            states[partition].pause()
        live = [state for state in states.values() if not state.paused]
        self._tune(client._fetcher, live, bool(pieces), bool(full))
        ends = {partition: states[partition].lso for partition in states.keys() & positions}
        high_watermarks = {partition: states[partition].highwater for partition in ends}
        answered = min((state.timestamp or 0 for state in live), default=time.time() * 1000) / 1000
        return Polled(pieces, ends, high_watermarks, answered)

    def _tune(self, fetching: Any, live: list[Any], got_data: bool, backlog: bool) -> None:
        """Settings for the next fetch, which aiokafka sends as soon as this task yields."""
        now = time.monotonic()
        if got_data:
            self._last_data = now
        behind = any(state.lso is None or state.position < state.lso for state in live)
        busy = behind or backlog or now - self._last_data < 0.5
        fetching._fetch_max_wait_ms = BUSY_WAIT if busy else IDLE_WAIT
        fetching._fetch_min_bytes = 1 << 20 if busy and not behind and not backlog else 1
        fetching._max_partition_fetch_bytes = min(max(2 * FETCH_BYTES // max(1, len(live)), 1 << 16), 2 << 20)
        fetching._prefetch_backoff = 2.0  # a fetch for the idle partitions alone would hold up the busy ones
        fetching._fetcher_timeout = 1.0

    # What follows is called by Faust.

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def subscribe(self, topics: Collection[str] = ()) -> None:  # type: ignore[override]
        await super().subscribe(self.app.member.wanted_topics())

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.app.member.release()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        # After a generation that this worker missed, another may have judged its shards and trimmed their logs.
        continuous, self._generation = generation_id == self._generation + 1, generation_id
        self.app.member.assigned({TopicPartition(*tp) for tp in assigned}, continuous)
        await super().on_partitions_assigned(assigned, generation_id)

    async def _drain_messages(self, fetcher: Any) -> None:
        """See `poll` and `feed_recovery`."""

    async def seek_wait(self, partitions: Mapping[TP, int]) -> None:
        """`poll` seeks."""

    async def perform_seek(self) -> None:
        """`poll` seeks."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would warn that nothing is acknowledged."""

    def verify_recovery_event_path(self, now: float, tp: TP) -> None:
        """Faust compares two different clocks here."""
