"""Getting at a file's bytes: from a path or standard input, compressed or not."""

import io
import json
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from xopen import xopen

from monitor.events.validation.columns import OVERLONG
from monitor.files.errors import Unsettled

STDIN = Path("-")
BLOCK, PIECE = 1 << 20, 1 << 16  # characters
Form = Literal["text", "parquet", "workbook"]

_ZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}


class Opened(NamedTuple):
    form: Form
    stream: IO[bytes]  # can seek, unless it is text
    share_read: Callable[[], float | None]  # None for a pipe


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    """The form goes by the content, so that neither a file's name nor the lack of one matters."""
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        except IsADirectoryError as error:
            raise Unsettled("it is a folder: name one file, or join the folder's parts in the order of time") from error
        except OSError as error:
            raise Unsettled(f"cannot read it: {error.strerror}") from error
        size = path.stat().st_size if path != STDIN and raw.seekable() else 0
        form, stream = _unpack(raw if hasattr(raw, "peek") else io.BufferedReader(raw), stack)
        yield Opened(form, stream, lambda: raw.tell() / size if size else None)


def _unpack(raw: Any, stack: ExitStack) -> tuple[Form, IO[bytes]]:
    stream: Any = stack.enter_context(xopen(raw, "rb", threads=0))
    magic = stream.peek(4)[:4]
    if magic not in (_ZIP, _PARQUET, _OLD_EXCEL):
        return "text", stream
    if stream is not raw or not raw.seekable():
        spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, spool)
        spool.seek(0)
        stream = spool
    if magic != _ZIP:
        return "parquet" if magic == _PARQUET else "workbook", stream
    archive = stack.enter_context(zipfile.ZipFile(stream))
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if _WORKBOOK_PARTS & set(names):
        stream.seek(0)
        return "workbook", stream
    if len(names) != 1 or names[0].lower().endswith(".zip"):
        raise Unsettled(f"the archive holds {len(names)} files, or another archive; unpack the one to read")
    return _unpack(io.BufferedReader(stack.enter_context(archive.open(names[0]))), stack)


class Lines:
    """Text in blocks of whole lines, whatever its line ends. A line is cut after `longest` characters."""

    def __init__(self, stream: Any, encoding: str | None, longest: int) -> None:
        encoding = encoding or json.detect_encoding(stream.peek(4)[:4])  # UTF-8, or what a byte-order mark says
        self._text = io.TextIOWrapper(stream, encoding, errors="replace")
        self.longest, self._next, self._line = longest, "", 1
        self._next = self.peek().removeprefix("\ufeff")

    def peek(self) -> str:
        """The next block, which stays to be read. Empty once the file is over."""
        if not self._next:
            # In pieces that stay in the processor's cache: one long read costs several times as much.
            pieces = [self._text.read(min(BLOCK, PIECE)) for _ in range(max(BLOCK // PIECE, 1))]
            text = "".join([*pieces, self._rest_of_line()])
            self._next = text + "\n" if text and not text.endswith("\n") else text
        return self._next

    def block(self) -> tuple[int, str]:
        """The number of the next line, and the block that starts there."""
        line, text = self._line, self.peek()
        self._line, self._next = line + text.count("\n"), ""
        return line, text

    def put_back(self, text: str) -> None:
        self._line, self._next = self._line - text.count("\n"), text + self._next

    def skip(self, count: int) -> None:
        while count and self.peek():
            *skipped, rest = self.block()[1].split("\n", count)
            self.put_back(rest)
            count -= len(skipped)

    def _rest_of_line(self) -> str:
        rest = self._text.readline(self.longest + 1)
        if len(rest) <= self.longest or rest.endswith("\n"):
            return rest
        while (more := self._text.readline(PIECE)) and not more.endswith("\n"):
            pass
        return rest + OVERLONG  # so that what is left of its last field cannot pass for a value
