"""A file's events, a chunk at a time, in memory that does not grow with its length."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from monitor.core.profiles import Profile
from monitor.events.mapping import Layout, Mapping
from monitor.events.validation.build import Parsed, build
from monitor.files import settle
from monitor.files.ahead import ahead
from monitor.files.block import Block
from monitor.files.decimals import Decimals
from monitor.files.delimited import Delimited
from monitor.files.errors import FileError, Note
from monitor.files.fields import Header, for_files
from monitor.files.json_lines import JsonLines, is_json
from monitor.files.namesakes import Namesakes
from monitor.files.opening import STDIN, Lines, Opened, open_file
from monitor.files.repeats import questioned

ENCODING_FIX = 'if the file is not UTF-8, name its encoding: [input.file] encoding = "cp1252"'
Progress = Callable[[float | None], None]


class Tabular(Protocol):
    header: Header
    header_line: int
    units_line: int | None

    def __iter__(self) -> Iterator[Block]: ...


def read_events(
    path: Path,
    mapping: Mapping,
    note: Note = lambda _: None,
    progress: Progress = lambda _: None,
    profiles: Sequence[Profile] = (),
) -> Iterator[Parsed]:
    """Positions and refusals hold line numbers. The path `-` is standard input.

    `note` is told what was worked out from the file, and `progress` the share of it that has been read, if known.
    The `profiles` say where retests count.
    """
    name = "standard input" if path == STDIN else str(path)
    try:
        with closing(_chunks(path, mapping, note, progress, profiles)) as chunks:
            yield from map(_with_encoding_fix, chunks)
    except FileError as error:
        fix = f"\n\nSome of its text did not decode; {ENCODING_FIX}" * ("\ufffd" in str(error))
        raise type(error)(f"{name}: {error}{fix}") from error
    except Exception as error:
        if not _is_damage(error):
            raise
        raise FileError(f"{name} is damaged, cut short or of an unknown kind: {error}") from error


def _is_damage(error: Exception) -> bool:
    """Each decompressor and reader has an error of its own, and some are loaded only when needed."""
    known = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
    return isinstance(error, known) or any(x in type(error).__module__ for x in ("calamine", "zstd", "isal", "zlib"))


def _chunks(
    path: Path, mapping: Mapping, note: Note, progress: Progress, profiles: Sequence[Profile]
) -> Generator[Parsed, None, None]:
    layout = for_files(mapping.layout())
    with open_file(path) as opened, ExitStack() as stack:
        # A thread that waits on a pipe could not be interrupted, and a workbook's rows hold the GIL anyway.
        threaded = path != STDIN and path.is_file() and opened.form != "workbook"
        table = _reader(opened, path, layout, mapping, note)
        if isinstance(table, JsonLines):
            chunks, assumed = iter(table), {key: key for key in layout.assumed}
        else:
            layout = _bind(table, layout, mapping, note)
            blocks = stack.enter_context(ahead(table, threaded))
            semicolons = isinstance(table, Delimited) and table.separator == ";"
            decimals = Decimals(table.header, layout, mapping.file.decimal, note, semicolons)
            chunks = _tabular(blocks, decimals, layout, note)
            assumed = {
                key: table.header.names[at[0]] for key, at in table.header.found.items() if key in layout.assumed
            }
        namesakes = Namesakes(note)
        for chunk in questioned(stack.enter_context(ahead(chunks, threaded)), assumed, profiles):
            namesakes.add(chunk.events)
            progress(getattr(table, "share_read", opened.share_read)())
            yield chunk


def _reader(opened: Opened, path: Path, layout: Layout, mapping: Mapping, note: Note) -> Tabular | JsonLines:
    if opened.form == "parquet":
        from monitor.files.parquet import Parquet

        return Parquet(opened.stream, layout)
    if opened.form == "workbook":
        from monitor.files.workbook import Workbook

        return Workbook(opened.stream, layout, mapping.file)
    lines = Lines(opened.stream, mapping.file.encoding, mapping.largest_message)
    head = lines.block().removeprefix("\ufeff")
    if not head.strip():
        raise FileError("it is empty")
    if is_json(head, path):
        return JsonLines(lines, head, layout, mapping, note)
    return Delimited(lines, head, layout, mapping.file)


def _bind(table: Tabular, layout: Layout, mapping: Mapping, note: Note) -> Layout:
    layout = settle.with_date_column(layout, table.header.names)
    table.header = Header.of(table.header.names, layout)
    table.header.require()
    if table.header_line > 1 and mapping.file.header_line is None:
        note(f"the header is on line {table.header_line}")
    if table.units_line:
        note(f"line {table.units_line}: left out as a row of units; nothing is converted")
    return layout


def _tabular(blocks: Iterator[Block], decimals: Decimals, layout: Layout, note: Note) -> Iterator[Parsed]:
    settled = False
    for block in blocks:
        settle.drop_sums(block, layout, note)
        if not settled and len(block.origin):
            layout, settled = settle.settle(layout, block, note), True
        decimals.rewrite(block)
        events, refused, skipped = build(block, layout)
        yield Parsed(events, sorted(refused + block.refused), skipped)


def _with_encoding_fix(chunk: Parsed) -> Parsed:
    refused = [r._replace(detail=f"{r.detail}; {ENCODING_FIX}") if "\ufffd" in r.detail else r for r in chunk.refused]
    return chunk._replace(refused=refused)
