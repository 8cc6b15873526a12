"""CSV and its kin, parsed by Arrow. Where lines are not simply rows, they are first joined and padded to be so."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.core.events import Refusal
from monitor.events.mapping import FileOptions, Layout
from monitor.events.validation.columns import OVERLONG, Column, filled
from monitor.files.block import Block
from monitor.files.errors import FileError
from monitor.files.header import HEADER_WITHIN, Header, best_header
from monitor.files.opening import Lines

SEPARATORS = "\t;,|"
MOST_COLUMNS = 16_384  # as in a spreadsheet
_MOST_CELLS = 2_000_000  # of a block whose short rows are padded
_INSIDE = r'[^"]*+(?:""[^"]*+)*+'  # a quoted field


class _Row(NamedTuple):
    line: int
    text: str
    width: int  # fields; 0 if it cannot be read


class Delimited:
    def __init__(self, lines: Lines, layout: Layout, options: FileOptions) -> None:
        self._lines = lines
        first = options.header_line or 1
        lines.skip(first - 1)
        top = "".join(line + "\n" for line in lines.peek().split("\n", HEADER_WITHIN)[:-1]).replace("\ufeff", "")
        marks = options.separator or [mark for mark in SEPARATORS if mark in top] or "\t"
        found = (_header(top, first, mark, layout, options) for mark in marks)
        self.header, row, self.separator = max(found, key=lambda one: one[0].merit)
        if not options.separator and self.header.missing:
            if not (spaced := _header(top, first, " ", layout, options))[0].missing:
                self.header, row, self.separator = spaced
        elif not options.separator and len(self.header.names) == 1:
            self.separator = "\t"  # which no number holds
        if self.header.missing and top.partition("\n")[0].count(self.separator) >= MOST_COLUMNS:
            raise FileError(f"it has more than {MOST_COLUMNS:,} columns")
        self.header_line = row.line
        lines.skip(row.line - first + row.text.count("\n") + 1)

    def __iter__(self) -> Iterator[Block]:
        while self._lines.peek():
            line, text = self._lines.block()
            text = _single_spaced(text) if self.separator == " " else text
            yield self._regular(text, line) or self._irregular(text, line)

    def _regular(self, text: str, line: int) -> Block | None:
        """The block, if each of its lines is one whole row, and none is empty."""
        if text.endswith(OVERLONG + "\n") or (
            '"' in text and (' "' in text or text[text.rfind("\n", 0, -1) :].count('"') % 2)
        ):
            return None
        with suppress(pa.ArrowInvalid):
            cells = _parse(text, self.separator, len(self.header.names), self.header.loaded)
            size = len(cells[0])
            is_whole = '"' not in text or size == text.count("\n")
            if is_whole and any(filled(column).all() for column in cells.values()):
                return Block(self.header, np.arange(line, line + size), cells)
        return None

    def _irregular(self, text: str, line: int) -> Block:
        """The cells that a short row lacks are null."""
        text, mark, width = text.replace("\ufeff", ""), self.separator, len(self.header.names)
        rest = text.split("\n", _MOST_CELLS // width)[-1]
        text = text.removesuffix(rest)
        self._lines.put_back(rest)
        if '"' in text:
            lines, texts, widths = map(list, zip(*_rows(text, line, mark, self._lines), strict=True))
            rows, origin, sizes = pa.array(texts), np.array(lines), np.array(widths)
        else:
            rows = pa.array(text.split("\n")[:-1])
            origin, sizes = np.arange(line, line + len(rows)), _occurrences(rows, mark) + 1
        bare = pc.utf8_rtrim(rows, mark + " \t\x1a\0")
        fields = sizes - _occurrences(rows, mark) + _occurrences(bare, mark)
        is_bad = (sizes == 0) | (fields > width) | (_occurrences(rows, OVERLONG) > 0)
        refused = [
            Refusal(int(origin[at]), "bad_row", _fault(rows[at].as_py(), sizes[at], width))
            for at in np.flatnonzero(is_bad)
        ]
        keep = ~is_bad & filled(pc.utf8_trim(bare, mark + '"'))
        padded = pc.binary_join_element_wise(bare.filter(keep), pc.binary_repeat(mark, width - fields[keep]), "\n", "")
        cells = _parse("".join(padded.to_pylist()), mark, width, self.header.loaded)
        cells = {at: pc.if_else(sizes[keep] > at, column, None) for at, column in cells.items()}
        return Block(self.header, origin[keep], cells, refused)


def _occurrences(texts: Column, part: str) -> np.ndarray:
    return pc.count_substring(texts, part).to_numpy()


def _fault(row: str, fields: int, width: int) -> str:
    if OVERLONG in row:
        return "the line is longer than [input] largest_message"
    if not fields:
        return 'a quote (") is opened and never closed'
    return f"the row has {fields} fields and the header {width}, so its columns may have shifted"


def _header(top: str, line: int, separator: str, layout: Layout, options: FileOptions) -> tuple[Header, _Row, str]:
    rows = _rows(_single_spaced(top) if separator == " " else top, line, separator)
    some = list(itertools.islice(rows, 1 if options.header_line else None)) or [_Row(line, "", 0)]
    at, header = best_header((_cells(row, separator) for row in some), layout)
    return header, some[at], separator


def _cells(row: _Row, separator: str) -> list[str]:
    if not 0 < row.width <= MOST_COLUMNS:
        return []
    if '"' not in row.text:
        return row.text.split(separator)
    return [cell[0].as_py() for cell in _parse(row.text + "\n", separator, row.width, range(row.width)).values()]


def _single_spaced(text: str) -> str:
    return re.sub(r"(?m)^ +| +$", "", re.sub(" +", " ", text))


def _rows(text: str, line: int, separator: str, more: Lines | None = None) -> Iterator[_Row]:
    """The rows that start in `text`. A quoted field may run on into `more`; a stray quote costs one line only."""
    mark, on_one_line = re.escape(separator), _INSIDE.replace('^"', r'^"\n')
    field = rf'(?> *+"{_INSIDE}"(?= *[{mark}\n])| *+"{on_one_line}"|(?! *"))[^{mark}\n]*+'
    whole, cut = re.compile(rf"(?:{field}{mark})*+{field}\n"), re.compile(rf'(?:{field}{mark})*+ *"{_INSIDE}\Z')
    quoted = re.compile(rf'(?<![^{mark}]) *+("{_INSIDE}")')
    start, size = 0, len(text)
    while start < size:
        while not (match := whole.match(text, start)) and more and cut.match(text, start):
            if len(text) - start > more.longest or not more.peek():
                break
            text += more.block()[1]
        end = match.end() if match else text.index("\n", start) + 1
        row = bare = text[start : end - 1]
        if '"' in row:
            row, bare = quoted.sub(r"\1", row), quoted.sub("", row)
        yield _Row(line, row, bare.count(separator) + 1 if match else 0)
        start, line = end, line + row.count("\n") + 1
    if more:
        more.put_back(text[start:])


def _parse(text: str, separator: str, width: int, wanted: Sequence[int]) -> dict[int, Column]:
    """Some columns of rows that all have `width` fields."""
    data, names = b"\n" + text.encode(), [str(at) for at in range(width)]
    types = {names[at]: pa.string() for at in wanted}
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names, skip_rows=1),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, include_columns=list(types)),
    )
    return {at: column.combine_chunks() for at, column in zip(wanted, table.columns, strict=True)}
