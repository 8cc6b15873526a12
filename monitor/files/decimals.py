"""Whether a file's numbers are written 1,234.5 or 1.234,5. The file must prove it, or the configuration say it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.fields import NUMBERS
from monitor.events.mapping import Layout
from monitor.events.validation import columns
from monitor.events.validation.columns import Column
from monitor.files.block import Block
from monitor.files.errors import Note, Unsettled, choices
from monitor.files.header import Header

_OTHER = {".": ",", ",": "."}
_SPACES = " '\u2019\xa0\u202f"


def numeric_columns(header: Header, layout: Layout) -> dict[int, bool]:
    """The columns that hold numbers, and whether those are whole."""
    whole = {key: rule.whole for key, rule in NUMBERS.items()} | {"values": False, "subgroup": False}
    return {at: whole[key] for key in whole for at in header.columns(layout, key)}


class Decimals:
    """Rewrites numbers with a point and no grouping. What fits no pattern is left, to be refused with its line."""

    def __init__(self, header: Header, layout: Layout, stated: str | None, note: Note, semicolons: bool) -> None:
        self._note, self._suspect = note, semicolons  # spreadsheets write those where the decimal mark is a comma
        self._columns = numeric_columns(header, layout)
        self._telling = self._columns.keys() - header.columns(layout, *layout.lenient) or self._columns.keys()
        self.mark = stated
        # One mistyped "74,030" among readings like 74.031 must not become 74030.
        self._grouped = stated is not None

    def rewrite(self, block: Block) -> None:
        texts = {at: block.cells[at] for at in self._columns if block.cells[at].type == pa.string()}
        doubtful = {at: pc.utf8_trim(text, columns.PADDING) for at, text in texts.items() if self._doubtful(at, text)}
        if doubtful and self.mark is None:
            telling = {at: pc.utf8_trim(text, columns.PADDING) for at, text in texts.items() if at in self._telling}
            self.mark = self._decide(block, telling)
        for at, text in doubtful.items():
            block.cells[at] = self._plain(text, self._columns[at])

    def _doubtful(self, at: int, text: Column) -> bool:
        """Looks at the column's bytes as a whole, which costs next to nothing."""
        data = b"" if text.buffers()[2] is None else text.buffers()[2].to_pybytes()
        return b"," in data or b" " in data or b"'" in data or not data.isascii() or (b"." in data and self.mark != ".")

    def _decide(self, block: Block, texts: dict[int, Column]) -> str | None:
        proofs = {mark: sum(int(_proves(text, mark).sum()) for text in texts.values()) for mark in _OTHER}
        if proofs["."] and proofs["."] >= proofs[","]:
            return "."
        grouped = any(_is(text, _grouping(".") + r",\d+").any() for text in texts.values())
        for at, text in texts.items():
            # Readings such as 74.030, in a file with no comma in any number, mean what they mean in JSON.
            unsure = ("." if self._columns[at] or proofs[","] else "") + ("" if proofs[","] else ",")
            either = _is(text, rf"[1-9]\d{{0,2}}[{unsure}]\d{{3}}")
            if either.any() and not grouped and not (proofs[","] and self._columns[at]):
                row = int(either.argmax())
                raise _ambiguous(block.header.names[at], int(block.origin[row]), text[row].as_py(), self._columns[at])
        if proofs[","]:
            return ","
        for at, text in texts.items():
            if (pointed := _is(text, _grouping("."))).any():
                if self._suspect:
                    value, name = text[int(pointed.argmax())].as_py(), block.header.names[at]
                    self._note(f'{value} in `{name}` is read with three decimals; else set [input.file] decimal = ","')
                return "."
        return None

    def _plain(self, text: Column, whole: bool) -> Column:
        mark = self.mark or "."
        other = _OTHER[mark]
        fraction = rf"({re.escape(mark)}\d*)"
        self._grouped = self._grouped or bool(_is(text, _grouping(other) + fraction).any())
        groupers = _SPACES + other * (self.mark is not None and (whole or self._grouped))
        grouped = _is(text, _grouping(groupers) + fraction + "?")
        if grouped.any():
            text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{groupers}]", ""), text)
        if mark == ".":
            return text
        # A point that is left contradicts the decimal comma, unless it is a spreadsheet's own number.
        stray = columns.flags(pc.match_substring(text, ".")) & ~columns.flags(pc.ends_with(text, "e0"))
        flagged = pc.binary_join_element_wise(text, "(the decimal mark is a comma)", " ")
        return pc.if_else(stray, flagged, pc.replace_substring(text, ",", "."))


def _grouping(separators: str) -> str:
    return rf"[1-9]\d{{0,2}}([{separators}]\d{{3}})+"


def _is(text: Column, pattern: str) -> columns.Mask:
    return columns.matches(text, f"^(< ?)?[-+\u2212]?({pattern})$")


def _proves(text: Column, mark: str) -> columns.Mask:
    """Numbers that can only be read with this decimal mark."""
    point, other = re.escape(mark), re.escape(_OTHER[mark])
    plain = _is(text, rf"[\d{_SPACES}]*{point}\d+([eE][-+]?\d+)?") & ~_is(text, _grouping(mark))
    grouped = _is(text, rf"{_grouping(other)}{point}\d+|{_grouping(other)}{other}\d{{3}}")
    return np.logical_and(plain | grouped, ~columns.flags(pc.ends_with(text, "e0")))


def _ambiguous(column: str, line: int, value: str, whole: bool) -> Unsettled:
    mark = "," if "," in value else "."
    readings = [
        f'decimal = "{mark}"    # it is {value.replace(",", ".")}, with three decimals',
        f'decimal = "{_OTHER[mark]}"    # it is {value.replace(mark, "")}',
    ]
    problem = f"line {line}: {value} in the column `{column}` can be read in two ways. Say which:"
    return Unsettled(problem, "input.file", *choices(reversed(readings) if whole else readings))
