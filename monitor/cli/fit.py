"""`monitor fit`: a configuration from history."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.common import WRONG_CALL, fail
from monitor.cli.reading import AllInvalid, FilePath, Reading

if TYPE_CHECKING:
    from monitor.analysis.fit.configuration import Fitted
    from monitor.core.events import Events
    from monitor.events.validation.build import Parsed

LISTED = 20
CONFIG_HELP = "A configuration whose [input], other tables and limits are carried over."


def fit(
    file: FilePath,
    config: Annotated[Path | None, typer.Option("--config", "-c", envvar="MONITOR_CONFIG", help=CONFIG_HELP)] = None,
    bad: Annotated[str | None, typer.Option(help="The defect rate that is too high, such as 0.03 or 3%.")] = None,
    bad_shift: Annotated[float | None, typer.Option(help="How far off target a measurement's mean is bad.")] = None,
    false_alarm_every: Annotated[str | None, typer.Option(help="A number of parts, or a time such as 90d.")] = None,
    parts_per_hour: Annotated[float | None, typer.Option(help="By default it is taken from the events' times.")] = None,
    rows: Annotated[str, typer.Option(metavar="FIRST:LAST", help="Fit on these rows only, counted from 1.")] = ":",
    all_invalid: AllInvalid = False,
) -> None:
    """Print a configuration fitted to a history: each machine's usual level, wander, scatter and correlation."""
    from monitor.analysis.fit.configuration import Fitter
    from monitor.analysis.fit.given import load_given
    from monitor.analysis.fit.history import FitError, History
    from monitor.config import Config, ConfigError

    try:
        settings = load_given(config) if config else Config()
    except ConfigError as error:
        fail(str(error), WRONG_CALL)
    given = config.read_text(encoding="utf-8-sig") if config else ""
    try:
        calls, wanted = _calls(bad, bad_shift, false_alarm_every, parts_per_hour), _range(rows)
        history = History(settings.profiles)
        with Reading(file, settings.input, all_invalid, settings.profiles) as reading:
            for events in _within(reading, wanted):
                reading.refuse(one._replace(at=int(events.position[one.at])) for one in history.add(events))
        source = file.name + (f", rows {rows}" if rows != ":" else "")
        fitted = Fitter(given, settings.profiles, calls).fit(history, source)
    except FitError as error:
        fail(str(error))
    except ValueError as error:
        fail(str(error), WRONG_CALL)
    reading.print(fitted.text.encode())
    reading.say(_summary(fitted))
    reading.finish()
    if fitted.unfitted and not fitted.profiles:
        fail("no profile could be fitted")


def _calls(bad: str | None, bad_shift: float | None, every: str | None, per_hour: float | None) -> dict[str, Any]:
    from monitor.core.profiles import LARGEST_RATE, SMALLEST_RATE, rate, seconds, within

    calls = {"bad": _number(bad), "bad_shift": bad_shift, "false_alarm_every": _number(every)}
    if calls["bad"] is not None:
        within("--bad", rate("--bad", calls["bad"]), 10 * SMALLEST_RATE, LARGEST_RATE)
    if isinstance(budget := calls["false_alarm_every"], str):
        seconds("--false-alarm-every", budget)
    else:
        within("--false-alarm-every", budget, 1, 1e18)
    within("--bad-shift", bad_shift, 1e-30, 1e30)
    within("--parts-per-hour", per_hour, 1e-6, 1e12)
    return {key: value for key, value in (calls | {"parts_per_hour": per_hour}).items() if value is not None}


def _number(written: str | None) -> float | str | None:
    try:
        return written and (int(number) if (number := float(written)).is_integer() and abs(number) < 1e18 else number)
    except ValueError:
        return written


def _range(rows: str) -> range:
    found = re.fullmatch(r"(\d{0,18})[:-](\d{0,18})", rows)
    wanted = range(int(found[1] or 1), int(found[2] or sys.maxsize - 1) + 1) if found else None
    if not wanted or not wanted.start:
        raise ValueError(f"--rows is {rows!r}: give the first and the last, counted from 1, such as 401:1200 or 401:")
    return wanted


def _within(chunks: Iterable["Parsed"], wanted: range) -> Iterator["Events"]:
    """Row 1 is the first that holds an event or is invalid."""
    first = None
    for events, refused, _ in chunks:
        if first is None:
            first = min([*events.position[:1].tolist(), *(refusal.at for refusal in refused[:1])], default=None)
        if first is not None and len(events):
            row = abs(events.position - first) + 1  # the lines of a file that is newest first fall
            inside = (row >= wanted.start) & (row < wanted.stop)
            if inside.any():
                yield events if inside.all() else events.take(inside)


def _summary(fitted: "Fitted") -> str:
    from monitor.analysis.words import counted

    lines = [f"fitted {counted(fitted.profiles, 'profile')}", *(f"  {line}" for line in fitted.warnings[:LISTED])]
    if len(fitted.warnings) > LISTED:
        lines.append(f"  and {len(fitted.warnings) - LISTED:,} more: look for WARNING in the configuration")
    if fitted.placeholders:
        lines.append("No history can say what is bad: check the lines marked YOUR CALL, or give --bad or --bad-shift.")
    return "\n".join(lines)
