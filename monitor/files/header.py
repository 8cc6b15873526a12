"""Which of a file's columns the mapping's fields are."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from monitor.events.fields import COUNTS, GROUPS, OUTCOMES
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping import FieldSource, Layout, paths
from monitor.files.errors import Unsettled, toml

HEADER_WITHIN = 200  # lines

_FURTHER = 15  # lines searched below a row that would do
_PUNCTUATION = re.compile(r"[\W_]+")
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")
_EXAMPLES = {
    "machine": 'machine = "COLUMN"        # or, for one machine: machine = { const = "NAME" }',
    "only": 'only = [{ field = "COLUMN", is = "VALUE" }]',
    **{key: f'{key} = ["COLUMN", "COLUMN"]' for key in GROUPS},
    "outcome": """result = "COLUMN"         # for pass or fail
# or, for counts:         inspected = "COLUMN" and defective = "COLUMN"
# or, for defects:        defects = "COLUMN"
# or, for measurements:   value = "COLUMN", or values = ["COLUMN", "COLUMN"]
# or, for subgroups:      subgroup = ["x1", "x2", "x3"]""",
}


class Header(NamedTuple):
    names: list[str]
    found: dict[str, list[int]]  # each field's columns: more than one if it is ambiguous
    members: dict[str, dict[str, int]]  # by key and name: the columns called `KEY.NAME`, or chosen by a pattern
    missing: dict[str, str]  # what is lacking, by the key that needs it

    @classmethod
    def of(cls, names: Sequence[str], layout: Layout) -> "Header":
        names = [name.strip(" \t\ufeff") for name in names]
        index = _index(names)
        objects = {layout.sources[key].field for key in GROUPS if key in layout.sources}
        found = {field: at for field in layout.fields if field not in objects and (at := _matches(field, index))}
        needed = {columns[0] for field, columns in found.items() if field not in layout.lenient_fields}
        for field in layout.lenient_fields & found.keys():
            if len(found[field]) > 1 or found[field][0] in needed:
                del found[field]
        read = {columns[0] for columns in found.values()}
        members = {key: some for key in GROUPS if (some := _members(key, names, read, layout))}
        return cls(names, found, members, _missing(found, members, layout))

    @property
    def merit(self) -> tuple[bool, int, int]:
        """Of two rows that could be the header, the one with the greater merit is."""
        width = max((at for at, name in enumerate(self.names) if name), default=-1)
        is_telling = not self.missing or len(self.found) > 1  # one name may well be in a title, such as "Lot: 17"
        return not self.missing, len(self.found) if is_telling else 0, width

    @property
    def used(self) -> list[int]:
        chosen = {at for some in self.members.values() for at in some.values()}
        return sorted(chosen | {columns[0] for columns in self.found.values()})

    @property
    def loaded(self) -> list[int]:
        """The columns in use, and the first few, where a report puts the labels of its other rows."""
        return sorted({*range(min(3, len(self.names))), *self.used})

    def columns(self, layout: Layout, *keys: str) -> list[int]:
        """The columns from which these keys of the event are read."""
        sources = [layout.sources[key] for key in keys if key in layout.sources]
        sources += [source for key in keys if key in layout.groups for source in layout.groups[key].named.values()]
        found = [at for source in sources for leaf in source.leaves() for at in self.found.get(leaf.field or "", ())]
        return found + [at for key in keys for at in self.members.get(key, {}).values()]

    def require(self) -> None:
        """Raise Unsettled unless each field that is needed is exactly one column."""
        for field, columns in self.found.items():
            if len(columns) > 1:
                which = " and ".join(f"{at + 1} ({self.names[at]})" for at in columns)
                raise Unsettled(f"`{field}` could be any of the columns {which}; name one exactly, or rename one")
        if self.missing:
            listed = ", ".join(toml(name[:60]) for name in self.names[:40] if name)
            more = ", ..." if len(self.names) > 40 else ""
            problem = f"{'; '.join(self.missing.values())}. The columns are {listed}{more}. Say where it is:"
            examples = (_EXAMPLES.get(key, f'{key} = "COLUMN"').splitlines() for key in self.missing)
            raise Unsettled(problem, "input", *(line for lines in examples for line in lines))


def _members(key: str, names: list[str], read: set[int], layout: Layout) -> dict[str, int]:
    if key in layout.sources:
        prefix = _wanted(layout.sources[key].field or "")[0] + "."
        return {name.removeprefix(prefix): at for at, name in enumerate(names) if name.startswith(prefix)}
    unread = {at: name for at, name in enumerate(names) if key in layout.groups and at not in read}
    return {member: at for at, name in unread.items() if (member := layout.groups[key].name_of(name))}


def _missing(found: dict[str, list[int]], members: dict[str, dict[str, int]], layout: Layout) -> dict[str, str]:
    have = {key for key, source in layout.sources.items() if _has(source, found)} | members.keys()
    needed = {"machine", *(layout.sources.keys() - layout.assumed), *(COUNTS if len(have & {*COUNTS}) == 1 else ())}
    absent = {key: [str(source)] for key, source in layout.sources.items() if key in needed - have}
    absent["only"] = [str(condition) for condition in layout.only if not _has(condition, found)]
    for key, group in layout.groups.items():
        absent[key] = [str(source) for source in group.named.values() if not _has(source, found)]
        absent[key] += [f"like `{pattern.pattern}`" for pattern in group.patterns if key not in members]
    missing = {key: f"there is no column {', '.join(names)}" for key, names in absent.items() if names}
    if not {*have, *absent} & {*OUTCOMES, "action"} - {"units", "sample_size", "sample_sd"}:
        missing["outcome"] = "no column holds a result, a count or a reading"
    return missing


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
