"""History records on their way into a file. They wait as arrays, and become one frame, sorted by track."""

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.events import NO_TIME, Subject
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.history.columns import EVENTS, EVIDENCE, FACTOR, OPTIONAL, TIME, completed
from monitor.history.names import KEY
from monitor.pipeline.recording import TABLES, Judgement, Rows

Columns = dict[str, NDArray]

_KIND_NAMES = KIND_NAMES | {Kind.TOTALS: KIND_NAMES[Kind.COUNT]}  # totals are stored as their differences
_KINDS = pl.Series([_KIND_NAMES.get(kind, kind.name.lower()) for kind in Kind])


class Batch:
    """The rows of one shard of one log."""

    def __init__(self, log: str, shard: int) -> None:
        self.log, self.shard = log, shard
        self.rows = 0
        self.size = 0  # bytes in memory, roughly
        self._subjects: dict[str, int] = {}
        self._judgements: dict[Judgement, int] = {}
        self._pieces: list[Columns] = []
        self._tables: dict[str, list[Floats]] = {name: [] for name in TABLES}
        self._table_rows = dict.fromkeys(TABLES, 0)
        self._extras: list[pl.DataFrame] = []

    def add(self, rows: Rows, since: int) -> None:
        """Take the rows from number `since` on."""
        numbers = rows.columns["at"] + rows.start.number
        first = int(numbers.searchsorted(since))
        if first == len(numbers):
            return
        subjects = [self._subjects.setdefault(key, len(self._subjects)) for key in rows.subjects]
        judgements = [self._judgements.setdefault(one, len(self._judgements)) for one in rows.judgements]
        piece = rows.columns | {
            "at": numbers,
            "subject": np.array(subjects, np.int32)[rows.columns["subject"]],
            "judgement": np.array([*judgements, -1], np.int32)[rows.columns["judgement"]],
        }
        for name, table in rows.tables.items():
            piece[name] = np.where(piece[name] < 0, -1, piece[name] + self._table_rows[name])
            self._tables[name].append(table)
            self._table_rows[name] += len(table)
        self._pieces.append({name: column[first:] for name, column in piece.items()})
        extras = [_extra(name, values) for name, values in rows.extras.items()]
        present = [column for column in extras if column.null_count() < len(column)]
        self._extras.append(pl.DataFrame([pl.Series("number", numbers), *present]).slice(first))
        self.rows += len(numbers) - first
        self.size += sum(column.nbytes for column in (*piece.values(), *rows.tables.values())) + 24 * len(numbers) * (
            len(present) + 1
        )

    def frame(self) -> pl.DataFrame:
        """Sorted by track, and in the order judged within it. `run` is left for the store to fill."""
        tracks, track = self._tracks(self._joined("subject"), self._joined("judgement"))
        order = np.argsort(track, kind="stable")
        names = dict.fromkeys(name for piece in self._pieces for name in piece)
        columns = {name: self._joined(name)[order] for name in names}
        frame = pl.concat(self._extras, how="diagonal", rechunk=True)[order]
        frame = frame.with_columns(**_numbers(columns, list(self._judgements)))
        frame = frame.hstack(_of_subjects(tracks, track[order], columns["subject"], list(self._subjects)))
        for name, pieces in self._tables.items():
            table = np.vstack([*pieces, np.full(len(TABLES[name]), np.nan)])
            found = pl.DataFrame(table, TABLES[name], orient="row").fill_nan(None)[columns[name]]
            # A limit that comes with the event goes before the track's.
            frame = frame.with_columns(frame[c.name].fill_null(c) if c.name in frame else c for c in found)
        return completed(frame.with_columns(log=pl.lit(self.log), shard=pl.lit(self.shard, pl.Int16)), EVENTS)

    def _joined(self, name: str) -> NDArray:
        """A record lacks the evidence of places that none of its profiles has."""
        absent = np.float32("nan")
        return np.concatenate(
            [piece[name] if name in piece else np.full(len(piece["at"]), absent) for piece in self._pieces]
        )

    def _tracks(self, subject: NDArray, judgement: NDArray) -> tuple[pl.DataFrame, NDArray]:
        """The tracks in sorted order, and each row's index into them."""
        subjects, ways = list(self._subjects), [*self._judgements, None]
        pair = pl.Series(subject.astype(np.int64) * len(ways) + judgement % len(ways))
        pairs = pair.unique()
        keys = [_track_key(Subject.of(subjects[n // len(ways)]), ways[n % len(ways)]) for n in pairs]
        places = {key: place for place, key in enumerate(sorted(set(keys)))}
        small = pl.UInt16 if len(places) < 1 << 16 else pl.UInt32  # NumPy sorts 16 bits in linear time
        track = pair.replace_strict(pairs, [places[key] for key in keys], return_dtype=small).to_numpy()
        return pl.DataFrame(list(places), dict.fromkeys(KEY, pl.String), orient="row"), track


def _track_key(subject: Subject, judgement: Judgement | None) -> tuple[str, ...]:
    """An action has no judgement, and so no profile."""
    if judgement is None:
        return (*subject[:3], "", "")
    return (*subject[:3], judgement.profile, subject.product if judgement.per_product else "")


def _of_subjects(tracks: pl.DataFrame, track: NDArray, subject: NDArray, subjects: list[str]) -> pl.DataFrame:
    products = pl.Series([Subject.of(key).product for key in subjects])
    return tracks[track].with_columns(product=products.gather(subject))


def _numbers(columns: Columns, judgements: list[Judgement]) -> dict[str, pl.Series]:
    weighed = (columns["judgement"] >= 0) & (columns["retest"] == 0)
    settings = [msgspec.json.encode(one.settings).decode() for one in judgements]
    return {
        "kind": _KINDS.gather(columns["kind"]),
        "time": _null_where(columns["time"], columns["time"] == NO_TIME).cast(TIME),
        "received": _null_where(columns["received"], columns["received"] == 0).cast(TIME),
        "retest": pl.Series(columns["retest"] != 0),
        "learning": pl.Series(columns.get("learning", np.zeros(len(weighed))) == 1),
        "position": pl.Series(columns["position"]),
        **{name: _null_where(columns[name], columns["judgement"] < 0) for name in ("amount", "outcome")},
        **{name: _null_where(columns[name], ~weighed) for name in ("events", "parts")},
        "settings": pl.Series([*settings, None], dtype=pl.String).gather(columns["judgement"]),
        **_verdicts(columns, judgements, weighed),
        **_evidence(columns, judgements, weighed),
    }


def _null_where(column: NDArray, absent: NDArray[np.bool_]) -> pl.Series:
    series = pl.Series(column)
    return series.scatter(np.flatnonzero(absent), None) if absent.any() else series


def _extra(name: str, values: pa.Array) -> pl.Series:
    dtype = pl.String if name.startswith(FACTOR) else (EVENTS | OPTIONAL).get(name)
    column = pl.Series(name, values).cast(dtype, strict=False) if dtype else pl.Series(name, values)
    return column.cast(pl.Float64) if column.dtype.is_numeric() else column


def _verdicts(columns: Columns, judgements: list[Judgement], weighed: NDArray[np.bool_]) -> dict[str, pl.Series]:
    settings = [one.settings for one in judgements]
    starts = np.cumsum([0, *(len(one.hypotheses) for one in settings)])
    index = np.where(weighed, starts[columns["judgement"]] + columns["verdict"], starts[-1])
    names = pl.Series([*(name for one in settings for name in one.hypotheses), None], dtype=pl.String)
    severities = pl.Series([*(severity for one in settings for severity in one.severities), None], dtype=pl.Int8)
    return {"verdict": names.gather(index), "severity": severities.gather(index)}


def _evidence(columns: Columns, judgements: list[Judgement], weighed: NDArray[np.bool_]) -> dict[str, pl.Series]:
    """A column for each hypothesis. A record has them by place, and places differ between profiles."""
    lists = [one.settings.hypotheses for one in judgements]
    by_name: Columns = {}
    for hypotheses in dict.fromkeys(lists):
        among = np.array([*(one == hypotheses for one in lists), False])[columns["judgement"]] & weighed
        for place, name in enumerate(hypotheses):
            by_name[name] = np.where(among, columns[f"evidence{place}"], by_name.get(name, np.float32("nan")))
    return {EVIDENCE + name: pl.Series(column, nan_to_null=True) for name, column in by_name.items()}
