"""Which values differ over a period, with or without an incident."""

from collections.abc import Iterator
from itertools import islice

import polars as pl
from msgspec.structs import replace

from monitor.causes import words
from monitor.causes.engine.candidates import SURE_DB
from monitor.causes.engine.period import rounds
from monitor.causes.factors import COLUMNS, NAMED, Factors
from monitor.causes.levels import HAS_PARTS, KIND, level_of, rows_of
from monitor.causes.plant import Uses
from monitor.causes.results import Difference, Differences, shown_db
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
    events = history.collect(
        lambda events: events.filter(HAS_PARTS).select(*KEY, *COLUMNS, NAMED).with_columns(KIND), machine, period
    )
    uses = Uses(history)
    for _, alike in sorted(events.partition_by("characteristic", "kind", as_dict=True).items()):
        yield _differences(alike, Factors(history, alike), uses, period)


def _differences(events: pl.DataFrame, factors: Factors, uses: Uses, period: Period) -> Differences:
    everything = rows_of(events, factors.codes)
    grouped = events.select(KEY).with_row_index().group_by(KEY).agg("index").sort(KEY)
    keys = [TrackKey(*row) for row in grouped.select(KEY).iter_rows()]
    tracks = [everything.take(index.to_numpy()) for index in grouped["index"]]
    steps = list(islice(rounds(tracks), MOST_STEPS)) if factors.varying() else []
    causes = []
    for step, (left, found, none_db) in enumerate(steps, 1):
        # Where some value surely differs, the best is set aside, so it is listed however many share the evidence.
        count = max(sum(one.evidence_db >= LISTED_DB for one in found), none_db <= -SURE_DB)
        for candidate, db in found[:count]:
            factor, value = factors.name(candidate.factor), factors.value(*candidate)
            machines = [
                uses.of(key, period, level_of(rows, having), level_of(rows, ~having))
                for key, rows in zip(keys, left, strict=True)
                if (having := rows.having(candidate)).any()
            ]
            causes.append(Difference(factor, value, words.label(factor, value), shown_db(db), step, machines))
    answer = Differences(
        characteristic=events["characteristic"][0],
        kind=events["kind"][0],
        machines=sorted({key.machine for key in keys}),
        factors=factors.varying(),
        none_db=shown_db(steps[0].none_db) if steps and steps[0].found else None,
        causes=causes,
    )
    return replace(answer, summary=words.of_period(answer))
