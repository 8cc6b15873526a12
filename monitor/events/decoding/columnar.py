"""Reading JSON messages straight into columns with Arrow, with no Python object for each.

Arrow needs to know every field and its type, which are learnt from the messages. It is only ever a quicker way to the
same result: a batch that it refuses, or might read otherwise than msgspec, is left to `Decoder`.
"""

import re
from collections.abc import Collection, Iterator

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from numpy.typing import NDArray

from monitor.core.events import Refusal
from monitor.events.decoding.joined import Lines
from monitor.events.decoding.members import FEW_NAMES, is_plain
from monitor.events.mapping import paths
from monitor.events.mapping.paths import Path, Tree

FEWEST_LINES = 500  # with fewer, Arrow's fixed costs outweigh what it saves
MOST_FIELDS = 100  # at all depths together; each takes a column, whether or not a message has it
MOST_LESSONS = 6  # messages of one batch from which fields are learnt
LONGEST_PAUSE = 64  # batches that are left to `Decoder` after Arrow has failed
BLOCK_BYTES = 1 << 20  # each block is parsed by a thread of Arrow's
EXACT_BELOW = 2.0**53  # a larger whole number may lose digits as a float
_WHOLE_MINUS_ZERO = re.compile(rb"-0[\s,}]")  # to msgspec it is 0
_NO_FIELDS = pa.struct([])


class ColumnReader:
    """`tree` has the fields that are read. Each holds a single value, but for two kinds of object.

    The names of an `unordered` one become columns. An `ordered` one cannot be read, since columns lose its order.
    """

    def __init__(self, tree: Tree, unordered: Collection[Path], ordered: Collection[Path]) -> None:
        self._tree, self._unordered, self._ordered = tree, unordered, ordered
        self._fields = _NO_FIELDS
        self._pause = self._next_pause = 0

    def read(self, lines: Lines) -> pa.StructArray | None:
        """A row for each line, or None if they must be decoded the slow way."""
        if len(lines) < FEWEST_LINES:
            return None
        if self._pause:
            self._pause -= 1
            return None
        rows = self._read_learning(lines)
        if rows is not None and self._is_exact(rows, lines):
            self._next_pause = 0
            return rows
        self._pause, self._next_pause = self._next_pause, min(2 * self._next_pause + 1, LONGEST_PAUSE)
        return None

    def _read_learning(self, lines: Lines) -> pa.StructArray | None:
        if not np.frombuffer(lines.text(), np.uint8).min():  # Arrow takes a NUL for the end of its input
            return None
        for _ in range(MOST_LESSONS):
            if (rows := self._parse(lines, 0, len(lines))) is not None:
                return rows
            at = self._first_refused(lines)
            # Where the very first message contradicts what is known, it is probably the producer that has changed.
            text = lines.text(at, at + 1).to_pybytes()
            if not (self._learn(text, self._fields) or (at == 0 and self._learn(text, _NO_FIELDS))):
                return None
        return None

    def _parse(self, lines: Lines, start: int, stop: int) -> pa.StructArray | None:
        if not self._fields.num_fields:
            return None
        text, schema = lines.text(start, stop), pa.schema(_without_nulls(self._fields))
        read = pyarrow.json.ReadOptions(use_threads=len(text) > BLOCK_BYTES, block_size=BLOCK_BYTES)
        parse = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
        try:
            rows = pyarrow.json.read_json(pa.BufferReader(text), read, parse).to_struct_array().combine_chunks()
            rows.validate(full=True)  # the parser does not check the UTF-8
        except (pa.ArrowException, UnicodeError):  # its message may quote bytes that are no UTF-8
            return None
        nulls = (column for column, kind in _leaves(rows, self._fields) if pa.types.is_null(kind))
        return rows if len(rows) == stop - start and all(one.null_count == len(one) for one in nulls) else None

    def _first_refused(self, lines: Lines) -> int:
        start, stop = 0, len(lines)
        while stop - start > 1:
            middle = (start + stop) // 2
            start, stop = (start, middle) if self._parse(lines, start, middle) is None else (middle, stop)
        return start

    def _learn(self, text: bytes, known: pa.StructType) -> bool:
        """Take the known fields and those of a message. False if they do not go together, or if none is new."""
        if text.count(b"{") + text.count(b"[") > MOST_FIELDS:  # which also bounds the depth
            return False
        try:
            seen = pa.infer_type([msgspec.json.decode(text)])
            fields = pa.struct(pa.unify_schemas([pa.schema(known), pa.schema(seen)], promote_options="permissive"))
        except (ValueError, pa.ArrowException):
            return False
        if fields == self._fields or _count(fields) > MOST_FIELDS or not self._fits(fields, self._tree, ()):
            return False
        self._fields = fields
        return True

    def _fits(self, kind: pa.DataType, node: Tree, path: Path) -> bool:
        """True if what the mapping reads at this path is of the form that it expects."""
        if pa.types.is_null(kind):
            return True
        if not node and path not in self._unordered:
            return not pa.types.is_nested(kind) and path not in self._ordered
        if not pa.types.is_struct(kind):
            return False
        if not node:
            are_plain = all(is_plain(field.name) and not pa.types.is_nested(field.type) for field in kind)
            return are_plain and kind.num_fields <= FEW_NAMES
        return all(self._fits(one.type, node[one.name], (*path, one.name)) for one in kind if one.name in node)

    def _is_exact(self, rows: pa.StructArray, lines: Lines) -> bool:
        """Arrow takes NaN and Infinity, which are no JSON, and turns whole numbers into floats beside other floats."""
        for floats in (column for column, kind in _leaves(rows, self._fields) if pa.types.is_floating(kind)):
            values = floats.drop_null().to_numpy()
            if not (np.abs(values) < EXACT_BELOW).all():
                return False
            if (np.signbit(values) & (values == 0)).any() and _WHOLE_MINUS_ZERO.search(lines.text()):
                return False
        return True


class ColumnDocuments:
    """Like `Documents`, for messages that were read as columns. There is a row for each of the `usable` ones."""

    def __init__(self, rows: pa.StructArray, usable: NDArray[np.bool_], refused: dict[int, Refusal]) -> None:
        self._rows, self.refused = rows, refused
        self.tombstones = [at for at in np.flatnonzero(~usable).tolist() if at not in refused]
        self.messages = self.origin = np.flatnonzero(usable)

    def get(self, field: str) -> tuple[pa.Array, None] | None:
        column = self._rows
        for step in paths.parse(field):
            if not pa.types.is_struct(column.type) or (index := column.type.get_field_index(step)) < 0:
                return None
            column = pc.struct_field(column, index)
        return None if column.null_count == len(column) else (column, None)


def _without_nulls(kind: pa.DataType) -> pa.DataType:
    """A field that has only been null is read as text, so that Arrow guesses no type for it."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_nulls(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_nulls(kind.value_type))
    return pa.string() if pa.types.is_null(kind) else kind


def _count(kind: pa.DataType) -> int:
    return 1 + sum(_count(kind.field(index).type) for index in range(kind.num_fields))


def _leaves(column: pa.Array, kind: pa.DataType) -> Iterator[tuple[pa.Array, pa.DataType]]:
    """The columns of single values, each with the type that was learnt for it."""
    if pa.types.is_struct(kind):
        for child, field in zip(column.flatten(), kind, strict=True):
            yield from _leaves(child, field.type)
    elif pa.types.is_list(kind):
        yield from _leaves(column.flatten(), kind.value_type)
    else:
        yield column, kind
