"""`monitor hold`: the parts and lots that incidents make suspect, as CSV."""

from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import history as shared
from monitor.cli.common import WRONG_CALL, OptionalConfig, fail, load_config
from monitor.cli.history import IncidentId, Machine, OptionalFile, Since, Until

if TYPE_CHECKING:
    import polars as pl

    from monitor.history import History, Incident


def hold(
    file: OptionalFile = None,
    config: OptionalConfig = None,
    incident: IncidentId = None,
    machine: Machine = None,
    since: Since = None,
    until: Until = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only incidents that have not ended.")] = False,
    cause: Annotated[str | None, typer.Option(metavar="FACTOR=VALUE", help="Only the parts with this value.")] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="With --cause: every part in the plant that has the value.")
    ] = False,
    lots: Annotated[bool, typer.Option("--lots", help="A row for each lot, and not for each part.")] = False,
) -> None:
    """Print the suspect parts of each incident as CSV: from the first that may be affected, to the incident's end."""
    from monitor.analysis.words import counted
    from monitor.history import export

    if everywhere and (not cause or incident or only_open):
        fail("--everywhere needs --cause FACTOR=VALUE, and goes with neither --incident nor --open", WRONG_CALL)
    if cause is not None and "=" not in cause:
        fail(f"--cause is {cause!r}: write FACTOR=VALUE, such as cavity=3", WRONG_CALL)
    settings = load_config(config)
    period = shared.period_of(since, until, settings)
    with shared.opened(file, settings) as history:
        where = _condition(history, cause) if cause else None
        if where is not None and everywhere:
            events = history.sharing(where, machine, period)
            shared.write([export.to_csv(export.lots_table(events) if lots else export.hold_table(events))])
            return
        found = history.incidents(machine, period, open=True if only_open else None)[::-1]
        found = found if incident is None else [shared.named_incident(found, incident)]
        shared.write(export.hold_csv(history, found, where, by_lot=lots))
        _report_missing(history, found)
        shared.say(f"the suspect output of {counted(len(found), 'incident')}")


def _condition(history: "History", cause: str) -> "pl.Expr":
    from monitor.causes import condition

    factor, _, value = cause.partition("=")
    try:
        return condition(history, factor, value)
    except ValueError as error:
        fail(str(error), WRONG_CALL)


def _report_missing(history: "History", incidents: list["Incident"]) -> None:
    """A list that is too short must not pass for whole, in a script either."""
    lacking = [(incident, missing) for incident in incidents if (missing := history.missing(incident))]
    for incident, missing in lacking:
        name = shared.track_name(incident.track)
        shared.say(f"the history lacks {missing:,.15g} suspect parts of incident {incident.id} ({name})")
    refused = [incident for incident in incidents if incident.has_refused]
    for incident in refused:
        name = shared.track_name(incident.track)
        shared.say(f"events of {name} were refused during incident {incident.id}: `monitor invalid` has them")
    if lacking or refused:
        fail("the list is not complete: hold the rest by the time that `monitor incidents` gives")
