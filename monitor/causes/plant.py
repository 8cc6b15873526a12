"""What the other machines' events say about the rival explanations of one incident."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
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
# The prior that it holds there though something else explains this incident. It limits what the others can add,
# so that a lot which is surely bad elsewhere does not overrule a cavity which is surely bad here.
ONLY_ELSEWHERE = 0.001
MOST_MACHINES = 25  # whose events are read for one value; as many again if they had an incident
MOST_TRACKS = 25  # that are pooled
MOST_EVENTS = 1_000_000  # of them all


class Claim(NamedTuple):
    """A rival explanation, in terms that apply to any machine."""

    has_value: pl.Expr | None  # None for the machine as a whole
    rows: tuple[int, int] | None  # the window's first and last changed row; None for a new value, bad whenever used


class Support(NamedTuple):
    log_ratio: float  # by which the other machines' events multiply the claim's odds
    shared: bool  # if the claim holds here, it more likely than not holds there
    others: list[Use]
    other_machines: int  # how many used the value, though `others` may not hold them all


class Uses:
    """Names the incident, if any, that a track had while it used a value."""

    def __init__(self, history: History) -> None:
        self._incidents: dict[TrackKey, list[Incident]] = defaultdict(list)
        for incident in history.incidents():
            self._incidents[incident.track].append(incident)

    def alarmed(self, during: Period) -> set[str]:
        incidents = chain.from_iterable(self._incidents.values())
        return {one.machine for one in incidents if during.overlaps(one.since_time, one.closed_at)}

    def of(self, track: TrackKey, during: Period, with_value: Level, without_value: Level) -> Use:
        ids = (one.id for one in self._incidents[track] if during.overlaps(one.since_time, one.closed_at))
        return Use(track.machine, track.characteristic, track.stream, next(ids, None), with_value, without_value)


class OtherMachines:
    def __init__(self, history: History, incident: Incident, window: Window) -> None:
        self._history, self._incident, self._window = history, incident, window
        first, last = window.events.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
        self._clock = pl.col("time") if first else pl.col("position")  # a file may have no times
        self._period = Period(first, None if incident.open else last + (last - first)) if first else Period()
        self._alike = {"kind": KIND_NAMES[window.rows.kind], "characteristic": incident.characteristic}

    def support(self, claims: Sequence[Claim]) -> list[Support]:
        """At least one claim must name a value."""
        uses, users = Uses(self._history), [self._users(claim) for claim in claims]
        # Only machines picked without regard to their results are pooled, or the pick itself would be the evidence.
        picked = {machine for machines in users for machine in machines[:MOST_MACHINES]}
        alarmed = uses.alarmed(self._period)
        named = picked.union(*([one for one in machines if one in alarmed][:MOST_MACHINES] for machines in users))
        usage = self._usage(claims, named)
        tracks = self._tracks(claims, usage.filter(_among(picked)))
        candidates = [Candidate(f"claim {place}", 0) for place in range(len(claims))]
        ratios = pool(tracks, candidates).shared if tracks else np.zeros(len(claims))
        found = []
        for place, (claim, ratio) in enumerate(zip(claims, ratios, strict=True)):
            prior = SHARED_OTHERWISE if claim.rows else SHARED_IF_NEW
            if_so, if_not = (np.logaddexp(np.log(p) + ratio, np.log1p(-p)) for p in (prior, ONLY_ELSEWHERE))
            is_shared = bool(ratio > max(np.log((1 - prior) / prior), 1e-6))
            others = [] if claim.has_value is None else _uses(uses, usage, place)
            found.append(Support(float(if_so - if_not), is_shared, others, len(users[place])))
        return found

    def _at(self, row: int) -> datetime | int:
        return self._window.events.select(self._clock.forward_fill().backward_fill()).item(row, 0)

    def _covers(self, claim: Claim) -> pl.Expr:
        covers = HAS_PARTS if claim.has_value is None else claim.has_value
        if claim.rows:
            covers &= self._clock.is_between(self._at(claim.rows[0]), self._at(claim.rows[1]))
        return covers.fill_null(False)

    def _users(self, claim: Claim) -> list[str]:
        """The other machines that used the value, by name; first those that can be pooled."""
        if claim.has_value is None:
            return []
        covers = self._covers(claim)
        found = self._history.collect(
            lambda events: events.filter(covers).select("machine").unique(), None, self._period
        )
        alike = set(self._history.tracks().with_columns(KIND).filter(**self._alike)["machine"])
        return sorted(set(found["machine"]) - {self._incident.machine}, key=lambda name: (name not in alike, name))

    def _usage(self, claims: Sequence[Claim], machines: set[str]) -> pl.DataFrame:
        """A row for each of their tracks that used a claim's value, with its totals and those of each value."""
        parts, outcome = pl.when(KIND == "values").then(1.0).otherwise("amount"), pl.col("outcome")
        sums = {"kind": KIND.first(), "rows": pl.len(), "parts": parts.sum(), "outcome": outcome.sum()}
        places = [place for place, claim in enumerate(claims) if claim.has_value is not None]
        for place in places:
            has = self._covers(claims[place])
            time = pl.when(has).then("time")
            sums |= {f"first {place}": time.min(), f"last {place}": time.max()}
            sums |= {f"parts {place}": (parts * has).sum(), f"outcome {place}": (outcome * has).sum()}
        usage = self._history.collect(
            lambda events: events.filter(_among(machines), HAS_PARTS).group_by(KEY).agg(**sums), None, self._period
        )
        used = [f"parts {place}" for place in places]
        return usage.filter(pl.sum_horizontal(used) > 0).sort(*(-pl.col(name) for name in used), *KEY)

    def _tracks(self, claims: Sequence[Claim], usage: pl.DataFrame) -> list[Track]:
        """Only tracks of the same characteristic and kind are pooled: a size means the same on them."""
        alike = usage.filter(**self._alike)
        keys = alike.head(MOST_TRACKS).filter(pl.col("rows").cum_sum() <= MOST_EVENTS).select(KEY)
        if keys.is_empty():
            return []
        columns = {f"claim {place}": self._covers(claim) for place, claim in enumerate(claims)}
        for place, claim in enumerate(claims):
            if claim.rows and claim.has_value is not None:
                columns[f"value {place}"] = claim.has_value
        early = self._clock < self._at(min((claim.rows[0] for claim in claims if claim.rows), default=0))
        events = self._history.collect(
            lambda events: (
                events.filter(HAS_PARTS, _among(set(keys["machine"])))
                .join(keys.lazy(), KEY, "semi", maintain_order="left")
                .select(*KEY, "kind", "amount", "outcome", early=early, **columns)
            ),
            None,
            self._period,
        )
        return [_track(one, claims) for one in events.partition_by(KEY) if len(one) > 1]


def _among(machines: set[str]) -> pl.Expr:
    return pl.col("machine").is_in(pl.Series(sorted(machines), dtype=pl.String).implode())


def _uses(uses: Uses, usage: pl.DataFrame, place: int) -> list[Use]:
    own = [f"{name} {place}" for name in ("parts", "outcome", "first", "last")]
    rows = usage.filter(pl.col(own[0]) > 0).sort(-pl.col(own[0]), *KEY).select(*own, "parts", "outcome", *KEY)
    return [
        uses.of(TrackKey(*key), Period(first, last), _level(outcome, parts), _level(total - outcome, all_parts - parts))
        for parts, outcome, first, last, all_parts, total, *key in rows.iter_rows()
    ]


def _level(outcome: float, parts: float) -> Level:
    return Level(outcome / parts, parts) if parts > 1e-9 else Level(None, 0.0)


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
