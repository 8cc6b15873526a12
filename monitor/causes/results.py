"""What `monitor explain`, the console and the report show. As JSON, these are the fields of docs/causes.md."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

CAUTION = (
    "This shows what goes together in the data, which is no proof of cause: "
    "something unrecorded may have changed with it. Check at the machine."
)

Pattern = Literal["machine", "got worse", "new", "always worse"]

LARGEST_DB = 200.0  # no model deserves more trust


def shown_db(db: float) -> float:
    return round(min(max(float(db), -LARGEST_DB), LARGEST_DB), 1)


class Level(Struct, frozen=True):
    level: float | None  # the fraction defective, defects a unit, or the mean; None if there are no parts
    parts: float
    sd: float | None = None  # of readings


class Use(Struct, frozen=True):
    """A track that used a value."""

    machine: str
    characteristic: str
    stream: str
    incident: str | None  # one that it had meanwhile
    with_value: Level
    without_value: Level


class Series(Struct, frozen=True):
    """Consecutive stretches of the track, each named by its first part."""

    part: list[float]
    time: list[datetime | None]
    with_value: list[float | None]
    without_value: list[float | None]


class ValueLevels(Struct, frozen=True):
    value: str
    since: Level
    before: Level


class Cause(Struct, frozen=True, kw_only=True):
    factor: str | None  # with `value`, None for the machine as a whole
    value: str | None
    label: str
    evidence_db: float  # against all rivals together
    probability: float
    own_evidence_db: float  # from this track's events alone
    pattern: Pattern
    summary: str = ""
    since_part: float
    since_time: datetime | None
    with_value: Level
    without_value: Level
    with_value_before: Level
    without_value_before: Level
    same_as: list[str]  # the labels of rivals that name nearly the same parts
    shared: bool  # more likely than not, it holds on the other machines too
    others: list[Use]
    other_machines: int  # how many used the value; in a large plant `others` holds only some
    series: Series
    values: list[ValueLevels]


class Standing(Struct, frozen=True):
    """A value that differed before the incident."""

    factor: str
    value: str
    label: str
    with_value: Level
    without_value: Level


class DefectCode(Struct, frozen=True):
    code: str
    count: float  # since the machine got worse
    share: float  # of its defects that have a code
    rate: float
    rate_before: float | None
    evidence_db: float | None  # that it rose; None if there are no earlier parts
    rose: bool


class Explanation(Struct, frozen=True, kw_only=True):
    incident: str
    machine: str
    characteristic: str
    stream: str
    kind: str | None  # "parts", "defects" or "values"; None if the history lacks the incident's events
    summary: str
    caution: str = CAUTION
    factors: list[str] = []
    causes: list[Cause] = []
    always_worse: list[Standing] = []
    defects: list[DefectCode] = []


class Difference(Struct, frozen=True):
    """A value whose parts differ from the others over a period."""

    factor: str
    value: str
    label: str
    evidence_db: float
    step: int  # from 1; each step leaves out the parts of the values that led the steps before it
    machines: list[Use]


class Differences(Struct, frozen=True, kw_only=True):
    """For all tracks of one characteristic and kind."""

    characteristic: str
    kind: str
    machines: list[str]
    summary: str = ""
    caution: str = CAUTION
    factors: list[str]
    none_db: float | None  # the evidence that no value differs; None if there is no factor to weigh
    causes: list[Difference]
