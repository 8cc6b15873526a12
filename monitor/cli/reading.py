"""Reading a file in a command: the progress bar, invalid and dropped rows, and the exit status."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Annotated, Self

import typer

from monitor.cli.common import FAILED, WRONG_CALL, fail, printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from monitor.core.events import Events, Refusal
    from monitor.core.profiles import Profile
    from monitor.core.results import Judged
    from monitor.events.mapping import Mapping
    from monitor.events.validation.build import Parsed

FILE_HELP = "CSV, TSV, JSON Lines, Parquet or xlsx, compressed or not; - for standard input."
FilePath = Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP, show_default=False)]
AllInvalid = Annotated[bool, typer.Option("--all-invalid", help="List every invalid row, not 20 of each kind.")]

_LISTED = 20
# Why valid rows did not count: a noun for the count, and the rest of the sentence.
_DROPPED = {
    "skipped": ("row", "skipped by the filters of [input]"),
    "repeats": ("event", "dropped for a repeated `id` or counter reading; [input] id = false counts the ids"),
    "retests": ("event", 'dropped as retests of a `part` that had failed; a profile\'s retests = "count" counts them'),
    "notices": ("interval", "of running totals skipped, since the difference cannot be known"),
    "unmatched": ("action", "named no track, and changed nothing"),
}


class Reading:
    """Use it in `with`, iterate over it or over `judged`, and call `finish` last."""

    def __init__(
        self, path: Path, mapping: "Mapping", all_invalid: bool = False, profiles: Sequence["Profile"] = ()
    ) -> None:
        self._profiles = profiles
        self.path, self.mapping, self.all_invalid = path, mapping, all_invalid
        self.reasons: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self._bar: Progress | None = None
        self._stack = ExitStack()

    @property
    def invalid(self) -> int:
        return self.reasons.total()

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._stack.enter_context(self._bar).add_task("reading", total=None)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        from monitor.events.codecs import RegistryUnavailable
        from monitor.files.errors import FileError, Unsettled

        self._stack.close()
        self._bar = None
        if isinstance(error, FileError | RegistryUnavailable):
            fail(str(error), WRONG_CALL if isinstance(error, Unsettled) else FAILED)

    def __iter__(self) -> Iterator["Parsed"]:
        from monitor.files.read import read_events

        for chunk in read_events(self.path, self.mapping, self.say, self._advance, self._profiles):
            self.refuse(chunk.refused)
            self.dropped["skipped"] += chunk.skipped
            yield chunk

    def judged(self, apply: Callable[["Events"], "Judged"]) -> Iterator[tuple["Events", "Judged"]]:
        """Each chunk's events with what `apply`, such as `Plant.apply`, made of them. Calls `count` on each."""
        for chunk in self:
            judged = apply(chunk.events)
            self.count(chunk.events, judged)
            yield chunk.events, judged

    def count(self, events: "Events", judged: "Judged") -> None:
        """Report the events that the core refused, and add up those that it dropped for `finish` to tell."""
        self.refuse(refusal._replace(at=int(events.position[refusal.at])) for refusal in judged.refused)
        for notice in judged.notices[: None if self.all_invalid else max(_LISTED - self.dropped["notices"], 0)]:
            self.say(f"line {events.position[notice.at]}: {notice.detail}")
        self.dropped.update(repeats=judged.repeats, retests=judged.retests)
        self.dropped.update(notices=len(judged.notices), unmatched=len(judged.unmatched))

    def refuse(self, refused: Iterable["Refusal"]) -> None:
        for line, reason, detail in refused:
            self.reasons[reason] += 1
            if self.all_invalid or self.reasons[reason] <= _LISTED:
                self.say(f"line {line}: {reason}: {detail}")

    def say(self, text: str) -> None:
        print(printable(text), file=sys.stderr)  # whatever stands in for it under the bar

    def print(self, data: bytes) -> None:
        """Write to standard output, with the bar out of the way if they share a terminal."""
        shared = self._bar if data and sys.stdout.isatty() else None
        if shared:
            shared.stop()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        if shared:
            shared.start()

    def finish(self) -> None:
        """Say how many rows did not count and why, and exit with status 1 if any was invalid."""
        from monitor.analysis.words import counted

        for why, (noun, rest) in _DROPPED.items():
            if self.dropped[why]:
                self.say(f"{counted(self.dropped[why], noun)} {rest}")
        if self.reasons:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self.reasons.most_common())
            unlisted = not self.all_invalid and max(self.reasons.values()) > _LISTED
            hint = "; `monitor check --all-invalid` lists all" if unlisted else ""
            self.say(f"{self.invalid:,} invalid: {counts}{hint}")
            raise typer.Exit(FAILED)

    def _advance(self, share: float | None) -> None:
        if self._bar is not None and share is not None:
            self._bar.update(self._bar.task_ids[0], total=1, completed=share)
