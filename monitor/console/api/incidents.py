"""Incidents: lists, statistics, and each one's story."""

from collections.abc import Callable
from typing import Any

import msgspec

from monitor.console.api.query import NotFound, Query
from monitor.console.site import Site
from monitor.history import Incident
from monitor.history.statistics import summarise

STATES: dict[str, Callable[[Incident], bool]] = {
    "open": lambda incident: incident.open,
    "unacknowledged": lambda incident: incident.open and not incident.acknowledged,
    "ended": lambda incident: not incident.open,
    "no_cause": lambda incident: not incident.cause,
    "false_alarm": lambda incident: incident.false_alarm,
}


def incidents(site: Site, query: Query) -> list[dict[str, Any]]:
    return [described(one) for one in query.page(_matching(site, query))]


def statistics(site: Site, query: Query) -> dict[str, Any]:
    """The budget of false alarms belongs to machines and a period, so no other filter may narrow it."""
    if query.search or query.state or query.cause or query.track:
        return msgspec.to_builtins(summarise(_matching(site, query)))
    return msgspec.to_builtins(site.history.statistics(query.machine, query.period(site)))


def incident(site: Site, query: Query) -> dict[str, Any]:
    return described(find(site, query)) | {"story": site.history.story(query.id)}


def find(site: Site, query: Query) -> Incident:
    if found := site.history.incident(query.id):
        return found
    raise NotFound("the history has no such incident")


def described(incident: Incident) -> dict[str, Any]:
    return msgspec.to_builtins(incident) | {"track": incident.track.id}


def _matching(site: Site, query: Query) -> list[Incident]:
    query.check_state(STATES)
    found = site.history.incidents(query.machine, query.period(site))
    if query.track:
        found = [one for one in found if one.track.id == query.track]
    if query.state:
        found = list(filter(STATES[query.state], found))
    if query.cause:
        found = [one for one in found if one.cause == query.cause]
    if query.search:
        found = [one for one in found if query.finds(*one.track[:3], one.product, one.worst, one.cause, one.id)]
    return found
