"""What a file's first rows say about the rest: the habits of exports that a mapping need not spell out."""

import dataclasses
import re
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from monitor.events.mapping import FieldSource, Layout, Result, Time, word
from monitor.events.validation import columns
from monitor.events.validation.rows import Rows
from monitor.files.block import Block
from monitor.files.dates import settle_format
from monitor.files.errors import Note, Unsettled, toml
from monitor.files.fields import Header

_CODES = {"0", "1", "-1", "2", "3", "true", "false", "y", "n", "yes", "no", "t", "f", "p"}
_SUMS = ("total", "totals", "grand total", "subtotal", "sum", "average", "mean", "summe", "gesamt", "gesamtergebnis")
_SUM_LABELS = pa.array(
    {spelled(s) + end for s in _SUMS for spelled in (str.lower, str.title, str.upper) for end in ("", ":")}
)


def with_date_column(layout: Layout, names: list[str]) -> Layout:
    """Many exports have a column `date`, and only the clock in `time`."""
    if "time" not in layout.assumed:
        return layout
    dated = dataclasses.replace(layout, sources={**layout.sources, "time": Time(join=["date", "time"], separator=" ")})
    found = Header.of(names, dated).found
    return dated if len(found.get("date", ())) == len(found.get("time", ())) == 1 else layout


def settle(layout: Layout, block: Block, note: Note) -> Layout:
    """The layout with its time's format filled in. Raises Unsettled for what the rows leave open."""
    rows = Rows(block)
    if unseen := [str(condition) for condition in layout.skip if rows.get(condition) is None]:
        note(f"[input] skip tests {', '.join(unseen)}, and there is no such column")
    _require_meanings(rows, cast(Result | None, layout.sources.get("result")))
    how = cast(Time | None, layout.sources.get("time"))
    if how is not None and how.join and "time" in layout.assumed and not _is_clock(rows.get(FieldSource("time"))):
        how = Time("time")
    if how is None or (column := rows.get(how)) is None:
        likely = [name for name in block.header.names if re.search("(?i)timestamp|date", name)]
        if likely and "time" in layout.assumed:
            note(f"the events have no time; to take it from a column, set [input] time = {toml(likely[0])}")
        return layout
    settled = settle_format(column, how)
    if settled is not how:
        note(f"times are read as {settled.formats[0]}, the only order that fits them")
    return dataclasses.replace(layout, sources={**layout.sources, "time": settled})


def _is_clock(column: columns.Column | None) -> bool:
    return bool(columns.flags(pc.match_substring_regex(columns.text(column), r"^\s*\d\d?:\d\d")).any())


def _require_meanings(rows: Rows, source: Result | None) -> None:
    if source is None or source.passes is not None or (column := rows.get(source)) is None:
        return
    texts = columns.Coded.of(column).texts
    seen = sorted({word(text) for text in texts[:100].to_pylist()} - {""})
    if seen and set(seen) <= _CODES:
        field = toml(source.field or "COLUMN")
        one, other = seen[:1], seen[1:] or ["VALUE"]
        raise Unsettled(
            f"{source} holds {' and '.join(seen)}, which mean opposite things in different plants. Say which is which:",
            "input",
            f"result = {{ field = {field}, pass = {toml(one)}, fail = {toml(other)} }}",
            f"# result = {{ field = {field}, pass = {toml(other)}, fail = {toml(one)} }}",
        )


def drop_sums(block: Block, layout: Layout, note: Note) -> None:
    """A row of totals would count every part twice. It is known by the label in its first cell."""
    first = block.cells.get(0)
    named = [layout.sources.get(key, FieldSource()).field for key in ("characteristic", "stream", "product")]
    if first is None or first.type != pa.string() or any(block.header.found.get(field or "") == [0] for field in named):
        return
    sums = columns.flags(pc.is_in(first, _SUM_LABELS))
    if sums.any():
        lines = block.origin[sums].tolist()
        note(f"line {', '.join(map(str, lines[:10]))}{', ...' * (len(lines) > 10)}: left out as a row of totals")
        block.keep(~sums)
