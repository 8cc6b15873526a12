"""The plant at a glance: each track's newest event, brought up to date by the decisions and actions since."""

import dataclasses
from collections.abc import Sequence

import polars as pl

from monitor.history.columns import IS_ACTION, TIME, Schema
from monitor.history.ledger import Ledger, Standing
from monitor.history.names import KEY, SUBJECT, track_id

SETTINGS = pl.Struct(
    {
        "hypotheses": pl.List(pl.String),
        "severities": pl.List(pl.Int8),
        **dict.fromkeys(["alarm_db", "silent_after", "accept_db", "reject_db"], pl.Float64),
        "lots_only": pl.Boolean,
        "sample": pl.Int64,
    }
)
STANDING: Schema = {
    **dict.fromkeys([*KEY, "restart"], pl.String),
    **dict.fromkeys(["restart_events", "out_of_spec", "rejected"], pl.Int64),
    **dict.fromkeys(["out_of_spec_at", "rejected_at"], TIME),
}
OPEN: Schema = {
    **dict.fromkeys([*KEY, "incident", "open_verdict"], pl.String),
    "open_severity": pl.Int8,
    "acknowledged": pl.Boolean,
}


def overview(newest: Sequence[pl.DataFrame], ledger: Ledger) -> pl.DataFrame:
    """A row for each track, worst first. `newest` has each shard's index."""
    rows = pl.concat(newest, how="diagonal")
    # A machine is in two shards if a new group has another number of them.
    tracks = rows.filter(~IS_ACTION).sort("received", maintain_order=True).unique(KEY, keep="last")
    tracks = _without_old_names(tracks).drop("incident")
    tracks = tracks.with_columns(pl.col("settings").str.json_decode(SETTINGS)).unnest("settings")
    tracks = tracks.join(_standings(ledger), KEY, "left").join(_open_incidents(tracks, ledger), KEY, "left")
    restarted = (pl.col("restart").is_not_null() & (pl.col("restart_events") == pl.col("events"))).fill_null(False)
    tracks = tracks.with_columns(
        pl.col("out_of_spec", "rejected").fill_null(0),
        pl.col("acknowledged", "lots_only").fill_null(False),
        track=pl.Series(map(track_id, tracks.select(KEY).iter_rows()), dtype=pl.String),
        verdict=pl.coalesce("open_verdict", pl.when(restarted).then(pl.col("hypotheses").list.first()), "verdict"),
        severity=pl.coalesce("open_severity", pl.when(restarted).then(pl.lit(0, pl.Int8)), "severity"),
        retired=restarted & (pl.col("restart") == "retired"),
        paused=_paused(tracks, rows.filter(IS_ACTION & (pl.col("kind") == "pause"))),
    )
    tracks = tracks.drop("restart", "restart_events", "open_verdict", "open_severity")
    return tracks.sort("severity", *KEY, descending=[True] + [False] * len(KEY))


def _without_old_names(tracks: pl.DataFrame) -> pl.DataFrame:
    """A run whose profile was renamed is one track, under its present name."""
    return tracks.filter(pl.col("number") == pl.col("number").max().over("log", "shard", "run"))


def _standings(ledger: Ledger) -> pl.DataFrame:
    fields = [field.name for field in dataclasses.fields(Standing) if field.name in STANDING]
    rows = [key._asdict() | {name: getattr(one, name) for name in fields} for key, one in ledger.standings.items()]
    return pl.DataFrame(rows, STANDING)


def _open_incidents(tracks: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """The latest of each track. One that opened under a profile's old name goes to its subject's troubled track."""
    rows = [
        (*one.track, one.id, one.verdict, one.severity, one.acknowledged)
        for one in ledger.incidents.values()
        if one.open
    ]
    incidents = pl.DataFrame(rows, OPEN, orient="row")
    troubled = tracks.filter(pl.col("severity") > 0).select(KEY)
    renamed = incidents.join(tracks, KEY, "anti").drop("profile", "track_product").join(troubled, SUBJECT)
    return pl.concat([renamed.select(incidents.columns), incidents]).unique(KEY, keep="last")


def _paused(tracks: pl.DataFrame, pauses: pl.DataFrame) -> pl.Series:
    """Whether a pause that names the track came after its last event."""
    pairs = tracks.select(*SUBJECT, "log", "number").with_row_index().join(pauses, ["machine", "log"], suffix="_pause")
    named = [(pl.col(f"{name}_pause") == "") | (pl.col(f"{name}_pause") == pl.col(name)) for name in SUBJECT[1:]]
    paused = pairs.filter(*named, pl.col("number_pause") > pl.col("number"))["index"]
    return pl.repeat(False, len(tracks), eager=True).scatter(paused, True)
