"""Lots, parts, decisions and gaps, as the history holds them."""

from typing import Any

import polars as pl

from monitor.console.api.query import BadRequest, Query
from monitor.console.api.series import key_of
from monitor.console.site import Site
from monitor.history import TrackKey

NEWS = ("verdict", "reset", "confirmed", "baseline", "improved", "outlier", "acknowledged", "noted", "retired")
EVENT_FIELDS = (
    *(
        "machine",
        "characteristic",
        "stream",
        "profile",
        "track_product",
        "product",
        "kind",
        "time",
        "part",
        "lot",
        "amount",
        "outcome",
    ),
    *("retest", "parts", "verdict", "severity", "lsl", "usl", "defect"),
)


def decisions(site: Site, query: Query) -> list[dict[str, Any]]:
    """The newest first, of the plant, a machine or a track. Lots, and readings out of specification, are left out."""
    of = key_of(site, query) if query.id else query.machine
    found = site.history.decisions(of, query.period(site), kinds=NEWS, limit=query.limit)
    return [with_track(decision) for decision in reversed(found)]


def lots(site: Site, query: Query) -> list[dict[str, Any]]:
    found = site.history.lots(
        query.machine, query.period(site), outcome=query.outcome, search=query.search, limit=query.limit
    )
    return [with_track(lot) for lot in found]


def events(site: Site, query: Query) -> list[dict[str, Any]]:
    """A track's newest events, or those of one of its lots, in the order judged."""
    where = pl.col("lot") == pl.lit(query.lot) if query.lot else None
    return rows(
        site.history.events(key_of(site, query), query.period(site), where=where, retests=True, limit=query.limit)
    )


def part(site: Site, query: Query) -> list[dict[str, Any]]:
    """Each result names the incident, if any, in whose suspect range the part was made."""
    if not query.serial:
        raise BadRequest("give a `serial`")
    results = rows(site.history.part(query.serial).tail(query.limit))
    incidents = {key: site.history.incidents(key) for key in set(map(TrackKey.of, results))}
    for result in results:
        at = result["parts"] or 0
        during = (one.id for one in incidents[TrackKey.of(result)] if one.since_part <= at <= (one.closed_part or at))
        result["incident"] = next(during, None)
    return results


def gaps(site: Site, query: Query) -> list[Any]:
    return site.history.gaps()


def rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Events as the API gives them."""
    factors = {column.removeprefix("factor:"): column for column in frame.columns if column.startswith("factor:")}
    return [
        with_track({name: row.get(name) for name in EVENT_FIELDS})
        | {"factors": {name: row[column] for name, column in factors.items() if row[column] is not None}}
        for row in frame.iter_rows(named=True)
    ]


def with_track(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"track": TrackKey.of(record).id}
