"""Parquet, a batch of rows at a time and only the columns in use. A row's number stands for its line."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from monitor.events.mapping import Layout
from monitor.events.validation import columns
from monitor.events.validation.columns import Column
from monitor.files.block import Block
from monitor.files.header import Header

_ROWS = 65_536
_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Parquet:
    header_line = 0

    def __init__(self, stream: IO[bytes], layout: Layout) -> None:
        # In nanoseconds, the stand-in dates of databases (0001 and 9999) would wrap round to plausible ones.
        self._file = pyarrow.parquet.ParquetFile(
            stream, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        self._names = _flat(self._file.schema_arrow.empty_table()).column_names
        self.header = Header.of(self._names, layout)
        self._rows = 0

    def share_read(self) -> float:
        return self._rows / max(self._file.metadata.num_rows, 1)

    def __iter__(self) -> Iterator[Block]:
        names = {at: self._names[at] for at in self.header.used}
        for batch in self._file.iter_batches(_ROWS, columns=list(names.values()), use_threads=False):
            table = _flat(pa.table(batch))
            cells = {at: _plain(table[name].combine_chunks()) for at, name in names.items()}
            self._rows += len(batch)
            yield Block(self.header, np.arange(self._rows - len(batch), self._rows) + 1, cells)


def _flat(table: pa.Table) -> pa.Table:
    """Nested fields as columns named by their paths."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _plain(column: Column) -> Column:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_nested(kind):
        return pa.repeat(columns.NESTED, len(column))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_integer(kind) or kind == pa.float64():
        return column
    if pa.types.is_duration(kind):  # its unit is the writer's whim
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _TICKS_A_SECOND[kind.unit])
    if pa.types.is_decimal(kind):
        # Databases export whole numbers with decimals too, and a float would round a long serial number.
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.decimal256(76, 0)).cast(pa.string())
    if kind == pa.float32() or pa.types.is_decimal(kind):
        # Through its spelling, or 74.003 would become 74.00299835.
        return column.cast(pa.string()).cast(pa.float64())
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        return pa.array(map(_spelled, column.to_pylist()), pa.string())


def _spelled(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else str(value)
