"""What a track's page draws: its series, with the decisions and incidents along it, and its capability."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import polars as pl

from monitor.console.api import plant
from monitor.console.api.query import MOST_ROWS, NotFound, Query
from monitor.console.site import Site
from monitor.history import Incident, Period, TrackKey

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
    frame = history.series(key, query.period(site), query.points)
    shown = Period(first_part=frame["first_part"].first(), last_part=frame["parts"].last())
    decisions = [
        decision
        for kinds in (MARKED_KINDS, FREQUENT_KINDS)
        for decision in history.decisions(key, shown, kinds=kinds, limit=MOST_ROWS)
    ]
    return chart(plant.track(site, query), frame, decisions, history.incidents(key))


def capability(site: Site, query: Query) -> dict[str, Any]:
    key, period = key_of(site, query), query.period(site)
    return {"capability": site.history.capability(key, period), "histogram": site.history.histogram(key, period)}


def key_of(site: Site, query: Query) -> TrackKey:
    if key := site.history.track(query.id):
        return key
    raise NotFound("the history has no such track")


def chart(
    track: dict[str, Any], frame: pl.DataFrame, decisions: Iterable[dict[str, Any]], incidents: Iterable[Incident]
) -> dict[str, Any]:
    """A frame of `History.series` as columns, with those of the decisions and incidents that fall within it."""
    columns = frame.to_dict(as_series=False)
    buckets = {name: columns[name] for name in COLUMNS}
    ends = buckets["parts"]
    first, last = (buckets["first_part"][0] - 1, ends[-1]) if ends else (0, -1)
    marks: dict[tuple[int, str], dict[str, Any]] = {}  # a bucket shows one mark of each kind
    for decision in decisions:
        if first <= decision["parts"] <= last:
            at, mark = bisect_left(ends, decision["parts"]), _mark(track, decision)
            marks[at, mark] = {"mark": mark, "parts": decision["parts"], "summary": decision["summary"]}
            # Among many events a brief fault's estimate would be lost, and the chart would contradict the alarm.
            if mark == "alarm" and (stated := decision["estimate"]):
                for column, name in (("estimate", "mean"), ("estimate_low", "low"), ("estimate_high", "high")):
                    buckets[column][at] = stated[name]
    spans = [one for one in incidents if one.since_part <= last and (one.closed_part or last) >= first]
    return {
        "track": track,
        "buckets": buckets,
        "evidence": {name: columns.get(f"evidence:{name}", []) for name in track["hypotheses"]},
        "marks": list(marks.values()),
        "incidents": [{name: getattr(one, name) for name in SPAN_FIELDS} for one in spans],
    }


def _mark(track: dict[str, Any], decision: dict[str, Any]) -> str:
    if decision["kind"] == "verdict":
        return "recovered" if decision["verdict"] in track["hypotheses"][:1] else "alarm"
    return decision["outcome"] if decision["kind"] == "lot" else decision["kind"]
