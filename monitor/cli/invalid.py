"""`monitor invalid`: what the monitor has refused, and a file of it to judge later."""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import WRONG_CALL, ConfigPath, fail, load_config, printable
from monitor.cli.kafka import kafka_errors

if TYPE_CHECKING:
    from monitor.maintenance.invalid import RefusedInput


def invalid(
    config: ConfigPath,
    reason: Annotated[list[str] | None, typer.Option(help="Only this reason. May be given several times.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=datetime.fromisoformat, metavar="TIME", help="Only what was refused from then on."),
    ] = None,
    export: Annotated[Path | None, typer.Option(help="Write the messages to this new file, for `replay`.")] = None,
) -> None:
    """List the refused input by reason, and export it as a file that `monitor replay` judges."""
    from monitor.maintenance.invalid import RefusedInput

    kafka = load_config(config).kafka
    if since and not since.tzinfo:
        fail("--since needs a time zone, as in 2027-01-02T08:00:00Z", WRONG_CALL)
    with kafka_errors(), closing(RefusedInput(kafka, reason or (), since)) as refused:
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
