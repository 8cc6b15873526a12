"""Topics: making and checking our own, finding the inputs, and trimming the log."""

import asyncio
import logging
import os
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import ConfigResource, OffsetSpec

from monitor.broker import clients
from monitor.broker.errors import DENIED, BrokerError, Unreachable, WrongTopic, explain
from monitor.broker.settings import Kafka
from monitor.pipeline.packets import MAX_PACKET_BYTES, Partition

log = logging.getLogger(__name__)

DESCRIBE_TIMEOUT = 3.0  # seconds for a request that will simply be made again
MAX_RECORD_BYTES = MAX_PACKET_BYTES + 100_000

# Kafka must never delete from these by itself. The worker does, once a snapshot makes it safe.
PACKETS_NEED = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
SNAPSHOTS_NEED = {"cleanup.policy": "compact"}
# Space is freed a whole segment at a time, and a recovery reads all that compaction has not reached.
SMALL_SEGMENTS = {"segment.bytes": str(64 << 20), "segment.ms": "3600000", "unclean.leader.election.enable": "false"}
PACKETS = {**PACKETS_NEED, **SMALL_SEGMENTS, "max.message.bytes": str(MAX_RECORD_BYTES)}
SNAPSHOTS = {**SNAPSHOTS_NEED, **SMALL_SEGMENTS, "min.cleanable.dirty.ratio": "0.2", "max.message.bytes": str(1 << 20)}
HISTORY_NEED = {"cleanup.policy": "delete"}
HISTORY = {**HISTORY_NEED, "retention.ms": str(7 * 86_400_000), "max.message.bytes": str(1 << 20)}


class TopicInfo(NamedTuple):
    id: str
    partitions: int


class Topics:
    def __init__(self, kafka: Kafka) -> None:
        """Blocks while it connects."""
        self.kafka, self.admin = kafka, clients.connect(kafka)
        # The demo's broker cannot make, describe or trim topics.
        self.embedded = os.environ.get("MONITOR_EMBEDDED_BROKER") == "1"
        # The largest record to write to the topics that `prepare` checks, leaving room for a batch's own bytes.
        self.max_bytes = {kafka.packets: MAX_PACKET_BYTES, kafka.snapshots: MAX_PACKET_BYTES}

    def prepare(self, history: bool = False) -> None:
        """Make those of our topics that are missing, and check the rest. Blocks."""
        kafka = self.kafka
        for name in kafka.own_topics:
            operation = "Read" if name == kafka.actions else "Write"
            if (history or name != kafka.history) and not clients.partition_count(kafka, self.admin, name, operation):
                self._create(name)
        self._check(kafka.packets, PACKETS_NEED)
        self._check(kafka.snapshots, SNAPSHOTS_NEED)

    async def make_again(self, name: str) -> None:
        """Create one of our topics that holds no state, if it has been deleted."""
        with suppress(Unreachable):
            if not await self.describe([name]):
                log.error("topic %s has been deleted, with all that it held: making it again", name)
                await asyncio.to_thread(self._create, name)

    def _create(self, name: str) -> None:
        """With the preferred settings, or with only the required ones where a hosted service refuses those."""
        kafka = self.kafka
        required, preferred = {
            kafka.packets: (PACKETS_NEED, PACKETS),
            kafka.snapshots: (SNAPSHOTS_NEED, SNAPSHOTS),
            kafka.history: (HISTORY_NEED, HISTORY),
        }.get(name, ({}, {}))
        partitions = 1 if name == kafka.actions else kafka.shards
        copies = clients.copies(kafka, self.admin)
        durable = {"min.insync.replicas": str(max(1, min(2, copies - 1)))}
        try:
            clients.create_topic(kafka, self.admin, name, partitions, preferred | durable)
        except (Unreachable, WrongTopic):
            raise
        except BrokerError as refusal:
            clients.create_topic(kafka, self.admin, name, partitions, required)
            log.warning("made topic %s with the required settings only, because: %s", name, refusal)

    def _check(self, name: str, needed: dict[str, str]) -> None:
        partitions = clients.partition_count(self.kafka, self.admin, name)
        if not partitions:  # a broker that has not heard of it yet
            raise Unreachable(f"topic {name} is not known to every broker yet")
        if partitions != self.kafka.shards:
            raise WrongTopic(
                f"topic {name} has {partitions} partitions, but shards is {self.kafka.shards}: "
                f"set shards = {partitions}, or start afresh under a new group"
            )
        if self.embedded:
            return
        clients.require_acls(self.kafka, self.admin, name, "Read")
        (asked,) = self.admin.describe_configs(
            [ConfigResource("topic", name)], request_timeout=clients.PATIENCE
        ).values()
        try:
            settings = asked.result()
        except KafkaException as error:
            raise self._explain(error, "DescribeConfigs", name) from None
        if limit := settings.get("max.message.bytes"):
            self.max_bytes[name] = max(1, int(limit.value) - min(int(limit.value) // 10, 100_000))
        for key, value in needed.items():
            if settings[key].value != value:
                raise WrongTopic(
                    f"topic {name} has {key}={settings[key].value}, under which Kafka would delete evidence or never "
                    f"free its space: set {key}={value}"
                )

    async def inputs(self) -> dict[str, TopicInfo]:
        """The input topics that exist now."""
        self.admin.poll(0)  # or its reports of lost connections pile up
        names = {name for name in self.kafka.topics if not name.startswith("^")}
        if any(name.startswith("^") for name in self.kafka.topics):
            cluster = await asyncio.to_thread(clients.metadata, self.kafka, self.admin)
            names.update(self.kafka.inputs_among(cluster.topics))
        return await self.describe(names)

    async def describe(self, names: Collection[str]) -> dict[str, TopicInfo]:
        """Those that exist."""
        if not names:
            return {}
        if self.embedded:
            known = (await asyncio.to_thread(clients.metadata, self.kafka, self.admin)).topics
            return {name: TopicInfo("embedded", len(known[name].partitions)) for name in names if name in known}
        asked = self.admin.describe_topics(TopicCollection(list(names)), request_timeout=DESCRIBE_TIMEOUT)
        answers = {name: await self._answer(future, "Read", name) for name, future in asked.items()}
        return {name: TopicInfo(str(found.topic_id), len(found.partitions)) for name, found in answers.items() if found}

    async def ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where the committed messages of these partitions end now. One whose leader does not answer is left out."""
        latest = {TopicPartition(*partition): OffsetSpec.latest() for partition in partitions}
        committed = IsolationLevel.READ_COMMITTED
        found = {}
        for each, future in self.admin.list_offsets(
            latest, isolation_level=committed, request_timeout=DESCRIBE_TIMEOUT
        ).items():
            with suppress(Unreachable):
                if answer := await self._answer(future, "Read", each.topic):
                    found[each.topic, each.partition] = answer.offset
        return found

    async def trim(self, floors: Mapping[int, int]) -> None:
        """Delete each shard's log before an offset."""
        if floors and not self.embedded:
            name = self.kafka.packets
            cuts = [TopicPartition(name, shard, offset) for shard, offset in floors.items()]
            for future in self.admin.delete_records(cuts, request_timeout=clients.PATIENCE).values():
                await self._answer(future, "Delete", name)

    async def _answer(self, future: Future, operation: str, topic: str) -> Any:
        """None if there is no such topic."""
        try:
            # Shielded, because the library cannot complete a future that was cancelled.
            return await asyncio.shield(asyncio.wrap_future(future))
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            raise self._explain(error, operation, topic) from None

    def _explain(self, error: KafkaException, operation: str, topic: str) -> BrokerError:
        explained = explain(self.kafka, error.args[0], operation, topic)
        return explained if error.args[0].code() in DENIED else Unreachable(str(explained))
