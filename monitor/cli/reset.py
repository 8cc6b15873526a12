"""The commands that each send one action: `reset`, `rebase`, `pause`, `retire`, `close`, `acknowledge` and `note`."""

import getpass
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import WRONG_CALL, fail, printable
from monitor.cli.kafka import Bootstrap, ConfigFile, InputTopics, kafka_errors, monitor_config

if TYPE_CHECKING:
    from monitor.broker.settings import Kafka

Machine = Annotated[str, typer.Argument(help="The machine's name, exactly as in its events.")]
Characteristic = Annotated[str | None, typer.Option(help="Only the tracks of this characteristic.")]
Stream = Annotated[str | None, typer.Option(help="Only the tracks of this cavity, nozzle or spindle.")]
Incident = Annotated[str | None, typer.Option(help="Only this incident: its id, or the start of it.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the record.")]
Cause = Annotated[str | None, typer.Option(help="What caused the incident. 'false alarm' marks it as false.")]
By = Annotated[str | None, typer.Option(help="Who did it, for the record. By default your login name.")]
Wait = Annotated[float, typer.Option(min=0, help="The most seconds to wait for the monitor's answer.")]
WAIT = 3


def reset(
    machine: Machine,
    incident: Incident = None,
    reason: Reason = None,
    cause: Cause = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Start a machine's evidence afresh, after a repair or a tool change."""
    kafka = monitor_config(config, bootstrap, topic).kafka
    names = {"incident": incident, "characteristic": characteristic, "stream": stream}
    _send(kafka, wait, "reset", machine, by, reason=reason, cause=cause, **names)


def rebase(
    machine: Machine,
    reason: Reason = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Learn a machine's baseline afresh, after a change that is meant to last."""
    kafka = monitor_config(config, bootstrap, topic).kafka
    _send(kafka, wait, "rebase", machine, by, reason=reason, characteristic=characteristic, stream=stream)


def pause(
    machine: Machine,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Say that a machine has stopped on purpose, so that its silence is no alarm."""
    kafka = monitor_config(config, bootstrap, topic).kafka
    _send(kafka, wait, "pause", machine, by, characteristic=characteristic, stream=stream)


def retire(
    machine: Machine,
    reason: Reason = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Forget a machine, and take it out of the metrics."""
    kafka = monitor_config(config, bootstrap, topic).kafka
    _send(kafka, wait, "retire", machine, by, reason=reason, characteristic=characteristic, stream=stream)


def close(
    machine: Machine,
    lot: Annotated[str, typer.Argument(help="The lot's name.")],
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Decide an open lot now, on what has been inspected so far."""
    kafka = monitor_config(config, bootstrap, topic).kafka
    _send(kafka, wait, "close", machine, by, lot=lot)


def acknowledge(
    machine: Machine,
    incident: Incident = None,
    reason: Reason = None,
    cause: Cause = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Say that somebody is dealing with a machine's open incidents. They stay open."""
    names = {"incident": incident, "characteristic": characteristic, "stream": stream}
    kafka = monitor_config(config, bootstrap, topic).kafka
    _send(kafka, wait, "acknowledge", machine, by, reason=reason, cause=cause, **names)


def note(
    machine: Machine,
    reason: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="What was found or done.")] = None,
    incident: Incident = None,
    cause: Cause = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    by: By = None,
    wait: Wait = WAIT,
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    topic: InputTopics = None,
) -> None:
    """Record a remark or a cause for a machine, or for an incident, even one that has ended."""
    if not (reason or cause):
        fail("there is nothing to record: give a text, or --cause", WRONG_CALL)
    names = {"incident": incident, "characteristic": characteristic, "stream": stream}
    kafka = monitor_config(config, bootstrap, topic).kafka
    _send(kafka, wait, "note", machine, by, reason=reason, cause=cause, **names)


def _send(kafka: "Kafka", wait: float, action: str, machine: str, by: str | None, **fields: str | None) -> None:
    from monitor.broker.actions import Action, send_action
    from monitor.broker.clients import group_members
    from monitor.broker.decisions import whole_incident_id
    from monitor.broker.errors import BrokerError

    with kafka_errors():
        if start := (fields.get("incident") or "").strip():
            fields["incident"] = whole_incident_id(kafka, machine, start)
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
