"""`monitor design`: what each profile will do, and the false alarms of the whole plant."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import WRONG_CALL, OptionalConfig, fail, load_config, printable
from monitor.cli.reading import Reading

if TYPE_CHECKING:
    from monitor.analysis.design.plant import Share
    from monitor.config import Config
    from monitor.core.profiles import Profile

FILE_HELP = "A history with times. The plant's false alarms are then added up over its tracks and their output."


def design(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help=FILE_HELP, show_default=False)] = None,
    config: OptionalConfig = None,
    profile: Annotated[str, typer.Option(help="Only the profiles with this name or pattern.")] = "*",
    count_size: Annotated[
        float | None, typer.Option(help="Parts or units in one count. By default results come one by one.")
    ] = None,
    lot_size: Annotated[int | None, typer.Option(min=1, max=10**9, help="Parts in a lot. By default many.")] = None,
    simulate: Annotated[
        bool, typer.Option(help="Simulate false alarms and delays, which takes most of the time.")
    ] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each profile.")] = False,
) -> None:
    """Say what each profile will do (evidence, false alarms, delays, lots), and add up the plant's false alarms."""
    import msgspec

    from monitor.analysis.design import example, plant
    from monitor.analysis.design.preview import preview
    from monitor.analysis.design.text import describe, describe_plant

    if count_size is not None and not 1e-6 <= count_size <= 1e9:
        fail(f"--count-size is {count_size:g}: give a number from 1e-06 to 1e+09", WRONG_CALL)
    settings = load_config(config)
    chosen = _chosen(settings, profile)
    reading = Reading(file, settings.input, False, settings.profiles) if file else None
    shares = _of_history(reading, settings) if reading else []
    previews = []
    for one in chosen:
        for kind in example.kinds_shown(one):
            previews.append((one, preview(one, kind, count_size, lot_size, simulate)))
            if not as_json:
                typer.echo(printable(describe(previews[-1][1])))
    shares = shares if reading else plant.of_profiles(previews)
    if as_json:
        weekly = {share.profile: share.a_week for share in shares}
        for one, figures in previews:  # a profile with two lines has its figure in the first, so that they add up
            line = msgspec.to_builtins(figures) | {"false_alarms_a_week": weekly.pop(one.name, None)}
            typer.echo(msgspec.json.encode(line))
    elif shares and (reading or len(chosen) == len(settings.profiles)):
        typer.echo(printable(describe_plant(shares, from_history=bool(reading))))
    if reading:
        reading.finish()


def _chosen(settings: "Config", pattern: str) -> list["Profile"]:
    chosen = [one for one in settings.profiles if one.name == pattern or fnmatchcase(one.name, pattern)]
    if not chosen:
        names = ", ".join(one.name for one in settings.profiles[:20])
        fail(f"the configuration has no [[profile]] named {pattern!r}: its first names are {names}", WRONG_CALL)
    return chosen


def _of_history(reading: Reading, settings: "Config") -> list["Share"]:
    from monitor.analysis.design.plant import of_tracks
    from monitor.analysis.fit.history import MICROSECONDS_AN_HOUR
    from monitor.core.events import NO_TIME
    from monitor.core.plant import Plant

    plant, ends = Plant(settings.profiles, settings.limits.tracks), []
    with reading:
        for events, _ in reading.judged(plant.apply):
            if len(times := events.time[events.time != NO_TIME]):
                ends += [int(times.min()), int(times.max())]
    if len(set(ends)) < 2:
        fail("the history has no times, so its weeks cannot be counted: map `time` in [input]", WRONG_CALL)
    if plant.evicted:
        fail("the history has more tracks than [limits] tracks allows: raise it")
    return of_tracks(plant.status(), settings.profiles, (max(ends) - min(ends)) / MICROSECONDS_AN_HOUR)
