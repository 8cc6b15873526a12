"""What the commands that talk to Kafka share."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import FAILED, WRONG_CALL, fail, load_config

if TYPE_CHECKING:
    from monitor.broker.settings import Kafka
    from monitor.config import Config

Topic = Annotated[str | None, typer.Option(help="The input topic. By default the first that the configuration names.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same parts.")]
Seconds = Annotated[float | None, typer.Option(min=0, help="Stop after this long. By default, at Ctrl-C.")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", envvar="MONITOR_CONFIG", help="The monitor's TOML configuration.")
]
Bootstrap = Annotated[
    str | None,
    typer.Option(metavar="HOSTS", envvar="MONITOR_BOOTSTRAP", help="Kafka's addresses, if there is no file."),
]
InputTopics = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Each of the workers' input topics, if there is no file.")
]
NO_TOPIC = "^$"  # a pattern that matches none


def monitor_config(path: Path | None, bootstrap: str | None, topics: list[str] | None = None) -> "Config":
    """The configuration of a running monitor: its file, or what `monitor run` was given in place of one."""
    from monitor.config import ConfigError, convert

    if bootstrap:
        os.environ["MONITOR_BOOTSTRAP"] = bootstrap  # which wins over the file
    if path:
        config = load_config(path)
        for topic in topics or ():
            input_topic(config.kafka, topic)
        return config
    if not bootstrap:
        fail("say which monitor: give --config FILE, or --bootstrap HOSTS", WRONG_CALL)
    try:
        return convert({"kafka": {"topics": topics or [NO_TOPIC]}})
    except ConfigError as error:
        fail(str(error), WRONG_CALL)


def input_topic(kafka: "Kafka", given: str | None) -> str:
    """`given`, or the first topic that the configuration names. Fails for one that the worker does not read."""
    from monitor.broker.settings import TOPIC_NAME

    topic = given or next((name for name in kafka.topics if not name.startswith("^")), None)
    if topic is None:
        fail("`topics` holds only patterns: name the topic with --topic", WRONG_CALL)
    if not (TOPIC_NAME.fullmatch(topic) and kafka.is_input(topic)):
        fail(f"the worker does not read {topic!r}: choose a topic that fits {', '.join(kafka.topics)}", WRONG_CALL)
    return topic


@contextmanager
def kafka_errors() -> Iterator[None]:
    from monitor.broker.errors import BadCredentials, BrokerError, InvalidAction, WrongTopic

    try:
        yield
    except BrokerError as error:
        fail(str(error), WRONG_CALL if isinstance(error, BadCredentials | WrongTopic | InvalidAction) else FAILED)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM are the ordinary end of a command that runs for ever."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
