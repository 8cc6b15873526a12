"""What the other machines' events say about the rival explanations of one incident."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from monitor.causes.engine.period import Track, pool
from monitor.causes.engine.rows import ABSENT, Candidate
from monitor.causes.engine.usual import FEWEST_ROWS
from monitor.causes.levels import HAS_PARTS, KIND, rows_of
from monitor.causes.results import Level, Use
from monitor.causes.window import Window
from monitor.core.kinds import KIND_NAMES
from monitor.history import History, Incident, Period, TrackKey
from monitor.history.names import KEY

# The prior that an explanation holds on other machines too. A new lot is one thing wherever it goes, while
# "cavity 3" mostly names another cavity on each press.
SHARED_IF_NEW = 0.7
SHARED_OTHERWISE = 0.1
MOST_TRACKS = 40  # that are pooled
MOST_EVENTS = 2_000_000  # of them all


class Claim(NamedTuple):
    """A rival explanation, in terms that apply to any machine."""

    has_value: pl.Expr | None  # None for the machine as a whole
    rows: tuple[int, int] | None  # the window's first and last changed row; None for a new value, bad whenever used


class Support(NamedTuple):
    log_ratio: float  # by which the other machines' events multiply the claim's odds
    shared: bool
    others: list[Use]


class OtherMachines:
    def __init__(self, history: History, incident: Incident, window: Window) -> None:
        self._history, self._incident, self._window = history, incident, window
        first, last = window.events.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
        self._clock = pl.col("time") if first else pl.col("position")  # a file may have no times
        self._period = Period(first, None if incident.open else last + (last - first)) if first else Period()
        self._elsewhere = (pl.col("machine") != incident.machine) & HAS_PARTS

    def support(self, claims: Sequence[Claim]) -> list[Support]:
        usage = [self._usage(claim) for claim in claims]
        tracks = self._tracks(claims, usage)
        candidates = [Candidate(f"claim {place}", 0) for place in range(len(claims))]
        ratios = pool(tracks, candidates).shared if tracks else np.zeros(len(claims))
        found = []
        for claim, used, ratio in zip(claims, usage, ratios, strict=True):
            prior = SHARED_OTHERWISE if claim.rows else SHARED_IF_NEW
            shared, local = np.log(prior) + ratio, np.log(1 - prior)
            is_shared = bool(shared > local and ratio > 1e-6)
            found.append(Support(float(np.logaddexp(shared, local)), is_shared, self._uses(used)))
        return found

    def _at(self, row: int) -> datetime | int:
        return self._window.events.select(self._clock.forward_fill().backward_fill()).item(row, 0)

    def _covers(self, claim: Claim) -> pl.Expr:
        during = (
            self._clock.is_between(self._at(claim.rows[0]), self._at(claim.rows[1])) if claim.rows else pl.lit(True)
        )
        return (during if claim.has_value is None else during & claim.has_value).fill_null(False)

    def _usage(self, claim: Claim) -> pl.DataFrame:
        """A row for each other track that used the value, the one that used it most first."""
        if claim.has_value is None:
            return pl.DataFrame()
        parts = pl.when(KIND == "values").then(1.0).otherwise("amount")
        has = self._covers(claim)
        sums = {
            "kind": KIND.first(),
            "rows": pl.len(),
            "first": pl.col("time").filter(has).min(),
            "last": pl.col("time").filter(has).max(),
            "parts": parts.filter(has).sum(),
            "outcome": pl.col("outcome").filter(has).sum(),
            "other_parts": parts.filter(~has).sum(),
            "other_outcome": pl.col("outcome").filter(~has).sum(),
        }
        used = self._history.collect(
            lambda events: events.filter(self._elsewhere).group_by(KEY).agg(**sums), None, self._period
        )
        return used.filter(pl.col("parts") > 0).sort(-pl.col("parts"), *KEY)

    def _uses(self, used: pl.DataFrame) -> list[Use]:
        return [
            use_of(
                self._history,
                TrackKey(*(row[name] for name in KEY)),
                Period(row["first"], row["last"]),
                Level(row["outcome"] / row["parts"], row["parts"]),
                Level(row["other_outcome"] / row["other_parts"] if row["other_parts"] else None, row["other_parts"]),
            )
            for row in used.iter_rows(named=True)
        ]

    def _tracks(self, claims: Sequence[Claim], usage: Sequence[pl.DataFrame]) -> list[Track]:
        """Only tracks of the same characteristic and kind are pooled: a size means the same on them."""
        if not any(map(len, usage)):
            return []
        kind = KIND_NAMES[self._window.rows.kind]
        alike = pl.concat(filter(len, usage)).filter(kind=kind, characteristic=self._incident.characteristic)
        chosen = alike.unique(KEY, keep="first", maintain_order=True).head(MOST_TRACKS)
        if chosen.is_empty():
            return []
        columns = {f"claim {place}": self._covers(claim) for place, claim in enumerate(claims)}
        columns |= {
            f"value {place}": claim.has_value
            for place, claim in enumerate(claims)
            if claim.rows and claim.has_value is not None
        }
        early = self._clock < self._at(min((claim.rows[0] for claim in claims if claim.rows), default=0))
        keys = chosen.filter(pl.col("rows").cum_sum() <= MOST_EVENTS).select(KEY).lazy()
        events = self._history.collect(
            lambda events: (
                events.filter(self._elsewhere)
                .join(keys, KEY, "semi", maintain_order="left")
                .select(*KEY, "kind", "amount", "outcome", early=early, **columns)
            ),
            None,
            self._period,
        )
        return [_track(one, claims) for one in events.partition_by(KEY) if len(one) > 1]


def _track(events: pl.DataFrame, claims: Sequence[Claim]) -> Track:
    """A value that is not new must differ by more than it did before. Without earlier events, that cannot be seen."""
    reference = int(events["early"].sum())
    factors = {}
    for place, claim in enumerate(claims):
        covered = events[f"claim {place}"].to_numpy() & (claim.rows is None or reference >= FEWEST_ROWS)
        factors[f"claim {place}"] = np.where(covered & ~covered.all(), 0, ABSENT)
        if f"value {place}" in events.columns:
            factors[f"value {place}"] = events[f"value {place}"].to_numpy().astype(np.int32)
    return Track(rows_of(events, factors), reference)


def use_of(history: History, track: TrackKey, during: Period, with_value: Level, without_value: Level) -> Use:
    incident = next((one.id for one in history.incidents(track, during)), None)
    return Use(track.machine, track.characteristic, track.stream, incident, with_value, without_value)
