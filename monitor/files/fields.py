"""Which of a file's columns the mapping's fields are."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from monitor.events import paths
from monitor.events.plan import OUTCOMES, Plan
from monitor.events.source import Source
from monitor.files.errors import Unsettled, toml

HEADER_WITHIN = 200  # lines
S = TypeVar("S", bound=Source)

_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")
_NO_OUTCOME = (
    'result = "COLUMN"         # for pass or fail',
    '# or, for counts:         inspected = "COLUMN" and defective = "COLUMN"',
    '# or, for defects:        defects = "COLUMN"',
    '# or, for measurements:   value = "COLUMN", or values = ["COLUMN", "COLUMN"]',
)


def for_files(plan: Plan) -> Plan:
    """A file has no topic, key or headers, so columns of those names stand in for them."""

    def rewritten(source: S) -> S:
        if source.parts:
            return msgspec.structs.replace(source, **{source.origins[0]: list(map(rewritten, source.parts))})
        if source.field is not None or source.const is not None:
            return source
        key = f"key.{source.key}" if isinstance(source.key, str) else "key"
        field = "topic" if source.topic else key if source.key else re.sub(r"[.\\\[]", r"\\\g<0>", source.header or "")
        return msgspec.structs.replace(source, field=field, topic=None, key=None, header=None)

    sources, readings = ({key: rewritten(s) for key, s in group.items()} for group in (plan.sources, plan.readings))
    only, skip = (list(map(rewritten, group)) for group in (plan.only, plan.skip))
    return dataclasses.replace(plan, sources=sources, readings=readings, only=only, skip=skip)


class Header(NamedTuple):
    names: list[str]
    found: dict[str, list[int]]  # each field's columns: more than one if it is ambiguous
    readings: dict[str, int]  # the columns called `values.NAME`, by NAME
    missing: list[str]  # the event's keys that cannot be had

    @classmethod
    def of(cls, names: Sequence[str], plan: Plan) -> "Header":
        names = [name.strip(" \t\ufeff") for name in names]
        forms = [_forms(name) for name in names]
        found = {field: columns for field in plan.fields if (columns := _matches(field, forms))}
        readings = {}
        if "values" in plan.sources:
            field = plan.sources["values"].field or ""
            prefix = _title(field) + "."
            readings = {name[len(prefix) :]: at for at, name in enumerate(names) if name.startswith(prefix)}
            found.pop(field, None)
        have = {key for key, source in plan.sources.items() if _has(source, found)} | (
            {"values"} if readings else set()
        )
        missing = [key for key in plan.sources if key not in have and (key == "machine" or key not in plan.assumed)]
        missing += ["values"] * any(not _has(source, found) for source in plan.readings.values())
        missing += ["only"] * any(not _has(condition, found) for condition in plan.only)
        if not (have & {*OUTCOMES, "action"} - {"units"} or plan.readings or set(missing) & set(OUTCOMES)):
            missing.append("outcome")
        return cls(names, found, readings, missing)

    @property
    def merit(self) -> tuple[bool, int, int]:
        return not self.missing, len(self.found) + len(self.readings), sum(map(bool, self.names))

    @property
    def used(self) -> list[int]:
        return sorted({columns[0] for columns in self.found.values()} | set(self.readings.values()))

    def require(self, plan: Plan) -> None:
        for field, columns in self.found.items():
            if len(columns) > 1:
                which = " and ".join(f"{at + 1} ({self.names[at]})" for at in columns)
                raise Unsettled(f"`{field}` could be any of the columns {which}; name one exactly, or rename one")
        if not self.missing:
            return
        problems, lines = zip(*(self._lack(key, plan) for key in self.missing), strict=True)
        listed = ", ".join(toml(name[:60]) for name in self.names[:40] if name) + ", ..." * (len(self.names) > 40)
        problem = f"{'; '.join(problems)}. The columns are {listed}. Say where it is:"
        raise Unsettled(problem, "input", *(line for group in lines for line in group))

    def _lack(self, key: str, plan: Plan) -> tuple[str, Sequence[str]]:
        if key == "outcome":
            return "no column holds a result, a count or a reading", _NO_OUTCOME
        sources = plan.only if key == "only" else [plan.sources[key]] if key in plan.sources else plan.readings.values()
        problem = "there is no column " + ", ".join(str(source) for source in sources if not _has(source, self.found))
        if key == "machine":
            return problem, ['machine = "COLUMN"        # or, for one machine: machine = { const = "NAME" }']
        shapes = {"values": '["COLUMN", "COLUMN"]', "only": '[{ field = "COLUMN", is = "VALUE" }]'}
        return problem, [f"{key} = " + shapes.get(key, '"COLUMN"')]


def best_header(rows: Iterable[Sequence[str]], plan: Plan) -> tuple[int, Header]:
    """The row that is most like a header, and its index. Titles and an instrument's details may stand above it."""
    headers = [Header.of(row, plan) for row in rows] or [Header.of([], plan)]
    return max(enumerate(headers), key=lambda found: found[1].merit)


def _title(field: str) -> str:
    return ".".join(map(str, paths.parse(field)))


def _forms(name: str) -> tuple[str, str, str]:
    """A name exactly, then without regard to case and punctuation, then also without a unit."""
    name = name[:200]
    loose = (re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", n).casefold()) for n in (name, _UNIT.sub("", name)))
    return name, next(loose) or name, next(loose) or name


def _matches(field: str, forms: list[tuple[str, str, str]]) -> list[int]:
    title = _title(field)
    loose = _forms(title)[1]
    for level, wanted in ((0, field), (0, title), (1, loose), (2, loose)):
        if columns := [at for at, form in enumerate(forms) if form[level] == wanted]:
            return columns
    return []


def _has(source: Source, found: dict[str, list[int]]) -> bool:
    if source.const is not None or source.default is not None:
        return True
    if source.parts:
        return (any if source.first else all)(_has(part, found) for part in source.parts)
    return source.field in found
