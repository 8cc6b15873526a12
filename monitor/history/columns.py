"""The columns of the two tables, which are a promised format, and how a decision becomes a row."""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import Annotated

import msgspec
import polars as pl

from monitor.history.names import KEY
from monitor.pipeline.recording import TABLES

Schema = dict[str, pl.DataType | type[pl.DataType]]

TIME = pl.Datetime("us", "UTC")
EVIDENCE, FACTOR = "evidence:", "factor:"
ESTIMATES, LEVELS = list(TABLES["estimates"]), list(TABLES["levels"])

# Every file of events has these, and a column for each hypothesis and each further field that one of its rows has.
EVENTS: Schema = {
    "log": pl.String,
    "shard": pl.Int16,
    "number": pl.Int64,
    **dict.fromkeys([*KEY, "product", "kind"], pl.String),
    "time": TIME,
    "received": TIME,
    "position": pl.Int64,
    "amount": pl.Float64,
    "outcome": pl.Float64,
    "retest": pl.Boolean,
    "run": pl.Int64,
    "events": pl.Int64,
    "parts": pl.Float64,
    "verdict": pl.String,
    "severity": pl.Int8,
    **dict.fromkeys([*ESTIMATES, *LEVELS], pl.Float64),
    "learning": pl.Boolean,
    "settings": pl.String,
    "part": pl.String,
    "lot": pl.String,
}
OPTIONAL: Schema = {
    **dict.fromkeys(["id", "defect", "by", "reason", "cause", "incident"], pl.String),
    **dict.fromkeys(["nominal", "lot_size", "sample_sd"], pl.Float64),
    "below": pl.Boolean,
}
DECISIONS: Schema = {
    "number": pl.Int64,
    **dict.fromkeys(["id", "kind", "incident", *KEY], pl.String),
    "time": TIME,
    "received": TIME,
    "events": pl.Int64,
    "parts": pl.Float64,
    **dict.fromkeys(["verdict", "part", "lot", "outcome", "by", "cause", "reason", "summary", "json"], pl.String),
}

IS_ACTION = pl.col("profile") == ""
IS_WEIGHED = ~IS_ACTION & ~pl.col("retest")


_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class _Suspect(msgspec.Struct, gc=False):
    since_part: int
    since_time: _Time | None
    may_be_older: bool


class _Decision(msgspec.Struct, gc=False):
    """What the history reads of a decision. Those of earlier and later releases have it too."""

    id: str
    kind: str
    incident: str | None
    machine: str
    characteristic: str
    stream: str
    profile: str
    product: str
    time: _Time | None
    events: Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
    parts: float
    verdict: str
    estimate: dict | None
    suspect: _Suspect | None
    part: str | None
    lot: str | None
    outcome: str | None
    reason: str | None
    summary: str
    track_product: str = ""
    received: _Time | None = None
    by: str | None = None
    cause: str | None = None


_decode_decision = msgspec.json.Decoder(_Decision).decode
_FIELDS = [name for name in DECISIONS if name in _Decision.__struct_fields__]
_fields_of = attrgetter(*_FIELDS)


def decisions_frame(documents: Sequence[bytes]) -> pl.DataFrame:
    """The rows of some decisions in JSON, without `number`. What is no decision is left out."""
    rows = []
    for document in documents:
        try:
            rows.append((*_fields_of(_decode_decision(document)), document.decode()))
        except (ValueError, RecursionError):
            continue
    return pl.DataFrame(rows, {name: DECISIONS[name] for name in (*_FIELDS, "json")}, orient="row")


def completed(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """With the schema's columns first, and those that it lacked null."""
    present = set(frame.columns)
    known = [name if name in present else pl.lit(None, dtype).alias(name) for name, dtype in schema.items()]
    return frame.select(*known, *sorted(present - set(schema)))
