"""`monitor invalid`: what the monitor has refused, and a file of it to judge later."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import fail, printable
from monitor.cli.history import Since, parse_time, time_zone
from monitor.cli.kafka import Bootstrap, ConfigFile, kafka_errors, monitor_config

if TYPE_CHECKING:
    from monitor.maintenance.invalid import RefusedInput


def invalid(
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    reason: Annotated[list[str] | None, typer.Option(help="Only this reason. May be given several times.")] = None,
    since: Since = None,
    export: Annotated[Path | None, typer.Option(help="Write the messages to this new file, for `replay`.")] = None,
) -> None:
    """List the refused input by reason, and export it as a file that `monitor replay` judges."""
    from monitor.maintenance.invalid import RefusedInput

    settings = monitor_config(config, bootstrap)
    kafka, start = settings.kafka, parse_time("--since", since, time_zone(settings))
    with kafka_errors(), closing(RefusedInput(kafka, reason or (), start)) as refused:
        reasons = refused.reasons()
        for each in reasons:
            period = f"{each.first:%Y-%m-%d %H:%M:%S} to {each.last:%Y-%m-%d %H:%M:%S} UTC"
            typer.echo(printable(f"{each.name}: {each.events:,}, from {period}\n    latest: {each.detail}"))
        if not reasons:
            typer.echo(f"topic {kafka.invalid} holds nothing{' of that kind' if reason or since else ''}")
        if export:
            _export(refused, export)


def _export(refused: "RefusedInput", path: Path) -> None:
    written = 0
    try:
        with path.open("xb") as file:
            for line in refused.lines():
                file.write(line)
                written += 1
    except OSError as error:
        fail(f"cannot write {path}: {error.strerror}")
    typer.echo(f"wrote {written:,} messages to {path}")
    if incomplete := refused.incomplete():
        typer.echo(f"left out {incomplete:,} records that do not hold their whole message")
