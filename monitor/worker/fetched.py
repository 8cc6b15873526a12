"""Messages out of Kafka's record batches, a bounded number of bytes at a time."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from aiokafka import TopicPartition, codec
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from monitor.pipeline import records
from monitor.pipeline.merge import NO_MESSAGES, RawMessages
from monitor.pipeline.records import ATTRIBUTES, BASE_OFFSET, BATCH_HEADER, END, LAST_DELTA, START, Numbers

log = logging.getLogger(__name__)

LATEST = 253_402_300_799_000  # the last second of the year 9999, in milliseconds
CODEC_BITS = 0x07  # in a batch's attributes
DECOMPRESS: dict[int, Callable[[Any], bytes | memoryview]] = {
    0: memoryview,
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}


@dataclass
class Fetched:
    """The offsets from `start` up to `end` of one partition."""

    start: int
    end: int
    data: bytes  # record batches in message format 2, with their checksums verified
    batches: Numbers  # the rows of `records.find_batches` that are still to be read
    _rest: RawMessages = NO_MESSAGES  # decompressed, and not yet taken

    @classmethod
    def of(cls, start: int, end: int, data: bytes, without: Sequence[int] = ()) -> Self:
        """Every whole batch of the data, but for those with the numbers in `without`."""
        batches = records.find_batches(data)
        return cls(start, end, data, np.delete(batches, without, axis=0) if without else batches)

    def unpack(self, max_bytes: int = sys.maxsize) -> RawMessages:
        """Take out the next messages, at most one more than fit `max_bytes`, and move `start` past them."""
        run = self._rest if len(self._rest) or not len(self.batches) else self._read(max_bytes)
        # The broker sends whole batches, so the first may begin before what was asked for.
        run = run[int(run.offsets.searchsorted(self.start)) :]
        count = run.count_within(max_bytes)
        self._rest = run[count:]
        if len(self._rest) or len(self.batches):
            self.start = int(run.offsets[count - 1]) + 1 if count else self.start
        else:
            self.start = self.end
        return run[:count]

    def _read(self, max_bytes: int) -> RawMessages:
        """Read batches until they give `max_bytes`. A slow producer puts one record in each, so they go together."""
        batches = self.batches[: (self.batches[:, START] - self.batches[0, START]).searchsorted(max_bytes)]
        if np.count_nonzero(batches[:, ATTRIBUTES] & CODEC_BITS):
            body, sizes = _decompressed(memoryview(self.data), batches, max_bytes)
        else:
            sizes = batches[:, END] - batches[:, START] - BATCH_HEADER
            body = records.joined_bodies(self.data, batches, sizes)
        self.batches = self.batches[len(sizes) :]
        return _messages(batches[: len(sizes)], body, sizes)


def batch_of(messages: Iterable[tuple[int, int | None, bytes | None, bytes | None]], base_offset: int) -> bytes:
    """An uncompressed record batch of messages that are each an offset, a timestamp, a key and a value."""
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30)
    for offset, timestamp, key, value in messages:
        builder.append(offset - base_offset, timestamp, key, value, [])
    return base_offset.to_bytes(8) + builder.build()[8:]


def _decompressed(data: memoryview, batches: Numbers, max_bytes: int) -> tuple[bytes | memoryview, Numbers]:
    """The bodies of the first batches, joined, and the size of each."""
    bodies: list[bytes | memoryview] = []
    for start, end, attributes in batches[:, [START, END, ATTRIBUTES]].tolist():
        try:
            bodies.append(DECOMPRESS[attributes & CODEC_BITS](data[start + BATCH_HEADER : end]))
        except Exception:  # each codec has errors of its own; with no body, the batch is found to be unreadable
            bodies.append(b"")
        if (max_bytes := max_bytes - len(bodies[-1])) <= 0:
            break
    return b"".join(bodies), np.array(list(map(len, bodies)), np.int64)


def _messages(batches: Numbers, body: bytes | memoryview, sizes: Numbers) -> RawMessages:
    if found := records.scan(body, batches, sizes):
        stamps = found.timestamps
        stamps[(stamps < 0) | (stamps > LATEST)] = time.time() * 1000  # it has none, or one that is no date
        return RawMessages(found.records, found.offsets, stamps * 1000)
    if len(batches) == 1:
        return _unreadable(int(batches[0, BASE_OFFSET]), int(batches[0, LAST_DELTA]) + 1)
    half, cut = len(batches) // 2, sizes[: len(batches) // 2].sum()
    first = _messages(batches[:half], body[:cut], sizes[:half])
    return RawMessages.join([first, _messages(batches[half:], body[cut:], sizes[half:])])


def _unreadable(first: int, count: int) -> RawMessages:
    """A note for each offset, which goes to the invalid topic. An error would only come again at each restart."""
    log.error("offsets %d to %d cannot be unpacked", first, first + count - 1)
    notes = ((first + n, None, None, b"(in a record batch that cannot be unpacked)") for n in range(count))
    return Fetched.of(first, first + count, batch_of(notes, first)).unpack()


@dataclass
class Polled:
    pieces: dict[TopicPartition, list[Fetched]] = field(default_factory=dict)
    ends: dict[TopicPartition, int | None] = field(default_factory=dict)  # of what is committed, as last told
    high_watermarks: dict[TopicPartition, int | None] = field(default_factory=dict)  # open transactions included
    answered: float = 0.0  # the broker has answered for every partition since then, in seconds since 1970
