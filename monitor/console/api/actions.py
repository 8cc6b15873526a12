"""What a person does in the console. It goes to Kafka as an action, and comes back as a decision."""

from typing import Any, Literal

import msgspec

from monitor.broker.actions import Action, ActionRefused, send_action
from monitor.console.api.incidents import find
from monitor.console.api.query import BadRequest, Query
from monitor.console.api.series import key_of
from monitor.console.site import Site
from monitor.history import TrackKey
from monitor.history.incidents import FALSE_ALARM


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    action: Literal["acknowledge", "note", "reset", "rebase", "pause"]
    incident: str | None = None
    track: str | None = None
    by: str = ""  # heeded only where there is no login
    reason: str = ""
    cause: str = ""


def causes_of(site: Site) -> list[str]:
    return list(dict.fromkeys([*site.config.console.causes, FALSE_ALARM]))


def act(site: Site, request: Request, user: str | None) -> dict[str, Any]:
    """`decision` is None if no worker has answered yet: the action then waits in Kafka. Raises BrokerError."""
    by = user or request.by.strip()
    _check(site, request, by)
    key, incident = _target(site, request)
    action = Action(
        action=request.action,
        machine=key.machine,
        characteristic=key.characteristic or None,
        stream=key.stream or None,
        incident=incident,
        by=by,
        reason=request.reason.strip() or None,
        cause=request.cause or None,
    )
    try:
        return {"decision": send_action(site.config.kafka, action)}
    except ActionRefused as error:
        raise BadRequest(str(error)) from None


def _target(site: Site, request: Request) -> tuple[TrackKey, str | None]:
    """The track, and the incident that narrows the action to it.

    An action with no characteristic reaches all of a machine's tracks, but must not end an incident unseen.
    """
    if request.incident:
        return find(site, Query(id=request.incident)).track, request.incident
    key = key_of(site, Query(id=request.track or ""))
    reached = [
        one
        for one in site.history.incidents(key.machine, open=True)
        if key.characteristic in ("", one.characteristic) and key.stream in ("", one.stream)
    ]
    own = next((one.id for one in reached if one.track == key), None)
    if reached and not own and request.action != "pause":
        raise BadRequest("this would also reach an open incident on another of the machine's tracks: end that first")
    return key, own


def _check(site: Site, request: Request, by: str) -> None:
    if not by:
        raise BadRequest("give your name, for the record")
    if bool(request.incident) == bool(request.track):
        raise BadRequest("name either an `incident` or a `track`")
    if request.action == "acknowledge" and not request.incident:
        raise BadRequest("name the `incident` to acknowledge")
    if request.action == "note" and not (request.reason.strip() or request.cause):
        raise BadRequest("write a note, or choose a cause")
    if request.cause and request.cause not in causes_of(site):
        raise BadRequest(f"the cause is one of {', '.join(causes_of(site))}; [console] `causes` sets the list")
