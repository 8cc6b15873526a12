"""Spreadsheets, read by calamine. A sheet is held in memory, which its format bounds at about a million rows."""

import datetime
import itertools
from collections.abc import Iterator
from typing import IO, Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from monitor.events.columns import spell
from monitor.events.mapping import FileOptions
from monitor.events.plan import Plan
from monitor.files.block import Block
from monitor.files.decimals import numeric_columns
from monitor.files.errors import Unsettled, choices, toml
from monitor.files.fields import HEADER_WITHIN, Header, best_header

_ROWS = 20_000


class Workbook:
    def __init__(self, stream: IO[bytes], plan: Plan, options: FileOptions) -> None:
        book = CalamineWorkbook.from_filelike(stream)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise Unsettled(f"it has no sheet {toml(options.sheet)}:", "input.file", *_choices(book.sheet_names))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = [options.sheet] if options.sheet else visible or book.sheet_names
        found = {name: _header(book.get_sheet_by_name(name), plan, options) for name in names}
        if len(fitting := [name for name, (_, header) in found.items() if not header.missing]) > 1:
            raise Unsettled("several sheets hold inspections; choose one:", "input.file", *_choices(fitting))
        name = max(found, key=lambda name: found[name][1].merit)
        self.header_line, self.header = found[name]
        self._sheet, self._numeric = book.get_sheet_by_name(name), numeric_columns(self.header, plan)
        self._line = 0

    def share_read(self) -> float:
        return min(self._line / max(self._sheet.total_height, 1), 1)

    def __iter__(self) -> Iterator[Block]:
        rows = itertools.islice(enumerate(_rows(self._sheet), 1), self.header_line, None)
        spellers = {at: _number if at in self._numeric else _text for at in {0, *self.header.used}}
        while some := list(itertools.islice(rows, _ROWS)):
            self._line = some[-1][0]
            some = [(line, row) for line, row in some if any(cell != "" and str(cell).strip() for cell in row)]
            for _, row in some:
                for at, speller in spellers.items():
                    row[at] = speller(row[at])
            yield Block.of_rows(self.header, [line for line, _ in some], [row for _, row in some])


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    return iter(()) if sheet.start is None else sheet.iter_rows()


def _header(sheet: CalamineSheet, plan: Plan, options: FileOptions) -> tuple[int, Header]:
    first = options.header_line or 1
    top = itertools.islice(_rows(sheet), first - 1, options.header_line or HEADER_WITHIN)
    at, header = best_header(([_text(cell) for cell in row] for row in top), plan)
    return first + at, header


def _choices(names: list[str]) -> list[str]:
    return choices(f"sheet = {toml(name)}" for name in names)


def _text(cell: Any) -> str:
    return str(cell) if isinstance(cell, datetime.date | datetime.time | datetime.timedelta) else spell(cell)


def _number(cell: Any) -> str:
    """With an exponent, so that a true number's point is never taken for a thousands separator."""
    text = _text(cell)
    return text + "e0" if isinstance(cell, float) and "." in text and "e" not in text else text
