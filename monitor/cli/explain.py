"""`monitor explain`: the rival explanations of incidents, or the values that differ over a period."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import history as shared
from monitor.cli.common import WRONG_CALL, OptionalConfig, fail, load_config, printable
from monitor.cli.history import AsJson, IncidentId, Machine, OptionalFile, Since, Until

if TYPE_CHECKING:
    from monitor.history import History, Incident, Period


def explain(
    file: OptionalFile = None,
    config: OptionalConfig = None,
    incident: IncidentId = None,
    machine: Machine = None,
    since: Since = None,
    until: Until = None,
    differences: Annotated[
        bool, typer.Option("--differences", help="Ask which values differ over the period, incident or not.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Weigh what goes with each incident: one cavity, a material lot, a station upstream, or the machine as a whole."""
    if differences and incident:
        fail("--differences looks at a period, and --incident at one incident: give one of them", WRONG_CALL)
    settings = load_config(config)
    period = shared.period_of(since, until, settings)
    with shared.opened(file, settings) as history:
        if differences:
            shared.write(_differences(history, machine, period, as_json))
            return
        found = history.incidents(machine, period)[::-1]
        if incident is not None:
            found = [shared.named_incident(found, incident)]
        if found:
            shared.write(_explanations(history, found, as_json))
        else:
            shared.say("there is no incident to explain: --differences asks which values differ all the same")


def _explanations(history: "History", incidents: list["Incident"], as_json: bool) -> Iterator[bytes]:
    from monitor import causes
    from monitor.causes import text

    explanations = (causes.explain(history, incident) for incident in incidents)
    if as_json:
        return _json_lines(explanations)
    return _paragraphs(map(text.of_group, text.together(explanations)))


def _differences(history: "History", machine: str | None, period: "Period", as_json: bool) -> Iterator[bytes]:
    from monitor import causes
    from monitor.causes import text

    answers = list(causes.differences(history, machine, period))
    if not answers:
        fail("there are no events to compare: check --machine, --since and --until")
    return _json_lines(answers) if as_json else _paragraphs(map(text.of_period, answers))


def _json_lines(results: Iterable[object]) -> Iterator[bytes]:
    import msgspec

    return (msgspec.json.encode(result) + b"\n" for result in results)


def _paragraphs(texts: Iterable[str]) -> Iterator[bytes]:
    from monitor.causes.results import CAUTION

    yield from (f"{printable(text)}\n\n".encode() for text in texts)
    yield f"{CAUTION}\n".encode()
