"""From the rows of a file with columns to events. The first rows settle what the mapping need not spell out."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Protocol, cast

from monitor.core.events import Refusal
from monitor.events.mapping import FieldSource, Layout, Mapping, Result, Time, word
from monitor.events.validation import columns
from monitor.events.validation.build import Parsed, build
from monitor.events.validation.rows import Rows
from monitor.files.block import Block
from monitor.files.data_rows import DataRows
from monitor.files.dates import settle_format
from monitor.files.decimals import Decimals
from monitor.files.errors import Note, Unsettled, toml
from monitor.files.header import Header

_CODES = {"0", "1", "-1", "2", "3", "true", "false", "y", "n", "yes", "no", "t", "f", "p"}


class Table(Protocol):
    header: Header
    header_line: int  # 0 where the columns have names and types of their own, and every row is data

    def __iter__(self) -> Iterator[Block]: ...


def read_table(table: Table, layout: Layout, mapping: Mapping, note: Note, ahead: Callable) -> Iterator[Parsed]:
    """`ahead` wraps the blocks, so that they can be read in a thread of their own."""
    layout = _with_date_column(layout, table.header.names)
    header = table.header = Header.of(table.header.names, layout)
    header.require()
    if table.header_line > 1 and mapping.file.header_line is None:
        note(f"the header is on line {table.header_line}")
    listed = mapping.values if isinstance(mapping.values, list) else []
    if len(listed) > 2 and len({name.rstrip("0123456789") for name in listed}) == 1:
        note(f"each of `values` is a characteristic; if they are one, write [input] subgroup = {toml(listed)}")
    decimals = Decimals(header, layout, mapping.file.decimal, note, getattr(table, "separator", "") == ";")
    blocks = DataRows(header, layout, note).of(iter(table)) if table.header_line else iter(table)
    return _events(ahead(blocks), decimals, layout, note, is_text=bool(table.header_line))


def _events(blocks: Iterator[Block], decimals: Decimals, layout: Layout, note: Note, is_text: bool) -> Iterator[Parsed]:
    settled = False
    for block in blocks:
        short = _refuse_short(block, layout) if is_text else []
        if not settled and len(block.origin):
            layout, settled = _settle(layout, block, note), True
        decimals.rewrite(block)
        events, refused, skipped = build(block, layout)
        yield Parsed(events, sorted(refused + short + block.refused), skipped)


def _refuse_short(block: Block, layout: Layout) -> list[Refusal]:
    """A row may stop early, as a tester's does at the first failure, if all it lacks is readings or remarks."""
    needed = block.header.columns(layout, *(layout.sources.keys() - layout.lenient - {"values", "factors", "reason"}))
    if not needed or not block.cells[last := max(needed)].null_count:
        return []
    short = columns.flags(block.cells[last].is_null())
    detail = f"the row ends before the column `{block.header.names[last]}`, so its columns may have shifted"
    refused = [Refusal(line, "bad_row", detail) for line in block.origin[short].tolist()]
    block.drop(short)
    return refused


def _with_date_column(layout: Layout, names: list[str]) -> Layout:
    """Many exports have a column `date`, and only the clock in `time`."""
    if "time" not in layout.assumed:
        return layout
    dated = dataclasses.replace(layout, sources={**layout.sources, "time": Time(join=["date", "time"], separator=" ")})
    found = Header.of(names, dated).found
    return dated if len(found.get("date", ())) == len(found.get("time", ())) == 1 else layout


def _settle(layout: Layout, block: Block, note: Note) -> Layout:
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
    return bool(columns.matches(columns.text(column), r"^\s*\d\d?:\d\d").any())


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
