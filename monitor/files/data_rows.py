"""Leaving out the rows of a report that are no data: units, limits, statistics, totals, and the header again.

One rule finds them: they are unlike the other rows in the columns that identify a row. Such a row is left out, with a
note, if it stands above or below the data or adds up the rows before it. Anywhere else it may be a part, and counts.
"""

import re
import string
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.fields import OUTCOMES, SUBJECT
from monitor.events.mapping import Layout
from monitor.events.validation.columns import (
    PADDING,
    Coded,
    Column,
    Mask,
    all_start_with,
    filled,
    flags,
    matches,
    numbers,
    shown,
)
from monitor.events.validation.counts import read_verdicts
from monitor.events.validation.rows import Rows
from monitor.files.block import Block
from monitor.files.errors import Note, Unsettled
from monitor.files.header import Header

_CONTEXT = 100  # the fewest rows that are compared with each other
_NUMBER = r"^\s*[-+\x{2212}<.,]*\d[^/]*$"  # with or without a unit, which 1/min is not


class DataRows:
    def __init__(self, header: Header, layout: Layout, note: Note) -> None:
        self._header, self._layout, self._note, self._doubt_told = header, layout, note, False
        outcomes, self._subject = set(header.columns(layout, *OUTCOMES)), header.columns(layout, *SUBJECT)
        naming = {*self._subject, *header.columns(layout, "time", "part"), *range(min(outcomes, default=0))}
        self._identifying = [at for at in header.loaded if at in naming and at not in outcomes]
        self._names = pa.array([mark + name for name in header.names for mark in ("", "\ufeff")])
        self._starts_no_name = "".join(set(string.ascii_letters + string.digits) - {name[:1] for name in header.names})
        self._counts = header.columns(layout, "inspected", "defective", "good", "defects")
        # The number of data rows and the sum of each count: up to now, and up to the last row that was unlike them.
        self._total = self._subtotal = np.zeros(1 + len(self._counts))

    def of(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """The same rows without those that are no data. Small blocks are joined."""
        ready, rest, is_first = None, None, True
        for block in blocks:
            rest = rest + block if rest else block
            if len(rest.origin) + len(rest.refused) >= _CONTEXT:
                if ready:
                    yield self._screen(ready, is_first, is_last=False)
                ready, rest, is_first = rest, None, is_first and not ready
        if last := ready + rest if ready and rest else ready or rest:
            yield self._screen(last, is_first, is_last=True)

    def _screen(self, block: Block, is_first: bool, is_last: bool) -> Block:
        headers = self._headers(block)
        unlike, plainly = self._unlike(block, is_first or is_last or bool(headers.any()))
        leave = headers | self._sums(block, unlike | headers, is_last)
        odd = np.flatnonzero(unlike | leave)
        labels = {
            row: tuple(cell for cell in block.row(row, self._identifying) if not cell[0].isdigit())
            for row in odd.tolist()
        }
        ends = {0 if is_first else None, len(leave) - 1 if is_last else None, *np.flatnonzero(headers)}
        runs = np.split(odd, np.flatnonzero(np.diff(odd) > 1) + 1)
        outer = [run for run in runs if ends.intersection(run) and (len(run) > 1 or plainly[run[0]])]
        inner = {labels[row] for row in set(labels).difference(*outer) if not leave[row]}
        for run in outer:  # a label that comes again and again, or among the data too, is a placeholder such as NOREAD
            uses = Counter(labels[row] for row in run)
            leave[run] |= [
                (plainly[row] and not labels[row])
                or (uses[labels[row]] <= 1 + plainly[row] and labels[row] not in inner)
                for row in run
            ]
        self._tell(block, leave, "left out, not being data")
        if not self._doubt_told and (doubtful := plainly & ~leave).any():
            self._tell(block, doubtful, "unlike the other rows, but read as data unless [input] skip says otherwise")
            self._doubt_told = True
        block.drop(leave)
        return block

    def _headers(self, block: Block) -> Mask:
        """The rows that are the header again."""
        used, names = self._header.used, self._header.names
        again = np.full(
            len(block.origin), not any(all_start_with(cell, self._starts_no_name) for cell in block.cells.values())
        )
        for at in self._header.loaded:
            again &= flags(pc.is_in(pc.ascii_trim_whitespace(block.cells[at]), self._names)) if again.any() else False
        for row in np.flatnonzero(again):
            cells, expected = [block.cells[at][row].as_py().strip(PADDING) for at in used], [names[at] for at in used]
            again[row] = cells == expected
            if not again[row] and len(set(cells)) > 1 and all(cell and not cell.isdecimal() for cell in cells):
                raise Unsettled(f"line {block.origin[row]} is the header in another order; split the file there")
        return again

    def _unlike(self, block: Block, has_end: bool) -> tuple[Mask, Mask]:
        """The rows that are unlike the others, and those of them that have nothing in common with data."""
        keys = {at: _numbered(block.cells[at]) for at in self._identifying if at not in self._subject}
        usual = {at: mask for at, mask in keys.items() if mask is not None}
        numbered, labelled, new, known, has_number = np.zeros((5, len(block.origin)), bool)
        for at, mask in usual.items():
            numbered |= mask
            labelled |= False if mask.all() else ~mask & filled(block.cells[at])
        if (numbered.all() and not labelled.any()) or not (usual or has_end):
            return labelled, labelled
        for at in set(self._identifying) - usual.keys():
            names = Coded.of(block.cells[at])
            named, uses = filled(names.texts)[names.codes], np.bincount(names.codes, numbered if usual else None)
            is_rare = uses[names.codes] <= (0 if usual else 1)
            known |= named & ~is_rare & (at in self._subject)
            new |= (
                named
                & is_rare
                & ~matches(names.texts, r"\d")[names.codes]
                & (bool(usual) or 5 * len(uses) <= len(named))
            )
        for at in block.cells.keys() - self._identifying if not known.all() else ():
            has_number |= matches(block.cells[at], _NUMBER + ("|%" if at in self._counts else ""))
        # With nothing to identify its row, one word alone may be a gauge's way to say that it failed.
        telling = bool(self._identifying) or np.sum([filled(cell) for cell in block.cells.values()], axis=0) > 1
        plainly = ~numbered & ((labelled | new) & bool(usual) | (~has_number & ~known & telling))
        if (unlike := plainly | labelled | new).any():
            unlike &= ~read_verdicts(Rows(block), self._layout)
        return unlike, unlike & plainly

    def _sums(self, block: Block, unlike: Mask, is_last: bool) -> Mask:
        """The rows, of those that are unlike the others or last, whose counts add up several before them."""
        sums = np.zeros(len(unlike), bool)
        if self._counts and len(sums):
            counts = np.array([np.ones(len(sums)), *(_count(block.cells[at]) for at in self._counts)])
            rows = np.flatnonzero(unlike | (is_last & (block.origin == block.origin[-1])))
            upto = self._total + np.cumsum(counts * ~unlike, axis=1).T if len(rows) else [self._total + counts.sum(1)]
            for row in rows:
                # A row that looks like data must add up more, or a few small counts would do so by chance.
                before, fewest, least = (upto[row], 2, 1) if unlike[row] else (upto[row] - counts[:, row], 5, 50)
                spans = [
                    one[1:] for one in (before, before - self._subtotal) if one[0] >= fewest and one[1:].max() >= least
                ]
                sums[row], self._subtotal = any((span == counts[1:, row]).all() for span in spans), before
            self._total = upto[-1]
        return sums

    def _tell(self, block: Block, which: Mask, what: str) -> None:
        if len(rows := np.flatnonzero(which)):
            lines = ", ".join(map(str, block.origin[rows[:10]])) + (", ..." if len(rows) > 10 else "")
            self._note(
                f"line {lines} ({len(rows):,} in all): {what}: {shown(', '.join(block.row(rows[0], block.cells)))}"
            )


def _numbered(column: Column) -> Mask | None:
    """Where a column of dates or serial numbers holds one. None for a column of words, or of readings."""
    has_digit = starts = np.ones(len(column), bool)
    if not all_start_with(column, string.digits):
        starts, has_digit = matches(column, r"^\s*\d"), matches(column, r"\d")
    usual = starts if starts.sum() >= 0.9 * has_digit.sum() else has_digit
    rows = np.flatnonzero(usual)
    if len(rows) < max(2, len(column) / 3) or len(rows) < 0.6 * (rows[-1] - rows[0] + 1):
        return None
    return None if re.fullmatch(r"\s*-?\d+[.,]\d+\s*", column[rows[len(rows) // 2]].as_py()) else usual


def _count(column: Column) -> np.ndarray:
    """Whole numbers, whatever groups their digits, and 0 for anything else."""
    try:
        return column.cast(pa.int64()).fill_null(0).to_numpy()
    except pa.ArrowInvalid:
        return np.nan_to_num(numbers(pc.replace_substring_regex(column, r"\.0$|\D", ""))[0], posinf=0)
