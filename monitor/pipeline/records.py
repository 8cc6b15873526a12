"""Kafka's records as columns, with no Python object for each. The layout is that of Kafka's message format 2:

    length, attributes (1 byte), timestamp delta, offset delta, key length, key, value length, value,
    number of headers, and for each: name length, name, value length, value

Every number is a zigzag varint, and a length of -1 stands for null. `scan` checks all the lengths of a record, so
the functions after it can trust them.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]
Header = tuple[str, bytes | None]

KEY, VALUE, HEADERS = range(3)  # the fields of a record, in order
BROKEN = -2  # in place of a position, where bytes do not follow the layout
# The columns of `find_batches`: where a batch lies in the fetch, and fields of its header.
START, END, BASE_OFFSET, ATTRIBUTES, LAST_DELTA, BASE_TIMESTAMP, MAX_TIMESTAMP, COUNT = range(8)
LENGTH_END = 12  # a record batch begins with 8 bytes of offset, and 4 that give the length of the rest
BATCH_HEADER = 61  # bytes
LOG_APPEND_TIME = 0x08  # in the attributes: the broker gave the whole batch its greatest timestamp

_OPTIONS: dict[str, Any] = {"_nrt": False}  # nothing here allocates
_INLINE: dict[str, Any] = {"forceinline": True}


def _compiled(function: Function) -> Function:
    dispatcher: Any = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # there is no folder that can be written to, so each start compiles afresh
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def _inlined(function: Function) -> Function:
    return cast(Function, numba.njit(function, **_OPTIONS, **_INLINE))


class Scanned(NamedTuple):
    records: pa.ChunkedArray  # the bytes of each, shared with what was scanned
    offsets: Numbers
    timestamps: Numbers  # milliseconds


def find_batches(data: bytes) -> Numbers:
    """A row for each whole record batch of a fetch, with the columns from START to COUNT."""
    view = np.frombuffer(data, np.uint8)
    batches = np.empty((_find_batches(view, np.empty((0, COUNT + 1), np.int64)), COUNT + 1), np.int64)
    _find_batches(view, batches)
    return batches


def joined_bodies(data: bytes, batches: Numbers, sizes: Numbers) -> bytes | memoryview:
    """What follows the header of each batch. `sizes` are those of these bodies."""
    if len(batches) == 1:
        return memoryview(data)[batches[0, START] + BATCH_HEADER : batches[0, END]]
    out = np.empty(sizes.sum(), np.uint8)
    _join_bodies(np.frombuffer(data, np.uint8), batches, out)
    return out.data.toreadonly()


def scan(body: bytes | memoryview, batches: Numbers, sizes: Numbers) -> Scanned | None:
    """The records of some batches, whose bodies are decompressed and joined, and have these sizes.

    None unless each batch's records follow the layout, fill its body exactly, and have rising offsets within its range.
    """
    count = max(0, min(int(batches[:, COUNT].sum()), len(body)))
    bounds, offsets, timestamps = np.zeros(count + 1, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    if not _scan(np.frombuffer(body, np.uint8), batches, sizes, bounds, offsets, timestamps):
        return None
    records = pa.Array.from_buffers(pa.large_binary(), count, [None, pa.py_buffer(bounds), pa.py_buffer(body)])
    return Scanned(pa.chunked_array([records]), offsets, timestamps)


def bounds_of(records: pa.LargeBinaryArray) -> Numbers:
    """Where each record starts in its buffer, and where the last ends."""
    return np.frombuffer(records.buffers()[1], np.int64, len(records) + 1, 8 * records.offset)


def size_of(records: pa.ChunkedArray) -> int:
    """In bytes."""
    return sum(int(bounds[-1] - bounds[0]) for bounds in map(bounds_of, records.chunks))


def column(records: pa.ChunkedArray, field: int) -> pa.LargeBinaryArray:
    """The KEY or the VALUE of each record."""
    size, done = len(records), 0
    out, ends, present = np.empty(size_of(records), np.uint8), np.zeros(size + 1, np.int64), np.empty(size, bool)
    for chunk in records.chunks:
        _copy_field(_data(chunk), bounds_of(chunk), field, out, ends[done:], present[done : done + len(chunk)])
        done += len(chunk)
    validity = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(pa.large_binary(), size, [validity, pa.py_buffer(ends), pa.py_buffer(out[: ends[-1]])])


def headers(records: pa.ChunkedArray, names: Collection[str] | None = None) -> dict[int, list[Header]]:
    """The headers of each record that has any, by its index. With `names`, only those headers."""
    found: dict[int, list[Header]] = {}
    done = 0
    for chunk in records.chunks:
        found |= {done + index: own for index, own in _headers(chunk, names).items()}
        done += len(chunk)
    return found


def _headers(records: pa.LargeBinaryArray, names: Collection[str] | None) -> dict[int, list[Header]]:
    data, bounds = _data(records), bounds_of(records)
    places = np.empty((_find_headers(data, bounds, np.empty((0, 5), np.int64)), 5), np.int64)
    _find_headers(data, bounds, places)
    if names is not None:
        places = places[_named(data, places, names)]
    found: dict[int, list[Header]] = {}
    view = data.data
    for index, name, name_end, value, value_end in places.tolist():
        content = bytes(view[value:value_end]) if value_end >= value else None
        found.setdefault(index, []).append((str(view[name:name_end], errors="replace"), content))
    return found


def _named(data: Bytes, places: Numbers, names: Collection[str]) -> NDArray[np.bool_]:
    wanted = np.zeros(len(places), bool)
    for name in (np.frombuffer(name.encode(), np.uint8) for name in names):
        as_long = np.flatnonzero(places[:, 2] - places[:, 1] == len(name))
        wanted[as_long] |= (data[places[as_long, 1, None] + np.arange(len(name))] == name).all(axis=1)
    return wanted


def _data(records: pa.LargeBinaryArray) -> Bytes:
    data = np.frombuffer(records.buffers()[2] or b"", np.uint8)
    data.flags.writeable = False  # so that Numba sees one type, and compiles once
    return data


@_inlined
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The number, and the position after it, which is BROKEN if it does not end before `end`."""
    bits, shift = np.uint64(0), np.uint64(0)
    while 0 <= at < end and shift < 64:
        byte = np.uint64(data[np.uint64(at)])
        bits |= (byte & np.uint64(0x7F)) << shift
        at += 1
        if byte < 0x80:
            return np.int64(bits >> np.uint64(1)) ^ -np.int64(bits & np.uint64(1)), at  # type: ignore[return-value]
        shift += np.uint64(7)
    return 0, BROKEN


@_inlined
def _field(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Where a field's bytes start, their length, and the position after them."""
    length, at = _varint(data, at, end)
    if at == BROKEN or not -1 <= length <= end - at:
        return 0, 0, BROKEN
    return at, length, at + max(length, 0)


@_inlined
def _position_of(data: Bytes, at: int, end: int, field: int) -> int:
    """Where a field begins in the record that starts at `at`."""
    at = _varint(data, at, end)[1] + 1
    at = _varint(data, at, end)[1]
    at = _varint(data, at, end)[1]
    for _ in range(field):
        at = _field(data, at, end)[2]
    return at


@_inlined
def _big_endian(data: Bytes, at: int, size: int) -> int:
    number = 0
    for byte in range(at, at + size):
        number = 256 * number + data[byte]
    return number


@_inlined
def _copy(data: Bytes, start: int, length: int, out: Bytes, at: int) -> None:
    source, target = np.uint64(start), np.uint64(at)  # unsigned, so that the loop is vectorised
    for step in range(length):
        out[target + np.uint64(step)] = data[source + np.uint64(step)]


@_inlined
def _record(data: Bytes, at: int, limit: int) -> tuple[int, int, int]:
    """A record's timestamp delta and offset delta, and where it ends, which is BROKEN unless its lengths agree."""
    at, length, end = _field(data, at, limit)
    timestamp, at = _varint(data, at + 1, end)
    offset, at = _varint(data, at, end)
    at = _field(data, _field(data, at, end)[2], end)[2]
    count, at = _varint(data, at, end)
    for _ in range(2 * min(count, length)):
        at = _field(data, at, end)[2]
    return timestamp, offset, end if at == end else BROKEN


@_compiled
def _find_batches(data: Bytes, batches: Numbers) -> int:
    """Count the batches. While `batches` has room, give each its row. One of an old format gets only its bounds."""
    start = 0
    for found in range(len(data)):
        end = start + LENGTH_END
        end += _big_endian(data, end - 4, 4) if end <= len(data) else 0
        if end > len(data):
            return found
        if found < len(batches):
            batches[found, START], batches[found, END] = start, end
        if found < len(batches) and end - start >= BATCH_HEADER:
            batches[found, BASE_OFFSET] = _big_endian(data, start, 8)
            batches[found, ATTRIBUTES] = _big_endian(data, start + 21, 2)
            batches[found, LAST_DELTA] = _big_endian(data, start + 23, 4)
            batches[found, BASE_TIMESTAMP] = _big_endian(data, start + 27, 8)
            batches[found, MAX_TIMESTAMP] = _big_endian(data, start + 35, 8)
            batches[found, COUNT] = _big_endian(data, start + 57, 4)
        start = end
    return 0


@_compiled
def _join_bodies(data: Bytes, batches: Numbers, out: Bytes) -> None:
    at = 0
    for batch in range(len(batches)):
        start = batches[batch, START] + BATCH_HEADER
        _copy(data, start, batches[batch, END] - start, out, at)
        at += batches[batch, END] - start


@_compiled
def _scan(data: Bytes, batches: Numbers, sizes: Numbers, bounds: Numbers, offsets: Numbers, stamps: Numbers) -> bool:
    index = 0
    for batch in range(len(batches)):
        limit, previous, count = bounds[index] + sizes[batch], -1, batches[batch, COUNT]
        by_broker = batches[batch, ATTRIBUTES] & LOG_APPEND_TIME
        if count > len(offsets) - index:
            return False
        for _ in range(count):
            timestamp, offset, end = _record(data, bounds[index], limit)
            if end == BROKEN or not previous < offset <= batches[batch, LAST_DELTA]:
                return False
            offsets[index], previous = batches[batch, BASE_OFFSET] + offset, offset
            stamps[index] = batches[batch, MAX_TIMESTAMP] if by_broker else batches[batch, BASE_TIMESTAMP] + timestamp
            index += 1
            bounds[index] = end
        if bounds[index] != limit:
            return False
    return True


@_compiled
def _copy_field(data: Bytes, bounds: Numbers, field: int, out: Bytes, ends: Numbers, present: NDArray) -> None:
    for index in range(len(present)):
        end = bounds[index + 1]
        start, length, _ = _field(data, _position_of(data, bounds[index], end, field), end)
        present[index] = length >= 0
        _copy(data, start, length, out, ends[index])
        ends[index + 1] = ends[index] + max(length, 0)


@_compiled
def _find_headers(data: Bytes, bounds: Numbers, places: Numbers) -> int:
    """Count the headers. While `places` has room, give each a row: its record, and the bounds of its name and value."""
    found = 0
    for index in range(len(bounds) - 1):
        end = bounds[index + 1]
        count, at = _varint(data, _position_of(data, bounds[index], end, HEADERS), end)
        for _ in range(count):
            name, name_length, at = _field(data, at, end)
            value, value_length, at = _field(data, at, end)
            if found < len(places):
                places[found, 0], places[found, 1], places[found, 2] = index, name, name + name_length
                places[found, 3], places[found, 4] = value, value + value_length
            found += 1
    return found
