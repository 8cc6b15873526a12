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
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.pipeline import records
from monitor.pipeline.merge import RawMessages
from monitor.pipeline.records import Numbers

log = logging.getLogger(__name__)

LATEST = 253_402_300_799_000  # the last second of the year 9999, in milliseconds
# The fields that are needed of a record batch's header.
HEADER = np.dtype(
    {
        "names": ["base_offset", "attributes", "last_delta", "base_timestamp", "max_timestamp", "count"],
        "formats": [">i8", ">i2", ">i4", ">i8", ">i8", ">i4"],
        "offsets": [0, 21, 23, 27, 35, 57],
    }
)
CODEC_BITS, LOG_APPEND_TIME = 0x07, 0x08  # in the attributes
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
    bounds: Numbers  # for each batch that is still to be read, a row with its start and its end in `data`
    _rest: RawMessages = field(default_factory=RawMessages)  # decompressed, and not yet taken

    @classmethod
    def of(cls, start: int, end: int, data: bytes, without: Sequence[int] = ()) -> Self:
        """Every whole batch of the data, but for those with the numbers in `without`."""
        bounds = records.batch_bounds(data)
        return cls(start, end, data, np.delete(np.column_stack([bounds[:-1], bounds[1:]]), without, axis=0))

    def unpack(self, max_bytes: int = sys.maxsize) -> RawMessages:
        """Take out the next messages, at most one more than fit `max_bytes`, and move `start` past them."""
        run = self._rest if len(self._rest) or not len(self.bounds) else self._read(max_bytes)
        # The broker sends whole batches, so the first may begin before what was asked for.
        run = run[int(run.offsets.searchsorted(self.start)) :]
        count = run.count_within(max_bytes)
        self._rest = run[count:]
        if len(self._rest) or len(self.bounds):
            self.start = int(run.offsets[count - 1]) + 1 if count else self.start
        else:
            self.start = self.end
        return run[:count]

    def _read(self, max_bytes: int) -> RawMessages:
        """Read batches until they give `max_bytes`. A slow producer puts one record in each, so they go together."""
        starts, ends = self.bounds[: (self.bounds[:, 0] - self.bounds[0, 0]).searchsorted(max_bytes)].T
        headers = sliding_window_view(np.frombuffer(self.data, np.uint8), HEADER.itemsize)[starts].view(HEADER)[:, 0]
        starts, codecs = starts + HEADER.itemsize, headers["attributes"] & CODEC_BITS
        if codecs.any():
            body, sizes = _decompressed(memoryview(self.data), starts, ends, codecs, max_bytes)
        else:
            body, sizes = records.pieces(self.data, starts, ends), ends - starts
        self.bounds = self.bounds[len(sizes) :]
        return _messages(headers[: len(sizes)], body, sizes)


def batch_of(messages: Iterable[tuple[int, int | None, bytes | None, bytes | None]], base_offset: int) -> bytes:
    """An uncompressed record batch of messages that are each an offset, a timestamp, a key and a value."""
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30)
    for offset, timestamp, key, value in messages:
        builder.append(offset - base_offset, timestamp, key, value, [])
    return base_offset.to_bytes(8) + builder.build()[8:]


def _decompressed(
    data: memoryview, starts: Numbers, ends: Numbers, codecs: NDArray, max_bytes: int
) -> tuple[memoryview, Numbers]:
    """The bodies of the first batches, joined, and the size of each."""
    bodies: list[bytes | memoryview] = []
    for start, end, number in zip(starts.tolist(), ends.tolist(), codecs.tolist(), strict=True):
        try:
            bodies.append(DECOMPRESS[number](data[start:end]))
        except Exception:  # each codec has errors of its own; with no body, the batch is found to be unreadable
            bodies.append(b"")
        if (max_bytes := max_bytes - len(bodies[-1])) <= 0:
            break
    return memoryview(b"".join(bodies)), np.array(list(map(len, bodies)), np.int64)


def _messages(headers: NDArray, body: memoryview, sizes: Numbers) -> RawMessages:
    counts = headers["count"].astype(np.int64)
    found = records.scan(body, int(counts.sum()))
    if not _is_sound(found, headers, sizes):
        if len(headers) == 1:
            return _unreadable(int(headers["base_offset"][0]), int(headers["last_delta"][0]) + 1)
        half, cut = len(headers) // 2, sizes[: len(headers) // 2].sum()
        first = _messages(headers[:half], body[:cut], sizes[:half])
        return RawMessages.join([first, _messages(headers[half:], body[cut:], sizes[half:])])
    by_broker = headers["attributes"] & LOG_APPEND_TIME > 0  # it then gives a whole batch one timestamp
    stamps = np.where(by_broker, headers["max_timestamp"], headers["base_timestamp"]).astype(np.int64).repeat(counts)
    stamps += found.timestamp_deltas * ~by_broker.repeat(counts)
    stamps[(stamps < 0) | (stamps > LATEST)] = time.time() * 1000  # it has none, or one that is no date
    return RawMessages(found.records, _offsets(found, headers), stamps * 1000)


def _offsets(found: records.Scanned, headers: NDArray) -> Numbers:
    return headers["base_offset"].astype(np.int64).repeat(headers["count"]) + found.offset_deltas


def _is_sound(found: records.Scanned, headers: NDArray, sizes: Numbers) -> bool:
    """Whether each batch's records fill its body exactly, and have rising offsets within its range."""
    counts, deltas = headers["count"].astype(np.int64), found.offset_deltas
    if counts.min() < 0 or len(found.records) != counts.sum():
        return False
    filled = records.bounds_of(found.records)[counts.cumsum()] == sizes.cumsum()
    within = (deltas >= 0) & (deltas <= headers["last_delta"].astype(np.int64).repeat(counts))
    return bool(filled.all() and within.all() and (np.diff(_offsets(found, headers)) > 0).all())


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
