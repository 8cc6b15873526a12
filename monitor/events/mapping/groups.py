"""The keys of `[input]` that stand for several fields: `values`, `subgroup` and `factors`."""

import re
from typing import NamedTuple, Self, TypeAlias

import msgspec

from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping.source import FieldSource

Several: TypeAlias = str | list[str] | dict[str, str | FieldSource] | bool | None


class Group(NamedTuple):
    """Fields that are listed, or chosen by pattern. One object that holds them all is an ordinary source instead."""

    named: dict[str, FieldSource]
    patterns: list[re.Pattern[str]]

    @classmethod
    def of(cls, key: str, written: Several) -> Self | None:
        """None if `written` names an object, or nothing."""
        if isinstance(written, str) and (written.startswith("^") or key == "subgroup"):
            written = [written]
        if not isinstance(written, list | dict):
            return None
        if not written:
            raise ValueError(f'{key} is empty; list its fields: {key} = ["FIELD", "FIELD"]')
        if isinstance(written, dict):
            return cls({name: _source(name, where) for name, where in written.items()}, [])
        named = {field.replace("\\", ""): FieldSource(field) for field in written if not field.startswith("^")}
        return cls(named, [_compile(key, field) for field in written if field.startswith("^")])

    def name_of(self, field: str) -> str | None:
        """What the first pattern that matches calls the field: the text of its group, or else the field's own name."""
        for pattern in self.patterns:
            if match := pattern.match(field[: LONGEST_NAME + 1]):
                return (match[1] if pattern.groups else None) or field
        return None

    def __str__(self) -> str:
        return ", ".join([*map(str, self.named.values()), *(f"`{pattern.pattern}`" for pattern in self.patterns)])


def _source(name: str, where: str | FieldSource) -> FieldSource:
    if isinstance(where, str):
        return FieldSource(where)
    return where if where.origins else msgspec.structs.replace(where, field=name)


def _compile(key: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{key}: {pattern!r} starts with ^ and is not a regular expression: {error}") from None
