"""Machines whose names differ only as a typist's would. They stay apart, as in the worker, and the user is told."""

import unicodedata

from monitor.core.events import SEPARATOR, Events
from monitor.files.errors import Note, toml

REMEMBERED = 200_000  # names
LISTED = 10


class Namesakes:
    def __init__(self, note: Note) -> None:
        self._note = note
        self._seen: set[str] = set()
        self._first: dict[str, str] = {}  # by the loose form

    def add(self, events: Events) -> None:
        if len(self._seen) >= REMEMBERED:
            return
        for name in sorted({key.partition(SEPARATOR)[0] for key in events.subjects} - self._seen):
            self._seen.add(name)
            first = self._first.setdefault(_loose(name), name)
            if first != name and (found := len(self._seen) - len(self._first)) <= LISTED:
                self._note(
                    f"the machines {toml(first)} and {toml(name)} differ only in letter case or blanks, and are kept "
                    "apart; if they are one, spell them alike" + "; no more such are listed" * (found == LISTED)
                )


def _loose(name: str) -> str:
    """Category Cf holds the characters that take no room, which pasted text brings along."""
    return "".join(c for c in name.casefold() if not c.isspace() and unicodedata.category(c) != "Cf")
