"""The parts and lots to hold for an incident."""

from collections.abc import Iterator
from typing import Any

from monitor.console.api.incidents import find
from monitor.console.api.query import Query
from monitor.console.api.records import rows
from monitor.console.site import Site
from monitor.history import export


def hold(site: Site, query: Query) -> dict[str, Any]:
    """The counts, with the first `limit` lots and events."""
    held = site.history.hold(find(site, query), limit=query.limit)
    return {
        "parts": held.quantity,
        "events": held.rows,
        "missing": held.missing,
        "lot_count": len(held.lots),
        "lots": held.lots.head(query.limit).to_dicts(),
        "first": rows(held.parts),
    }


def hold_csv(site: Site, query: Query) -> Iterator[bytes]:
    return export.hold_csv(site.history, [find(site, query)])
