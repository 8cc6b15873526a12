"""A file's events, a chunk at a time, in memory that does not grow with its length."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from monitor.core.batch import NO_TIME
from monitor.events import paths
from monitor.events.build import Parsed, build
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser, Messages
from monitor.events.plan import Plan
from monitor.files import delimited, settle
from monitor.files.block import Block
from monitor.files.decimals import Decimals
from monitor.files.errors import FileError, Unsettled
from monitor.files.fields import Header, for_files
from monitor.files.opening import Lines, Opened, open_file
from monitor.files.settle import Note

__all__ = ["FileError", "Unsettled", "read_events"]

ENCODING_MEND = 'if the file is not UTF-8, name its encoding: [input.file] encoding = "cp1252"'
Progress = Callable[[float | None], None]


class Tabular(Protocol):
    header: Header
    header_line: int

    def __iter__(self) -> Iterator[Block]: ...


def read_events(
    path: Path, mapping: Mapping, note: Note = lambda _: None, progress: Progress = lambda _: None
) -> Iterator[Parsed]:
    """Positions and refusals hold line numbers. The path `-` is standard input.

    `note` is told what was worked out from the file, and `progress` the share of it that has been read, if known.
    """
    name = "standard input" if str(path) == "-" else str(path)
    try:
        with open_file(path) as opened:
            chunks, share_read = _chunks(opened, path, mapping, note)
            for chunk in chunks:
                progress(share_read())
                yield _with_encoding_mend(chunk)
    except FileError as error:
        mend = f"\n\nSome of its text did not decode; {ENCODING_MEND}" * ("\ufffd" in str(error))
        raise type(error)(f"{name}: {error}{mend}") from error
    except Exception as error:
        if not _is_damage(error):
            raise
        raise FileError(f"{name} is damaged, cut short or of an unknown kind: {error}") from error


def _is_damage(error: Exception) -> bool:
    """Each decompressor and reader has an error of its own, and some are loaded only when needed."""
    known = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
    return isinstance(error, known) or any(x in type(error).__module__ for x in ("calamine", "zstd", "isal", "zlib"))


def _chunks(
    opened: Opened, path: Path, mapping: Mapping, note: Note
) -> tuple[Iterator[Parsed], Callable[[], float | None]]:
    plan = for_files(Plan.of(mapping))
    if opened.form == "parquet":
        from monitor.files.parquet import Parquet

        parquet = Parquet(opened.stream, plan)
        return _tabular(parquet, plan, mapping, note), parquet.share_read
    if opened.form == "workbook":
        from monitor.files.workbook import Workbook

        workbook = Workbook(opened.stream, plan, mapping.file)
        return _tabular(workbook, plan, mapping, note), workbook.share_read
    lines = Lines(opened.stream, mapping.file.encoding, mapping.largest_message)
    head = lines.block(delimited.BLOCK).removeprefix("\ufeff")
    if not head.strip():
        raise FileError("it is empty")
    if _is_json(head, path):
        return _json_lines(lines, head, plan, mapping), opened.share_read
    return _tabular(delimited.Delimited(lines, head, plan, mapping.file), plan, mapping, note), opened.share_read


def _is_json(head: str, path: Path) -> bool:
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & {".jsonl", ".ndjson", ".json", ".csv", ".tsv"}:
        return not suffixes & {".csv", ".tsv"}
    return any(line.lstrip().startswith(('{"', "{ ", "[{")) or line == "{" for line in head.split("\n", 20)[:20])


def _json_lines(lines: Lines, text: str, plan: Plan, mapping: Mapping) -> Iterator[Parsed]:
    try:
        paths.check(plan.fields)
    except ValueError as error:
        raise Unsettled(f"in a file, the topic, key and headers are fields: {error}") from error
    start = text.lstrip()
    if start.startswith(("{\n", "[\n")) or (start[0] == "[" and not plan.fields[0].startswith("[")):
        raise FileError(
            "JSON must have one event a line; `jq -c '.[]'` makes that of a list, `jq -c .` of indented text"
        )
    parser, line = MessageParser(mapping, plan), 1
    while text:
        values: list = text.encode().split(b"\n")[:-1]
        numbers = np.arange(line, line + len(values))
        line += len(values)
        if not all(map(bytes.strip, values)):
            numbers = numbers[[bool(value.strip()) for value in values]]
            values = [value for value in values if value.strip()]
        events, refused, skipped = parser.parse(Messages("", values, numbers, np.full(len(values), NO_TIME)))
        events.received[:] = 0
        yield Parsed(events, [refusal._replace(at=int(numbers[refusal.at])) for refusal in refused], skipped)
        text = lines.block(delimited.BLOCK // 2)


def _tabular(table: Tabular, plan: Plan, mapping: Mapping, note: Note) -> Iterator[Parsed]:
    plan = settle.with_date_column(plan, table.header.names)
    table.header = Header.of(table.header.names, plan)
    table.header.require(plan)
    if table.header_line > 1 and mapping.file.header_line is None:
        note(f"the header is on line {table.header_line}")
    decimals, settled = Decimals(table.header, plan, mapping.file.decimal), False
    for block in table:
        settle.drop_sums(block, plan, note)
        if not settled and len(block.origin):
            plan, settled = settle.settle(plan, block, note), True
        decimals.rewrite(block)
        events, refused, skipped = build(block, plan)
        yield Parsed(events, sorted(refused + block.refused), skipped)


def _with_encoding_mend(chunk: Parsed) -> Parsed:
    refused = [r._replace(detail=f"{r.detail}; {ENCODING_MEND}") if "\ufffd" in r.detail else r for r in chunk.refused]
    return chunk._replace(refused=refused)
