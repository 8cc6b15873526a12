"""Events gathered into buckets for a chart. A bucket keeps its extremes, so no zoom level hides a bad reading."""

import polars as pl

from monitor.history.columns import ESTIMATES, EVIDENCE, LEVELS
from monitor.history.runs import RUN

IS_READING = pl.col("kind").is_in(["values", "subgroup"])
OUT_OF_SPEC = (pl.col("kind") == "values") & ((pl.col("outcome") < pl.col("lsl")) | (pl.col("outcome") > pl.col("usl")))


def buckets(events: pl.LazyFrame, by: list[str], points: int, healthy: set[str]) -> pl.DataFrame:
    """About `points` buckets of consecutive events for each group `by`. None spans two runs.

    `events` are weighed, and in order within a track. `healthy` names the hypotheses whose worst evidence is the least.
    """
    number = pl.col("events")
    runs = events.group_by(*by, *RUN).agg(first=number.min(), last=number.max(), start=pl.col("received").min())
    size = (pl.col("last") - pl.col("first") + 1).sum()
    width = ((size.over(by) if by else size) + points - 1) // points
    runs = (
        runs.sort("start", "run").with_row_index("place").with_columns(width=width).collect(engine="streaming").lazy()
    )
    events = events.join(runs, [*by, *RUN], maintain_order="left")
    grouped = events.group_by(*by, "place", bucket=(number - pl.col("first")) // pl.col("width"))
    found = grouped.agg(*_summaries(events.collect_schema().names(), healthy)).collect(engine="streaming")
    single = pl.when(pl.col("count") == 1)
    found = found.with_columns(
        value=pl.when(pl.col("amount") > 0).then(pl.col("total") / pl.col("amount")),
        part=single.then("part"),
        lot=single.then("lot"),
    )
    return found.sort(*by, "place", "bucket").drop("place", "bucket", "total")


def _summaries(columns: list[str], healthy: set[str]) -> list[pl.Expr]:
    amount, outcome = pl.col("amount"), pl.col("outcome")
    value = pl.when(IS_READING).then(outcome).when(amount > 0).then(outcome / amount)
    evidence = [name for name in columns if name.startswith(EVIDENCE)]
    return [
        pl.col("time", "run", "part", "lot").first(),
        pl.col("time").last().alias("time_end"),
        pl.col("events").min().alias("first_event"),
        (pl.col("parts") - amount + amount.clip(upper_bound=1)).min().alias("first_part"),
        pl.col("events", "parts", "severity").max(),
        pl.len().cast(pl.Int64).alias("count"),
        pl.col("amount", "outcome").sum(),
        pl.when(IS_READING).then(outcome * amount).otherwise(outcome).sum().alias("total"),
        value.min().alias("low"),
        value.max().alias("high"),
        OUT_OF_SPEC.sum().cast(pl.Int64).alias("out_of_spec"),
        pl.col("verdict").max_by("severity"),
        *(pl.col(name).min() if name.removeprefix(EVIDENCE) in healthy else pl.col(name).max() for name in evidence),
        pl.col(ESTIMATES).last(ignore_nulls=True),
        pl.col(*LEVELS, "learning").last(),
    ]
