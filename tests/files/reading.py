"""Shorthands for reading a file and looking at what comes out."""

from typing import NamedTuple

from monitor.files.read import read_events
from tests.events.parsing import mapping, written


class Read(NamedTuple):
    events: list[dict]
    lines: list[int]
    refused: dict[int, str]
    details: str
    notes: list[str]


def read(path, how=""):
    notes = []
    chunks = list(read_events(path, mapping(how), notes.append))
    refused = [refusal for chunk in chunks for refusal in chunk.refused]
    return Read(
        [event for chunk in chunks for event in written(chunk.events)],
        [line for chunk in chunks for line in chunk.events.position.tolist()],
        {refusal.at: refusal.reason for refusal in refused},
        "\n".join(refusal.detail for refusal in refused),
        notes,
    )


def offered(error):
    """The settings that an error offers, as keys of `[input]`: the first, and the one that is commented out."""
    table, *lines = (line.strip() for line in str(error.value).split("\n\n")[1].splitlines())
    return [("file." if table == "[input.file]" else "") + line.removeprefix("# ") for line in lines]
