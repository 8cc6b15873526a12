"""Handing Faust's producer whole record batches. One record at a time costs ten times as much."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import cache
from typing import Any, NamedTuple


class Outgoing(NamedTuple):
    key: bytes | None
    value: bytes | None
    partition: int | None = None  # by default the key's; records with neither go to one partition together


async def send(producer: Any, topic: str, records: Sequence[Outgoing]) -> AsyncIterator[asyncio.Future]:
    """Yields a receipt for each batch. The records of a partition keep their order."""
    client = producer._ensure_producer()
    await client.client._wait_on_metadata(topic)
    partition_of = cache(lambda key: client._partition(topic, None, key, None, key, None))
    by_partition = defaultdict(list)
    for key, value, partition in records:
        by_partition[partition_of(key) if partition is None else partition].append((key, value))
    for partition, own in by_partition.items():
        batch = client.create_batch()
        for key, value in own:
            while batch.append(timestamp=None, key=key, value=value) is None:  # an empty batch takes any record
                yield await client.send_batch(batch, topic, partition=partition)
                batch = client.create_batch()
        yield await client.send_batch(batch, topic, partition=partition)
