"""Tell apart the lives of a track.

A track's counters start again when it is retired and comes back, or under a new group, and they go on when its profile
is renamed. A run is one life: its rows share `log` and `run`, and within it `events` and `parts` name one event each.
"""

import polars as pl

from monitor.history.columns import IS_ACTION, IS_WEIGHED
from monitor.history.names import KEY, SUBJECT

RUN = ["log", "run"]


def by_track(rows: pl.DataFrame) -> pl.DataFrame:
    """Sorted by track, and in their present order within it. To save memory, `rows` is emptied column by column."""
    if rows.is_empty():
        return rows
    order = rows.select(KEY).with_row_index().group_by(KEY).agg("index").sort(KEY)["index"].explode()
    return pl.DataFrame([rows.drop_in_place(name).rechunk().gather(order) for name in rows.columns])


def with_runs(rows: pl.DataFrame, newest: pl.DataFrame) -> pl.DataFrame:
    """Fill `run`, the number of the run's first row. `rows` are of one log, by track; `newest` is what came before."""
    counted = rows.select(*KEY, "number", "events", "retest").with_row_index().filter(IS_WEIGHED)
    is_first = pl.any_horizontal(pl.col(KEY).ne_missing(pl.col(KEY).shift()))
    starts = counted.with_columns(is_first=is_first).filter(pl.col("is_first") | (pl.col("events").diff() <= 0))
    before = newest.filter(pl.col("log").is_in(rows["log"].head(1).implode()) & ~IS_ACTION)
    earlier = before.select(*KEY, "run", last="events")
    starts = starts.join(earlier, KEY, "left", maintain_order="left")
    starts = starts.with_columns(run=pl.when(pl.col("is_first") & (pl.col("events") > pl.col("last"))).then("run"))
    starts = _follow_renames(starts, counted, earlier).with_columns(pl.col("run").fill_null(pl.col("number")))
    runs = pl.repeat(None, len(rows), dtype=pl.Int64, eager=True).scatter(starts["index"], starts["run"])
    return rows.with_columns(run=pl.when(IS_WEIGHED).then(runs.forward_fill()))


def _follow_renames(starts: pl.DataFrame, counted: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """A track that begins in mid-count goes on the run of the same subject that stopped one event before."""
    if starts.filter(pl.col("run").is_null() & (pl.col("events") > 1)).is_empty():
        return starts
    lasts = counted.group_by(KEY).agg(last=pl.col("events").last())
    runs = starts.group_by(KEY).agg(pl.coalesce("run", "number").last())
    ends = pl.concat([earlier, runs.join(lasts, KEY)]).select(*SUBJECT, events=pl.col("last") + 1, renamed="run")
    ends = ends.unique([*SUBJECT, "events"], keep="last")
    starts = starts.join(ends, [*SUBJECT, "events"], "left", maintain_order="left")
    return starts.with_columns(run=pl.coalesce("run", "renamed"))
