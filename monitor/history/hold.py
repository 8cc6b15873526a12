"""The parts of an incident: from its first suspect part to its end, or to the newest event while it is open."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from monitor.history.incidents import Incident
from monitor.history.names import KEY, SUBJECT, Period, within
from monitor.history.tables import Tables

LISTED = [*KEY, "product", "kind", "part", "lot", "time", "amount", "outcome", "position"]
LISTED += ["log", "shard", "number", "run", "events", "parts"]


class Hold(NamedTuple):
    parts: pl.DataFrame  # events, with `incident`
    lots: pl.DataFrame  # lot, parts, first_time, last_time
    missing: float  # suspect parts that the history lacks
    rows: int  # how many events there are to hold, though `parts` may show only the first
    quantity: float  # how many parts they stand for


class Run(NamedTuple):
    log: str
    shard: int
    run: int

    def condition(self, incident: Incident) -> pl.Expr:
        """The subject's names are stated too, since the files are sorted by them."""
        names = {name: getattr(incident, name) for name in SUBJECT} | self._asdict()
        return pl.all_horizontal(pl.col(name) == value for name, value in names.items())


def suspect(incident: Incident) -> pl.Expr:
    """The suspect events of the incident's run. A count is suspect if any part in it is."""
    ended = Period(last_event=incident.closed_event).condition()
    return (pl.col("parts") > incident.since_part - 1) & (pl.col("amount") > 0) & ended


def candidates(tables: Tables, incident: Incident) -> pl.LazyFrame:
    """The events of the incident's subject, in any run, whose counters are in the suspect range."""
    return tables.around(incident.track, incident.since_part - 1, incident.closed_event).filter(suspect(incident))


def run_of_alarm(tables: Tables, incident: Incident) -> Run | None:
    """The run that holds the event that raised the alarm. If a new group read it again, the later one."""
    at = incident.opened_at
    alarm = Period(at, at, first_event=incident.opened_event, last_event=incident.opened_event)
    events = tables.around(incident.track, incident.opened_part, incident.opened_event)
    events = events.filter(within(incident.track), alarm.condition())
    found = tables.in_order(events.select(*Run._fields, "number", "severity").collect())
    found = found.sort(pl.col("severity") > 0, maintain_order=True)
    return Run(*found.select(Run._fields).row(-1)) if len(found) else None


def nearest_run(tables: Tables, incident: Incident) -> Run | None:
    """For an alarm whose own event is not stored: the run with suspect events at the right time, if there is one."""
    period = Period(incident.since_time, incident.closed_at)
    events = candidates(tables, incident).filter(within(incident.track), period.condition())
    if incident.opened_at:
        is_later = pl.col("events") > incident.opened_event
        time = pl.col("time")
        events = events.filter(pl.when(is_later).then(time >= incident.opened_at).otherwise(time <= incident.opened_at))
    found = events.select(Run._fields).head(1).collect()
    return Run(*found.row(0)) if len(found) else None


def missing(events: pl.LazyFrame, incident: Incident) -> float:
    """How many suspect parts the decisions speak of, beyond the stored `events`."""
    found, newest = events.select(pl.col("amount").sum(), pl.col("parts").max()).collect(engine="streaming").row(0)
    last = max(incident.opened_part, incident.closed_part or newest or 0)
    lacking = last - incident.since_part + 1 - found
    # Units may come in fractions, and `since_part` is whole, so less than one proves nothing.
    return float(lacking) if lacking >= 1 else 0.0


def gather(events: pl.LazyFrame, incident: Incident, where: pl.Expr, limit: int | None) -> Hold:
    """`events` are the incident's suspect ones."""
    amount = pl.col("amount")
    chosen = events.filter(where)
    lots = chosen.group_by("lot").agg(
        parts=amount.sum(),
        first_time=pl.col("time").min(),
        last_time=pl.col("time").max(),
        rows=pl.len(),
        first=pl.col("number").min(),
    )
    shown = (chosen if limit is None else chosen.head(limit)).with_columns(incident=pl.lit(incident.id))
    parts, by_lot = (query.collect(engine="streaming") for query in (shown, lots))
    named = by_lot.drop_nulls("lot").sort("first").drop("rows", "first")
    return Hold(parts, named, missing(events, incident), int(by_lot["rows"].sum()), float(by_lot["parts"].sum()))


def with_incidents(events: pl.DataFrame, incidents: Sequence[tuple[Incident, Run]]) -> pl.DataFrame:
    """With the column `incident`: the id of the one in whose suspect output the event is, or null."""
    numbered = events.select(*Run._fields, "events", "parts", "amount").with_row_index()
    by_run = numbered.partition_by(Run._fields, as_dict=True)
    places = pl.repeat(None, len(events), dtype=pl.UInt32, eager=True)
    for place, (incident, run) in enumerate(incidents):
        if run in by_run:
            places.scatter(by_run[run].filter(suspect(incident))["index"], place)
    return events.with_columns(incident=pl.Series([one.id for one, _ in incidents], dtype=pl.String).gather(places))


def once_each(events: pl.DataFrame) -> pl.DataFrame:
    """One row for a part on a machine, though several characteristics were checked: one in an incident, if any is."""
    rank = pl.col("index") + pl.len() * pl.col("incident").is_null()
    ranked = events.with_row_index().with_columns(index=rank)
    is_best = pl.col("index") == pl.col("index").min().over("machine", "part")
    return ranked.filter(pl.col("part").is_null() | is_best).drop("index")
