"""Merging small files, and letting old events go. Each step writes one file, which replaces others by its name."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import polars as pl
from msgspec.structs import replace

from monitor.history import hold
from monitor.history.columns import DECISIONS, EVENTS, IS_ACTION, IS_WEIGHED
from monitor.history.folder import File, Folder, Name, scan, union
from monitor.history.incidents import Incident
from monitor.history.names import KEY, SUBJECT
from monitor.history.queries import History
from monitor.history.runs import by_track
from monitor.history.store import Store

FILE_BYTES = 130_000_000  # in memory; some 300,000 events
AT_ONCE = 8  # small files wait until there are so many
DAY = timedelta(days=1)


def merge_some(store: Store, keep: timedelta, hurried: bool = False) -> bool:
    """Do one merge, in the folder where it saves the most files. False if there is nothing to merge.

    When `hurried`, it makes only small files, and leaves time and memory to the backlog.
    """
    largest = FILE_BYTES // 8 if hurried else FILE_BYTES
    span = min(DAY, keep / 8)  # a file expires as a whole, so it must not cover long

    def period(file: File) -> int | None:
        return None if file.name.kept else int(file.metadata.last_stored.timestamp() // span.total_seconds())

    jobs = [(store.decisions.folder, _to_merge(store.decisions.folder.files(), lambda _: None, largest))]
    jobs += [
        (writer.folder, _to_merge(writer.folder.files(), period, largest)) for writer in list(store.shards.values())
    ]
    folder, files = max(jobs, key=lambda job: len(job[1]))
    if not files:
        return False
    if folder is store.decisions.folder:
        _replace(folder, files, scan(files, DECISIONS).collect(), kept=False)
    else:
        _replace(folder, files, by_track(scan(files, union(files, EVENTS)).collect()), files[0].name.kept)
    return True


def expire_some(store: Store, history: History, keep: timedelta) -> bool:
    """Thin out one file that was stored longer ago than `keep`. False if there is none.

    Call it only while the history has all decisions, or it would not know all incidents.
    """
    for writer in list(store.shards.values()):
        for file in writer.folder.files():
            if not file.name.kept and store.clock() - file.metadata.last_stored > keep:
                writer.shard.save_index()  # it remembers the tracks that have been silent since
                rows = scan([file], union([file], EVENTS)).collect()
                _replace(writer.folder, [file], rows.filter(_kept_for_good(rows, history)), kept=True)
                return True
    return False


def _to_merge(files: list[File], period: Callable[[File], object], largest: int) -> list[File]:
    """A closed group that has a small file; else the newest files, if they are many and none is most of them.

    So a row is rewritten a number of times that grows only with the logarithm of its file's size.
    """
    *closed, newest = _groups(files, period, largest)
    for group in closed:
        if len(group) > 1 and min(file.metadata.size for file in group) < largest / 4:
            return group
    for first in range(len(newest) - AT_ONCE + 1):
        if 2 * newest[first].rows <= sum(file.rows for file in newest[first + 1 :]):
            return newest[first:]
    return []


def _groups(files: list[File], period: Callable[[File], object], largest: int) -> Iterator[list[File]]:
    """Runs of neighbours that could become one file. A missing file ends a run, so that it stays reported."""
    group: list[File] = []
    for file in files:
        follows = group and file.name.first == group[-1].name.last + 1 and period(file) == period(group[0])
        if group and not (follows and _size([*group, file]) <= largest):
            yield group
            group = []
        group.append(file)
    yield group


def _size(files: list[File]) -> int:
    """Files with different columns grow when they are joined."""
    cells = sum(file.rows for file in files) * len(union(files, {}))
    return max(sum(file.metadata.size for file in files), 8 * cells)


def _replace(folder: Folder, files: list[File], rows: pl.DataFrame, kept: bool) -> None:
    metadata = replace(
        files[-1].metadata,
        first_stored=files[0].metadata.first_stored,
        false_alarms_allowed=sum(file.metadata.false_alarms_allowed for file in files),
    )
    folder.write(Name(files[0].name.first, files[-1].name.last, kept), rows, metadata)
    folder.delete_replaced()


def _kept_for_good(rows: pl.DataFrame, history: History) -> pl.Series:
    """Actions, the suspect events of incidents, and the retests among those."""
    reach = rows.filter(IS_WEIGHED).group_by(SUBJECT).agg(pl.col("events").min(), pl.col("parts").max())
    extent = {tuple(subject): (first, last) for *subject, first, last in reach.iter_rows()}
    near = [one for one in history.incidents() if one.track[:3] in extent and _may_reach(one, *extent[one.track[:3]])]
    kept = hold.with_incidents(rows, [(one, run) for one in near if (run := history.run(one))])[
        "incident"
    ].is_not_null()
    like_the_event_before = pl.when(~pl.col("retest")).then("kept").forward_fill().over(KEY).fill_null(True)
    return rows.with_columns(kept=kept).select(IS_ACTION | like_the_event_before).to_series()


def _may_reach(incident: Incident, first_event: int, last_part: float) -> bool:
    ended_before = incident.closed_event is not None and incident.closed_event < first_event
    return last_part > incident.since_part - 1 and not ended_before
