"""`monitor replay`: a file through the same parsing and judging as a topic."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import OptionalConfig, load_config, printable
from monitor.cli.reading import AllInvalid, FilePath, Reading
from monitor.cli.report import Report

if TYPE_CHECKING:
    from monitor.core.plant import Plant
    from monitor.core.results import Decision

_KINDS = {
    "verdict": ("change", " of verdict"),
    "out_of_spec": ("reading", " out of specification"),
    "lot": ("lot", ""),
    "resurrection": ("resurrection", ""),
    "reset": ("reset", ""),
    "confirmed": ("repair", " confirmed"),
    "retired": ("track", " retired"),
    "baseline": ("baseline", " learnt"),
    "improved": ("improvement", ""),
    "outlier": ("outlier", ""),
    "acknowledged": ("acknowledgement", ""),
    "noted": ("note", ""),
}


def replay(
    file: FilePath,
    config: OptionalConfig = None,
    trace: Annotated[bool, typer.Option("--trace", help="Print each event's evidence instead of decisions.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Also write a page with charts.")] = None,
    all_invalid: AllInvalid = False,
) -> None:
    """Judge a file with no Kafka. Decisions go to standard output as JSON Lines."""
    import functools

    import msgspec

    from monitor.core.plant import Plant
    from monitor.files.trace import trace_lines

    settings = load_config(config)
    plant = Plant(settings.profiles, settings.limits.tracks)
    page = Report(report, plant, settings, inputs=(file, config)) if report else None
    apply = page.apply if page else functools.partial(plant.apply, trace=trace)
    lines = _in_words if report and _on_terminal() else msgspec.json.Encoder().encode_lines
    tally = Counter[str]()
    with Reading(file, settings.input, all_invalid, settings.profiles) as reading:
        for events, judged in reading.judged(apply):
            traced = judged.trace if trace else None
            reading.print(lines(judged.decisions) if traced is None else trace_lines(events, traced))
            tally.update(applied=judged.applied, decisions=len(judged.decisions))
            tally.update(word for one in judged.decisions for word in (one.kind, one.outcome) if word)
    for line in _summary(plant, tally):
        reading.say(line)
    if page:
        page.write(reading, tally)
    reading.finish()


def _on_terminal() -> bool:
    return sys.stdout.isatty()


def _in_words(decisions: list["Decision"]) -> bytes:
    return "".join(printable(decision.summary) + "\n" for decision in decisions).encode()


def _summary(plant: "Plant", tally: Counter[str]) -> list[str]:
    from monitor.analysis.words import counted, lots_fate

    events, tracks = counted(tally["applied"], "event"), counted(len(plant), "track")
    kinds = ", ".join(counted(tally[kind], noun) + rest for kind, (noun, rest) in _KINDS.items() if tally[kind])
    lines = [f"{events} on {tracks}: {counted(tally['decisions'], 'decision')}" + (f" ({kinds})" if kinds else "")]
    if (undecided := plant.open_lots) or tally["lot"]:
        lines.append("  " + lots_fate(tally["accept"], tally["reject"], undecided))
    troubled = sorted((track for track in plant.status(0) if track.gravity), key=lambda t: (-t.gravity, t.machine))
    for track in troubled[:10]:
        name = " ".join(filter(None, (track.machine, track.characteristic, track.stream)))
        lines.append(f"  {name} ends as {track.verdict}")
    if len(troubled) > 10:
        lines.append(f"  and {len(troubled) - 10:,} more")
    if plant.evicted:
        lines.append(f"{counted(plant.evicted, 'track')} had to make room; [limits] tracks is {plant.max_tracks:,}")
    return lines
