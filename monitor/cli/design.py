"""`monitor design`: what each profile will do."""

from fnmatch import fnmatchcase
from typing import Annotated

import typer

from monitor.cli.common import WRONG_CALL, ConfigPath, fail, load_config, printable


def design(
    config: ConfigPath,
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
    """Say what each profile will do: evidence per part, false alarms, delays, and the plan for lots."""
    import msgspec

    from monitor.analysis.design.preview import preview
    from monitor.analysis.design.text import describe

    if count_size is not None and not 1e-6 <= count_size <= 1e9:
        fail(f"--count-size is {count_size:g}: give a number from 1e-06 to 1e+09", WRONG_CALL)
    profiles = load_config(config).profiles
    chosen = [one for one in profiles if one.name == profile or fnmatchcase(one.name, profile)]
    if not chosen:
        names = ", ".join(one.name for one in profiles[:20])
        mend = f"its first names are {names}" if profiles else "add one, or make some with `monitor fit`"
        fail(f"{config} has no [[profile]] named {profile!r}: {mend}", WRONG_CALL)
    for one in chosen:
        figures = preview(one, count_size, lot_size, simulate)
        typer.echo(msgspec.json.encode(figures) if as_json else printable(describe(figures)))
