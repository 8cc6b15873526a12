"""The factors of stored events: those that they name, their lot and product, and the machines upstream."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from monitor.causes.engine.rows import ABSENT, Codes
from monitor.history import History, Period
from monitor.history.columns import FACTOR
from monitor.history.names import ALWAYS

UNNAMED = ("lot", "product")
UPSTREAM = "upstream"
COLUMNS = ["kind", "amount", "outcome", "time", "position", "parts", "events", "part", *UNNAMED]
NAMED = pl.selectors.starts_with(FACTOR)
LONGEST_JOURNEY = timedelta(days=30)  # of a part from an earlier station
MOST_STATIONS = 20
MOST_UPSTREAM = 100  # machines
MOST_VISITS = 2_000_000  # events of theirs; no further machine is read past this
MOST_STOPS = 50  # a serial number on more machines than this names no single part


def condition(history: History, factor: str, value: str, upstream_in: Period = ALWAYS) -> pl.Expr:
    """Selects the events that have this value. Raises ValueError if the history has no such factor.

    A machine upstream stands for the parts that it saw in the period `upstream_in`.
    """
    named = history.factors()
    if factor not in (known := [*named, *UNNAMED, UPSTREAM]):
        raise ValueError(f"there is no factor {factor!r}: choose among {', '.join(dict.fromkeys(known))}")
    has_value = _values(factor, [FACTOR + name for name in named]).eq_missing(value)
    if factor != UPSTREAM:
        return has_value
    serials = history.collect(lambda events: events.select("part").drop_nulls().unique(), value, upstream_in)["part"]
    return has_value | pl.col("part").is_in(serials.implode()).fill_null(False)


def _values(factor: str, columns: Sequence[str]) -> pl.Expr:
    """A factor that an event names goes before a field of the same name."""
    named = [pl.col(FACTOR + factor)] if FACTOR + factor in columns else []
    unnamed = [pl.col(factor).replace("", None)] if factor in UNNAMED else []
    return pl.coalesce(*named, *unnamed, pl.lit(None, pl.String))


class Factors:
    """The factors of some events, with their values numbered. Each earlier station has a key of its own."""

    def __init__(self, history: History, events: pl.DataFrame) -> None:
        self.codes: dict[str, Codes] = {}
        self._values: dict[str, pl.Series] = {}
        self._names: dict[str, str] = {}
        named = [column.removeprefix(FACTOR) for column in events.columns if column.startswith(FACTOR)]
        for name in dict.fromkeys([*named, *UNNAMED]):
            self._add(name, events.select(_values(name, events.columns)).to_series())
        for station in earlier_stations(history, events):
            self._add(UPSTREAM, station)

    def _add(self, name: str, column: pl.Series) -> None:
        values = column.drop_nulls().unique(maintain_order=True)
        # A value on one row alone explains nothing, so a serial number that was named as a factor ends here.
        if len(values) < column.count():
            key = str(len(self.codes))
            self.codes[key] = column.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(ABSENT).to_numpy()
            self._values[key], self._names[key] = values, name

    def name(self, key: str) -> str:
        return self._names[key]

    def value(self, key: str, code: int) -> str:
        return self._values[key][code]

    def varying(self) -> list[str]:
        return list(dict.fromkeys(self._names[key] for key, codes in self.codes.items() if np.ptp(codes)))


def earlier_stations(history: History, events: pl.DataFrame) -> list[pl.Series]:
    """For each station, the machine that each event's part came through. `events` has a column `machine`.

    Machines that share no part form one station. A machine is earlier if it saw most of the parts that it shares
    first, so that a clock which is a little wrong does not split its parts.
    """
    own = events.select("machine", "part", "time", "position").with_row_index().drop_nulls("part")
    if own.is_empty():
        return []
    visits = own.join(_first_visits(history, own), "part").filter(pl.col("machine") != pl.col("other"))
    by_time = pl.when(pl.col("time") != pl.col("other_time")).then(pl.col("other_time") < pl.col("time"))
    came_first = pl.coalesce(by_time, pl.col("other_position") < pl.col("position"))
    earlier = visits.filter(came_first.mean().over("machine", "other") > 0.5).group_by("other").agg("index")
    stations: list[pl.Series] = []
    for machine, rows in earlier.sort(-pl.col("index").list.len().cast(pl.Int64), "other").iter_rows():
        station = next((one for one in stations if one.gather(rows).count() == 0), None)
        if station is None and len(stations) < MOST_STATIONS:
            stations.append(station := pl.repeat(None, len(events), dtype=pl.String, eager=True))
        if station is not None:
            station.scatter(sorted(rows), machine)
    return stations


def _first_visits(history: History, own: pl.DataFrame) -> pl.DataFrame:
    """When other machines first saw the parts. Those that share the most are read, up to a limit."""
    period = journeys(own)
    wanted = pl.col("part").is_in(own["part"].unique().implode())
    if own["machine"].n_unique() == 1:
        wanted = (pl.col("machine") != own["machine"][0]) & wanted
    shares = history.collect(lambda events: events.filter(wanted).group_by("machine").len(), None, period)
    shares = shares.sort("len", "machine", descending=[True, False]).head(MOST_UPSTREAM)
    machines = shares.filter(pl.col("len").cum_sum() - pl.col("len") < MOST_VISITS)["machine"]
    wanted = pl.col("machine").is_in(machines.implode()) & wanted if len(machines) else pl.lit(False)
    firsts = {"other_time": pl.col("time").min(), "other_position": pl.col("position").min()}
    visits = history.collect(
        lambda events: events.filter(wanted).group_by("part", other="machine").agg(**firsts), None, period
    )
    return visits.filter(pl.len().over("part") <= MOST_STOPS)


def journeys(events: pl.DataFrame) -> Period:
    """When the parts of these events may have passed earlier stations."""
    first, last = events.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
    return Period(first - LONGEST_JOURNEY, last) if first else Period()
