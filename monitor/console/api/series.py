"""What a track's page draws: its series, with the decisions and incidents along it, and its capability."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import polars as pl

from monitor.console.api import plant
from monitor.console.api.query import MOST_ROWS, NotFound, Query, in_utc
from monitor.console.api.runs import Run, run_at, runs_of
from monitor.console.site import Site
from monitor.history import Incident, Period, TrackKey
from monitor.history.columns import EVIDENCE

MARKED_KINDS = ("verdict", "reset", "confirmed", "baseline", "improved", "retired")
FREQUENT_KINDS = ("lot", "outlier")  # asked for apart, so that they never crowd out an alarm
COLUMNS = (
    *("first_part", "parts", "time", "count", "amount", "outcome", "value", "low", "high", "out_of_spec"),
    *("part", "lot", "verdict", "estimate", "estimate_low", "estimate_high"),
    *("baseline", "sigma", "limit_low", "limit_high", "lsl", "usl"),
)
SPAN_FIELDS = ("id", "severity", "since_part", "opened_part", "closed_part", "may_be_older")


def series(site: Site, query: Query) -> dict[str, Any]:
    history, key = site.history, key_of(site, query)
    runs = runs_of(history.series(key, query.period(site), query.points))
    run = run_at(runs, in_utc(site, query.at))
    first, last = run.buckets.select(pl.col("first_part").first(), pl.col("parts").last()).row(0)
    shown = Period(first_part=first, last_part=last)
    decisions = [
        decision
        for kinds in (MARKED_KINDS, FREQUENT_KINDS)
        for decision in history.decisions(key, shown, kinds=kinds, limit=MOST_ROWS)
    ]
    return {"track": plant.track(site, query), "runs": len(runs)} | chart(run, decisions, history.incidents(key))


def capability(site: Site, query: Query) -> dict[str, Any]:
    """Of the same events as `series` shows."""
    key, period = key_of(site, query), query.period(site)
    run = run_at(runs_of(site.history.series(key, period, points=2)), in_utc(site, query.at))
    period = period._replace(since=run.since or period.since, until=run.until or period.until)
    return {"capability": site.history.capability(key, period), "histogram": site.history.histogram(key, period)}


def key_of(site: Site, query: Query) -> TrackKey:
    if key := site.history.track(query.id):
        return key
    raise NotFound("the history has no such track")


def chart(run: Run, decisions: Iterable[dict[str, Any]], incidents: Iterable[Incident]) -> dict[str, Any]:
    """A run's buckets as columns, with those of the decisions and incidents that fall within them."""
    columns = run.buckets.to_dict(as_series=False)
    buckets, ends = {name: columns[name] for name in COLUMNS}, columns["parts"]
    first, last = (buckets["first_part"][0] - 1, ends[-1]) if ends else (0, -1)
    marks: dict[tuple[int, str], dict[str, Any]] = {}  # a bucket shows one mark of each kind
    for decision in decisions:
        if first <= decision["parts"] <= last and run.covers(decision["time"]):
            at, mark = bisect_left(ends, decision["parts"]), _mark(decision)
            marks[at, mark] = {"mark": mark, "parts": decision["parts"], "summary": decision["summary"]}
            # Among many events a brief fault's estimate would be lost, and the chart would contradict the alarm.
            if mark == "alarm" and (stated := decision["estimate"]):
                for column, name in (("estimate", "mean"), ("estimate_low", "low"), ("estimate_high", "high")):
                    buckets[column][at] = stated[name]
    spans = [one for one in incidents if one.since_part <= last and (one.closed_part or last) >= first]
    spans = [one for one in spans if run.covers(one.opened_at)]
    evidence = {name: column for name, column in columns.items() if name.startswith(EVIDENCE)}
    return {
        "buckets": buckets,
        "evidence": {name.removeprefix(EVIDENCE): db for name, db in evidence.items() if db.count(None) < len(db)},
        "marks": list(marks.values()),
        "incidents": [{name: getattr(one, name) for name in SPAN_FIELDS} for one in spans[:MOST_ROWS]],
    }


def _mark(decision: dict[str, Any]) -> str:
    if decision["kind"] == "verdict":
        return "alarm" if decision["suspect"] else "recovered"
    return decision["outcome"] if decision["kind"] == "lot" else decision["kind"]
