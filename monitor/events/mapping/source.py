"""The tables of `[input]` that say where one value comes from."""

import re
import unicodedata
import zoneinfo
from collections.abc import Iterator
from typing import Literal, Self, TypeAlias

import msgspec

from monitor.events.mapping.formats import check_format, has_offset

Scalar: TypeAlias = str | int | float | bool
ORIGINS = ("field", "key", "header", "topic", "const", "first", "join")


class FieldSource(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    field: str | None = None
    key: bool | str | None = None  # the whole Kafka key, or a field of a JSON key
    header: str | None = None
    topic: Literal[True] | None = None
    const: Scalar | None = None
    first: "list[str | FieldSource] | None" = None  # the first of these that is there
    join: "list[str | FieldSource] | None" = None
    separator: str | None = None  # between the parts of a join
    pattern: str | None = None  # keeps what its group matches
    default: Scalar | None = None

    def __post_init__(self) -> None:
        if len(self.origins) > 1:
            raise ValueError(f"{' and '.join(self.origins)} exclude each other; keep one")
        if self.key is False or self.first == [] or self.join == []:
            raise ValueError(f"{self.origins[0]} names nothing; fill it in or leave it out")
        if not all(part.origins for part in self.parts):
            raise ValueError(f"each item of {self.origins[0]} needs one of {', '.join(ORIGINS)}")
        if self.separator is not None and not self.join:
            raise ValueError("separator has no effect without join; remove it")
        if self.const is not None and (self.default is not None or self.pattern is not None):
            raise ValueError("a const is always the same, so default and pattern have no effect; remove them")
        if self.first and any(part.const is not None or part.default is not None for part in self.parts[:-1]):
            raise ValueError("in first, nothing after a const or a default has any effect; put that one last")
        try:
            groups = 1 if self.pattern is None else re.compile(self.pattern).groups
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        if groups != 1:
            raise ValueError("pattern needs exactly one (group), around the text to keep; write others as (?:...)")

    @property
    def origins(self) -> list[str]:
        return [name for name in ORIGINS if getattr(self, name) is not None]

    @property
    def parts(self) -> "list[FieldSource]":
        return [FieldSource(part) if isinstance(part, str) else part for part in self.first or self.join or ()]

    @property
    def joiner(self) -> str:
        return "/" if self.separator is None else self.separator

    def leaves(self) -> "Iterator[FieldSource]":
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()

    def as_fields(self) -> Self:
        """With the topic, the key and headers read from fields of those names."""
        if self.parts:
            return msgspec.structs.replace(self, **{self.origins[0]: [part.as_fields() for part in self.parts]})
        if self.field is not None or self.const is not None:
            return self
        if self.header is not None:
            field = re.sub(r"[.\\\[]", r"\\\g<0>", self.header)
        elif isinstance(self.key, str):
            field = f"key.{self.key}"
        else:
            field = self.origins[0]
        return msgspec.structs.replace(self, field=field, topic=None, key=None, header=None)

    def __str__(self) -> str:
        if self.parts:
            return (" or " if self.first else " + ").join(map(str, self.parts))
        if self.field is not None:
            return f"`{self.field}`"
        name = self.header or self.key
        return f"the {self.origins[0]}" + (f" `{name}`" if isinstance(name, str) else "")


class Time(FieldSource, frozen=True):
    format: str | list[str] | None = None  # of several, the first that fits
    unit: Literal["s", "ms", "us", "ns", "excel"] | None = None
    zone: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format and self.unit:
            raise ValueError("format is for text and unit for numbers; keep one")
        if self.zone not in (None, "UTC") and self.formats and all(map(has_offset, self.formats)):
            raise ValueError("zone has no effect, since the format has an offset; remove it")
        if self.zone not in (None, "UTC") and self.zone not in zoneinfo.available_timezones():
            raise ValueError(f'zone {self.zone!r} is unknown; write it like "Europe/Berlin" or "UTC"')
        for format in self.formats:
            check_format(format)

    @property
    def joiner(self) -> str:
        return " " if self.separator is None else self.separator

    @property
    def formats(self) -> list[str]:
        return [self.format] if isinstance(self.format, str) else self.format or []


class Result(FieldSource, frozen=True):
    passes: list[Scalar] | Scalar | None = msgspec.field(default=None, name="pass")
    fails: list[Scalar] | Scalar | None = msgspec.field(default=None, name="fail")

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(words(self.passes)) != bool(words(self.fails)):
            raise ValueError("give both pass and fail, so that a result with no verdict is taken for neither")
        if both := words(self.passes) & words(self.fails):
            raise ValueError(f"{min(both)!r} is under both pass and fail; remove one")


class Condition(FieldSource, frozen=True):
    among: list[Scalar] | Scalar | None = msgspec.field(default=None, name="is")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.origins or not words(self.among):
            raise ValueError('write a condition like { field = "op", is = ["c", "r"] }')


def word(value: Scalar) -> str:
    """The form in which keywords are compared: letter case and padding do not count, and 1.0 is 1."""
    text = unicodedata.normalize("NFKC", str(value)).strip(" \t\r\n\0").casefold().replace("\u2212", "-")
    if re.fullmatch(r"[-+]?\d{1,9}(\.\d+|(\.\d*)?e[-+]\d\d?)", text) and float(text).is_integer():
        return str(int(float(text)))
    return text


def words(values: list[Scalar] | Scalar | None) -> set[str]:
    return set() if values is None else set(map(word, values if isinstance(values, list) else [values]))
