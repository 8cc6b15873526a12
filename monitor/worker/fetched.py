"""Messages out of Kafka's record batches, a bounded number of bytes at a time."""

import logging
import struct
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from aiokafka import TopicPartition, codec
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from monitor.pipeline import records
from monitor.pipeline.merge import RawMessages

log = logging.getLogger(__name__)

LATEST = 253_402_300_799_000  # the last second of the year 9999, in milliseconds
# A batch's base offset, attributes, last offset delta, base and greatest timestamp, and number of records.
HEADER = struct.Struct(">q13xhiqq14xi")
CODEC_BITS, LOG_APPEND_TIME = 0x07, 0x08  # in the attributes
DECOMPRESS: dict[int, Callable[[Any], bytes | memoryview]] = {
    0: memoryview,
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}


class _Opened(NamedTuple):
    """A record batch after decompression."""

    base_offset: int
    next_offset: int
    count: int
    base_timestamp: int  # milliseconds
    has_deltas: bool  # false if the broker gave all its records one timestamp
    body: bytes | memoryview


@dataclass
class Fetched:
    """The offsets from `start` up to `end` of one partition."""

    start: int
    end: int
    batches: deque[bytes | memoryview]  # in message format 2, with their checksums verified
    _rest: RawMessages = field(default_factory=RawMessages)  # decompressed, and not yet taken

    def unpack(self, max_bytes: int = sys.maxsize) -> RawMessages:
        """Take out the next messages, at most one more than fit `max_bytes`, and move `start` past them."""
        run = self._rest if len(self._rest) else self._decompress(max_bytes)
        # The broker sends whole batches, so the first may begin before what was asked for.
        run = run[int(run.offsets.searchsorted(self.start)) :]
        count = run.count_within(max_bytes)
        self._rest = run[count:]
        if len(self._rest) or self.batches:
            self.start = int(run.offsets[count - 1]) + 1 if count else self.start
        else:
            self.start = self.end
        return run[:count]

    def _decompress(self, max_bytes: int) -> RawMessages:
        opened, size = [], 0
        while self.batches and size <= max_bytes:
            opened.append(_open(self.batches.popleft()))
            size += len(opened[-1].body)
        return _messages(opened) if opened else RawMessages()


def batch_of(messages: Iterable[tuple[int, int | None, bytes | None, bytes | None]], base_offset: int) -> bytes:
    """An uncompressed record batch of messages that are each an offset, a timestamp, a key and a value."""
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30)
    for offset, timestamp, key, value in messages:
        builder.append(offset - base_offset, timestamp, key, value, [])
    return struct.pack(">q", base_offset) + builder.build()[8:]


def _open(batch: bytes | memoryview) -> _Opened:
    base_offset, attributes, last_delta, first, greatest, count = HEADER.unpack_from(batch)
    try:
        body = DECOMPRESS[attributes & CODEC_BITS](batch[HEADER.size :])
    except Exception:  # each codec has errors of its own; with no body, the batch is found to be unreadable
        body = b""
    has_deltas = not attributes & LOG_APPEND_TIME
    return _Opened(
        base_offset, base_offset + last_delta + 1, count, first if has_deltas else greatest, has_deltas, body
    )


def _messages(opened: list[_Opened]) -> RawMessages:
    """All batches are scanned in one go, since a slow producer puts one record in each."""
    base_offsets, _, counts, base_timestamps, has_deltas, bodies = zip(*opened, strict=True)
    found = records.scan(bodies[0] if len(bodies) == 1 else b"".join(bodies), sum(counts))
    whole = min(counts) >= 0 and len(found.records) == sum(counts)
    if not (whole and _is_sound(found, opened)):
        return RawMessages.join([_messages([each]) for each in opened]) if len(opened) > 1 else _unreadable(*opened)
    stamps = np.repeat(base_timestamps, counts) + found.timestamp_deltas * np.repeat(has_deltas, counts)
    stamps[(stamps < 0) | (stamps > LATEST)] = time.time() * 1000  # it has none, or one that is no date
    return RawMessages(found.records, np.repeat(base_offsets, counts) + found.offset_deltas, stamps * 1000)


def _is_sound(found: records.Scanned, opened: list[_Opened]) -> bool:
    """Whether each batch's records fill its body exactly, and have rising offsets within its range."""
    base_offsets, next_offsets, counts, _, _, bodies = zip(*opened, strict=True)
    filled = records.bounds_of(found.records)[np.cumsum(counts)] == np.cumsum(list(map(len, bodies)))
    offsets = np.repeat(base_offsets, counts) + found.offset_deltas
    within = (found.offset_deltas >= 0) & (offsets < np.repeat(next_offsets, counts))
    return bool(filled.all() and within.all() and (np.diff(offsets) > 0).all())


def _unreadable(batch: _Opened) -> RawMessages:
    """A note for each offset, which goes to the invalid topic. An error would only come again at each restart."""
    log.error("offsets %d to %d cannot be unpacked", batch.base_offset, batch.next_offset - 1)
    offsets, note = range(batch.base_offset, batch.next_offset), b"(in a record batch that cannot be unpacked)"
    return _messages([_open(batch_of(((offset, None, None, note) for offset in offsets), batch.base_offset))])


@dataclass
class Polled:
    pieces: dict[TopicPartition, list[Fetched]] = field(default_factory=dict)
    ends: dict[TopicPartition, int | None] = field(default_factory=dict)  # of what is committed, as last told
    high_watermarks: dict[TopicPartition, int | None] = field(default_factory=dict)  # open transactions included
    answered: float = 0.0  # the broker has answered for every partition since then, in seconds since 1970
