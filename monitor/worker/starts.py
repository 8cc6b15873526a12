"""Where reading an input partition starts, and under which origin."""

from datetime import datetime
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from monitor.pipeline.packets import Origin


class OffsetRange(NamedTuple):
    first: int  # the oldest offset that the broker still has
    fresh: int  # where to start with no committed offset
    end: int


class StartingPoint(NamedTuple):
    origin: Origin
    offset: int
    lost: int = 0  # offsets that were read, and that the broker no longer has


def commit_metadata(origin: Origin) -> str:
    """Committed beside an offset, which means nothing under another origin."""
    return f"{origin.topic_id} {origin.epoch}"


async def offset_ranges(
    client: AIOKafkaConsumer, partitions: list[TopicPartition], since: datetime | None
) -> dict[TopicPartition, OffsetRange]:
    first, ends = await client.beginning_offsets(partitions), await client.end_offsets(partitions)
    fresh = first
    if since:
        found = await client.offsets_for_times(dict.fromkeys(partitions, max(0, int(since.timestamp() * 1000))))
        fresh = {each: found[each].offset if found[each] else ends[each] for each in partitions}
    return {each: OffsetRange(first[each], fresh[each], ends[each]) for each in partitions}


def start_of(origin: Origin, committed: OffsetAndMetadata | None, offsets: OffsetRange) -> StartingPoint:
    """A start past the committed offset leaves a gap, which judge reports: only it knows what it has had."""
    if committed is None:
        return StartingPoint(origin, offsets.fresh)
    offset = min(max(committed.offset, offsets.first), offsets.end)
    # confluent-kafka, which `monitor restore` commits with, ends the text with a zero byte.
    topic_id, _, epoch = (committed.metadata or "").rstrip("\0").partition(" ")
    if not epoch.isdecimal():  # set with Kafka's own tools
        return StartingPoint(origin, offset)
    if topic_id != origin.topic_id:
        return StartingPoint(origin, offsets.fresh)
    lost = max(0, committed.offset - offsets.end)
    return StartingPoint(origin._replace(epoch=int(epoch) + bool(lost)), offset, lost)
