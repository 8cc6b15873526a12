"""`monitor send`: a file's events into Kafka."""

import itertools
from typing import TYPE_CHECKING

from monitor.cli.common import ConfigPath, load_config
from monitor.cli.kafka import Topic, input_topic, kafka_errors
from monitor.cli.reading import AllInvalid, FilePath, Reading

if TYPE_CHECKING:
    from monitor.broker.sender import Sender
    from monitor.core.events import Events


def send(file: FilePath, config: ConfigPath, topic: Topic = None, all_invalid: AllInvalid = False) -> None:
    """Send a file's events to Kafka, each machine's in the order of the file."""
    from monitor.broker.sender import Sender

    settings = load_config(config)
    topic = input_topic(settings.kafka, topic)
    with kafka_errors(), Reading(file, settings.input, all_invalid, settings.profiles) as reading:
        chunks = iter(reading)
        first = list(itertools.islice(chunks, 1))  # a file that cannot be read must not create a topic
        sender = Sender(settings.kafka, topic, create=True)
        try:
            with sender:
                if sender.created:
                    reading.say(f"created topic {topic}")
                for chunk in itertools.chain(first, chunks):
                    _send(sender, chunk.events)
        finally:
            reading.say(f"sent {sender.delivered:,} events to topic {topic}")
    reading.finish()


def _send(sender: "Sender", events: "Events") -> None:
    from monitor.core.events import Subject
    from monitor.events.native import to_json

    machines = [Subject.of(key).machine for key in events.subjects]
    for subject, message in zip(events.subject.tolist(), to_json(events), strict=True):
        sender.send(machines[subject], message)
    sender.check()
