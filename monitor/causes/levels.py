"""Stored events as the engine's rows, and the plain rates and means that are shown beside the evidence."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from monitor.analysis.words import KINDS
from monitor.causes.engine.rows import Codes, Rows
from monitor.causes.results import Level, Series
from monitor.core.kinds import Kind

Mask = NDArray[np.bool_]

HAS_PARTS = pl.col("amount") > 0
KIND = pl.col("kind").replace("subgroup", "values")  # a subgroup's mean is taken as one reading
MOST_POINTS = 40


def rows_of(events: pl.DataFrame, factors: dict[str, Codes]) -> Rows:
    kind = KINDS[events.head(1).select(KIND).item()]
    amount = np.ones(len(events)) if kind == Kind.VALUE else events["amount"].to_numpy()
    return Rows(kind, amount, events["outcome"].to_numpy(), factors)


def level_of(rows: Rows, which: Mask | slice) -> Level:
    outcome, parts = rows.outcome[which], float(rows.amount[which].sum())
    sd = float(outcome.std(ddof=1)) if rows.kind == Kind.VALUE and len(outcome) > 1 else None
    return Level(float(outcome.sum()) / parts if parts else None, parts, sd)


def first_part(events: pl.DataFrame, row: int) -> float:
    """The number of a row's first part, counted as in decisions."""
    return float(np.floor(events["parts"][row] - events["amount"][row]) + 1)


def series_of(events: pl.DataFrame, rows: Rows, having: Mask, onset: int) -> Series:
    """The level with and without a value, from well before the onset. One stretch begins exactly there."""
    start = max(onset - 2 * (len(rows) - onset), 0)
    content = len(rows) - start if rows.kind == Kind.VALUE else rows.outcome[start:].sum()
    points = int(np.clip(content / 6, 9, MOST_POINTS))  # fewer where each would rest on a failure or two
    earlier = round(points * (onset - start) / (len(rows) - start))
    cuts = np.append(np.linspace(start, onset, earlier + 1), np.linspace(onset, len(rows), points - earlier + 1))
    edges = np.unique(cuts.round().astype(int)).tolist()
    stretches = [slice(*pair) for pair in pairwise(edges)]
    bare = Rows(rows.kind, rows.amount, rows.outcome, {})
    return Series(
        part=[first_part(events, row) for row in edges[:-1]],
        time=[events["time"][row] for row in edges[:-1]],
        with_value=[level_of(bare.take(stretch), having[stretch]).level for stretch in stretches],
        without_value=[level_of(bare.take(stretch), ~having[stretch]).level for stretch in stretches],
    )
