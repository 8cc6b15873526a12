"""A mapping with its shorthands spelled out and the native names filled in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec

from monitor.events.fields import COMMON_WORDS, COUNTS, FAMILIES, GROUPS, LABELS, NATIVE, TOLERANCES
from monitor.events.mapping import paths
from monitor.events.mapping.groups import Group
from monitor.events.mapping.source import Condition, FieldSource, Result, Time


@dataclass(frozen=True)
class Layout:
    """Where every field of an event is read from. `Mapping.layout` makes one."""

    sources: dict[str, FieldSource]  # by the event's key
    assumed: frozenset[str]  # the keys that the mapping left to their native names; their fields may be absent
    groups: dict[str, Group]  # by the event's key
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
        groups = {key: group for key in GROUPS if (group := Group.of(key, given.get(key)))}
        stated = {key: _source(key, where) for key, where in given.items() if where is not False and key not in groups}
        named = {key: list(group.named.values()) for key, group in groups.items()}
        # A field that the mapping gives another meaning loses its native one: `machine = "id"` makes it no id.
        # One that is only tested, or is a factor too, keeps it, unless the path shows that it is an object.
        sharing = _paths([*only, *skip, *named.pop("factors", ())])
        owning = _paths([*stated.values(), *(source for sources in named.values() for source in sources)])
        taken = {str(path[0]).casefold() for path in owning} | {path[0] for path in sharing if len(path) > 1} | {unwrap}
        assumed = [key for key in _defaults({*stated, *groups}) if key not in given and key not in taken]
        if any(isinstance(path[0], int) for path in owning):  # a message that is a list has no named fields
            assumed = []
        if totals is None and "inspected" in assumed:
            assumed += [key for key in ("totals", "good_counter") if key not in taken]
        sources = {**{key: _source(key, key) for key in assumed}, **stated}
        if totals is not None:
            sources["totals"] = FieldSource(const=totals)
        layout = cls(sources, frozenset(assumed), groups, only, skip)
        layout._check_paths(unwrap)
        layout._check_keys()
        return layout

    @property
    def listed(self) -> list[FieldSource]:
        """The sources that the groups list."""
        return [source for group in self.groups.values() for source in group.named.values()]

    @property
    def stated(self) -> list[FieldSource]:
        """The sources that the mapping itself names, without the assumed ones."""
        sources = [source for key, source in self.sources.items() if key not in self.assumed]
        return [*sources, *self.listed, *self.only, *self.skip]

    @cached_property
    def lenient(self) -> frozenset[str]:
        """The keys whose fields may mean something else, so that a value that does not fit is no fault."""
        return self.assumed & COMMON_WORDS

    def leaves(self) -> Iterator[FieldSource]:
        for source in (*self.sources.values(), *self.listed, *self.only, *self.skip):
            yield from source.leaves()

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(leaf.field for leaf in self.leaves() if leaf.field is not None))

    @cached_property
    def lenient_fields(self) -> frozenset[str]:
        """The fields that nothing but a lenient key reads."""
        return self.lenient - {leaf.field for source in self.stated for leaf in source.leaves()}

    @property
    def key_fields(self) -> list[str]:
        return list(dict.fromkeys(leaf.key for leaf in self.leaves() if isinstance(leaf.key, str)))

    def for_files(self) -> Self:
        """A file has no topic, key or headers, so fields of those names stand in for them."""
        sources = {key: source.as_fields() for key, source in self.sources.items()}
        groups = {
            key: group._replace(named={name: source.as_fields() for name, source in group.named.items()})
            for key, group in self.groups.items()
        }
        only, skip = ([condition.as_fields() for condition in some] for some in (self.only, self.skip))
        return type(self)(sources, self.assumed, groups, only, skip)

    def _check_paths(self, unwrap: str | None) -> None:
        paths.check(self.fields)
        paths.check(self.key_fields)
        if any(paths.lists_of(paths.parse(field)) for field in self.key_fields):
            raise ValueError("a field of the key cannot go through a list; remove the []")
        firsts = {paths.parse(field)[0] for field in self.fields}
        if unwrap is not None and unwrap in firsts:
            raise ValueError(f"unwrap already looks inside {unwrap!r}; leave it out of the fields' paths")
        if unwrap is not None and any(isinstance(step, int) for step in firsts):
            raise ValueError("unwrap has no effect on a message that is a list; write it into the paths")
        rows = max((paths.lists_of(paths.parse(field)) for field in self.fields), key=len, default=())
        for key in ("values", "subgroup"):
            if rows and key in self.groups and self.groups[key].patterns:
                raise ValueError(f"a pattern in {key} chooses among a message's own fields, so no path may have []")
        if "values" in self.sources and paths.lists_of(paths.parse(self.sources["values"].field or "")) != rows:
            raise ValueError("values must lie inside the list that the other fields go through")

    def _check_keys(self) -> None:
        if "machine" not in self.sources:
            raise ValueError('machine is needed: machine = "FIELD", or machine = { const = "NAME" }')
        counts = [key for key in COUNTS if key in self.sources]
        if len(counts) > 2 or ("fraction" in counts and "inspected" not in counts):
            raise ValueError("give two of inspected, defective and good, or inspected and fraction")
        if self.sources.get("totals", FieldSource()).const and (len(counts) < 2 or "fraction" in counts):
            raise ValueError("totals needs two running counters among inspected, defective and good")
        stated = self.sources.keys() - self.assumed
        for key in stated:
            if unmet := [other for other in _NEEDS.get(key, ()) if other not in self.sources]:
                raise ValueError(f"{key} has no effect without {unmet[0]}; name that too, or remove {key}")
        for limit in ("lsl", "usl"):
            if len(ways := sorted(key for key in stated if limit in (key, *TOLERANCES.get(key, ())))) > 1:
                raise ValueError(f"{' and '.join(ways)} give the same limit; keep one")
        measured = {"value", "values", "subgroup", "sample_mean"} & {*self.sources, *self.groups}
        if not measured and (idle := sorted(stated & {"lsl", "usl", "nominal", *TOLERANCES})):
            raise ValueError(f"{idle[0]} has no effect, since no reading is mapped; name value too, or remove it")


_NEEDS = {
    "units": ("defects",),
    "sample_size": ("sample_mean",),
    "sample_mean": ("sample_size",),
    "sample_sd": ("sample_mean",),
    **dict.fromkeys(TOLERANCES, ("nominal",)),
}


def _source(key: str, where: Any) -> FieldSource:
    shape = {"time": Time, "result": Result}.get(key, FieldSource)
    if isinstance(where, list):
        return shape(join=where)
    if isinstance(where, FieldSource):
        return where if where.origins else msgspec.structs.replace(where, field=key)
    return shape(key if where is True else where)


def _defaults(stated: set[str]) -> list[str]:
    """The keys that are read by their native names. A stated outcome switches off the other families of outcome."""
    families = [family for family in FAMILIES if stated.intersection(family)] or FAMILIES
    keys = {*LABELS, *(key for family in families for key in family)}
    counts = [key for key in COUNTS if key in stated]
    if len(counts) > 1:
        keys -= set(COUNTS)
    elif counts in (["good"], ["fraction"]):
        keys.remove("defective")
    keys -= {TOLERANCES[key][0] for key in stated if key in TOLERANCES}
    return [key for key in NATIVE if key in keys]


def _paths(sources: Iterable[FieldSource]) -> list[paths.Path]:
    fields = [leaf.field for source in sources for leaf in source.leaves() if leaf.field]
    return [path for path in map(paths.parse, fields) if path]
