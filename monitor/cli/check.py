"""`monitor check`: is the configuration sound, and which profile does each of a file's tracks get."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import OptionalConfig, load_config, printable
from monitor.cli.preview import show_changes
from monitor.cli.reading import FILE_HELP, AllInvalid, Reading

if TYPE_CHECKING:
    from monitor.analysis.census import Census
    from monitor.config import Config


def check(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help=FILE_HELP, show_default=False)] = None,
    config: OptionalConfig = None,
    all_invalid: AllInvalid = False,
    running: Annotated[
        bool, typer.Option("--running", help="Show what it would change in the running monitor.")
    ] = False,
) -> None:
    """Check the configuration, and show which profile each of a file's tracks gets."""
    from monitor.analysis.words import counted

    settings = load_config(config)
    profiles = f"{counted(len(settings.profiles), 'profile')}: {_some([one.name for one in settings.profiles])}"
    typer.echo(
        printable(f"{config} is sound. It has {profiles}" if config else f"With no --config there is {profiles}")
    )
    for remark in _remarks(settings):
        typer.echo(printable(remark))
    if running:
        show_changes(settings)
    if file is not None:
        _check_file(file, settings, all_invalid)


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")


def _remarks(settings: "Config") -> Iterator[str]:
    from monitor.analysis.capability import incapable
    from monitor.core.kinds import Kind
    from monitor.core.models import model_of

    for profile in settings.profiles:
        if profile.sigma and profile.given("lsl", "usl"):
            target = model_of(profile, Kind.VALUE).target
            if why := incapable(target, profile.sigma, profile.lsl, profile.usl):
                yield f"Profile {profile.name}: its specification is within three sigmas of its target. {why}."


def _check_file(file: Path, settings: "Config", all_invalid: bool) -> None:
    from monitor.analysis.census import Census
    from monitor.core.plant import Plant

    # The file is judged as well, so that `check` finds just the invalid rows that `replay` would.
    plant, census = Plant(settings.profiles, settings.limits.tracks), Census(settings.profiles, settings.limits.tracks)
    with Reading(file, settings.input, all_invalid, settings.profiles) as reading:
        for events, _ in reading.judged(plant.apply):
            census.add(events)
    typer.echo(printable("\n".join(["", *_table(census)])))
    reading.finish()


def _table(census: "Census") -> list[str]:
    from monitor.analysis.words import counted

    tracks = census.tracks()
    if not tracks:
        return ["The file has no valid inspection."]
    rows = [("machine", "characteristic", "stream", "product", "kind", "events", "profile")]
    rows += [(*track.subject, track.kind, f"{track.events:,}", track.profile or "NO PROFILE") for track in tracks]
    widths = {at: max(len(row[at]) for row in rows) for at in range(7) if any(row[at] for row in rows[1:])}
    lines = ["  ".join(row[at].ljust(width) for at, width in widths.items()).rstrip() for row in rows]
    if census.unlisted:
        lines.append(f"and {counted(census.unlisted, 'event')} of tracks past [limits] tracks")
    if unused := {profile.name for profile in census.profiles} - {track.profile for track in tracks}:
        lines.append(f"\nNot used by this file: {_some(sorted(unused))}")
    return lines
