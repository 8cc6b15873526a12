"""What takes the place of aiokafka's own unpacking of a fetch."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import aiokafka
import google_crc32c
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords

from monitor.pipeline.records import END, START, find_batches
from monitor.worker.fetched import Fetched, batch_of

CHECKED_FROM = 21  # a record batch's checksum covers it from this byte on


class Records:
    """A partition's part of a fetch. It stands in for aiokafka's MemoryRecords, which does not give its bytes back."""

    def __init__(self, data: bytes) -> None:
        self.data, self.reader = data, MemoryRecords(data)
        self.has_next, self.size_in_bytes = self.reader.has_next, self.reader.size_in_bytes


class WholeBatches(fetcher.PartitionRecords):
    """Yields all the record batches of a fetch as one piece, where aiokafka would make an object of each message."""

    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[Fetched]:
        start, data = self.next_fetch_offset, self._records.data
        batches = list(iter(self._records.reader.next_batch, None))
        bounds = find_batches(data)[:, [START, END]].tolist()
        if not all(_is_intact(batch, data, *ends) for batch, ends in zip(batches, bounds, strict=True)):
            raise CorruptRecordException(f"a record batch of {self._tp} has a wrong checksum")
        void = [n for n, batch in enumerate(batches) if batch.is_transactional and self._is_marker_or_aborted(batch)]
        if set(map(type, batches)) != {DefaultRecordBatch}:
            data = b"".join(map(_in_format_2, batches, (data[a:b] for a, b in bounds)))
        self.next_fetch_offset = end = max(start, batches[-1].next_offset)
        if start < end:
            yield Fetched.of(start, end, data, void)

    def _is_marker_or_aborted(self, batch: Any) -> bool:
        """Whether a batch of a transaction is its marker, or was aborted."""
        self._consume_aborted_up_to(batch.base_offset)
        if batch.is_control_batch:
            # Compaction can leave a marker's batch with no record in it.
            with suppress(aiokafka.errors.KafkaError):
                if self._contains_abort_marker(batch):
                    self._aborted_producers.discard(batch.producer_id)
            return True
        return batch.producer_id in self._aborted_producers


def _is_intact(batch: Any, data: bytes, start: int, end: int) -> bool:
    """Whether the checksum is right. aiokafka's own CRC-32C does not use the processor's instruction for it."""
    if isinstance(batch, DefaultRecordBatch):
        return google_crc32c.value(data[start + CHECKED_FROM : end]) == batch.crc
    return batch.validate_crc()


def _in_format_2(batch: Any, data: bytes) -> bytes:
    """A topic may still hold batches in the formats from before Kafka 0.11."""
    if isinstance(batch, DefaultRecordBatch):
        return data
    messages = [(each.offset, each.timestamp, each.key, each.value) for each in batch]
    return batch_of(messages, messages[0][0])
