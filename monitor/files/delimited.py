"""CSV and its kin. Arrow reads the regular blocks; Python's reader, which can say on which line it is, the others."""

import csv
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.core.events import Refusal
from monitor.events.mapping import FileOptions, Layout
from monitor.files.block import Block
from monitor.files.fields import HEADER_WITHIN, Header, best_header
from monitor.files.opening import PIECE, Lines
from monitor.files.units import is_units

# Where a header has one column, the first is taken, since no number holds it.
SEPARATORS = "\t;,|"


class Delimited:
    def __init__(self, lines: Lines, head: str, layout: Layout, options: FileOptions) -> None:
        self._lines = lines
        first = options.header_line or 1
        while head.count("\n") < first and (more := lines.block()):
            head += more
        top = head.split("\n", first - 1 + (1 if options.header_line else HEADER_WITHIN))
        candidates = [
            (separator, *self._header(top[first - 1 : -1], separator, layout))
            for separator in options.separator or [s for s in SEPARATORS if s == "\t" or any(s in x for x in top[:-1])]
        ]
        self.separator, start, end, self.header = max(candidates, key=lambda found: found[3].merit)
        self.header_line = first + start
        self._line = first + end  # of the next to be read
        self._text = "\n".join(top[first - 1 + end :])
        below, _, rest = self._text.partition("\n")
        cells = self._lenient(below, csv.Error())
        self.units_line = self._line if isinstance(cells, list) and is_units(cells, self.header, layout) else None
        if self.units_line:
            self._line, self._text = self._line + 1, rest

    @staticmethod
    def _header(top: list[str], separator: str, layout: Layout) -> tuple[int, int, Header]:
        """A header's cell may hold a line break, so each line is tried as the start of a row."""
        rows, ends = [], []
        for start in range(len(top)):
            reader = _reader((line + "\n" for line in top[start : start + 20]), separator, strict=False)
            try:
                rows.append(next(reader))
            except csv.Error:
                rows.append([])
            ends.append(start + reader.line_num)
        start, header = best_header(rows, layout)
        return start, ends[start] if ends else 0, header

    def __iter__(self) -> Iterator[Block]:
        while text := self._text or self._lines.block():
            self._text = ""
            yield self._regular(text) or self._irregular(text)

    def _regular(self, text: str) -> Block | None:
        """The block, if each of its lines is one whole row."""
        quotes_in_doubt = '"' in text and (' "' in text or text[text.rfind("\n", 0, -1) + 1 :].count('"') % 2)
        if quotes_in_doubt or text.startswith("\ufeff"):
            return None
        data, used = text.encode(), sorted({0, *self.header.used})
        try:
            table = pyarrow.csv.read_csv(pa.py_buffer(data), *self._options(len(data), used))
        except pa.ArrowInvalid:
            return None
        cells = {at: column.combine_chunks() for at, column in zip(used, table.columns, strict=True)}
        if '"' in text and len(table) != text.count("\n"):
            return None
        blank = np.ones(len(table), bool)
        for column in cells.values():
            if blank.any():
                blank &= pc.binary_length(column).to_numpy() <= 0
        if blank.any():
            return None
        self._line += len(table)
        return Block(self.header, np.arange(self._line - len(table), self._line), cells)

    def _options(self, size: int, used: list[int]) -> tuple:
        names = [str(at) for at in range(len(self.header.names))]
        types = {names[at]: pa.string() for at in used}
        return (
            pyarrow.csv.ReadOptions(use_threads=False, block_size=size + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, include_columns=list(types)),
        )

    def _irregular(self, text: str) -> Block:
        lines = [line + "\n" for line in text.split("\n")[:-1]]
        width = len(self.header.names)
        named = max((at + 1 for at, name in enumerate(self.header.names) if name), default=0)
        numbers, rows, refused = [], [], []
        for at, row in self._rows(lines):
            if isinstance(row, str):
                refused.append(Refusal(self._line + at, "bad_row", row))
            elif not "".join(row).strip(" \t\x1a\0"):
                continue
            elif len(row) < named or "".join(row[width:]).strip():
                detail = f"the row has {len(row)} fields and the header {named}, so its columns may have shifted"
                refused.append(Refusal(self._line + at, "bad_row", detail))
            else:
                numbers.append(self._line + at)
                rows.append(row)
        self._line += len(lines)
        block = Block.of_rows(self.header, numbers, rows)
        block.refused = refused
        return block

    def _rows(self, lines: list[str]) -> Iterator[tuple[int, list[str] | str]]:
        """Each row, or what is wrong with it, and the index of its first line. A stray quote costs one line only."""
        size, start = len(lines), 0
        while start < size:
            base, reader = start, _reader(self._from(lines, start), self.separator, strict=True)
            try:
                while start < size:
                    yield start, next(reader)
                    start = base + reader.line_num
            except csv.Error as error:
                yield start, self._lenient(lines[start], error)
                start += 1
        self._text = "".join(lines[start:])
        del lines[start:]

    def _from(self, lines: list[str], start: int) -> Iterator[str]:
        """A quoted field may run on past the block's end."""
        for at in itertools.count(start):
            if at == len(lines):
                lines += [line + "\n" for line in self._lines.block(PIECE).split("\n")[:-1]]
            if at == len(lines):
                return
            yield lines[at]

    def _lenient(self, line: str, error: csv.Error) -> list[str] | str:
        if len(line) > csv.field_size_limit():
            return f"the line is too long: {error}"
        if line.count('"') % 2:
            return 'a quote (") is opened and never closed'
        return next(_reader(iter([line]), self.separator, strict=False))


def _reader(lines: Iterator[str], separator: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
