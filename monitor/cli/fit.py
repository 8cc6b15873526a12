"""`monitor fit`: a configuration from history."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.common import WRONG_CALL, fail, load_config
from monitor.cli.history import Since, Until, period_of
from monitor.cli.reading import AllInvalid, FilePath, Reading

if TYPE_CHECKING:
    from monitor.analysis.fit.configuration import Configuration
    from monitor.analysis.fit.history import Mask
    from monitor.config import Config
    from monitor.core.events import Events
    from monitor.events.validation.build import Parsed
    from monitor.history import Period

LISTED = 20
CONFIG_HELP = "A configuration whose [input], other tables and limits are carried over."
PLANT_HELP = "The time between false alarms of all the file's tracks together, such as 1w."
LEAVE_OUT_HELP = "A period to leave out, such as 2027-01-04..2027-01-06T12:00. Give it once for each."


def fit(
    file: FilePath,
    config: Annotated[Path | None, typer.Option("--config", "-c", envvar="MONITOR_CONFIG", help=CONFIG_HELP)] = None,
    bad: Annotated[str | None, typer.Option(help="The defect rate that is too high, such as 0.03 or 3%.")] = None,
    bad_shift: Annotated[float | None, typer.Option(help="How far off target a measurement's mean is bad.")] = None,
    false_alarm_every: Annotated[
        str | None, typer.Option(help="For each track: a number of parts, or a time such as 90d.")
    ] = None,
    plant_false_alarm_every: Annotated[str | None, typer.Option(metavar="TIME", help=PLANT_HELP)] = None,
    parts_per_hour: Annotated[float | None, typer.Option(help="By default it is taken from the events' times.")] = None,
    rows: Annotated[str, typer.Option(metavar="FIRST:LAST", help="Fit on these rows only, counted from 1.")] = ":",
    since: Since = None,
    until: Until = None,
    leave_out: Annotated[list[str] | None, typer.Option(metavar="FROM..TO", help=LEAVE_OUT_HELP)] = None,
    all_invalid: AllInvalid = False,
) -> None:
    """Print a configuration fitted to a history: each machine's baseline, learnt from its healthy stretches."""
    from monitor.analysis.fit import fitting
    from monitor.analysis.fit.history import FitError, History
    from monitor.analysis.words import counted

    settings = load_config(config)
    history = History(settings.profiles)
    try:
        options, wanted = _options(bad, bad_shift, false_alarm_every, parts_per_hour), _range(rows)
        _check_plant_budget(plant_false_alarm_every, false_alarm_every)
        period, holes = period_of(since, until, settings), [_hole(text, settings) for text in leave_out or ()]
        with Reading(file, settings.input, all_invalid, settings.profiles) as reading:
            for events in _in_rows(reading, wanted):
                events = events.take(_during(events, period)) if since or until else events
                reading.count(events, history.add(events, _during(events, *holes) if holes else None))
        fitted = fitting.fit(history, given_text(config), settings.profiles, options, plant_false_alarm_every)
    except FitError as error:
        fail(str(error) + (" among the events whose times you chose" if since or until or leave_out else ""))
    except ValueError as error:
        fail(str(error), WRONG_CALL)
    chosen = {"rows": rows if rows != ":" else None, "since": since, "until": until}
    chosen["without"] = " and ".join(leave_out or ())
    source = ", ".join([file.name, *(f"{word} {text}" for word, text in chosen.items() if text)])
    reading.print(fitted.text(f"Fitted by `monitor fit` to {counted(history.events, 'event')} of {source!a}.").encode())
    reading.say(summary(fitted, "fitted"))
    reading.finish()
    if fitted.unfitted and not fitted.profiles:
        fail("no profile could be fitted")


def given_text(config: Path | None) -> str:
    return config.read_text(encoding="utf-8-sig") if config else ""


def summary(configuration: "Configuration", verb: str) -> str:
    from monitor.analysis.words import counted

    warnings = configuration.warnings
    lines = [f"{verb} {counted(configuration.profiles, 'profile')}", *(f"  {line}" for line in warnings[:LISTED])]
    if len(warnings) > LISTED:
        lines.append(f"  and {len(warnings) - LISTED:,} more: look for WARNING in the configuration")
    if configuration.placeholders:
        lines.append("No history can say what is bad: check `bad` and `bad_shift` in the lines marked YOUR CALL.")
    return "\n".join(lines)


def _options(bad: str | None, bad_shift: float | None, every: str | None, per_hour: float | None) -> dict[str, Any]:
    """The options that were given, checked and as a profile's keys."""
    from monitor.core.profiles import LARGEST_RATE, SMALLEST_RATE, rate, seconds, within

    keys = {"bad": _number(bad), "bad_shift": bad_shift, "false_alarm_every": _number(every)}
    if keys["bad"] is not None:
        within("--bad", rate("--bad", keys["bad"]), 10 * SMALLEST_RATE, LARGEST_RATE)
    if isinstance(budget := keys["false_alarm_every"], str):
        seconds("--false-alarm-every", budget)
    else:
        within("--false-alarm-every", budget, 1, 1e18)
    within("--bad-shift", bad_shift, 1e-30, 1e30)
    within("--parts-per-hour", per_hour, 1e-6, 1e12)
    return {key: value for key, value in (keys | {"parts_per_hour": per_hour}).items() if value is not None}


def _check_plant_budget(of_plant: str | None, of_track: str | None) -> None:
    from monitor.core.profiles import require, seconds

    if of_plant is not None:
        require(of_track is None, "give --false-alarm-every or --plant-false-alarm-every, not both")
        seconds("--plant-false-alarm-every", of_plant)


def _number(written: str | None) -> float | str | None:
    """The number that the text is, whole if it can be; or else the text, such as "3%"."""
    if written is None:
        return None
    try:
        number = float(written)
    except ValueError:
        return written
    return int(number) if number.is_integer() and abs(number) < 1e18 else number


def _range(rows: str) -> range:
    found = re.fullmatch(r"(\d{0,18})[:-](\d{0,18})", rows)
    wanted = range(int(found[1] or 1), int(found[2] or sys.maxsize - 1) + 1) if found else None
    if not wanted or not wanted.start:
        raise ValueError(f"--rows is {rows!r}: give the first and the last, counted from 1, such as 401:1200 or 401:")
    return wanted


def _hole(text: str, settings: "Config") -> "Period":
    from monitor.cli.history import parse_time, time_zone
    from monitor.history import Period

    start, _, end = text.partition("..")
    since, until = (parse_time("--leave-out", time or None, time_zone(settings)) for time in (start, end))
    if not since or not until or since >= until:
        raise ValueError(f"--leave-out is {text!r}: give a start and a later end, such as 2027-01-04..2027-01-06")
    return Period(since, until)


def _during(events: "Events", *periods: "Period") -> "Mask":
    """Whether each event lies in one of the periods. One with no time lies in none."""
    import numpy as np

    from monitor.core.events import NO_TIME

    inside, seconds = np.zeros(len(events), np.bool_), events.time / 1e6
    for period in periods:
        since = period.since.timestamp() if period.since else -np.inf
        until = period.until.timestamp() if period.until else np.inf
        inside |= (seconds >= since) & (seconds <= until)
    if len(events) and (events.time == NO_TIME).all():
        raise ValueError("the events have no times: map `time` in [input], or choose them with --rows")
    return inside & (events.time != NO_TIME)


def _in_rows(chunks: Iterable["Parsed"], wanted: range) -> Iterator["Events"]:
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
