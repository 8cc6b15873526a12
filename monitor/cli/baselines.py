"""`monitor baselines`: what has been learnt, as profiles that state it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import OptionalConfig, fail, load_config
from monitor.cli.fit import given_text, summary
from monitor.cli.history import Machine, say, write
from monitor.cli.kafka import Bootstrap, kafka_errors, monitor_config
from monitor.cli.reading import FILE_HELP, Reading

if TYPE_CHECKING:
    from monitor.config import Config
    from monitor.core.results import TrackStatus

FILE_OR_MONITOR = f"{FILE_HELP} Without it, the running monitor."


def baselines(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help=FILE_OR_MONITOR, show_default=False)] = None,
    config: OptionalConfig = None,
    machine: Machine = None,
    bootstrap: Bootstrap = None,
) -> None:
    """Print the learnt baselines as a configuration, to review and to pin."""
    from monitor.analysis.fit.history import FitError
    from monitor.analysis.fit.learnt import pinned
    from monitor.core.plant import Plant

    settings = load_config(config) if file or not bootstrap else monitor_config(config, bootstrap)
    if file:
        plant = Plant(settings.profiles, settings.limits.tracks)
        with Reading(file, settings.input, False, settings.profiles) as reading:
            for _ in reading.judged(plant.apply):
                pass
    tracks = plant.status(machine=machine) if file else _running(settings, machine)
    try:
        found = pinned(tracks, given_text(config), settings.profiles)
    except FitError as error:
        fail(str(error))
    source = ascii(file.name) if file else f"group {settings.kafka.group!a}"
    write([found.text(f"The baselines that were learnt from {source}.").encode()])
    say(summary(found, "stated"))
    if file:
        reading.finish()
    if not found.profiles:
        fail("no track has a baseline that can be stated")


def _running(settings: "Config", machine: str | None) -> Iterator["TrackStatus"]:
    from monitor.maintenance.state import StoredState

    with kafka_errors():
        state = StoredState(settings.kafka)
        for shard in range(state.shards):
            yield from state.present(shard).status(machine=machine)
