"""What some incidents say about how a plant deals with them."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import polars as pl

from monitor.history.columns import IS_WEIGHED
from monitor.history.incidents import Incident


class Durations(msgspec.Struct, frozen=True):
    """In seconds."""

    count: int
    median: float
    p90: float


class Statistics(msgspec.Struct, frozen=True):
    incidents: int
    open: int
    unacknowledged: int  # of the open ones
    causes: list[tuple[str, int]]  # the most frequent first
    without_cause: int
    to_acknowledge: Durations | None
    to_repair: Durations | None
    false_alarms: int  # as marked by people
    false_alarms_allowed: float | None  # on average, by the profiles' budgets, for the parts that were judged


def summarise(incidents: Sequence[Incident], allowed: float | None = None) -> Statistics:
    causes = Counter(incident.cause for incident in incidents if incident.cause)
    return Statistics(
        incidents=len(incidents),
        open=sum(incident.open for incident in incidents),
        unacknowledged=sum(incident.open and not incident.acknowledged for incident in incidents),
        causes=sorted(causes.items(), key=lambda pair: (-pair[1], pair[0])),
        without_cause=len(incidents) - causes.total(),
        to_acknowledge=_durations(incident.seconds_to_acknowledge for incident in incidents),
        to_repair=_durations(incident.seconds_to_repair for incident in incidents),
        false_alarms=sum(incident.false_alarm for incident in incidents),
        false_alarms_allowed=allowed,
    )


def false_alarms_allowed(events: pl.LazyFrame) -> float:
    """The sum, over the weighed events, of their parts divided by their track's budget."""
    return float(events.filter(IS_WEIGHED).select((pl.col("amount") / pl.col("budget")).sum()).collect().item())


def _durations(seconds: Iterable[float | None]) -> Durations | None:
    known = [each for each in seconds if each is not None]
    return Durations(len(known), *np.quantile(known, [0.5, 0.9]).tolist()) if known else None
