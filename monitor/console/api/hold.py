"""Why an incident happened, and the parts and lots to hold for it."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from monitor.causes import Explanation, condition, explain
from monitor.console.api.incidents import find
from monitor.console.api.query import BadRequest, Query
from monitor.console.api.records import rows
from monitor.console.site import Site
from monitor.history import Hold, export


def causes(site: Site, query: Query) -> Explanation:
    return explain(site.history, find(site, query))


def hold(site: Site, query: Query) -> dict[str, Any]:
    """The counts, with the first `limit` lots and events."""
    incident, where = find(site, query), _condition(site, query)
    if query.widen and where is not None:
        held = _as_hold(site.history.sharing(where, period=query.period(site)))
    else:
        held = site.history.hold(incident, where, query.limit)
    return {
        "parts": held.quantity,
        "events": held.rows,
        "missing": held.missing,
        "has_refused": incident.has_refused,
        "lot_count": len(held.lots),
        "lots": held.lots.head(query.limit).to_dicts(),
        "first": rows(held.parts.head(query.limit)),
    }


def hold_csv(site: Site, query: Query) -> Iterator[bytes]:
    incident, where = find(site, query), _condition(site, query)
    if query.widen and where is not None:
        return iter([export.to_csv(export.hold_table(site.history.sharing(where, period=query.period(site))))])
    return export.hold_csv(site.history, [incident], where)


def _condition(site: Site, query: Query) -> pl.Expr | None:
    if not (query.factor or query.value or query.widen):
        return None
    if not (query.factor and query.value):
        raise BadRequest("give both the `factor` and its `value`")
    try:
        return condition(site.history, query.factor, query.value)
    except ValueError as error:
        raise BadRequest(str(error)) from None


def _as_hold(events: pl.DataFrame) -> Hold:
    time = pl.col("time")
    lots = events.drop_nulls("lot").group_by("lot", maintain_order=True)
    named = lots.agg(parts=pl.col("amount").sum(), first_time=time.min(), last_time=time.max())
    return Hold(events, named, missing=0, rows=len(events), quantity=float(events["amount"].sum()))
