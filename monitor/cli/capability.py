"""`monitor capability`: Cp, Cpk, Pp and Ppk of each measured characteristic."""

from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import history as shared
from monitor.cli.common import OptionalConfig, fail, load_config, printable
from monitor.cli.history import AsJson, Machine, OptionalFile, Since, Until

if TYPE_CHECKING:
    from monitor.analysis.capability import Capability


def capability(
    file: OptionalFile = None,
    config: OptionalConfig = None,
    machine: Machine = None,
    characteristic: Annotated[str | None, typer.Option(metavar="NAME", help="Only this characteristic.")] = None,
    since: Since = None,
    until: Until = None,
    subgroup: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="So many readings in a row were taken together.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print capability indices with 95 % intervals, for a file or for the history."""
    import msgspec

    from monitor.history import TrackKey

    settings = load_config(config)
    period = shared.period_of(since, until, settings)
    with shared.opened(file, settings) as history:
        rows = history.tracks(machine).iter_rows(named=True)
        measured = sorted(TrackKey.of(row) for row in rows if row["kind"] in ("values", "subgroup"))
        wanted = [track for track in measured if characteristic in (None, track.characteristic)]
        results = [(track, found) for track in wanted if (found := history.capability(track, period, subgroup))]
        for track, found in results:
            if as_json:
                shared.write([msgspec.json.encode(track._asdict() | msgspec.structs.asdict(found)) + b"\n"])
            else:
                typer.echo(printable("\n  ".join([shared.track_name(track), *_lines(found)])))
    if not results:
        fail("there are no such measurements: capability needs events with a `value`")


def _lines(found: "Capability") -> list[str]:
    limits = ", ".join(f"{name} {limit:.15g}" for name in ("lsl", "usl") if (limit := getattr(found, name)) is not None)
    outside = f"; {found.out_of_spec:,} outside" if limits and found.out_of_spec is not None else ""
    lines = [f"{found.readings:,} readings, mean {found.mean:.7g}" + (f"; {limits}" if limits else "") + outside]
    if found.sigma_overall is not None:
        lines.append(f"sigma {found.sigma_within:.4g} within, {found.sigma_overall:.4g} overall")
    for name in ("Cp", "Cpk", "Pp", "Ppk"):
        if index := getattr(found, name.lower()):
            lines.append(f"{name:<3} {index.value:.3f}  ({index.low:.3f} to {index.high:.3f})")
    return lines + found.notes
