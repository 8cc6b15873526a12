"""Columns of numbers in as few bytes as hold them exactly. Most are constant, or span a small range."""

from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from monitor.core.events import Events
from monitor.core.extras import Extras

MIN_NARROWED = 64  # below this, looking at a column costs more than sending it
WIDTHS = ((1, 1 << 8), (2, 1 << 16), (4, 1 << 32))

PackedExtras = dict[str, list[str | bool | int | float | None]] | bytes


class PackedColumn(msgspec.Struct, array_like=True, gc=False):
    """Each number is `base` plus an unsigned integer of `width` bytes. With no base, `data` is the column as it is."""

    base: int | None  # the smallest number
    width: int  # bytes a number; 0 if they all equal `base`
    data: bytes  # little-endian


def narrow(column: NDArray) -> PackedColumn:
    whole = _as_integers(column) if len(column) >= MIN_NARROWED else None
    if whole is not None:
        low, high = int(whole.min()), int(whole.max())
        if low == high:
            return PackedColumn(low, 0, b"")
        for width, reach in WIDTHS:
            if high - low < reach:
                return PackedColumn(low, width, (whole - low).astype(f"<u{width}").tobytes())
    return PackedColumn(None, column.itemsize, column.astype(column.dtype.newbyteorder("<"), copy=False).tobytes())


def widen(column: PackedColumn, dtype: DTypeLike, size: int) -> NDArray:
    if column.base is None:
        return np.frombuffer(column.data, np.dtype(dtype).newbyteorder("<")).astype(dtype)
    if not column.width:
        return np.full(size, column.base, dtype)
    wide = np.frombuffer(column.data, f"<u{column.width}").astype(dtype)
    wide += column.base
    return wide


def pack_extras(extras: Extras) -> PackedExtras:
    """Few events are smaller and quicker as lists, and many as an Arrow IPC stream."""
    if not any(len(column) >= MIN_NARROWED for column in extras.values()):
        return {name: column.to_pylist() for name, column in extras.items()}
    batch, sink = pa.record_batch(extras), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink.getvalue().to_pybytes()


def unpack_extras(packed: PackedExtras) -> Extras:
    if isinstance(packed, dict):
        return {name: pa.array(values) for name, values in packed.items()}
    batch = pa.ipc.open_stream(packed).read_next_batch()
    return dict(zip(batch.column_names, batch.columns, strict=True))


def _as_integers(column: NDArray) -> NDArray | None:
    """The column as integers, if that loses nothing. Bits are compared, so that -0.0 stays what it is."""
    if column.dtype.kind != "f":
        return column
    with np.errstate(invalid="ignore"):
        whole = column.astype(np.uint32)
    return whole if np.array_equal(whole.astype(np.float64).view(np.int64), column.view(np.int64)) else None


def renumber(indices: NDArray, size: int) -> tuple[list[int], NDArray[np.int32]]:
    """Which entries of a list of `size` the indices use, and the indices into just those."""
    indices = indices.astype(np.intp, copy=False)
    seen = np.zeros(size, bool)
    seen[indices] = True
    used = seen.nonzero()[0]
    numbers = np.empty(size, np.int32)
    numbers[used] = np.arange(len(used))
    return used.tolist(), numbers[indices]


def with_own_subjects(events: Events) -> Events:
    """The same events, listing only the subjects that they use."""
    used, subject = renumber(events.subject, len(events.subjects))
    return replace(events, subjects=list(map(events.subjects.__getitem__, used)), subject=subject)
