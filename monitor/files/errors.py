"""Why a whole file cannot be read. A single bad row is a refusal instead."""

import json
from collections.abc import Callable, Iterable

Note = Callable[[str], None]  # is told what was worked out from a file


class FileError(Exception):
    """The message is for the user."""


class Unsettled(FileError):
    """The call or the configuration must change; the message ends with the lines that would do."""

    def __init__(self, problem: str, table: str = "", *lines: str) -> None:
        settle = "".join(f"\n    {line}" for line in (f"[{table}]", *lines))
        super().__init__(f"{problem}\n{settle}" if table else problem)


def choices(lines: Iterable[str]) -> list[str]:
    """Lines of which one is to be kept: all but the first are comments."""
    return [f"# {line}" if at else line for at, line in enumerate(lines)]


def toml(value: object) -> str:
    """A text, or a list of them, as TOML writes it."""
    return json.dumps(value, ensure_ascii=False)
