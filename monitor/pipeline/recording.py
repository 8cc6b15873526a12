"""The records of the history topic: each event that judge counted, with its track's evidence just after it.

A row is named by the log's topic id, its shard, and its number among that shard's events. A record also says which
numbers it covers, since refused and repeated events have a number but no row. So a reader can drop what it has seen,
however it was cut, and can tell when something is missing.
"""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.events import Events
from monitor.core.extras import Extras, taken
from monitor.core.kinds import IS_ACTION, TRACK_KIND
from monitor.core.plant import Plant
from monitor.core.results import Judged, Trace
from monitor.core.rules import Rule
from monitor.pipeline.columns import PackedColumn, PackedExtras, narrow, pack_extras, renumber, unpack_extras, widen
from monitor.pipeline.packets import SPLIT_BYTES, PipelineError

MAGIC = b"LMH"
VERSION = 1
ROWS = 16_384  # so many usually fit one record, or half as many with serial numbers and other extras
ESTIMATES = 64  # in one batch; an estimate costs as much as a hundred events
# Numbers that few rows have, or that many share, travel in small tables. A column of the same name points into each.
TABLES = {
    "estimates": ("estimate", "estimate_low", "estimate_high"),
    "levels": ("baseline", "sigma", "limit_low", "limit_high", "lsl", "usl", "budget"),
}


class Start(NamedTuple):
    """The name of a batch's first event."""

    log: str
    shard: int
    number: int


class Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a reader must know of a track's profile to make sense of its evidence."""

    hypotheses: tuple[str, ...]  # the healthy one first
    severities: tuple[int, ...]
    alarm_db: float
    silent_after: float | None = None  # seconds
    lots_only: bool = False
    accept_db: float | None = None
    reject_db: float | None = None
    sample: int | None = None  # readings that are taken together


class Judgement(msgspec.Struct, frozen=True, array_like=True):
    """How some rows of a record were judged."""

    profile: str
    per_product: bool  # each product has its own track
    settings: Settings


class Rows(NamedTuple):
    """The rows of the events numbered from `start.number` up to, but without, `start.number + covered`."""

    start: Start
    covered: int
    subjects: list[str]
    judgements: list[Judgement]
    columns: dict[str, NDArray]  # `at` counts from `start.number`; `judgement` is -1 for an action
    tables: dict[str, Floats]  # NaN for none
    extras: Extras


class _Packed(msgspec.Struct):
    start: Start
    covered: int
    size: int
    subjects: list[str]
    judgements: list[Judgement]
    columns: dict[str, tuple[str, PackedColumn]]  # each with its NumPy type
    tables: dict[str, bytes]
    extras: PackedExtras


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Packed).decode


def to_estimate(events: Events, most: int = ESTIMATES) -> NDArray[np.bool_]:
    """The events of a batch after which to estimate the level: all of a small one, and about `most` of a large one.

    Each subject gets an equal share, so that a slow machine among busy ones has its line too.
    """
    if len(events) <= most:
        return np.ones(len(events), bool)
    counts = np.bincount(events.subject)
    chances = most / np.count_nonzero(counts) / np.maximum(counts, 1)
    # Steps of the golden ratio fall evenly on machines that take turns, whatever their number.
    steps = np.arange(len(events), dtype=np.uint32) * np.uint32(0x9E3779B9)
    return steps < (chances * 2.0**32)[events.subject]


def rows_of(plant: Plant, events: Events, judged: Judged, start: Start) -> Rows:
    """A row for each event that was applied, each retest and each action. `judged` must have its trace."""
    trace = judged.trace
    if trace is None:
        raise ValueError("the history needs the trace: call Plant.apply with trace=True")
    track = np.maximum(trace.track, trace.retest_track)
    kept = (track >= 0) | IS_ACTION[events.kind]
    kept[[refusal.at for refusal in judged.refused + judged.unmatched]] = False
    judgements, judgement = _judgements(plant, trace, track, events.kind)
    estimates, estimate_rows = _estimates(trace, judged)
    levels, level_rows = _shared_by_track(trace.levels, track)
    columns = {
        "at": np.arange(len(events)),
        "judgement": judgement,
        "retest": trace.retest.view(np.uint8),
        "learning": trace.learning.view(np.uint8),
        **{name: getattr(events, name) for name in ("subject", "kind", "time", "received", "position")},
        **{name: getattr(trace, name) for name in ("amount", "outcome", "events", "parts", "verdict")},
        **{f"evidence{n}": column for n, column in enumerate(trace.evidence_db.T.astype(np.float32, order="C"))},
        "estimates": estimate_rows,
        "levels": level_rows,
    }
    which = slice(None) if kept.all() else np.flatnonzero(kept)
    columns = {name: column[which] for name, column in columns.items()}
    tables = {"estimates": estimates, "levels": levels}
    return Rows(start, len(events), events.subjects, judgements, columns, tables, taken(events.extras, which))


def encode(plant: Plant, events: Events, judged: Judged, start: Start) -> list[bytes]:
    """The records of a judged batch, in order. Each fits Kafka's default limit."""
    return _records(rows_of(plant, events, judged, start))


def decode(data: bytes | None) -> Rows | None:
    """None for what no release of the monitor wrote."""
    if not data or not data.startswith(MAGIC) or len(data) < 4:
        return None
    if data[3] != VERSION:
        raise PipelineError(f"a history record has format {data[3]}, and this release reads {VERSION}: upgrade")
    try:
        packed = _decode(memoryview(data)[4:])
    except msgspec.DecodeError:
        return None
    columns = {name: widen(column, dtype, packed.size) for name, (dtype, column) in packed.columns.items()}
    tables = {name: np.frombuffer(packed.tables[name], "<f8").reshape(-1, len(TABLES[name])) for name in TABLES}
    extras = unpack_extras(packed.extras)
    return Rows(packed.start, packed.covered, packed.subjects, packed.judgements, columns, tables, extras)


def _records(rows: Rows) -> list[bytes]:
    size = len(rows.columns["at"])
    pieces = -(-size // (ROWS // 2 if rows.extras else ROWS))
    if pieces <= 1:
        data = _pack(rows)
        if len(data) <= SPLIT_BYTES or size == 1:
            return [data]
        pieces = min(size, len(data) // SPLIT_BYTES + 1)
    cuts = [size * piece // pieces for piece in range(pieces + 1)]
    return [data for piece in range(pieces) for data in _records(_piece(rows, cuts[piece], cuts[piece + 1]))]


def _piece(rows: Rows, first: int, end: int) -> Rows:
    """Some consecutive rows. The pieces of a cut cover the same numbers as the whole."""
    at = rows.columns["at"]
    since, until = int(at[first]) if first else 0, int(at[end]) if end < len(at) else rows.covered
    columns = {name: column[first:end] for name, column in rows.columns.items()}
    columns["at"] = columns["at"] - since
    subjects, columns["subject"] = renumber(columns["subject"], len(rows.subjects))
    judgements, columns["judgement"] = _renumber(columns["judgement"], len(rows.judgements))
    tables = {}
    for name, table in rows.tables.items():
        used, columns[name] = _renumber(columns[name], len(table))
        tables[name] = table[used]
    return Rows(
        rows.start._replace(number=rows.start.number + since),
        until - since,
        [rows.subjects[n] for n in subjects],
        [rows.judgements[n] for n in judgements],
        columns,
        tables,
        taken(rows.extras, slice(first, end)),
    )


def _renumber(indices: NDArray, size: int) -> tuple[list[int], NDArray]:
    """Like `renumber`, and -1 stays what it is."""
    used, numbers = renumber(indices + 1, size + 1)
    return [n - 1 for n in used if n], numbers - (used[0] == 0)


def _pack(rows: Rows) -> bytes:
    columns = {name: (column.dtype.str, _narrow(column)) for name, column in rows.columns.items()}
    size = len(rows.columns["at"])
    tables = {name: table.astype("<f8").tobytes() for name, table in rows.tables.items()}
    extras = pack_extras(rows.extras)
    packed = _Packed(rows.start, rows.covered, size, rows.subjects, rows.judgements, columns, tables, extras)
    return MAGIC + bytes((VERSION,)) + _encode(packed)


def _narrow(column: NDArray) -> PackedColumn:
    return PackedColumn(None, 4, column.astype("<f4").tobytes()) if column.dtype == np.float32 else narrow(column)


def _estimates(trace: Trace, judged: Judged) -> tuple[Floats, NDArray[np.int32]]:
    """The table, and each event's row in it. At a decision the estimate is the decision's own."""
    traced = np.flatnonzero(~np.isnan(trace.estimate[:, 0]))
    decided = {
        at: (decision.estimate.mean, decision.estimate.low, decision.estimate.high)
        for at, decision in zip(judged.decided_at, judged.decisions, strict=True)
        if decision.estimate and trace.track[at] >= 0 and decision.events == trace.events[at]
    }
    table = np.vstack([trace.estimate[traced, :3], np.reshape(list(decided.values()), (-1, 3))])
    rows = np.full(len(trace.track), -1, np.int32)
    rows[traced] = np.arange(len(traced))
    rows[list(decided)] = np.arange(len(traced), len(table))
    return table, rows


def _shared_by_track(values: Floats, track: NDArray) -> tuple[Floats, NDArray[np.int32]]:
    """The table, and each event's row in it. An event shares the row of its track's last one, if they are equal."""
    events = np.arange(len(track))
    last = np.zeros(track.max(initial=0) + 2, np.intp)
    last[track] = events
    bits = values.view(np.int64)  # so that NaN equals NaN
    like = last[track]
    if not np.array_equal(bits, shared := bits.take(like, axis=0)):
        like = np.where((bits == shared).all(axis=1), like, events)
    own = like == events
    return values[own], (np.cumsum(own, dtype=np.int32) - 1)[like]


def _judgements(plant: Plant, trace: Trace, track: NDArray, kind: NDArray) -> tuple[list[Judgement], NDArray]:
    """The distinct ways in which the events were judged, and an index into them for each event that has a track."""
    tracked = np.flatnonzero(track >= 0)
    kinds = np.zeros(len(trace.tracks), np.uint8)
    kinds[track[tracked]] = TRACK_KIND[kind[tracked]]
    rules = {(rule.profile.name, int(rule.model.kind)): rule for rule in plant.rules.built}
    numbers: dict[tuple[str, int, bool], int] = {}
    by_track = [
        numbers.setdefault((one.profile, number, bool(one.product)), len(numbers))
        for one, number in zip(trace.tracks, kinds.tolist(), strict=True)
    ]
    judgements = [Judgement(name, per_product, _settings(rules[name, kind])) for name, kind, per_product in numbers]
    return judgements, np.array([*by_track, -1], np.int32)[track]


def _settings(rule: Rule) -> Settings:
    profile, plan = rule.profile, rule.plan
    severities = tuple(hypothesis.severity for hypothesis in rule.model.hypotheses)
    return Settings(
        hypotheses=rule.names,
        severities=severities,
        alarm_db=profile.alarm_db,
        silent_after=rule.silent_after,
        lots_only=not profile.judges,
        accept_db=float(plan.accept_db) if plan else None,
        reject_db=float(plan.reject_db) if plan else None,
        sample=profile.sample,
    )
