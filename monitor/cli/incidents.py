"""`monitor incidents`: what went wrong, and what was done about it."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from monitor.cli import history as shared
from monitor.cli.common import WRONG_CALL, OptionalConfig, fail, load_config, printable
from monitor.cli.history import AsJson, Machine, OptionalFile, Since, Until

if TYPE_CHECKING:
    from monitor.history import Incident, Statistics


def incidents(
    file: OptionalFile = None,
    config: OptionalConfig = None,
    machine: Machine = None,
    since: Since = None,
    until: Until = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that have not ended.")] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List the incidents of a file, or of the history, oldest first."""
    import msgspec

    from monitor.history import export
    from monitor.history.statistics import summarise

    if as_json and as_csv:
        fail("choose --json or --csv", WRONG_CALL)
    settings = load_config(config)
    period, zone = shared.period_of(since, until, settings), shared.time_zone(settings)
    with shared.opened(file, settings) as history:
        found = history.incidents(machine, period, open=True if only_open else None)[::-1]
        if as_json:
            shared.write([msgspec.json.Encoder().encode_lines(found)])
        elif as_csv:
            shared.write([export.to_csv(export.incidents_table(found))])
        else:
            for incident in found:
                typer.echo("\n".join(_lines(incident, zone)) + "\n")
            typer.echo(printable(_totals(summarise(found))))


def _lines(incident: "Incident", zone: ZoneInfo) -> list[str]:
    def when(time: datetime | None) -> str:
        return f" at {time.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}" if time else ""

    def who(name: str | None) -> str:
        return f" by {name}" if name else ""

    lines = [incident.summary, f"opened{when(incident.opened_at)}, after part {incident.opened_part:,.15g}"]
    if incident.acknowledged:
        lines.append(f"acknowledged{who(incident.acknowledged_by)}{when(incident.acknowledged_at)}")
    lines += [f"note{who(note.by)}{when(note.at)}: {note.text}" for note in incident.notes if note.text]
    if incident.cause:
        lines.append(f"cause: {incident.cause}")
    if not incident.open:
        how = "by the data" if incident.ended_by == "verdict" else f"({incident.ended_by}{who(incident.closed_by)})"
        lines.append(f"ended {how}{when(incident.closed_at)}" + (f": {incident.action}" if incident.action else ""))
    if incident.confirmed:
        lines.append(f"repair confirmed{when(incident.confirmed_at)}")
    heading = (
        f"{incident.id}  {shared.track_name(incident.track)}  {incident.worst}, {'open' if incident.open else 'ended'}"
    )
    return [printable(heading), *("  " + printable(line).replace("\n", "\n    ") for line in lines)]


def _totals(statistics: "Statistics") -> str:
    from monitor.analysis.words import counted

    causes = ", ".join(f"{cause} {count:,}" for cause, count in statistics.causes)
    return f"{counted(statistics.incidents, 'incident')}, {statistics.open:,} open" + (f"; {causes}" if causes else "")
