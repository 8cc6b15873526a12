"""Lists as CSV that a spreadsheet shows as they are."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from monitor.history.incidents import Incident
from monitor.history.queries import History
from monitor.history.shard import SCHEMA

# A spreadsheet runs a cell that starts with one of these as a formula. Some split cells at a semicolon or a tab too.
FORMULA = r"(^|[;\t\r\n])([[\s\"]--[\t\r\n]]*[=+\-@])"
STYLE: dict[str, Any] = {"datetime_format": "%Y-%m-%dT%H:%M:%S%.fZ", "float_scientific": False}
HOLD = ["incident", "machine", "part", "lot", "time", "characteristic", "stream", "product"]


def to_csv(frame: pl.DataFrame, header: bool = True) -> bytes:
    """UTF-8, with times in UTC. Text that could be taken for a formula gets an apostrophe in front."""
    text = pl.col(pl.String).replace("", None).str.replace_all(FORMULA, "$1'$2").str.replace(r"^([\t\r])", "'$1")
    return frame.with_columns(text).write_csv(include_header=header, **STYLE).encode()


def hold_table(events: pl.DataFrame) -> pl.DataFrame:
    """`quantity` is how many parts a row stands for, and `last_part` the track's count after them."""
    return events.select(*HOLD, quantity="amount", last_part="parts", result="outcome", position="position")


def lots_table(events: pl.DataFrame) -> pl.DataFrame:
    """A row for each lot among some held events, and one with an empty `lot` for those that name none."""
    return _by_lot(events.with_columns(quantity="amount", first_time="time", last_time="time"))


def hold_csv(
    history: History, incidents: Iterable[Incident], where: pl.Expr | None = None, by_lot: bool = False
) -> Iterator[bytes]:
    """The hold lists of some incidents under one header, in pieces."""
    nothing = pl.DataFrame(schema=SCHEMA)
    yield to_csv(lots_table(nothing) if by_lot else hold_table(nothing))
    for incident in incidents:
        pieces = history.hold_in_pieces(incident, where)
        if by_lot:
            yield to_csv(_by_lot(pl.concat([lots_table(nothing), *map(lots_table, pieces)])), header=False)
        else:
            yield from (to_csv(hold_table(events), header=False) for events in pieces)


def incidents_table(incidents: Sequence[Incident]) -> pl.DataFrame:
    """Every field that fits a cell, with the notes as one text."""
    names = [name for name in Incident.__struct_fields__ if name not in ("estimate", "notes")]
    columns = {name: [getattr(incident, name) for incident in incidents] for name in names}
    columns["notes"] = ["\n".join(note.text for note in incident.notes if note.text) for incident in incidents]
    return pl.DataFrame(columns, strict=False)


def _by_lot(rows: pl.DataFrame) -> pl.DataFrame:
    grouped = rows.group_by("incident", "machine", "lot", maintain_order=True)
    return grouped.agg(pl.col("quantity").sum(), pl.col("first_time").min(), pl.col("last_time").max())
