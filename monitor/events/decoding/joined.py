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
    if values.null_count or not pc.all(pc.and_(pc.starts_with(values, "{"), pc.ends_with(values, "}"))).as_py():
        return None
    batch = pa.LargeListArray.from_arrays(np.array([0, len(values)]), values)
    try:
        documents = decoder.decode_lines(pc.binary_join(batch, pa.scalar(b"\n", values.type))[0].as_buffer())
    except (ValueError, RecursionError):
        return None
    return documents if len(documents) == len(values) else None
