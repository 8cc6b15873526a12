"""The commands that each send one action: `reset`, `rebase`, `pause`, `retire`, `close`, `acknowledge` and `note`."""

import getpass
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.common import WRONG_CALL, ConfigPath, fail, load_config, printable
from monitor.cli.kafka import kafka_errors

Machine = Annotated[str, typer.Argument(help="The machine's name, exactly as in its events.")]
Characteristic = Annotated[str | None, typer.Option(help="Only the tracks of this characteristic.")]
Stream = Annotated[str | None, typer.Option(help="Only the tracks of this cavity, nozzle or spindle.")]
Incident = Annotated[str | None, typer.Option(help="Only the incident with this id.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the record.")]
Cause = Annotated[str | None, typer.Option(help="What caused the incident. 'false alarm' marks it as false.")]
By = Annotated[str | None, typer.Option(help="Who did it, for the record. By default your login name.")]
Wait = Annotated[float, typer.Option(min=0, help="The most seconds to wait for the monitor's answer.")]
WAIT = 3


def reset(
    machine: Machine,
    config: ConfigPath,
    reason: Reason = None,
    cause: Cause = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Start a machine's evidence afresh, after a repair or a tool change."""
    _send(config, wait, "reset", machine, by, reason=reason, cause=cause, characteristic=characteristic, stream=stream)


def rebase(
    machine: Machine,
    config: ConfigPath,
    reason: Reason = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Learn a machine's baseline afresh, after a change that is meant to last."""
    _send(config, wait, "rebase", machine, by, reason=reason, characteristic=characteristic, stream=stream)


def pause(
    machine: Machine,
    config: ConfigPath,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Say that a machine has stopped on purpose, so that its silence is no alarm."""
    _send(config, wait, "pause", machine, by, characteristic=characteristic, stream=stream)


def retire(
    machine: Machine,
    config: ConfigPath,
    reason: Reason = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Forget a machine, and take it out of the metrics."""
    _send(config, wait, "retire", machine, by, reason=reason, characteristic=characteristic, stream=stream)


def close(
    machine: Machine,
    lot: Annotated[str, typer.Argument(help="The lot's name.")],
    config: ConfigPath,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Decide an open lot now, on what has been inspected so far."""
    _send(config, wait, "close", machine, by, lot=lot)


def acknowledge(
    machine: Machine,
    config: ConfigPath,
    incident: Incident = None,
    reason: Reason = None,
    cause: Cause = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Say that somebody is dealing with a machine's open incidents. They stay open."""
    names = {"incident": incident, "characteristic": characteristic, "stream": stream}
    _send(config, wait, "acknowledge", machine, by, reason=reason, cause=cause, **names)


def note(
    machine: Machine,
    config: ConfigPath,
    reason: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What was found or done.")] = None,
    incident: Incident = None,
    cause: Cause = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
) -> None:
    """Record a remark or a cause for a machine, or for an incident, even one that has ended."""
    if not (reason or cause):
        fail("there is nothing to record: give a text, or --cause", WRONG_CALL)
    names = {"incident": incident, "characteristic": characteristic, "stream": stream}
    _send(config, wait, "note", machine, by, reason=reason, cause=cause, **names)


def _send(config: Path, wait: float, action: str, machine: str, by: str | None, **fields: str | None) -> None:
    from monitor.broker.actions import Action, send_action
    from monitor.broker.clients import group_members
    from monitor.broker.errors import BrokerError

    kafka = load_config(config).kafka
    with kafka_errors():
        decision = send_action(kafka, Action(action=action, machine=machine, by=by or _login_name(), **fields), wait)
    typer.echo(f"sent `{action}` for {machine!r} to topic {kafka.actions}")
    if decision is None:
        typer.echo(f"no objection was heard; if the monitor knows no such name, it will say so on {kafka.invalid}")
        with suppress(BrokerError):  # sending needs no ACL on the group
            if not group_members(kafka):
                typer.echo(f"no worker of group {kafka.group} is running: the action waits for one")
    elif not decision.profile:
        typer.echo("it is on record, but matches no present track or its latest incident: check the names")
    else:
        typer.echo(printable(decision.summary) if action == "close" else "the monitor has applied it")


def _login_name() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None
