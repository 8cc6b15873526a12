"""The parts and lots to hold for an incident."""

from typing import Any

from monitor.console.api.incidents import find
from monitor.console.api.query import Query
from monitor.console.api.records import rows
from monitor.console.site import Site
from monitor.history.export import hold_table, to_csv


def hold(site: Site, query: Query) -> dict[str, Any]:
    """The counts, with the first `limit` lots and events."""
    held = site.history.hold(find(site, query))
    return {
        "parts": held.parts["amount"].sum(),
        "events": len(held.parts),
        "serials": held.parts["part"].count(),
        "missing": held.missing,
        "lot_count": len(held.lots),
        "lots": held.lots.head(query.limit).to_dicts(),
        "first": rows(held.parts.head(query.limit)),
    }


def hold_csv(site: Site, query: Query) -> bytes:
    return to_csv(hold_table(site.history.hold(find(site, query)).parts))
