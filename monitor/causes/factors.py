"""The factors of stored events: those that they name, their lot and product, and the machines upstream."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from monitor.causes.engine.rows import ABSENT, Codes
from monitor.history import History, Period
from monitor.history.columns import FACTOR

UNNAMED = ("lot", "product")
UPSTREAM = "upstream"
COLUMNS = ["kind", "amount", "outcome", "time", "position", "parts", "events", "part", *UNNAMED]
NAMED = pl.selectors.starts_with(FACTOR)
LONGEST_JOURNEY = timedelta(days=30)  # of a part from an earlier station
MOST_STATIONS = 20


def condition(history: History, factor: str, value: str) -> pl.Expr:
    """Selects the events that have this value. Raises ValueError if the history has no such factor."""
    named = history.factors()
    if factor not in (known := [*named, *UNNAMED, UPSTREAM]):
        raise ValueError(f"there is no factor {factor!r}: choose among {', '.join(dict.fromkeys(known))}")
    has_value = _values(factor, [FACTOR + name for name in named]).eq_missing(value)
    if factor != UPSTREAM:
        return has_value
    serials = history.collect(lambda events: events.select(pl.col("part").drop_nulls().unique()), value)["part"]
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
    first, last = own.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
    period = Period(first - LONGEST_JOURNEY, last) if first else Period()
    wanted = pl.col("part").is_in(own["part"].unique().implode())
    if own["machine"].n_unique() == 1:
        wanted = (pl.col("machine") != own["machine"][0]) & wanted
    firsts = {"other_time": pl.col("time").min(), "other_position": pl.col("position").min()}
    return history.collect(
        lambda events: events.filter(wanted).group_by("part", other="machine").agg(**firsts), None, period
    )
