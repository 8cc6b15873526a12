"""The parameters of the API's requests."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from monitor.console.site import Site
from monitor.history import Period

MOST_ROWS = 10_000
MOST_POINTS = 5_000
Count = Annotated[float, Meta(ge=0, le=1e18)]


class BadRequest(Exception):
    """The message is for the user."""


class NotFound(Exception):
    """The message is for the user."""


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str = ""  # of the track or incident in the path
    machine: str | None = None
    track: str | None = None
    search: str = ""
    state: str | None = None
    cause: str | None = None
    outcome: Literal["accept", "reject"] | None = None
    lot: str | None = None
    serial: str | None = None
    factor: str | None = None
    value: str | None = None
    widen: bool = False
    since: datetime | None = None
    until: datetime | None = None
    at: datetime | None = None
    first_part: Count | None = None
    last_part: Count | None = None
    points: Annotated[int, Meta(ge=2, le=MOST_POINTS)] = 600
    limit: Annotated[int, Meta(ge=0, le=MOST_ROWS)] = 100
    offset: Annotated[int, Meta(ge=0)] = 0

    def period(self, site: Site) -> Period:
        return Period(in_utc(site, self.since), in_utc(site, self.until), self.first_part, self.last_part)

    def finds(self, *texts: str | None) -> bool:
        """Whether each word of `search` is in one of the texts, whatever the case."""
        found = "\n".join(filter(None, texts)).casefold()
        return all(word in found for word in self.search.casefold().split())

    def page(self, rows: list) -> list:
        return rows[self.offset : self.offset + self.limit]

    def check_state(self, states: Mapping | tuple) -> None:
        if self.state not in (None, *states):
            raise BadRequest(f"`state` is one of {', '.join(states)}")


def in_utc(site: Site, time: datetime | None) -> datetime | None:
    """A time with no offset is in the plant's zone."""
    try:
        return time.replace(tzinfo=time.tzinfo or site.zone).astimezone(UTC) if time else None
    except OverflowError:
        raise BadRequest(f"the time {time} is outside the years 1 to 9999 in UTC") from None


def parse(given: Mapping[str, str]) -> Query:
    """An empty parameter counts as absent, as a form sends it."""
    try:
        return msgspec.convert({name: text for name, text in given.items() if text}, Query, strict=False)
    except msgspec.ValidationError as error:
        raise BadRequest(str(error)) from None
