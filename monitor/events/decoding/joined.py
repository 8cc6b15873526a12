"""Joining a batch of messages, so that one call can decode them all and none can change how another is read.

The messages are joined by line breaks, and each must start with { and end with }. Then none can run on into the next:
a string cannot hold a line break, and inside a list or an object a comma must stand between } and {. So each gives at
least one document, and exactly one if their numbers agree.
"""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.extras import present

_BLANKS = " \t\r\n"


class Lines:
    """Those of the messages that start with { and end with }, with a line break between each two."""

    def __init__(self, values: pa.Array) -> None:
        texts = values.cast(pa.large_binary()).view(pa.large_string())  # the decoder checks the UTF-8
        self.usable = _are_objects(texts)
        if not self.usable.all() and _are_objects(pc.ascii_trim(texts.filter(~self.usable), _BLANKS)).any():
            texts = pc.ascii_trim(texts, _BLANKS)
            self.usable = _are_objects(texts)
        if not self.usable.all():
            texts = texts.filter(self.usable)
        joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), pa.scalar("\n", texts.type))
        bounds = _bounds(texts)
        self._starts, self._data = bounds - bounds[0] + np.arange(len(bounds)), joined.buffers()[2]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def text(self, start: int = 0, stop: int | None = None) -> pa.Buffer:
        """Some of the lines."""
        return self._data[self._starts[start] : self._starts[len(self) if stop is None else stop] - 1]


def decode_lines(decoder: msgspec.json.Decoder, lines: Lines) -> list[Any] | None:
    """The same as decoding each line by itself. None if any fails."""
    try:
        documents = decoder.decode_lines(lines.text())
    except (ValueError, RecursionError):
        return None
    return documents if len(documents) == len(lines) else None


def _bounds(texts: pa.LargeStringArray) -> NDArray[np.int64]:
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def _are_objects(texts: pa.LargeStringArray) -> NDArray[np.bool_]:
    bounds, data = _bounds(texts), np.frombuffer(texts.buffers()[2] or b" ", np.uint8)
    first, last = data.take(bounds[:-1], mode="clip"), data.take(bounds[1:] - 1, mode="clip")
    are_objects = (np.diff(bounds) > 1) & (first == ord("{")) & (last == ord("}"))
    return are_objects & present(texts) if texts.null_count else are_objects
