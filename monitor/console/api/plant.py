"""Machines and tracks as they are now."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from monitor.console.api.query import NotFound, Query
from monitor.console.site import Site
from monitor.history.columns import ESTIMATES

STATES = ("alarm", "rejecting", "silent", "learning", "good", "paused")  # a machine takes the first of its tracks'
RECENT = timedelta(hours=1)  # how long a rejected lot or a reading out of specification shows on a live screen
FIELDS = (
    *(
        "machine",
        "characteristic",
        "stream",
        "profile",
        "track_product",
        "kind",
        "state",
        "verdict",
        "severity",
        "incident",
    ),
    *("acknowledged", "learning", "paused", "retired", "events", "parts", "first_time", "time", "received"),
    *("out_of_spec", "rejected", "estimate", "estimate_low", "estimate_high"),
    *("baseline", "sigma", "limit_low", "limit_high", "lsl", "usl", "hypotheses", "severities", "lots_only"),
)


def machines(site: Site, query: Query) -> dict[str, Any]:
    """Each machine with its worst track, the most severe first. `counts` is of the whole plant, whatever the query."""
    query.check_state(STATES)
    frame = track_frame(site).filter(~pl.col("retired"))
    names = pl.concat_str("machine", "characteristic", "stream", separator="\n").str.join("\n").over("machine")
    worst = frame.with_columns(
        tracks=pl.len().over("machine"), names=names, last=pl.col("received").max().over("machine")
    )
    worst = worst.unique("machine", keep="first", maintain_order=True)
    pairs = list(zip(worst["state"], worst["names"], strict=True))
    found = worst.filter(
        pl.Series([query.state in (None, state) and query.finds(text) for state, text in pairs], dtype=pl.Boolean)
    )
    rows = found.slice(query.offset, query.limit).iter_rows(named=True)
    counts = Counter(state for state, _ in pairs)
    return {
        "counts": {state: counts[state] for state in STATES},
        "total": len(found),
        "last_received": frame["received"].max(),
        "machines": [{"machine": row["machine"], "tracks": row["tracks"], "worst": described(row)} for row in rows],
    }


def tracks(site: Site, query: Query) -> list[dict[str, Any]]:
    frame = track_frame(site, query.machine).slice(query.offset, query.limit)
    return [described(row) for row in frame.iter_rows(named=True)]


def track(site: Site, query: Query) -> dict[str, Any]:
    if key := site.history.track(query.id):
        for row in track_frame(site, key.machine).filter(pl.col("track") == query.id).iter_rows(named=True):
            return described(row)
    raise NotFound("the history has no such track")


def track_frame(site: Site, machine: str | None = None) -> pl.DataFrame:
    """The history's tracks with their `state`, in the order in which they need attention."""
    frame = site.history.tracks(machine).with_columns(state=_state(datetime.now(UTC) if site.live else None))
    place = pl.col("state").replace_strict(STATES, range(len(STATES)))
    return frame.sort(place, -pl.col("severity").cast(pl.Int32), "acknowledged", "machine", "characteristic", "stream")


def _state(now: datetime | None) -> pl.Expr:
    """In a file, which has no `now`, nothing is silent and every rejection is recent."""
    rejecting, silent = pl.col("out_of_spec") + pl.col("rejected") > 0, pl.lit(False)
    if now:
        rejecting = pl.max_horizontal("out_of_spec_at", "rejected_at") > now - RECENT
        silent = ~pl.col("paused") & ((now - pl.col("received")).dt.total_seconds() > pl.col("silent_after"))
    tests = {
        "alarm": pl.col("incident").is_not_null(),
        "rejecting": rejecting,
        "silent": silent,
        "paused": pl.col("paused"),
        "learning": pl.col("learning"),
    }
    return pl.coalesce(*(pl.when(test).then(pl.lit(state)) for state, test in tests.items()), pl.lit("good"))


def described(row: dict[str, Any]) -> dict[str, Any]:
    """A row of `track_frame` as the API gives it."""
    thresholds = {"alarm": row["alarm_db"], "clear": row["alarm_db"] and -row["alarm_db"]}
    if row["lots_only"]:
        thresholds = {"reject": row["reject_db"], "accept": row["accept_db"]}
    return {
        "id": row["track"],
        **{name: row[name] for name in FIELDS},
        # The last estimate of a blind track is from before its gauge failed.
        **dict.fromkeys(ESTIMATES if row["verdict"] == "blind" else ()),
        "kind": "values" if row["kind"] == "subgroup" else row["kind"],
        "evidence_db": {name: row.get(f"evidence:{name}") for name in row["hypotheses"]},
        "thresholds": [{"name": name, "db": db} for name, db in thresholds.items() if db is not None],
    }
