"""The `monitor` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
from collections.abc import Callable

import typer

from monitor.cli.backup import backup, restore
from monitor.cli.baselines import baselines
from monitor.cli.capability import capability
from monitor.cli.check import check
from monitor.cli.compare import compare
from monitor.cli.console import console, user
from monitor.cli.demo import demo
from monitor.cli.design import design
from monitor.cli.explain import explain
from monitor.cli.fit import fit
from monitor.cli.hold import hold
from monitor.cli.incidents import incidents
from monitor.cli.invalid import invalid
from monitor.cli.replay import replay
from monitor.cli.reset import acknowledge, close, note, pause, rebase, reset, retire
from monitor.cli.run import run
from monitor.cli.send import send
from monitor.cli.simulate import simulate
from monitor.cli.watch import watch

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def monitor() -> None:
    """Sequential tests for production lines: inspection events in; evidence, decisions and metrics out."""


COMMANDS: list[Callable[..., None]] = [
    demo,
    run,
    console,
    replay,
    check,
    fit,
    baselines,
    compare,
    design,
    incidents,
    hold,
    explain,
    capability,
    watch,
    acknowledge,
    note,
    rebase,
    reset,
    pause,
    retire,
    close,
    invalid,
    backup,
    restore,
    send,
    simulate,
    user,
]
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    atexit.register(gc.freeze)  # or Python spends a fifth of a short run collecting Numba's objects on its way out
    app(prog_name="monitor")
