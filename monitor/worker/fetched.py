"""Messages out of aiokafka's record batches. This is all the work that the worker itself does for each message."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from aiokafka import TopicPartition
from numpy.typing import NDArray

from monitor.pipeline.merge import RawMessages

log = logging.getLogger(__name__)

LATEST = 253_402_300_799_000  # the last second of the year 9999, in milliseconds


class _Unreadable(NamedTuple):
    """Stands in for a message whose batch cannot be unpacked, and so takes it to the invalid topic."""

    offset: int
    value: bytes
    timestamp: None = None
    key: None = None
    headers: tuple = ()


@dataclass
class Fetched:
    """The offsets from `start` up to `end` of one partition. It can be unpacked once."""

    start: int
    end: int
    batches: list[Any]

    def unpack(self, keys: bool, headers: bool) -> RawMessages:
        records = self._records()
        if records and records[-1].offset - records[0].offset + 1 == len(records):
            offsets = np.arange(records[0].offset, records[-1].offset + 1)
        else:  # compaction and transactions leave holes
            offsets = np.array([record.offset for record in records], np.int64)
        run = RawMessages([record.value for record in records], offsets, _timestamps(records))
        if keys:
            run.keys = [record.key for record in records]
        if headers:
            run.headers = [record.headers for record in records]
        # The broker sends whole batches, so the first may begin before what was asked for.
        return run[int(offsets.searchsorted(self.start)) :] if records and offsets[0] < self.start else run

    def _records(self) -> list[Any]:
        records: list[Any] = []
        for batch in self.batches:
            try:
                records.extend(batch)
            except Exception as error:  # such as a header's name that is not UTF-8; it would come again at each restart
                first = max(batch.base_offset, records[-1].offset + 1 if records else 0)
                log.error("offsets %d to %d cannot be unpacked: %s", first, batch.next_offset - 1, error)
                commit_metadata = f"(in a record batch that cannot be unpacked: {type(error).__name__})".encode()
                records.extend(_Unreadable(offset, commit_metadata) for offset in range(first, batch.next_offset))
        return records


def _timestamps(records: list[Any]) -> NDArray[np.int64]:
    """In microseconds. A message with none, or with one that is no date, gets the present time."""
    try:
        stamps = np.fromiter([record.timestamp for record in records], np.int64, len(records))
    except TypeError:
        stamps = np.array([-1 if record.timestamp is None else record.timestamp for record in records], np.int64)
    stamps[(stamps < 0) | (stamps > LATEST)] = time.time() * 1000
    return stamps * 1000


@dataclass
class Polled:
    pieces: dict[TopicPartition, list[Fetched]] = field(default_factory=dict)
    ends: dict[TopicPartition, int | None] = field(default_factory=dict)  # as the broker last told
    answered: float = 0.0  # the broker has answered for every partition since then, in seconds since 1970
