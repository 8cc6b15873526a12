"""A file's events, a chunk at a time, in memory that does not grow with its length."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from monitor.core.profiles import Profile
from monitor.events.mapping import Layout, Mapping
from monitor.events.validation.build import Parsed
from monitor.files import doubts, order
from monitor.files.ahead import ahead
from monitor.files.delimited import Delimited
from monitor.files.errors import FileError, Note
from monitor.files.json_lines import is_json, read_json
from monitor.files.opening import STDIN, Lines, Opened, open_file
from monitor.files.tables import read_table

ENCODING_FIX = 'if the file is not UTF-8, name its encoding: [input.file] encoding = "cp1252"'


def read_events(
    path: Path,
    mapping: Mapping,
    note: Note = lambda _: None,
    progress: Callable[[float | None], None] = lambda _: None,
    profiles: Sequence[Profile] = (),
) -> Iterator[Parsed]:
    """Oldest first. Positions and refusals hold line numbers. The path `-` is standard input.

    `note` is told what was worked out from the file, and `progress` the share of it that has been read, if known.
    """
    name = "standard input" if path == STDIN else str(path)
    layout = mapping.layout().for_files()
    try:
        with open_file(path) as opened, ExitStack() as stack:
            # A thread that waits on a pipe could not be interrupted, and a workbook's rows hold the GIL anyway.
            threaded = path != STDIN and path.is_file() and opened.form != "workbook"
            source = _reader(opened, path, layout, mapping)
            if isinstance(source, Lines):
                chunks = read_json(source, layout, mapping, note)
            else:
                chunks = read_table(
                    source, layout, mapping, note, lambda items: stack.enter_context(ahead(items, threaded))
                )
            share_read = getattr(source, "share_read", opened.share_read)
            chunks = order.oldest_first(_reporting(chunks, lambda: progress(share_read())), note)
            if zone := getattr(mapping.time, "zone", None):
                chunks = order.with_repeated_hour(chunks, zone)
            chunks = doubts.with_namesakes_noted(order.with_disorder_noted(chunks, note), note)
            for chunk in doubts.questioned(stack.enter_context(ahead(chunks, threaded)), mapping, profiles):
                yield chunk._replace(refused=[one._replace(detail=_hinted(one.detail, "; ")) for one in chunk.refused])
    except FileError as error:
        raise type(error)(_hinted(f"{name}: {error}", "\n\nSome of its text did not decode; ")) from error
    except Exception as error:
        if not _is_damage(error):
            raise
        raise FileError(f"{name} is damaged, cut short or of an unknown kind: {error}") from error


def _reporting(chunks: Iterator[Parsed], report: Callable[[], None]) -> Iterator[Parsed]:
    for chunk in chunks:
        report()
        yield chunk


def _hinted(message: str, link: str) -> str:
    return message + link + ENCODING_FIX if "\ufffd" in message else message


def _is_damage(error: Exception) -> bool:
    """Each decompressor and reader has an error of its own, and some are loaded only when needed."""
    known = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
    return isinstance(error, known) or any(x in type(error).__module__ for x in ("calamine", "zstd", "isal", "zlib"))


def _reader(opened: Opened, path: Path, layout: Layout, mapping: Mapping) -> Any:
    """A `tables.Table`, or the lines of JSON."""
    if opened.form == "parquet":
        from monitor.files.parquet import Parquet

        return Parquet(opened.stream, layout)
    if opened.form == "workbook":
        from monitor.files.workbook import Workbook

        return Workbook(opened.stream, layout, mapping.file)
    lines = Lines(opened.stream, mapping.file.encoding, mapping.largest_message)
    if not lines.peek().strip():
        raise FileError("it is empty")
    return lines if is_json(lines.peek(), path) else Delimited(lines, layout, mapping.file)
