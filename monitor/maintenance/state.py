"""Reads a monitor's state from its snapshots and its log. Workers may be running: nothing is written."""

from collections.abc import Iterator

from confluent_kafka import Message

from monitor.broker import clients
from monitor.broker.errors import BrokerError
from monitor.broker.reader import read_to_end
from monitor.broker.settings import Kafka
from monitor.core.plant import Plant
from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import PipelineError
from monitor.pipeline.snapshots import ChunkKey, restore


class StoredState:
    """Each shard is its newest snapshot, and the records of the log that came after that."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        with clients.connect(kafka) as admin:
            self.shards = clients.partition_count(kafka, admin, kafka.packets, "Read")
            if not self.shards:
                raise BrokerError(f"no monitor of group {kafka.group} has run at {kafka.bootstrap}: check `group`")
            self.log_id = clients.topic_id(kafka, admin, kafka.packets)

    def judge(self, shard: int) -> Judge:
        """The shard as of its newest snapshot."""
        chunks: dict[ChunkKey, bytes] = {}
        for message in read_to_end(self.kafka, self.kafka.snapshots, shard):
            key, value = ChunkKey.decode(message.key() or b""), message.value()
            if key and value:
                chunks[key] = value
            elif key:
                chunks.pop(key, None)
        with clients.connect(self.kafka) as admin:
            start = clients.start_offsets(self.kafka, admin, self.kafka.packets)
            end = clients.end_offsets(self.kafka, admin, self.kafka.packets)
        try:
            return restore(chunks, self.log_id, start[shard].offset, end[shard].offset)[0]
        except (PipelineError, IndexError) as error:
            raise self._unreadable(shard, error) from None

    def log(self, shard: int, offset: int) -> Iterator[Message]:
        """The shard's log from `offset` to its present end, with no gap."""
        for expected, message in enumerate(read_to_end(self.kafka, self.kafka.packets, shard, offset), offset):
            if message.offset() != expected:
                raise self._unreadable(shard, "a worker trimmed its log meanwhile; try again")
            yield message

    def present(self, shard: int) -> Plant:
        """The shard's tracks after all of its log."""
        judge = self.judge(shard)
        try:
            for message in self.log(shard, judge.offset):
                for _ in judge.read(message.offset() or 0, message.value()):
                    pass  # the workers publish the decisions
        except PipelineError as error:
            raise self._unreadable(shard, error) from None
        return judge.plant

    def _unreadable(self, shard: int, cause: object) -> BrokerError:
        return BrokerError(f"shard {shard} of group {self.kafka.group} cannot be read: {cause}")
