"""What the commands share: the configuration option, and how they fail."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from monitor.config import Config

FAILED = 1
WRONG_CALL = 2

ConfigPath = Annotated[Path, typer.Option("--config", "-c", envvar="MONITOR_CONFIG", help="The TOML configuration.")]
OptionalConfig = Annotated[
    Path | None,
    typer.Option("--config", "-c", envvar="MONITOR_CONFIG", help="The TOML configuration. Without one, all is learnt."),
]


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey rather than show."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def fail(message: str, status: int = FAILED) -> NoReturn:
    typer.echo(f"monitor: {printable(message)}", err=True)
    raise typer.Exit(status)


def load_config(path: Path | None) -> "Config":
    from monitor.config import ConfigError, load, loads

    try:
        return load(path) if path else loads("")
    except ConfigError as error:
        fail(str(error), WRONG_CALL)
