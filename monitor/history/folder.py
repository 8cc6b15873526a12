"""A folder of Parquet files that never change once they have their name.

Each write takes the next number, and a file is named for the writes that it holds: `FIRST-LAST.parquet`. So a merged
file replaces its parts by its name alone, at the moment of the rename. Whether a crash leaves the parts behind makes
no difference to a reader. `FIRST-LAST.kept.parquet` holds what is kept for good, and replaces a file of the same range.
"""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import polars as pl
import pyarrow.parquet as pq
from msgspec.structs import replace

from monitor.history.columns import Schema
from monitor.history.names import HistoryError

FORMAT = 1
METADATA = "line_monitor"
ROW_GROUP = 16_384
PATTERN = re.compile(r"(\d{12})-(\d{12})(\.kept)?\.parquet")


class Gap(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Something that should be in the history, and is not."""

    detail: str  # a sentence
    log: str | None = None
    shard: int | None = None
    first: int | None = None  # the number of the first missing event
    count: int | None = None
    after: datetime | None = None  # when the events on either side were received
    before: datetime | None = None


class Progress(msgspec.Struct, omit_defaults=True):
    """How far a folder had got with a file's last write. It is stored in that file, so the two cannot disagree."""

    offsets: dict[str, int] = {}  # the next offset, by "topic id/partition"
    numbers: dict[str, int] = {}  # the next number, by log, oldest log first
    received: datetime | None = None  # of the last event
    gaps: list[Gap] = []
    unread: Gap | None = None  # records that Kafka deleted; the next record will show whether events were lost


class Metadata(msgspec.Struct):
    format: int
    progress: Progress
    first_stored: datetime  # by the clock of the computer that wrote the rows
    last_stored: datetime
    first_time: datetime | None = None  # the least and the greatest `time`
    last_time: datetime | None = None
    size: int = 0  # bytes that the rows take in memory
    false_alarms_allowed: float = 0.0  # by the budgets, for all the rows that the file ever held


class Name(NamedTuple):
    first: int
    last: int
    kept: bool = False

    def __str__(self) -> str:
        return f"{self.first:012}-{self.last:012}{'.kept' if self.kept else ''}.parquet"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = PATTERN.fullmatch(text)
        return cls(int(found[1]), int(found[2]), bool(found[3])) if found else None


@dataclass(frozen=True)
class File:
    name: Name
    path: Path
    rows: int
    schema: Schema
    metadata: Metadata

    @property
    def key(self) -> tuple[str, ...]:
        """Its folder's name and its own, however the path to them is written."""
        return self.path.parts[-2:]


class Folder:
    """Any thread may list and scan it. A file that is listed may be merged away before it is read: then list again."""

    def __init__(self, path: Path, durable: bool = True) -> None:
        self.path, self.durable = path, durable
        self._known: dict[Name, File] = {}

    def names(self) -> list[Name]:
        """Of the files that no other replaces, oldest first."""
        # A listing that runs beside a merge can miss both the new file and an old one. The next one then differs.
        listed, again = self._list(), self._list()
        while listed != again:
            listed, again = again, self._list()
        current: list[Name] = []
        for name in sorted(listed, key=lambda name: (name.first, -name.last, not name.kept)):
            if not current or name.last > current[-1].last:
                current.append(name)
        return current

    def files(self) -> list[File]:
        known = self._known
        self._known = current = {name: known.get(name) or _describe(name, self.path) for name in self.names()}
        return list(current.values())

    def last(self) -> int:
        """The number of the newest write, or 0."""
        return max((name.last for name in self._list()), default=0)

    def write(self, name: Name, frame: pl.DataFrame, metadata: Metadata) -> None:
        times = frame["time"]
        metadata = replace(metadata, first_time=times.min(), last_time=times.max(), size=size_in_memory(frame))
        write_whole(self.path / str(name), frame, msgspec.json.encode(metadata).decode(), self.durable)

    def delete_replaced(self) -> None:
        listed = self._list()
        for name in listed - set(self.names()):
            (self.path / str(name)).unlink()

    def tidy(self) -> None:
        """Delete what a crash left behind. Only the writer may call it, and not while it writes."""
        self.delete_replaced()
        for unfinished in self.path.glob(".*.tmp"):
            unfinished.unlink()

    def _list(self) -> set[Name]:
        return set(filter(None, map(Name.parse, os.listdir(self.path)))) if self.path.is_dir() else set()


def scan(files: Sequence[File], schema: Schema, path_column: str | None = None) -> pl.LazyFrame:
    """The rows of some files in order, with the columns of `schema`. Those that a file lacks are null."""
    paths = [file.path for file in files if file.rows]
    if not paths:
        return pl.LazyFrame(schema=schema | ({path_column: pl.String} if path_column else {}))
    return pl.scan_parquet(
        paths,
        glob=False,
        schema=schema,
        missing_columns="insert",
        extra_columns="ignore",
        include_file_paths=path_column,
    )


def union(files: Iterable[File], schema: Schema) -> Schema:
    """`schema`, and then the further columns of some files."""
    further: Schema = {}
    for file in files:
        further |= file.schema
    return schema | {name: further[name] for name in sorted(further.keys() - schema.keys())}


def size_in_memory(frame: pl.DataFrame) -> int:
    """Roughly. A text takes 16 bytes, and of the long ones only a decision's differ from row to row."""
    texts = frame["json"].estimated_size() + frame["summary"].estimated_size() if "json" in frame.columns else 0
    return int(len(frame) * sum(16 if dtype == pl.String else 8 for dtype in frame.dtypes) + texts)


def write_whole(path: Path, frame: pl.DataFrame, metadata: str, durable: bool) -> None:
    """After a crash or a failure the file is there whole, or not at all. A full disk raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.tmp")
    encoded = io.BytesIO()
    frame.write_parquet(encoded, compression_level=1, row_group_size=ROW_GROUP, metadata={METADATA: metadata})
    try:
        with unfinished.open("wb") as file:
            file.write(encoded.getbuffer())
            file.flush()
            if durable:
                os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    if durable:
        _sync_folder(path.parent)


def _sync_folder(path: Path) -> None:
    """Else a power cut could undo a rename, but not the deletions that relied on it."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _describe(name: Name, folder: Path) -> File:
    path = folder / str(name)
    try:
        footer = pq.read_metadata(path)
        stored = (footer.metadata or {})[METADATA.encode()]
        version = msgspec.json.decode(stored)["format"]
        if version != FORMAT:
            raise HistoryError(f"{path} has format {version}, and this release reads {FORMAT}: upgrade")
        schema: Schema = dict(pl.Schema(footer.schema.to_arrow_schema()))
        return File(name, path, footer.num_rows, schema, msgspec.json.decode(stored, type=Metadata))
    except (KeyError, ValueError) as error:
        raise HistoryError(f"{path} is damaged ({error}): restore it from a backup, or move it away") from error
