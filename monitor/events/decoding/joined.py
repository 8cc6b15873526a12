"""Decoding a whole batch in one call, which spares a Python object and a call for each message."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def decode_joined(decoder: msgspec.json.Decoder, values: pa.Array) -> list[Any] | None:
    """The same as decoding each message by itself. None if any fails, or if that cannot be made sure.

    The messages are joined by line breaks, and each must start with { and end with }. Then none can run on into the
    next: a string cannot hold a line break, and inside a list or an object a comma must stand between } and {. So each
    gives at least one document, and exactly one if their numbers agree.
    """
    if values.null_count or not len(values) or pc.min(pc.binary_length(values)).as_py() < 2:
        return None
    lines = pc.binary_join_element_wise(values, pa.scalar(b"", values.type), pa.scalar(b"\n", values.type))
    ends = np.cumsum(pc.binary_length(lines).to_numpy())
    data = np.frombuffer(lines.buffers()[2], np.uint8, ends[-1])
    if data[0] != ord("{") or (data[ends[:-1]] != ord("{")).any() or (data[ends - 2] != ord("}")).any():
        return None
    try:
        documents = decoder.decode_lines(data.data)
    except (ValueError, RecursionError):
        return None
    return documents if len(documents) == len(values) else None
