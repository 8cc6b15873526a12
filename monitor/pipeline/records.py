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
LENGTH_END = 12  # a record batch begins with 8 bytes of offset, and 4 that give the length of the rest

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
    records: pa.LargeBinaryArray  # the bytes of each, shared with what was scanned
    offset_deltas: Numbers
    timestamp_deltas: Numbers


def batch_bounds(data: bytes) -> Numbers:
    """Where each record batch of a fetch starts, and where the last whole one ends."""
    bounds = np.zeros(len(data) // LENGTH_END + 1, np.int64)
    return bounds[: _find_batches(np.frombuffer(data, np.uint8), bounds) + 1].copy()


def pieces(data: bytes, starts: Numbers, ends: Numbers) -> memoryview:
    """Some stretches of the data, which are in order and do not overlap, joined."""
    bounds = pa.py_buffer(np.column_stack([starts, ends]).ravel())
    every = pa.Array.from_buffers(pa.large_binary(), 2 * len(starts) - 1, [None, bounds, pa.py_buffer(data)])
    return _data(every.take(np.arange(0, len(every), 2)))[: (ends - starts).sum()].data


def scan(data: bytes | memoryview, count: int) -> Scanned:
    """Find up to `count` records that follow one another. It stops before one that breaks the layout."""
    count = max(0, min(count, len(data)))
    bounds, offsets, timestamps = np.zeros(count + 1, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    found = _scan(np.frombuffer(data, np.uint8), bounds, offsets, timestamps)
    records = pa.Array.from_buffers(pa.large_binary(), found, [None, pa.py_buffer(bounds), pa.py_buffer(data)])
    return Scanned(records, offsets[:found], timestamps[:found])


def bounds_of(records: pa.LargeBinaryArray) -> Numbers:
    """Where each record starts in its buffer, and where the last ends."""
    return np.frombuffer(records.buffers()[1], np.int64, len(records) + 1, 8 * records.offset)


def column(records: pa.LargeBinaryArray, field: int) -> pa.LargeBinaryArray:
    """The KEY or the VALUE of each record."""
    bounds, size = bounds_of(records), len(records)
    out, ends, present = np.empty(bounds[-1] - bounds[0], np.uint8), np.zeros(size + 1, np.int64), np.empty(size, bool)
    _copy_field(_data(records), bounds, field, out, ends, present)
    validity = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(pa.large_binary(), size, [validity, pa.py_buffer(ends), pa.py_buffer(out[: ends[-1]])])


def headers(records: pa.LargeBinaryArray, names: Collection[str] | None = None) -> dict[int, list[Header]]:
    """The headers of each record that has any, by its index. With `names`, only those headers."""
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


@_compiled
def _find_batches(data: Bytes, bounds: Numbers) -> int:
    for found in range(len(bounds) - 1):
        end = bounds[found] + LENGTH_END
        if end > len(data):
            return found
        length = 0
        for at in range(end - 4, end):
            length = 256 * length + data[at]
        if end + length > len(data):
            return found
        bounds[found + 1] = end + length
    return len(bounds) - 1


@_compiled
def _scan(data: Bytes, bounds: Numbers, offsets: Numbers, timestamps: Numbers) -> int:
    for index in range(len(offsets)):
        at, length, end = _field(data, bounds[index], len(data))
        if length <= 0:
            return index
        timestamps[index], at = _varint(data, at + 1, end)
        offsets[index], at = _varint(data, at, end)
        at = _field(data, _field(data, at, end)[2], end)[2]
        count, at = _varint(data, at, end)
        for _ in range(2 * min(count, length)):
            at = _field(data, at, end)[2]
        if at != end:
            return index
        bounds[index + 1] = end
    return len(offsets)


@_compiled
def _copy_field(data: Bytes, bounds: Numbers, field: int, out: Bytes, ends: Numbers, present: NDArray) -> None:
    for index in range(len(present)):
        end = bounds[index + 1]
        start, length, _ = _field(data, _position_of(data, bounds[index], end, field), end)
        present[index] = length >= 0
        source, target = np.uint64(start), np.uint64(ends[index])  # unsigned, so that the loop is vectorised
        for step in range(max(length, 0)):
            out[target + np.uint64(step)] = data[source + np.uint64(step)]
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
