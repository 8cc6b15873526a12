"""The stored rows as lazy frames: which files a query must read, and reading them while they are merged."""

import functools
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import ParamSpec, TypeVar

import polars as pl

from monitor.history.columns import IS_WEIGHED
from monitor.history.folder import File, Folder, Gap, scan, union
from monitor.history.names import ALWAYS, SUBJECT, HistoryError, Period, Scope, TrackKey, names_of, within
from monitor.history.shard import SCHEMA, Shard, shard_numbers

P = ParamSpec("P")
T = TypeVar("T")

ATTEMPTS = 20
MOST_EXTENTS = 5_000  # subjects

Extent = tuple[int, float] | None  # a subject's least `events` and greatest `parts` in a file


def retried(query: Callable[P, T]) -> Callable[P, T]:
    """Start a query again if the writer merges one of its files away. Word other failures for the user."""

    @functools.wraps(query)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(ATTEMPTS):
            try:
                return query(*args, **kwargs)
            except FileNotFoundError as error:
                missing = error
            except OSError as error:
                raise HistoryError(f"cannot read the history: {error}") from error
        raise HistoryError(f"cannot read the history: {missing}")

    return run


class Tables:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.decisions = Folder(path / "decisions")
        self._shards: dict[int, Shard] = {}
        self._extents: dict[tuple[str, ...], dict[tuple[str, ...], Extent]] = {}  # by subject and file

    def shards(self, of: Scope = None) -> list[Shard]:
        """Those that have ever held the machine."""
        for number in shard_numbers(self.path):
            if number not in self._shards:
                self._shards.setdefault(number, Shard(self.path, number))
        shards = [shard for _, shard in sorted(self._shards.items())]
        machine = names_of(of).get("machine")
        return [shard for shard in shards if machine is None or (shard.newest()["machine"] == machine).any()]

    def files(self, of: Scope = None) -> list[File]:
        """Of events. Each machine's come oldest first."""
        files = [file for shard in self.shards(of) for file in shard.folder.files()]
        return files if of is None else sorted(files, key=_age(files))

    def events(self, of: Scope = None, period: Period = ALWAYS) -> pl.LazyFrame:
        """All rows, actions and retests included. Those of one track are in the order judged."""
        files = self.files(of)
        wanted = [file for file in files if period.overlaps(file.metadata.first_time, file.metadata.last_time)]
        return scan(wanted, union(files, SCHEMA)).filter(within(of), period.condition())

    def around(self, track: TrackKey, first_part: float, last_event: int | None) -> pl.LazyFrame:
        """The rows of the track's subject, from just those files in which its counters pass through this range.

        What each file holds is remembered, or listing a track's many incidents would read all its files for each.
        """
        subject, files = track[:3], self.files(track)
        is_subject = pl.all_horizontal(pl.col(name) == value for name, value in zip(SUBJECT, subject, strict=True))
        known = self._extents.get(subject, {})
        if new := [file for file in files if file.key not in known]:
            rows = scan(new, SCHEMA, "path").filter(is_subject, IS_WEIGHED).group_by("path")
            found = rows.agg(pl.col("events").min(), pl.col("parts").max()).collect(engine="streaming")
            known = known | {Path(path).parts[-2:]: (event, part) for path, event, part in found.iter_rows()}
            known = {file.key: known.get(file.key) for file in files}
            self._extents = (self._extents if len(self._extents) < MOST_EXTENTS else {}) | {subject: known}

        def reaches(extent: Extent) -> bool:
            return extent is not None and extent[1] >= first_part and (last_event is None or extent[0] <= last_event)

        return scan([file for file in files if reaches(known[file.key])], union(files, SCHEMA)).filter(is_subject)

    def matching(self, condition: pl.Expr) -> pl.DataFrame:
        """For a condition that few rows meet: its own columns are searched first, and then only the files it is in."""
        files = self.files()
        schema = union(files, SCHEMA)
        paths = scan(files, schema, "path").filter(condition).select("path").unique().collect(engine="streaming")
        found = {Path(path).parts[-2:] for path in paths["path"]}
        return scan([file for file in files if file.key in found], schema).filter(condition).collect()

    def in_order(self, events: pl.DataFrame) -> pl.DataFrame:
        """Each machine's rows in the order judged."""
        if events["log"].n_unique() <= 1:
            return events.sort("shard", "number")
        oldest_first = sorted(self.files(), key=lambda file: file.metadata.first_stored)
        logs = dict.fromkeys(log for file in oldest_first for log in file.metadata.progress.numbers)
        return events.sort(pl.col("log").cast(pl.Enum(list(logs))), "shard", "number")

    def gaps(self) -> list[Gap]:
        gaps: list[Gap] = []
        for folder in (*(shard.folder for shard in self.shards()), self.decisions):
            files = folder.files()
            for progress in (file.metadata.progress for file in files[-1:]):
                gaps += filter(None, (*progress.gaps, progress.unread))
            gaps += _missing_files(folder, files)
        return gaps


def _age(files: list[File]) -> Callable[[File], tuple[datetime, Path]]:
    """Within a folder the names give the order, whatever the clock did. Folders go by their last write."""
    last_stored = {file.path.parent: file.metadata.last_stored for file in files}
    return lambda file: (last_stored[file.path.parent], file.path)


def _missing_files(folder: Folder, files: list[File]) -> list[Gap]:
    """The names of a folder's files leave out no number, unless somebody deleted one."""
    gaps, expected, after = [], 1, None
    for file in files:
        if file.name.first > expected:
            detail = f"the files numbered {expected} to {file.name.first - 1} are missing from {folder.path}"
            gaps.append(Gap(detail=f"{detail}: restore them", after=after, before=file.metadata.first_stored))
        expected, after = file.name.last + 1, file.metadata.last_stored
    return gaps
