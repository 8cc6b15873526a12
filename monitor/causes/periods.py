"""Which values differ over a period, with or without an incident."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl
from msgspec.structs import replace

from monitor.causes import words
from monitor.causes.engine.candidates import LARGEST_DB, SURE_DB
from monitor.causes.engine.period import rounds
from monitor.causes.engine.rows import Candidate, Rows
from monitor.causes.factors import COLUMNS, Factors
from monitor.causes.levels import HAS_PARTS, KIND, level_of, rows_of
from monitor.causes.plant import use_of
from monitor.causes.results import Difference, Differences, Use
from monitor.history import History, HistoryError, Period, TrackKey
from monitor.history.names import ALWAYS, KEY

MOST_EVENTS = 5_000_000
MOST_STEPS = 12
LISTED_DB = -10.0


def differences(history: History, machine: str | None = None, period: Period = ALWAYS) -> Iterator[Differences]:
    """One answer for each characteristic and kind of event, pooled over the machines that have it."""
    count = history.collect(lambda events: events.select(pl.len()), machine, period).item()
    if count > MOST_EVENTS:
        raise HistoryError(
            f"the period holds {count:,} events, and at most {MOST_EVENTS:,} can be compared: "
            "shorten it, or name a machine"
        )
    events = history.events(machine, period, where=HAS_PARTS, columns=[*KEY, *COLUMNS]).with_columns(KIND)
    for _, alike in sorted(events.partition_by("characteristic", "kind", as_dict=True).items()):
        yield _differences(history, alike, period)


def _differences(history: History, events: pl.DataFrame, period: Period) -> Differences:
    factors = Factors(history, events)
    everything = rows_of(events, factors.codes)
    grouped = events.with_row_index().group_by(KEY).agg("index").sort(KEY)
    keys = [TrackKey(*row) for row in grouped.select(KEY).iter_rows()]
    tracks = [everything.take(index.to_numpy()) for index in grouped["index"]]
    steps = list(islice(rounds(tracks), MOST_STEPS)) if factors.varying() else []
    causes = []
    for step, (left, found, none_db) in enumerate(steps, 1):
        # Where some value surely differs, the best is set aside, so it is listed however many share the evidence.
        for candidate, db in [
            one
            for place, one in enumerate(found)
            if one.evidence_db >= LISTED_DB or (place == 0 and none_db <= -SURE_DB)
        ]:
            factor, value = factors.name(candidate.factor), factors.value(*candidate)
            uses = _uses(history, keys, left, candidate, period)
            label, db = words.label(factor, value), round(min(db, LARGEST_DB), 1)
            causes.append(Difference(factor=factor, value=value, label=label, evidence_db=db, step=step, machines=uses))
    answer = Differences(
        characteristic=events["characteristic"][0],
        kind=events["kind"][0],
        machines=sorted({key.machine for key in keys}),
        factors=factors.varying(),
        none_db=round(float(np.clip(steps[0][2], -LARGEST_DB, LARGEST_DB)), 1) if steps and steps[0][1] else None,
        causes=causes,
    )
    return replace(answer, summary=words.of_period(answer))


def _uses(
    history: History, keys: list[TrackKey], tracks: Sequence[Rows], candidate: Candidate, period: Period
) -> list[Use]:
    masks = [rows.having(candidate) for rows in tracks]
    return [
        use_of(history, key, period, level_of(rows, having), level_of(rows, ~having))
        for key, rows, having in zip(keys, tracks, masks, strict=True)
        if having.any()
    ]
