"""The columns of the two tables, which are a promised format, and how a decision becomes a row."""

from collections.abc import Sequence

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


class _Decision(msgspec.Struct, gc=False):
    """The fields that get a column. It also reads the decisions of earlier and later releases."""

    id: str
    kind: str
    machine: str
    characteristic: str
    stream: str
    profile: str
    events: int
    parts: float
    verdict: str
    summary: str
    track_product: str = ""
    incident: str | None = None
    time: str | None = None
    received: str | None = None
    part: str | None = None
    lot: str | None = None
    outcome: str | None = None
    by: str | None = None
    cause: str | None = None
    reason: str | None = None


_decode_decision = msgspec.json.Decoder(_Decision).decode


def decisions_frame(documents: Sequence[bytes]) -> pl.DataFrame:
    """The rows of some decisions in JSON, without `number`. What is no decision is left out."""
    rows = []
    for document in documents:
        try:
            rows.append((*msgspec.structs.astuple(_decode_decision(document)), document.decode()))
        except ValueError:
            continue
    names = [*_Decision.__struct_fields__, "json"]
    schema = {name: pl.String if DECISIONS[name] == TIME else DECISIONS[name] for name in names}
    times = pl.col("time", "received").str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    return pl.DataFrame(rows, schema, orient="row").with_columns(times)


def completed(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """With the schema's columns first, and those that it lacked null."""
    present = set(frame.columns)
    known = [name if name in present else pl.lit(None, dtype).alias(name) for name, dtype in schema.items()]
    return frame.select(*known, *sorted(present - set(schema)))
