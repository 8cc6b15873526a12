"""What the commands on the history share: opening it, on a file or on a running monitor, and their options."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from monitor.cli.common import WRONG_CALL, fail, printable
from monitor.cli.reading import FILE_HELP, Reading

if TYPE_CHECKING:
    from monitor.config import Config
    from monitor.history import History, Incident, Period, TrackKey

STALE = timedelta(minutes=2)

OptionalFile = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help=f"{FILE_HELP} Without it, the history.", show_default=False)
]
Machine = Annotated[str | None, typer.Option(metavar="NAME", help="Only this machine.")]
IncidentId = Annotated[str | None, typer.Option(metavar="ID", help="Only this one; its id's start will do.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2027-01-02T06:00, or 8h for 8 hours ago.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Like --since.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


@contextmanager
def opened(file: Path | None, config: "Config") -> Iterator["History"]:
    """The history of a file, or else the one that the console keeps. Invalid rows end the command with status 1."""
    from monitor.history import History, HistoryError

    try:
        if file is not None:
            with _of_file(file, config) as history:
                yield history
        elif config.history is None:
            fail("name a FILE, or a --config that has a [history] table", WRONG_CALL)
        else:
            history = History(config.history.path)
            _say_what_is_lacking(history, time_zone(config))
            yield history
    except HistoryError as error:
        fail(str(error))


def period_of(since: str | None, until: str | None, config: "Config") -> "Period":
    from monitor.history import Period

    zone = time_zone(config)
    return Period(parse_time("--since", since, zone), parse_time("--until", until, zone))


def time_zone(config: "Config") -> ZoneInfo:
    """The plant's."""
    name = config.console.timezone or getattr(config.input.time, "zone", None) or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        fail(f"there is no time zone {name!r}: give a name such as Europe/Berlin", WRONG_CALL)


def named_incident(incidents: list["Incident"], start: str) -> "Incident":
    found = [incident for incident in incidents if incident.id.startswith(start)]
    if len(found) != 1:
        fail(
            f"{len(found) or 'no'} incidents have an id that starts with {start!r}: see `monitor incidents`", WRONG_CALL
        )
    return found[0]


def track_name(track: "TrackKey") -> str:
    return " ".join(filter(None, (track.machine, track.characteristic, track.stream, track.track_product)))


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def write(pieces: Iterable[bytes]) -> None:
    """To standard output. A terminal gets no control characters."""
    for piece in pieces:
        sys.stdout.buffer.write(printable(piece.decode()).encode() if sys.stdout.isatty() else piece)
    sys.stdout.buffer.flush()


def _say_what_is_lacking(history: "History", zone: ZoneInfo) -> None:
    for gap in history.gaps():
        say(f"the history has a gap: {gap.detail}")
    stored = history.stored_at()
    if stored and datetime.now(UTC) - stored > STALE:
        say(f"the history ends at {stored.astimezone(zone):%Y-%m-%d %H:%M %Z}: is the console running?")


@contextmanager
def _of_file(file: Path, config: "Config") -> Iterator["History"]:
    from monitor.core.plant import Plant
    from monitor.history.recorder import Recorder

    with Recorder(Plant(config.profiles, config.limits.tracks)) as recorder:
        with Reading(file, config.input, False, config.profiles) as reading:
            for _ in reading.judged(recorder.apply):
                pass
        yield recorder.history()
    reading.finish()


def parse_time(option: str, text: str | None, zone: ZoneInfo) -> datetime | None:
    from monitor.core.profiles import seconds

    if text is None:
        return None
    try:
        if text[-1:].islower():
            return datetime.now(UTC) - timedelta(seconds=seconds(option, text))
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        fail(f"{option} is {text!r}: write a time such as 2027-01-02T06:00, or 8h for 8 hours ago", WRONG_CALL)
