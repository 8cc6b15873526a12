"""The `[input]` table: where each part of an event is found in a message or a row."""

from typing import Annotated, Literal, TypeAlias

import msgspec

from monitor.events.codecs import SchemaRegistry
from monitor.events.fields import LABELS, OUTCOMES
from monitor.events.mapping.groups import Several
from monitor.events.mapping.layout import Layout
from monitor.events.mapping.source import Condition, FieldSource, Result, Time

Joined: TypeAlias = Annotated[list[str | FieldSource], msgspec.Meta(min_length=1)]
# A field's path, a table, several of them joined, or false: "do not read the field that has this name".
Where: TypeAlias = str | FieldSource | Joined | bool | None


class FileOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`[input.file]`: what a file cannot say about itself."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_line: Annotated[int, msgspec.Meta(ge=1)] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        try:
            b"a".decode(self.encoding or "utf-8", "replace")
        except LookupError:
            raise ValueError(f'encoding {self.encoding!r} is unknown; try "utf-8", "utf-16" or "cp1252"') from None
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'):
            raise ValueError('separator must be one character, such as ";" or "\\t"')


class Mapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A key that is left out reads the field of its own name, so `Mapping()` is the native form."""

    machine: Where = None
    characteristic: Where = None
    stream: Where = None
    product: Where = None
    lot: Where = None
    lot_size: Where = None
    part: Where = None
    id: Where = None
    action: Where = None
    reason: Where = None
    by: Where = None
    cause: Where = None
    incident: Where = None
    defect: Where = None
    factors: Several = None
    time: str | Time | Joined | bool | None = None

    result: str | Result | bool | None = None
    inspected: Where = None
    defective: Where = None
    good: Where = None
    fraction: Where = None
    totals: bool | None = None
    defects: Where = None
    units: Where = None
    value: Where = None
    values: Several = None
    subgroup: str | list[str] | dict[str, str | FieldSource] | None = None
    sample_size: Where = None
    sample_mean: Where = None
    sample_sd: Where = None

    lsl: Where = None
    usl: Where = None
    nominal: Where = None
    upper_tolerance: Where = None
    lower_tolerance: Where = None
    minus_tolerance: Where = None

    only: list[Condition] = []
    skip: list[Condition] = []
    unwrap: str | None = None
    unpack: bool = False  # a message may be a list of messages
    tombstones: Literal["invalid", "skip"] = "invalid"
    largest_message: Annotated[int, msgspec.Meta(ge=1, le=100_000_000)] = 10_000_000
    file: FileOptions = FileOptions()
    schema_registry: SchemaRegistry | None = None  # a copy of the configuration's own table

    def __post_init__(self) -> None:
        self.layout()  # raises ValueError for keys that do not go together

    def layout(self) -> Layout:
        given = {key: getattr(self, key) for key in LABELS + OUTCOMES if getattr(self, key) is not None}
        return Layout.of(given, self.only, self.skip, self.totals, self.unwrap)
