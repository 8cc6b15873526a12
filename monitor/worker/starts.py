"""Where reading an input partition starts, and under which source."""

from datetime import datetime
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from monitor.pipeline.packets import Source


class Extent(NamedTuple):
    first: int
    fresh: int  # where to start with no committed offset
    end: int


class Start(NamedTuple):
    source: Source
    offset: int
    lost: int = 0  # offsets that were read, and that the broker no longer has


def note(source: Source) -> str:
    """Committed beside an offset, which means nothing under another source."""
    return f"{source.topic_id} {source.epoch}"


async def extents(
    client: AIOKafkaConsumer, partitions: list[TopicPartition], since: datetime | None
) -> dict[TopicPartition, Extent]:
    first, ends = await client.beginning_offsets(partitions), await client.end_offsets(partitions)
    fresh = first
    if since:
        found = await client.offsets_for_times(dict.fromkeys(partitions, max(0, int(since.timestamp() * 1000))))
        fresh = {each: found[each].offset if found[each] else ends[each] for each in partitions}
    return {each: Extent(first[each], fresh[each], ends[each]) for each in partitions}


def start_of(source: Source, committed: OffsetAndMetadata | None, extent: Extent) -> Start:
    """A start past the committed offset leaves a gap, which judge reports: only it knows what it has had."""
    if committed is None:
        return Start(source, extent.fresh)
    offset = min(max(committed.offset, extent.first), extent.end)
    topic_id, _, epoch = (committed.metadata or "").partition(" ")
    if not epoch.isdecimal():  # set with Kafka's own tools
        return Start(source, offset)
    if topic_id != source.topic_id:
        return Start(source, extent.fresh)
    lost = max(0, committed.offset - extent.end)
    return Start(source._replace(epoch=int(epoch) + bool(lost)), offset, lost)
