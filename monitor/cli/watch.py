"""`monitor watch`: the live board of a running monitor."""

from contextlib import closing
from typing import Annotated

import typer

from monitor.cli.common import WRONG_CALL, fail
from monitor.cli.kafka import Bootstrap, ConfigFile, Seconds, kafka_errors, monitor_config, until_stopped


def watch(
    config: ConfigFile = None,
    bootstrap: Bootstrap = None,
    url: Annotated[
        list[str] | None, typer.Option(help="A worker, as http://HOST:PORT; give one for each. By default [http] bind.")
    ] = None,
    seconds: Seconds = None,
) -> None:
    """Show each machine's verdict and evidence, and the latest decisions, as they change."""
    from monitor.broker.decisions import LatestDecisions
    from monitor.cli import board

    settings = monitor_config(config, bootstrap)
    urls = list(dict.fromkeys(each.rstrip("/").removesuffix("/metrics") for each in url or [settings.http.url]))
    if not all(each.startswith(("http://", "https://")) and "@" not in each for each in urls):
        fail("--url must look like http://HOST:PORT", WRONG_CALL)
    with kafka_errors(), until_stopped(), closing(LatestDecisions(settings.kafka)) as decisions:
        if problems := board.show(urls, decisions, seconds).problems:
            fail("; ".join(problems))
