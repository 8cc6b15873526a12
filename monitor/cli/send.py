"""`monitor send`: a file's events into Kafka."""

from typing import TYPE_CHECKING

import typer

from monitor.cli.common import ConfigPath, fail, load_config
from monitor.cli.kafka import Topic, input_topic, kafka_errors
from monitor.cli.reading import FilePath, Reading

if TYPE_CHECKING:
    from monitor.broker.sender import Sender
    from monitor.core.batch import Events


def send(file: FilePath, config: ConfigPath, topic: Topic = None) -> None:
    """Send a file's events to Kafka, each machine's in the order of the file."""
    from monitor.broker.errors import BrokerError
    from monitor.broker.sender import Sender

    settings = load_config(config)
    topic = input_topic(settings.kafka, topic)
    with kafka_errors():
        sender = Sender(settings.kafka, topic, create=True)
    if sender.created:
        typer.echo(f"created topic {topic}", err=True)
    try:
        with sender, Reading(file, settings.input) as reading:
            for chunk in reading:
                _send(sender, chunk.events)
    except BrokerError as error:
        fail(f"{error}. Only part of the file, or none, has arrived")
    finally:
        typer.echo(f"sent {sender.delivered:,} events to topic {topic}", err=True)
    reading.finish()


def _send(sender: "Sender", events: "Events") -> None:
    from monitor.core.batch import Subject
    from monitor.events.native import to_json

    machines = [Subject.of(key).machine for key in events.subjects]
    for subject, message in zip(events.subject.tolist(), to_json(events), strict=True):
        sender.send(machines[subject], message)
    sender.check()
