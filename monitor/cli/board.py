"""The live board of `monitor demo` and `monitor watch`; plain lines when the output is not a terminal."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from monitor.broker.decisions import LatestDecisions
from monitor.cli.common import printable
from monitor.core.profiles import rounded
from monitor.core.results import Decision
from monitor.demo.scrape import Scrape, Track, scrape

COLOURS = ("green", "yellow", "red", "bold magenta")  # by gravity
KIND_COLOURS = {
    "resurrection": "bold magenta",
    **dict.fromkeys(("reset", "baseline", "acknowledged", "noted"), "cyan"),
    **dict.fromkeys(("confirmed", "improved"), "green"),
    **dict.fromkeys(("out_of_spec", "outlier"), "yellow"),
}
MOST_COLUMNS = 6
FEWEST_DECISIONS = 5
SUMMARY_EVERY = 10  # seconds, in plain lines


def show(
    urls: Sequence[str],
    decisions: LatestDecisions,
    seconds: float | None,
    notes: Sequence[str] = (),
    meanwhile: Callable[[], None] = lambda: None,
    every: float = 1,
) -> Scrape:
    """Runs for `seconds`, or for ever, and returns the last scrape. `meanwhile` is called ten times a second."""
    console = Console(highlight=False)
    frames = _frames(urls, decisions, math.inf if seconds is None else seconds, meanwhile, every)
    if console.is_terminal and not console.is_dumb_terminal:
        return _live(console, frames, notes)
    return _plain(frames)


Frames = Iterator[tuple[Scrape, list[Decision]]]


def _frames(
    urls: Sequence[str], decisions: LatestDecisions, seconds: float, meanwhile: Callable[[], None], every: float
) -> Frames:
    end = time.monotonic() + seconds
    while True:
        began, fresh = time.monotonic(), decisions.poll(0.1)
        state = scrape(urls)
        state.problems += decisions.problems
        yield state, fresh
        now = time.monotonic()
        if now >= end:
            return
        # A scrape of a large plant costs the worker time, so wait four times as long as it took.
        resume = min(end, max(began + every, now + 4 * (now - began - 0.1)))
        while time.monotonic() < resume:
            meanwhile()
            if fresh := decisions.poll(0.1):
                yield state, fresh
        meanwhile()


def _live(console: Console, frames: Frames, notes: Sequence[str]) -> Scrape:
    latest: deque[Decision] = deque(maxlen=100)
    with Live(console=console, auto_refresh=False, vertical_overflow="crop") as live:
        for state, fresh in frames:
            latest.extend(fresh)
            live.update(board(state, list(latest), notes, console.height - 1), refresh=True)
    return state


def _plain(frames: Frames) -> Scrape:
    due, problems = 0.0, 0
    for state, fresh in frames:
        for decision in fresh:
            print(decision_line(decision).plain, flush=True)
        if time.monotonic() >= due or len(warnings(state)) != problems:
            due, problems = time.monotonic() + SUMMARY_EVERY, len(warnings(state))
            print(*map(printable, [headline(state), *warnings(state)]), sep="\n", flush=True)
    for _, track in sorted(state.tracks.items()):
        print(printable(f"{track.name}: {_verdict(track)}, {track.parts:,.0f} parts, {_evidence(track)}"))
    return state


def board(state: Scrape, decisions: Sequence[Decision], notes: Sequence[str], height: int) -> Group:
    top = [_line(headline(state), "bold"), *(_line(note, "dim") for note in notes)]
    top += [_line(warning, "red") for warning in warnings(state)]
    room = max(1, height - len(top) - FEWEST_DECISIONS - 2)
    tracks = [track for _, track in sorted(state.tracks.items())]
    below = []
    if len(tracks) > room:
        below = [_line(f"and {len(tracks) - room + 1:,} more, none more severe", "dim")]
        tracks = sorted(tracks, key=lambda track: -track.gravity)[: room - 1]
    below.append(_line("Latest decisions", "bold"))
    left = max(1, height - len(top) - 1 - len(tracks) - len(below))
    return Group(*top, _table(tracks), *below, *map(decision_line, decisions[-left:]))


def headline(state: Scrape) -> str:
    verdicts = Counter(track.verdict for track in sorted(state.tracks.values(), key=lambda track: track.gravity))
    tracks = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items()) or "no tracks yet"
    return f"{tracks} | {state.totals['events_total']:,.0f} events, {state.totals['invalid_total']:,.0f} invalid"


def warnings(state: Scrape) -> list[str]:
    problems = state.problems + [f"input is not being judged: {stall}" for stall in sorted(state.stalls)]
    if problems or state.complete:
        return problems
    owned, shards = state.totals["shards_owned"], state.totals["shards"]
    return [f"only {owned:.0f} of {shards:.0f} shards are shown: a worker is starting, or needs its own --url"]


def decision_line(decision: Decision) -> Text:
    alarm = decision.outcome == "reject" or (decision.kind == "verdict" and decision.verdict != "good")
    style = "red" if alarm else KIND_COLOURS.get(decision.kind, "")
    return _line(f"{(decision.time or '')[11:19]:8} {decision.kind:12} {decision.summary}", style)


def _table(tracks: Sequence[Track]) -> Table:
    names = list(dict.fromkeys(name for track in tracks for name in track.evidence_db))
    table = Table(box=None, pad_edge=False, collapse_padding=True, header_style="reverse")
    table.add_column("machine", max_width=40)
    table.add_column("verdict")
    for title in ["parts", "level", *(names if len(names) <= MOST_COLUMNS else ["evidence"])]:
        table.add_column(_line(title), justify="right", min_width=4)
    table.add_column("dB")
    for track in tracks:
        colour = COLOURS[min(int(track.gravity), len(COLOURS) - 1)]
        cells = [_line(track.name), _line(_verdict(track), colour), Text(f"{track.parts:,.0f}"), Text(_level(track))]
        if len(names) > MOST_COLUMNS:
            cells.append(_line(_evidence(track)))
        else:
            cells += [_decibels(track, name, colour) for name in names]
        table.add_row(*cells)
    return table


def _verdict(track: Track) -> str:
    return f"{track.verdict} ({', '.join(track.remarks)})" if track.remarks else track.verdict


def _level(track: Track) -> str:
    if track.estimate is None:
        decided = track.lots.get("accepted", 0) + track.lots.get("rejected", 0)
        return f"{track.lots.get('accepted', 0):.0f}/{decided:.0f} lots" if track.lots else ""
    return (
        f"{rounded(100 * track.estimate, 2):g}%"  # the estimate is no finer than this
        if track.kind == "parts"
        else f"{track.estimate:#.5g}"
    )


def _decibels(track: Track, name: str, colour: str) -> Text:
    if name not in track.evidence_db:
        return Text()
    level = track.evidence_db[name]
    return Text(f"{level:+.0f}", colour if name == track.verdict else "dim" if level < -10 else "")


def _evidence(track: Track) -> str:
    return ", ".join(f"{name} {level:+.0f} dB" for name, level in track.evidence_db.items()) or _level(track)


def _line(text: str, style: str = "") -> Text:
    """One line of plain text. Rich's markup and a terminal's codes in it have no effect."""
    return Text(printable(text).replace("\n", " "), style, no_wrap=True, overflow="ellipsis")
