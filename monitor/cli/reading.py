"""Reading a file in a command: the progress bar, invalid rows by line, and the exit status."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Annotated, Self

import typer

from monitor.cli.common import FAILED, WRONG_CALL, fail, printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from monitor.core.events import Refusal
    from monitor.core.profiles import Profile
    from monitor.events.mapping import Mapping
    from monitor.events.validation.build import Parsed

FILE_HELP = "CSV, TSV, JSON Lines, Parquet or xlsx, compressed or not; - for standard input."
FilePath = Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP, show_default=False)]
AllInvalid = Annotated[bool, typer.Option("--all-invalid", help="List every invalid row, not 20 of each kind.")]

_LISTED = 20


class Reading:
    """Use it in `with`, iterate over its chunks, and call `finish` last."""

    def __init__(
        self, path: Path, mapping: "Mapping", all_invalid: bool = False, profiles: Sequence["Profile"] = ()
    ) -> None:
        self._profiles = profiles
        self.path, self.mapping, self.all_invalid = path, mapping, all_invalid
        self.reasons: Counter[str] = Counter()
        self.skipped = 0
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
        from monitor.files.errors import FileError, Unsettled

        self._stack.close()
        self._bar = None
        if isinstance(error, FileError):
            fail(str(error), WRONG_CALL if isinstance(error, Unsettled) else FAILED)

    def __iter__(self) -> Iterator["Parsed"]:
        from monitor.files.read import read_events

        for chunk in read_events(self.path, self.mapping, self.say, self._advance, self._profiles):
            self.refuse(chunk.refused)
            self.skipped += chunk.skipped
            yield chunk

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
        if self.skipped:
            self.say(f"{self.skipped:,} skipped by the filters of [input]")
        if self.reasons:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self.reasons.most_common())
            unlisted = not self.all_invalid and max(self.reasons.values()) > _LISTED
            self.say(f"{self.invalid:,} invalid: {counts}" + "; `monitor check --all-invalid` lists all" * unlisted)
            raise typer.Exit(FAILED)

    def _advance(self, share: float | None) -> None:
        if self._bar is not None and share is not None:
            self._bar.update(self._bar.task_ids[0], total=1, completed=share)
