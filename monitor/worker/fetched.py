"""Messages out of aiokafka's record batches. This is all the work that the worker itself does for each message."""

import logging
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from aiokafka import TopicPartition
from numpy.typing import NDArray

from monitor.pipeline.merge import RawMessages, label_bytes

log = logging.getLogger(__name__)

LATEST = 253_402_300_799_000  # the last second of the year 9999, in milliseconds
FIRST_STEP, MAX_STEP = 4, 512  # records that are unpacked before their size is looked at


class _Unreadable(NamedTuple):
    """Stands in for a message whose batch cannot be unpacked, and so takes it to the invalid topic."""

    offset: int
    value: bytes
    timestamp: None = None
    key: None = None
    headers: tuple = ()


@dataclass
class Fetched:
    """The offsets from `start` up to `end` of one partition, still compressed."""

    start: int
    end: int
    batches: list[Any]

    def __post_init__(self) -> None:
        self._records: Iterator[Any] = iter(())  # the rest of the batch that is being unpacked
        self._batch: Any = None
        self.batches.reverse()  # so that each can be dropped, with what it unpacked to, once it is read

    def unpack(self, max_bytes: int = sys.maxsize) -> RawMessages:
        """Take out the next messages, not many more than fill `max_bytes`, and move `start` past them."""
        run, step = RawMessages(), FIRST_STEP
        while run.size < max_bytes and (records := self._next_records(step, run.messages)):
            values = [record.value for record in records]
            run.size += sum(map(len, filter(None, values))) + len(records) * label_bytes(records[0])
            run.messages += records
            run.values += values
            step = min(MAX_STEP, 1 + (max_bytes - run.size) * len(run) // (run.size + 1))
        run.offsets, run.timestamps = _offsets(run.messages), _timestamps(run.messages)
        start = self.start
        self.start = max(start, int(run.offsets[-1]) + 1) if run.size >= max_bytes and len(run) else self.end
        # The broker sends whole batches, so the first may begin before what was asked for.
        return run[int(run.offsets.searchsorted(start)) :] if len(run) and run.offsets[0] < start else run

    def _next_records(self, count: int, before: list[Any]) -> list[Any]:
        """Up to `count` records, or none at the end. `before` are those that this call of `unpack` has taken."""
        records: list[Any] = []
        while True:
            try:
                records.extend(islice(self._records, count - len(records)))
            except Exception as error:  # such as a header's name that is not UTF-8; it would come again at each restart
                last = (records or before or [None])[-1]
                self._records = _unreadable(self._batch, last.offset + 1 if last else self.start, error)
                continue
            if len(records) == count or not self.batches:
                return records
            self._batch = self.batches.pop()
            self._records = chain(self._batch)  # a batch itself cannot be iterated in several goes


def _unreadable(batch: Any, start: int, error: Exception) -> Iterator[_Unreadable]:
    first = max(batch.base_offset, start)
    log.error("offsets %d to %d cannot be unpacked: %s", first, batch.next_offset - 1, error)
    note = f"(in a record batch that cannot be unpacked: {type(error).__name__})".encode()
    return (_Unreadable(offset, note) for offset in range(first, batch.next_offset))


def _offsets(records: list[Any]) -> NDArray[np.int64]:
    if records and records[-1].offset - records[0].offset + 1 == len(records):
        return np.arange(records[0].offset, records[-1].offset + 1)
    return np.array([record.offset for record in records], np.int64)  # compaction and transactions leave holes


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
    ends: dict[TopicPartition, int | None] = field(default_factory=dict)  # of what is committed, as last told
    high_watermarks: dict[TopicPartition, int | None] = field(default_factory=dict)  # open transactions included
    answered: float = 0.0  # the broker has answered for every partition since then, in seconds since 1970
