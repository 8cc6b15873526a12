"""A batch of rows on its way to becoming events: their values by source, and which of them have dropped out."""

import re
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.events import Refusal
from monitor.events.limits import LONGEST_TEXT
from monitor.events.mapping import FieldSource
from monitor.events.validation import columns
from monitor.events.validation.columns import Coded, Column, Mask


class Table(Protocol):
    """Decoded messages, or some lines of a file."""

    origin: NDArray[np.int64]  # each row's message; ascending
    has_header: bool  # so a column is there in every row, and an empty cell is a blank

    def column(self, leaf: FieldSource) -> Column | None:
        """A field, key, header or topic, by row. None if no row has it."""

    def pairs(self, key: str) -> Iterator[tuple[NDArray[np.int64], Coded, Column]]:
        """The entries of a key's object, or the fields that its patterns choose: some rows, names and values."""


class Rows:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.size = len(table.origin)
        self.live = np.ones(self.size, bool)
        self.skipped = 0
        self._refused: dict[int, Refusal] = {}

    @property
    def refused(self) -> list[Refusal]:
        return sorted(self._refused.values())

    def skip(self, which: Mask) -> None:
        self.skipped += int(np.count_nonzero(which & self.live))
        self.live &= ~which

    def refuse(self, which: Mask, reason: str, detail: Callable[[int], str] | str) -> None:
        """Drop these rows. `detail` is given the row."""
        if which.any():
            self.report(np.flatnonzero(which), None, reason, detail)
            self.live &= ~which

    def report(self, items: NDArray, row_of: NDArray | None, reason: str, detail: Callable[[int], str] | str) -> None:
        """Record why some items of rows are unusable. A message is reported once, for its first fault."""
        rows = items if row_of is None else row_of[items]
        live = self.live[rows]
        origins, first = np.unique(self.table.origin[rows[live]], return_index=True)
        for origin, item in zip(origins.tolist(), items[live][first].tolist(), strict=True):
            if origin not in self._refused:
                self._refused[origin] = Refusal(origin, reason, detail if isinstance(detail, str) else detail(item))

    def get(self, source: FieldSource | None) -> Column | None:
        """A source's value in each row. None if no row has one."""
        if source is None:
            return None
        column = self._found(source)
        if column is not None and source.pattern is not None:
            column = _extract(column, re.compile(source.pattern))
        if source.default is not None:
            column = _first([column, pa.repeat(source.default, self.size)])
        return column

    def _found(self, source: FieldSource) -> Column | None:
        if source.const is not None:
            return pa.repeat(source.const, self.size)
        if source.first:
            return _first([self.get(part) for part in source.parts])
        if source.join:
            return _join([self.get(part) for part in source.parts], source.joiner)
        return self.table.column(source)


def _first(choices: list[Column | None]) -> Column | None:
    found = [column for column in choices if column is not None]
    if not found:
        return None
    column, *others = found
    there = columns.filled(column)
    if not others or there.all():
        return column
    rest = _first(others)
    if rest is not None and column.type != rest.type:
        column, rest = columns.text(column), columns.text(rest)
    return pc.if_else(there, column, rest)


def _join(parts: list[Column | None], separator: str) -> Column | None:
    """The parts joined, or null where one is missing: half an id would make different parts look like repeats."""
    if any(part is None for part in parts):
        return None
    texts = [pc.utf8_trim(columns.text(part), columns.PADDING) for part in parts]
    whole = np.logical_and.reduce([columns.flags(pc.binary_length(part).cast(pa.bool_())) for part in texts])
    joined = pc.binary_join_element_wise(*texts, separator)
    return joined if whole.all() else pc.if_else(whole, joined, None)


def _extract(column: Column, pattern: re.Pattern[str]) -> Column:
    def group(value: str) -> str | None:
        if len(value) > LONGEST_TEXT:
            return columns.OVERLONG
        return match[1] if (match := pattern.search(value)) else None

    return columns.by_distinct(columns.text(column), group)
