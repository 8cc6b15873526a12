"""`monitor compare`: which configuration predicted a history best."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import WRONG_CALL, fail, load_config, printable
from monitor.cli.reading import AllInvalid, FilePath, Reading

if TYPE_CHECKING:
    from monitor.config import Config
    from monitor.events.mapping import Mapping

LISTED = 20
RIVALS_HELP = "The rival configurations. A single one is weighed against learning with no configuration."


def compare(
    file: FilePath,
    configs: Annotated[list[Path], typer.Argument(metavar="A.toml B.toml ...", help=RIVALS_HELP)],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    all_invalid: AllInvalid = False,
) -> None:
    """Weigh rival configurations by their marginal likelihood on one history."""
    import msgspec

    from monitor.analysis.compare import Comparer
    from monitor.analysis.compare_text import describe
    from monitor.core.plant import Plant

    if len(set(configs)) < len(configs):
        fail("give each configuration once", WRONG_CALL)
    short = len({path.name for path in configs}) == len(configs)
    rivals = {path.name if short else str(path): load_config(path) for path in configs}
    if len(configs) == 1:
        rivals["no configuration"] = load_config(None)
    comparer = Comparer({name: Plant(rival.profiles, rival.limits.tracks) for name, rival in rivals.items()})
    profiles = [profile for rival in rivals.values() for profile in rival.profiles]
    with Reading(file, _shared_mapping(rivals), all_invalid, profiles) as reading:
        for _ in reading.judged(comparer.apply):
            pass
    try:
        result = comparer.result()
    except ValueError as error:
        fail(str(error))
    if result.overall:
        reading.print(msgspec.json.encode(result) if as_json else printable(describe(result, result.overall)).encode())
        reading.print(b"\n")
    for machine, why in list(result.left_out.items())[:LISTED]:
        reading.say(f"{machine} is left out: {why}")
    if result.left_out:
        reading.say(f"{len(result.left_out):,} left out, because Z compares rivals only on the same events")
    reading.finish()
    if not result.overall:
        fail("there is no machine on which the rivals can be compared")


def _shared_mapping(rivals: dict[str, "Config"]) -> "Mapping":
    """A rival without an [input] table borrows that of the others."""
    from monitor.events.mapping import Mapping

    stated = {name: rival.input for name, rival in rivals.items() if rival.input != Mapping()}
    first = next(iter(stated.values()), Mapping())
    if odd := next((name for name, mapping in stated.items() if mapping != first), None):
        fail(f"[input] differs between {next(iter(stated))} and {odd}: rivals must read the history alike", WRONG_CALL)
    return first
