"""`monitor demo`: the simulated plant, an embedded broker, the real worker and the console, with a live board."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import fail
from monitor.cli.kafka import Seconds, Seed, kafka_errors, until_stopped

if TYPE_CHECKING:
    from monitor.demo.embedded import Embedded

SPEED = 10
LONGEST_START = 300  # seconds
STORY = "Watch press-2 drift, press-3 go bad, press-4 break, and a bad lot of resin reach presses 5 to 7."


def demo(
    seconds: Seconds = None,
    seed: Seed = 1,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port of /metrics. By default any free one.")] = 0,
) -> None:
    """Watch the real worker judge a simulated plant, here and in the console. Needs no Kafka."""
    from monitor.demo.embedded import DemoError, embedded_monitor

    try:
        with kafka_errors(), until_stopped(), embedded_monitor(port) as monitor:
            typer.echo(f"Metrics: {monitor.config.http.url}/metrics")
            typer.echo(f"Configuration, for other commands: {monitor.config_path}")
            typer.echo(f"Console: {monitor.console_url}")
            typer.echo("Starting the worker. The first start also compiles the filter.")
            _wait_for_worker(monitor)
            _play(monitor, seed, seconds)
    except DemoError as error:
        fail(str(error))


def _wait_for_worker(monitor: "Embedded") -> None:
    from monitor.demo.scrape import scrape

    deadline = time.monotonic() + LONGEST_START
    while not scrape([monitor.config.http.url]).complete:
        monitor.check()
        if time.monotonic() > deadline:
            fail(f"the worker was not ready after {LONGEST_START} s:\n{monitor.worker.last_output}")
        time.sleep(0.2)


def _play(monitor: "Embedded", seed: int, seconds: float | None) -> None:
    from monitor.broker.decisions import LatestDecisions
    from monitor.broker.sender import Sender
    from monitor.cli import board
    from monitor.demo.plant import Playback

    kafka, url = monitor.config.kafka, monitor.config.http.url
    with Sender(kafka, kafka.topics[0], create=False) as sender, closing(LatestDecisions(kafka)) as decisions:
        playback = Playback(sender, seed, SPEED)

        def meanwhile() -> None:
            monitor.check()
            playback.catch_up()

        notes = [STORY, f"Console: {monitor.console_url} | {url}/metrics | Ctrl-C stops"]
        board.show([url], decisions, seconds, notes, meanwhile, every=0.4)
