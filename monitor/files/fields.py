"""Which of a file's columns the mapping's fields are."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from monitor.events.fields import COUNTS, OUTCOMES
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping import FieldSource, Layout, paths
from monitor.files.errors import Unsettled, toml

HEADER_WITHIN = 200  # lines
S = TypeVar("S", bound=FieldSource)

_FURTHER = 15  # lines searched below a row that would do
_PUNCTUATION = re.compile(r"[\W_]+")
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")
_NO_OUTCOME = (
    'result = "COLUMN"         # for pass or fail',
    '# or, for counts:         inspected = "COLUMN" and defective = "COLUMN"',
    '# or, for defects:        defects = "COLUMN"',
    '# or, for measurements:   value = "COLUMN", or values = ["COLUMN", "COLUMN"]',
)


def for_files(layout: Layout) -> Layout:
    """A file has no topic, key or headers, so columns of those names stand in for them."""

    def rewritten(source: S) -> S:
        if source.parts:
            return msgspec.structs.replace(source, **{source.origins[0]: list(map(rewritten, source.parts))})
        if source.field is not None or source.const is not None:
            return source
        key = f"key.{source.key}" if isinstance(source.key, str) else "key"
        field = "topic" if source.topic else key if source.key else re.sub(r"[.\\\[]", r"\\\g<0>", source.header or "")
        return msgspec.structs.replace(source, field=field, topic=None, key=None, header=None)

    sources, readings = ({key: rewritten(s) for key, s in group.items()} for group in (layout.sources, layout.readings))
    only, skip = (list(map(rewritten, group)) for group in (layout.only, layout.skip))
    return dataclasses.replace(layout, sources=sources, readings=readings, only=only, skip=skip)


class Header(NamedTuple):
    names: list[str]
    found: dict[str, list[int]]  # each field's columns: more than one if it is ambiguous
    readings: dict[str, int]  # the columns called `values.NAME`, by NAME
    missing: list[str]  # the event's keys that cannot be had

    @classmethod
    def of(cls, names: Sequence[str], layout: Layout) -> "Header":
        names = [name.strip(" \t\ufeff") for name in names]
        index = _index(names)
        found = {field: columns for field in layout.fields if (columns := _matches(field, index))}
        readings = {}
        if "values" in layout.sources:
            field = layout.sources["values"].field or ""
            prefix = _wanted(field)[0] + "."
            readings = {name[len(prefix) :]: at for at, name in enumerate(names) if name.startswith(prefix)}
            found.pop(field, None)
        have = {key for key, source in layout.sources.items() if _has(source, found)} | (
            {"values"} if readings else set()
        )
        missing = [key for key in layout.sources if key not in have and (key == "machine" or key not in layout.assumed)]
        if len(have & set(COUNTS)) == 1:
            missing += [key for key in COUNTS if key in layout.assumed and key not in have]
        missing += ["values"] * any(not _has(source, found) for source in layout.readings.values())
        missing += ["only"] * any(not _has(condition, found) for condition in layout.only)
        if not (have & {*OUTCOMES, "action"} - {"units"} or layout.readings or set(missing) & set(OUTCOMES)):
            missing.append("outcome")
        return cls(names, found, readings, missing)

    @property
    def merit(self) -> tuple[bool, int, int]:
        return not self.missing, len(self.found) + len(self.readings), sum(map(bool, self.names))

    @property
    def used(self) -> list[int]:
        return sorted({columns[0] for columns in self.found.values()} | set(self.readings.values()))

    def require(self, layout: Layout) -> None:
        for field, columns in self.found.items():
            if len(columns) > 1:
                which = " and ".join(f"{at + 1} ({self.names[at]})" for at in columns)
                raise Unsettled(f"`{field}` could be any of the columns {which}; name one exactly, or rename one")
        if not self.missing:
            return
        problems, lines = zip(*(self._lack(key, layout) for key in self.missing), strict=True)
        listed = ", ".join(toml(name[:60]) for name in self.names[:40] if name) + ", ..." * (len(self.names) > 40)
        problem = f"{'; '.join(problems)}. The columns are {listed}. Say where it is:"
        raise Unsettled(problem, "input", *(line for group in lines for line in group))

    def _lack(self, key: str, layout: Layout) -> tuple[str, Sequence[str]]:
        if key == "outcome":
            return "no column holds a result, a count or a reading", _NO_OUTCOME
        sources = (
            layout.only
            if key == "only"
            else [layout.sources[key]]
            if key in layout.sources
            else layout.readings.values()
        )
        problem = "there is no column " + ", ".join(str(source) for source in sources if not _has(source, self.found))
        if key == "machine":
            return problem, ['machine = "COLUMN"        # or, for one machine: machine = { const = "NAME" }']
        shapes = {"values": '["COLUMN", "COLUMN"]', "only": '[{ field = "COLUMN", is = "VALUE" }]'}
        return problem, [f"{key} = " + shapes.get(key, '"COLUMN"')]


def best_header(rows: Iterable[Sequence[str]], layout: Layout) -> tuple[int, Header]:
    """The row that is most like a header, and its index. Titles and an instrument's details may stand above it."""
    best = 0, Header.of([], layout)
    for at, row in enumerate(rows):
        if (header := Header.of(row, layout)).merit > best[1].merit:
            best = at, header
        elif not best[1].missing and at > best[0] + _FURTHER:
            break
    return best


@functools.lru_cache(1024)
def _wanted(field: str) -> tuple[str, str]:
    title = ".".join(map(str, paths.parse(field)))
    return title, _loose(title)


def _loose(name: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold()) or name


def _index(names: list[str]) -> list[dict[str, list[int]]]:
    """Columns by their exact name, by it without regard to case and punctuation, and by that without a unit."""
    levels: list[dict[str, list[int]]] = [{}, {}, {}]
    for at, name in enumerate(names):
        name = name[:LONGEST_NAME]
        for level, form in zip(levels, (name, _loose(name), _loose(_UNIT.sub("", name))), strict=True):
            level.setdefault(form, []).append(at)
    return levels


def _matches(field: str, index: list[dict[str, list[int]]]) -> list[int] | None:
    title, loose = _wanted(field)
    return index[0].get(field) or index[0].get(title) or index[1].get(loose) or index[2].get(loose)


def _has(source: FieldSource, found: dict[str, list[int]]) -> bool:
    if source.const is not None or source.default is not None:
        return True
    if source.parts:
        return (any if source.first else all)(_has(part, found) for part in source.parts)
    return source.field in found
