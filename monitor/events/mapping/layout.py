"""A mapping with its shorthands spelled out and the native names filled in."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec

from monitor.events.fields import COUNTS, FAMILIES, LABELS, NATIVE
from monitor.events.mapping import paths
from monitor.events.mapping.source import Condition, FieldSource, Result, Time


@dataclass(frozen=True)
class Layout:
    """Where every field of an event is read from. `Mapping.layout` makes one."""

    sources: dict[str, FieldSource]  # by the event's key
    assumed: frozenset[str]  # the keys that the mapping left to their native names; their fields may be absent
    readings: dict[str, FieldSource]  # by characteristic, for rows with one field each
    only: list[Condition]
    skip: list[Condition]

    @classmethod
    def of(
        cls,
        given: dict[str, Any],
        only: list[Condition],
        skip: list[Condition],
        totals: bool | None,
        unwrap: str | None,
    ) -> Self:
        """`given` holds the fields that `[input]` sets. Raises ValueError for settings that do not go together."""
        readings = _readings(given.pop("values")) if isinstance(given.get("values"), list | dict) else {}
        stated = {key: _source(key, where) for key, where in given.items() if where is not False}
        taken = _first_steps([*stated.values(), *readings.values()])
        taken |= {str(path[0]) for c in only + skip for path in _paths(c) if len(path) > 1}
        taken.add(unwrap or "")
        # A field that the mapping gives another meaning loses its native one: `machine = "id"` makes it no id.
        assumed = [key for key in _defaults(stated, bool(readings)) if key not in given and key not in taken]
        if _is_list(stated):  # a message that is a list has no named fields
            assumed = []
        sources = {**{key: _source(key, key) for key in assumed}, **stated}
        if totals is not None:
            sources["totals"] = FieldSource(const=totals)
        elif "inspected" in assumed and "totals" not in taken:
            sources["totals"] = FieldSource("totals")
            assumed.append("totals")
        layout = cls(sources, frozenset(assumed), readings, only, skip)
        layout._check(unwrap)
        return layout

    @property
    def stated(self) -> list[FieldSource]:
        """The sources that the mapping itself names, without the assumed ones."""
        sources = [source for key, source in self.sources.items() if key not in self.assumed]
        return [*sources, *self.readings.values(), *self.only, *self.skip]

    def leaves(self) -> Iterator[FieldSource]:
        for source in (*self.sources.values(), *self.readings.values(), *self.only, *self.skip):
            yield from source.leaves()

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(leaf.field for leaf in self.leaves() if leaf.field is not None))

    @property
    def key_fields(self) -> list[str]:
        return list(dict.fromkeys(leaf.key for leaf in self.leaves() if isinstance(leaf.key, str)))

    def _check(self, unwrap: str | None) -> None:
        paths.check(self.fields)
        paths.check(self.key_fields)
        if any(paths.lists_of(paths.parse(field)) for field in self.key_fields):
            raise ValueError("a field of the key cannot go through a list; remove the []")
        if "machine" not in self.sources:
            raise ValueError('machine is needed: machine = "FIELD", or machine = { const = "NAME" }')
        counts = [key for key in COUNTS if key in self.sources]
        if len(counts) > 2 or ("fraction" in counts and "inspected" not in counts):
            raise ValueError("give two of inspected, defective and good, or inspected and fraction")
        if self.sources.get("totals", FieldSource()).const and (len(counts) < 2 or "fraction" in counts):
            raise ValueError("totals needs two running counters among inspected, defective and good")
        if unwrap is not None and any(paths.parse(field)[0] == unwrap for field in self.fields):
            raise ValueError(f"unwrap already looks inside {unwrap!r}; leave it out of the fields' paths")
        if "values" in self.sources:
            rows = max((paths.lists_of(paths.parse(field)) for field in self.fields), key=len)
            if paths.lists_of(paths.parse(self.sources["values"].field or "")) != rows:
                raise ValueError("values must lie inside the list that the other fields go through")


def _source(key: str, where: Any) -> FieldSource:
    shape = {"time": Time, "result": Result}.get(key, FieldSource)
    if isinstance(where, list):
        return shape(join=where, separator=" " if key == "time" else "/")
    if isinstance(where, FieldSource):
        return where if where.origins else msgspec.structs.replace(where, field=key)
    return shape(key if where is True else where)


def _readings(values: list[str] | dict[str, str | FieldSource]) -> dict[str, FieldSource]:
    if not values:
        raise ValueError('values is empty; list its fields: values = ["diameter", "length"]')
    named = values.items() if isinstance(values, dict) else ((field.replace("\\", ""), field) for field in values)
    return {name: FieldSource(where) if isinstance(where, str) else _source(name, where) for name, where in named}


def _defaults(stated: dict[str, FieldSource], has_readings: bool) -> list[str]:
    """The keys that are read by their native names. A stated outcome switches off the other families of outcome."""
    families = [family for family in FAMILIES if stated.keys() & family]
    outcomes = [key for family in (families if families or has_readings else FAMILIES) for key in family]
    counts = [key for key in COUNTS if key in stated]
    if len(counts) > 1:
        outcomes = [key for key in outcomes if key not in COUNTS]
    elif counts in (["good"], ["fraction"]):
        outcomes.remove("defective")
    return [key for key in NATIVE if key in LABELS or key in outcomes]


def _paths(source: FieldSource) -> list[paths.Path]:
    return [path for leaf in source.leaves() if leaf.field and (path := paths.parse(leaf.field))]


def _first_steps(sources: list[FieldSource]) -> set[str]:
    return {str(path[0]).casefold() for source in sources for path in _paths(source)}


def _is_list(stated: dict[str, FieldSource]) -> bool:
    return any(isinstance(path[0], int) for source in stated.values() for path in _paths(source))
