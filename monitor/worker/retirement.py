"""Retiring idle tracks without mistaking a backlog for silence."""

from collections.abc import Mapping

from aiokafka import TopicPartition

from monitor.pipeline.packets import Origin, Retire, encode
from monitor.worker.clock import now
from monitor.worker.judging import Judging
from monitor.worker.topics import TopicInfo


class Retirement:
    """Notes the time and where every input partition ends, and retires as of that time once a shard has got there."""

    def __init__(self, judging: Judging) -> None:
        self.judging = judging
        self._time = 0
        self._ends: dict[Origin, int] = {}
        self._waiting: set[int] = set()

    async def retire_idle(self, inputs: Mapping[str, TopicInfo]) -> None:
        shards = self.judging.shards
        origins = [Origin(name, n, topic.id) for name, topic in inputs.items() for n in range(topic.partitions)]
        self._waiting &= shards.keys()
        if not self._waiting or self._ends.keys() != set(origins):
            await self._record_ends(origins)
        ready = {n for n in self._waiting if n in shards and shards[n].judge.has_reached(self._ends)}
        self._waiting -= ready
        idle = [number for number in ready if shards[number].judge.plant.idle(self._time)]
        await self.judging.publisher.packets(dict.fromkeys(idle, encode(Retire(self._time))))

    async def _record_ends(self, origins: list[Origin]) -> None:
        time = now()
        self._waiting = set()
        idle = {number for number, shard in self.judging.shards.items() if shard.judge.plant.idle(time)}
        if idle and origins:
            partitions = [TopicPartition(origin.topic, origin.partition) for origin in origins]
            ends = await self.judging.consumer.call(lambda client: client.end_offsets(partitions))
            self._ends = {origin: ends[partition] for origin, partition in zip(origins, partitions, strict=True)}
            self._time, self._waiting = time, idle
