"""One shard's files of events, and an index of them: the newest row of each track."""

import io
import threading
from pathlib import Path

import polars as pl

from monitor.history.columns import ESTIMATES, EVENTS, IS_ACTION, OPTIONAL
from monitor.history.folder import METADATA, Folder, scan, union, write_whole
from monitor.history.names import KEY

SCHEMA = EVENTS | OPTIONAL
INDEX = SCHEMA | {"first_time": EVENTS["time"]}


class Shard:
    def __init__(self, root: Path, number: int, durable: bool = True) -> None:
        self.number = number
        self.folder = Folder(root / "events" / f"{number:03}", durable)
        self._index = root / "index" / f"{number:03}.parquet"
        self._lock = threading.RLock()
        self._newest = pl.DataFrame(schema=INDEX)
        self._seen = 0  # the number of the last write that `_newest` holds
        self._saved = 0

    def newest(self) -> pl.DataFrame:
        """The last row of each track, with its `first_time` and last estimate, and the last action of each kind."""
        with self._lock:
            last = self.folder.last()
            if last > self._seen:
                self._load_index(last)
                for file in self.folder.files():
                    if file.name.last > self._seen:
                        self.add(scan([file], union([file], EVENTS)).collect(), file.name.last)
            return self._newest

    def add(self, rows: pl.DataFrame, write: int) -> None:
        """Take in the rows of the next file. Each track's rows must be in the order judged."""
        with self._lock:
            new = _last_rows(rows.with_columns(first_time="time"))
            self._newest = _last_rows(pl.concat([self._newest, new], how="diagonal"))
            self._seen = write

    def save_index(self) -> None:
        with self._lock:
            newest, seen = self.newest(), self._seen
        if seen > self._saved:
            write_whole(self._index, newest, str(seen), self.folder.durable)
            self._saved = seen

    def _load_index(self, last: int) -> None:
        """The index only saves time. One that is damaged, or is ahead of the files, is passed over."""
        try:
            stored = self._index.read_bytes()
            seen = int(pl.read_parquet_metadata(io.BytesIO(stored))[METADATA])
            if self._seen < seen <= last:
                self._newest, self._seen = pl.read_parquet(stored), seen
        except (OSError, KeyError, ValueError, pl.exceptions.PolarsError):
            return


def shard_numbers(root: Path) -> list[int]:
    return sorted(int(path.name) for path in (root / "events").glob("[0-9][0-9][0-9]"))


def _last_rows(rows: pl.DataFrame) -> pl.DataFrame:
    action = pl.when(IS_ACTION).then("kind").alias("action")
    groups = rows.lazy().with_row_index().filter(~pl.col("retest")).group_by(*KEY, action, maintain_order=True)
    found = groups.agg(pl.col("index").last(), pl.col("first_time").first(), pl.col(ESTIMATES).last(ignore_nulls=True))
    lasts = found.collect()
    return rows[lasts["index"]].with_columns(lasts.select("first_time", *ESTIMATES))
