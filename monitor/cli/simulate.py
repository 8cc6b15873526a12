"""`monitor simulate`: the simulated plant, into Kafka or onto standard output."""

import itertools
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.common import WRONG_CALL, fail, load_config
from monitor.cli.kafka import Seed, Topic, input_topic, kafka_errors, until_stopped

PRINTED_START = datetime(2027, 1, 4, 6, tzinfo=UTC)


def simulate(
    config: Annotated[
        Path | None, typer.Option("--config", "-c", envvar="MONITOR_CONFIG", help="The TOML configuration.")
    ] = None,
    topic: Topic = None,
    seed: Seed = 1,
    speed: Annotated[float, typer.Option(min=0.01, max=1e6, help="Seconds of the plant in each real second.")] = 1,
    seconds: Annotated[int | None, typer.Option(min=0, help="Stop after this much of the plant's time.")] = None,
    print_events: Annotated[bool, typer.Option("--print", help="Write one cycle as JSON Lines instead.")] = False,
    profiles: Annotated[bool, typer.Option("--profiles", help="Print a configuration for the plant.")] = False,
) -> None:
    """Send a simulated plant's events to Kafka. Its faults repeat every twenty minutes."""
    from monitor.demo.machines import CYCLE
    from monitor.demo.plant import PROFILES

    if profiles:
        typer.echo(PROFILES, nl=False)
    elif print_events:
        _print(seed, CYCLE if seconds is None else seconds)
    elif config:
        _send(config, topic, seed, speed, seconds)
    else:
        fail("give --config, --print or --profiles", WRONG_CALL)


def _print(seed: int, seconds: int) -> None:
    import msgspec

    from monitor.demo import plant

    for second, events in enumerate(itertools.islice(plant.simulate(seed), seconds)):
        now = PRINTED_START + timedelta(seconds=second)
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines([{**event, "time": now} for event in events]))


def _send(config: Path, topic: str | None, seed: int, speed: float, seconds: int | None) -> None:
    from monitor.broker.sender import Sender
    from monitor.demo.plant import Playback

    kafka = load_config(config).kafka
    topic = input_topic(kafka, topic)
    with kafka_errors(), Sender(kafka, topic, create=True) as sender, until_stopped():
        typer.echo(f"simulating a plant into topic {topic} at {kafka.bootstrap}", err=True)
        # A lot is decided once and a part is made once, so a simulator that starts again must not reuse their names.
        playback = Playback(sender, seed, speed, seconds, run=time.strftime(".%m%d%H%M%S"))
        while not playback.finished:
            playback.catch_up()
            time.sleep(0.05)
    typer.echo(f"sent {sender.delivered:,} events", err=True)
