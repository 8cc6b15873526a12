"""`monitor console`, and `monitor user`, which keeps the console's file of users."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import WRONG_CALL, OptionalConfig, fail, load_config, printable
from monitor.cli.history import OptionalFile, opened, time_zone
from monitor.cli.report import source_name

if TYPE_CHECKING:
    from monitor.config import Config
    from monitor.console.site import Site

USERS = typer.Option("--users", metavar="FILE", envvar="MONITOR_CONSOLE_USERS", help="The file of users.")


def console(
    file: OptionalFile = None,
    config: OptionalConfig = None,
    bind: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Where to listen: 127.0.0.1:8070.")] = None,
    users: Annotated[Path | None, USERS] = None,
    anonymous: Annotated[bool, typer.Option("--anonymous", help="Let anyone view without a login.")] = False,
) -> None:
    """Serve the console for a running monitor, whose history it also stores, or read-only for a file."""
    from msgspec.structs import replace

    from monitor.broker.settings import local_url, split_address
    from monitor.config import ConfigError
    from monitor.console.access import Access
    from monitor.console.server import serve
    from monitor.console.users import UsersError

    loaded = load_config(config)
    table = loaded.console
    table = replace(table, users=str(users) if users else table.users, anonymous=anonymous or table.anonymous)
    try:
        host, port = split_address(bind or table.bind, "bind")
        access = Access(table, host)
    except (ValueError, ConfigError, UsersError) as error:
        fail(str(error), WRONG_CALL)
    with _listener(host, port) as listener, _site(file, loaded) as site:
        typer.echo(f"console: {local_url(host, listener.getsockname()[1])}")
        serve(site, access, listener)


def user(
    name: Annotated[str, typer.Argument(help="The name that the person signs in with, and that the record shows.")],
    users: Annotated[Path, USERS],
    viewer: Annotated[bool, typer.Option("--viewer", help="The person may look, but not act.")] = False,
) -> None:
    """Add a user of the console, or change one's password or role. The password is asked for, or read from a pipe."""
    from monitor.console.users import UsersError, write_user

    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    role = "viewer" if viewer else "operator"
    try:
        write_user(users, name, role, password)
    except UsersError as error:
        fail(str(error), WRONG_CALL)
    typer.echo(printable(f"{users} has the {role} {name}"))


def _listener(host: str, port: int) -> socket.socket:
    """Bound first, so that a port in use is reported before a long file is read."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        fail(f"cannot listen on {host}:{port}: {error.strerror}; choose another address with --bind")


@contextmanager
def _site(file: Path | None, config: "Config") -> Iterator["Site"]:
    from monitor.console.live import Live
    from monitor.console.site import Site
    from monitor.history import HistoryError

    zone = time_zone(config)
    if file:
        with opened(file, config) as history:
            yield Site(history, config, source_name(file), zone)
        return
    if not config.history:
        fail("name a FILE, or a --config that has a [history] table, as the workers' must have too", WRONG_CALL)
    try:
        live = Live(config)
    except HistoryError as error:
        fail(str(error))
    with live:
        yield Site(live.follower.history, config, config.kafka.group, zone, live)
