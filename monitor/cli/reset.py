"""`monitor reset`, `pause`, `retire` and `close`: each sends one action down the same path as the plant's events."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.common import WRONG_CALL, ConfigPath, fail, load_config, printable
from monitor.cli.kafka import Topic, input_topic, kafka_errors

Machine = Annotated[str, typer.Argument(help="The machine's name, exactly as in its events.")]
Characteristic = Annotated[str | None, typer.Option(help="Only the tracks of this characteristic.")]
Stream = Annotated[str | None, typer.Option(help="Only the tracks of this cavity, nozzle or spindle.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the record.")]
Wait = Annotated[float, typer.Option(min=0, help="The most seconds to wait for the monitor's answer.")]
WAIT = 3


def reset(
    machine: Machine,
    config: ConfigPath,
    reason: Reason = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    topic: Topic = None,
    wait: Wait = WAIT,
) -> None:
    """Start a machine's evidence afresh, after a repair or a tool change."""
    _send(config, topic, wait, "reset", machine, reason=reason, characteristic=characteristic, stream=stream)


def pause(
    machine: Machine,
    config: ConfigPath,
    characteristic: Characteristic = None,
    stream: Stream = None,
    topic: Topic = None,
    wait: Wait = WAIT,
) -> None:
    """Say that a machine has stopped on purpose, so that its silence is no alarm."""
    _send(config, topic, wait, "pause", machine, characteristic=characteristic, stream=stream)


def retire(
    machine: Machine,
    config: ConfigPath,
    reason: Reason = None,
    characteristic: Characteristic = None,
    stream: Stream = None,
    topic: Topic = None,
    wait: Wait = WAIT,
) -> None:
    """Forget a machine, and take it out of the metrics."""
    _send(config, topic, wait, "retire", machine, reason=reason, characteristic=characteristic, stream=stream)


def close(
    machine: Machine,
    lot: Annotated[str, typer.Argument(help="The lot's name.")],
    config: ConfigPath,
    topic: Topic = None,
    wait: Wait = WAIT,
) -> None:
    """Decide an open lot now, on what has been inspected so far."""
    _send(config, topic, wait, "close", machine, lot=lot)


def _send(config: Path, topic: str | None, wait: float, action: str, machine: str, **fields: str | None) -> None:
    import json

    from monitor.broker.answers import listening
    from monitor.broker.sender import Sender

    kafka = load_config(config).kafka
    topic = input_topic(kafka, topic)
    for name, value in fields.items():
        # An empty name counts as none, so an unset shell variable would widen the action to the whole machine.
        if name != "reason" and value is not None and not value.strip():
            fail(f"the {name} is empty: give its name", WRONG_CALL)
    event = {"machine": machine, "action": action} | {name: value for name, value in fields.items() if value}
    message = json.dumps(event).encode()
    _check(message)
    with kafka_errors(), listening(kafka) as answers:
        with Sender(kafka, topic, create=False) as sender:
            sender.send(machine, message)
        typer.echo(f"sent `{action}` for {machine!r} to topic {topic}")
        answer = answers.wait(event, sender.last, wait)
    if answer is None:
        typer.echo(f"no objection was heard; if the monitor knows no such name, it will say so on {kafka.invalid}")
    elif "detail" in answer:
        fail(answer["detail"])
    else:
        typer.echo(printable(answer["summary"]) if action == "close" else "the monitor has applied it")


def _check(message: bytes) -> None:
    """Fail now for an action that the worker would send to the invalid topic."""
    import numpy as np

    from monitor.events.mapping import Mapping
    from monitor.events.messages import MessageParser, Messages

    zero = np.zeros(1, np.int64)
    if refused := MessageParser(Mapping()).parse(Messages("", [message], zero, zero)).refused:
        fail(refused[0].detail, WRONG_CALL)
