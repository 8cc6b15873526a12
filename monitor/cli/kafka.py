"""What the commands that talk to Kafka share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import FAILED, WRONG_CALL, fail

if TYPE_CHECKING:
    from monitor.broker.settings import Kafka

Topic = Annotated[str | None, typer.Option(help="The input topic. By default the first that the configuration names.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same parts.")]
Seconds = Annotated[float | None, typer.Option(min=0, help="Stop after this long. By default, at Ctrl-C.")]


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
