"""How a query names tracks and periods."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, Self

import polars as pl
import xxhash


class HistoryError(Exception):
    """The history cannot be read or written. The message is fit to show to the user."""


class TrackKey(NamedTuple):
    """An absent name is empty."""

    machine: str
    characteristic: str
    stream: str
    profile: str
    track_product: str = ""  # under a profile that learns, each product has its own track

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        """The track of a decision or of an event's row."""
        return cls(*(record.get(name) or "" for name in cls._fields))

    @property
    def id(self) -> str:
        """Sixteen hexadecimal digits that stand for the track in a link."""
        return track_id(self)


def track_id(names: Iterable[str]) -> str:
    return xxhash.xxh3_64_hexdigest("\n".join(names).encode())


KEY = list(TrackKey._fields)
SUBJECT = KEY[:3]
Scope = TrackKey | str | None  # a track, a machine by its name, or the whole plant


class Period(NamedTuple):
    """Inclusive bounds on the event's time and on the track's counters. Times must have a zone."""

    since: datetime | None = None
    until: datetime | None = None
    first_part: float | None = None
    last_part: float | None = None
    first_event: int | None = None
    last_event: int | None = None

    def condition(self, clock: str = "time") -> pl.Expr:
        bounds = {
            clock: (self.since, self.until),
            "parts": (self.first_part, self.last_part),
            "events": (self.first_event, self.last_event),
        }
        lower = [pl.col(name) >= _literal(low) for name, (low, _) in bounds.items() if low is not None]
        upper = [pl.col(name) <= _literal(high) for name, (_, high) in bounds.items() if high is not None]
        return pl.all_horizontal(True, *lower, *upper)

    def overlaps(self, first: datetime | None, last: datetime | None) -> bool:
        """Whether any time from `first` to `last` lies within the bounds on time. None is no bound."""
        too_early = self.since and last and last < self.since
        too_late = self.until and first and first > self.until
        return not (too_early or too_late)


ALWAYS = Period()


def within(scope: Scope) -> pl.Expr:
    """The rows of a track, of a machine, or all."""
    return pl.all_horizontal(True, *(pl.col(name) == value for name, value in names_of(scope).items()))


def names_of(scope: Scope) -> dict[str, str]:
    if scope is None:
        return {}
    return {"machine": scope} if isinstance(scope, str) else scope._asdict()


def _literal(bound: datetime | float) -> pl.Expr:
    return pl.lit(bound).dt.convert_time_zone("UTC") if isinstance(bound, datetime) else pl.lit(bound)
