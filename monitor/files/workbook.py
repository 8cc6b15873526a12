"""Spreadsheets, read by calamine. A sheet is held in memory, which its format bounds at about a million rows."""

import datetime
import itertools
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from monitor.events.fields import OUTCOMES
from monitor.events.mapping import FileOptions, Layout
from monitor.events.validation.columns import spell
from monitor.files.block import Block
from monitor.files.decimals import numeric_columns
from monitor.files.errors import Unsettled, choices, toml
from monitor.files.header import HEADER_WITHIN, Header, best_header

_ROWS = 20_000


class Workbook:
    def __init__(self, stream: IO[bytes], layout: Layout, options: FileOptions) -> None:
        book = CalamineWorkbook.from_filelike(stream)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise Unsettled(f"it has no sheet {toml(options.sheet)}:", "input.file", *_choices(book.sheet_names))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = [options.sheet] if options.sheet else visible or book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
        found = {name: _header(sheet, layout, options) for name, sheet in sheets.items()}
        if len(fitting := [name for name, (_, header) in found.items() if not header.missing]) > 1:
            raise Unsettled("several sheets hold inspections; choose one:", "input.file", *_choices(fitting))
        name = max(found, key=lambda name: found[name][1].merit)
        self.header_line, self.header = found[name]
        self._sheet, self._numeric = sheets[name], numeric_columns(self.header, layout)
        self._line = 0
        # A result or a count that spans several rows is still only one.
        self._outcomes = set(self.header.columns(layout, *OUTCOMES))

    def share_read(self) -> float:
        return min(self._line / max(self._sheet.total_height, 1), 1)

    def __iter__(self) -> Iterator[Block]:
        rows = itertools.islice(enumerate(self._unmerged(), 1), self.header_line, None)
        spellers = {at: _number if at in self._numeric else _text for at in self.header.loaded}
        while some := list(itertools.islice(rows, _ROWS)):
            self._line = some[-1][0]
            some = [(line, row) for line, row in some if any(cell != "" and str(cell).strip() for cell in row)]
            cells = {
                at: pa.array([speller(row[at]) for _, row in some], pa.string()) for at, speller in spellers.items()
            }
            yield Block(self.header, np.array([line for line, _ in some], np.int64), cells)

    def _unmerged(self) -> Iterator[list[Any]]:
        """The rows, with a name that is merged over several of them in each."""
        left = (self._sheet.start or (0, 0))[1]
        spans: dict[int, list[tuple[int, int]]] = {}
        for (top, column), (bottom, _) in self._sheet.merged_cell_ranges:
            if top >= self.header_line and column - left in set(self.header.used) - self._outcomes:
                spans.setdefault(top, []).append((column - left, bottom))
        held: dict[int, tuple[Any, int]] = {}
        for number, row in enumerate(_rows(self._sheet)):
            held |= {at: (row[at], bottom) for at, bottom in spans.get(number, ())}
            if held and any(cell != "" for cell in row):
                for at, (value, bottom) in held.items():
                    row[at] = value if number <= bottom else row[at]
            yield row


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    return iter(()) if sheet.start is None else sheet.iter_rows()


def _header(sheet: CalamineSheet, layout: Layout, options: FileOptions) -> tuple[int, Header]:
    first = options.header_line or 1
    top = itertools.islice(_rows(sheet), first - 1, options.header_line or HEADER_WITHIN)
    at, header = best_header(([_text(cell) for cell in row] for row in top), layout)
    return first + at, header


def _choices(names: list[str]) -> list[str]:
    return choices(f"sheet = {toml(name)}" for name in names)


def _text(cell: Any) -> str:
    return str(cell) if isinstance(cell, datetime.date | datetime.time | datetime.timedelta) else spell(cell)


def _number(cell: Any) -> str:
    """With an exponent, so that a true number's point is never taken for a thousands separator."""
    text = _text(cell)
    return text + "e0" if isinstance(cell, float) and "." in text and "e" not in text else text
