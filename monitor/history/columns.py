"""The columns of the two tables, and how records of the topics become rows of them. They are a promised format."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from monitor.core.events import NO_TIME, Subject
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.history.names import KEY
from monitor.pipeline.recording import Judgement, Levels, Rows

Schema = dict[str, pl.DataType | type[pl.DataType]]

TIME = pl.Datetime("us", "UTC")
EVIDENCE, FACTOR = "evidence:", "factor:"
ESTIMATES = ["estimate", "estimate_low", "estimate_high"]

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
    **dict.fromkeys([*ESTIMATES, *Levels._fields], pl.Float64),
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

_KIND_NAMES = KIND_NAMES | {Kind.TOTALS: KIND_NAMES[Kind.COUNT]}  # totals are stored as their differences
_KINDS = pl.Series([_KIND_NAMES.get(kind, kind.name.lower()) for kind in Kind])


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


def events_frame(rows: Rows) -> pl.DataFrame:
    """The rows of a history record, in the order judged. `run` is left for the store to fill."""
    columns = rows.columns
    subjects = pl.DataFrame(map(Subject.of, rows.subjects), dict.fromkeys(Subject._fields, pl.String), orient="row")
    weighed = (columns["judgement"] >= 0) & (columns["retest"] == 0)
    frame = pl.DataFrame(
        {
            "number": columns["at"] + rows.start.number,
            "kind": _KINDS.gather(columns["kind"]),
            "time": _null_where(columns["time"], columns["time"] == NO_TIME).cast(TIME),
            "received": _null_where(columns["received"], columns["received"] == 0).cast(TIME),
            "retest": columns["retest"] != 0,
            "learning": columns.get("learning", np.zeros(len(weighed))) != 0,
            "position": columns["position"],
            **{name: _null_where(columns[name], columns["judgement"] < 0) for name in ("amount", "outcome")},
            **{name: _null_where(columns[name], ~weighed) for name in ("events", "parts")},
            **{name: pl.Series(columns[name], nan_to_null=True) for name in ESTIMATES},
            **_verdicts(rows, weighed),
            **_evidence(rows, weighed),
        }
    )
    frame = frame.hstack(subjects[columns["subject"]]).hstack(_judgements(rows.judgements)[columns["judgement"]])
    frame = frame.with_columns(
        log=pl.lit(rows.start.log),
        shard=pl.lit(rows.start.shard, pl.Int16),
        track_product=pl.when("per_product").then("product").otherwise(pl.lit("")),
    ).drop("per_product")
    own = [pl.Series(name, columns[name], nan_to_null=True) for name in Levels._fields if name in columns]
    for column in (*own, *(_extra(name, values) for name, values in rows.extras.items())):
        if column.null_count() == len(column):
            continue
        # A limit that comes with the event goes before the profile's.
        frame = frame.with_columns(column.fill_null(frame[column.name]) if column.name in Levels._fields else column)
    return completed(frame, EVENTS)


def completed(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """With the schema's columns first, and those that it lacked null."""
    present = set(frame.columns)
    known = [name if name in present else pl.lit(None, dtype).alias(name) for name, dtype in schema.items()]
    return frame.select(*known, *sorted(present - set(schema)))


def _null_where(column: NDArray, absent: NDArray[np.bool_]) -> pl.Series:
    series = pl.Series(column)
    return series.scatter(np.flatnonzero(absent), None) if absent.any() else series


def _extra(name: str, values: list) -> pl.Series:
    dtype = pl.String if name.startswith(FACTOR) else (EVENTS | OPTIONAL).get(name)
    column = pl.Series(name, values, dtype, strict=False)
    return column.cast(pl.Float64) if column.dtype.is_numeric() else column


def _judgements(judgements: list[Judgement]) -> pl.DataFrame:
    """A row for each, and a last one for actions."""
    schema = {"profile": pl.String, "per_product": pl.Boolean, "settings": pl.String}
    schema |= dict.fromkeys(Levels._fields, pl.Float64)
    rows = [
        (one.profile, one.per_product, msgspec.json.encode(one.settings).decode(), *one.levels) for one in judgements
    ]
    return pl.DataFrame([*rows, ("", *[None] * (len(schema) - 1))], schema, orient="row")


def _verdicts(rows: Rows, weighed: NDArray[np.bool_]) -> dict[str, pl.Series]:
    settings = [one.settings for one in rows.judgements]
    starts = np.cumsum([0, *(len(one.hypotheses) for one in settings)])
    index = np.where(weighed, starts[rows.columns["judgement"]] + rows.columns["verdict"], starts[-1])
    names = pl.Series([*(name for one in settings for name in one.hypotheses), None], dtype=pl.String)
    severities = pl.Series([*(severity for one in settings for severity in one.severities), None], dtype=pl.Int8)
    return {"verdict": names.gather(index), "severity": severities.gather(index)}


def _evidence(rows: Rows, weighed: NDArray[np.bool_]) -> dict[str, pl.Series]:
    """A column for each hypothesis. The record has them by place, and places differ between profiles."""
    lists = [one.settings.hypotheses for one in rows.judgements]
    by_name: dict[str, NDArray] = {}
    for hypotheses in dict.fromkeys(lists):
        among = np.array([*(one == hypotheses for one in lists), False])[rows.columns["judgement"]] & weighed
        for place, name in enumerate(hypotheses):
            by_name[name] = np.where(among, rows.columns[f"evidence{place}"], by_name.get(name, np.float32("nan")))
    return {EVIDENCE + name: pl.Series(column, nan_to_null=True) for name, column in by_name.items()}
