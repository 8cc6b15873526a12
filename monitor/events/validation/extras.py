"""The fields that go with an outcome: ids, lots, texts, specification limits and factors.

A fault in a field that decides how an event counts, such as its `id`, refuses the event. A fault in one that only
describes it is reported, and the event counts without the field.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.extras import Extras, where
from monitor.core.kinds import IS_ACTION, TRACK_KIND, Kind
from monitor.events import fields
from monitor.events.limits import LONGEST_NAME, LONGEST_TEXT, MOST_FACTOR_NAMES, MOST_FACTORS
from monitor.events.mapping import Layout
from monitor.events.validation import columns
from monitor.events.validation.columns import NAME_RULE, Column, Mask, shown, shown_at
from monitor.events.validation.entries import Entries, entries
from monitor.events.validation.numbers import read_numbers, why_not, within
from monitor.events.validation.outcomes import Outcomes, rows_with
from monitor.events.validation.rows import Rows

_STILL_COUNTS = "; the event counts without it"


class _Factor(NamedTuple):
    name: str
    row: NDArray[np.int64]
    values: Column


def read_extras(rows: Rows, layout: Layout, found: list[Outcomes]) -> Extras:
    """The extra fields that some row has."""
    extras = {}
    if (sizes := read_numbers(rows, layout, "lot_size")) and sizes.there.any():
        extras["lot_size"] = where(sizes.there, sizes.values.astype(np.int64))
    texts = dict(_texts(rows, layout, found))
    return texts | extras | _limits(rows, layout, found) | _factors(rows, layout)


def _report(rows: Rows, layout: Layout, key: str, which: Mask, reason: str, detail: Callable[[int], str]) -> None:
    if key not in layout.lenient and which.any():
        rows.report(np.flatnonzero(which), None, reason, lambda row: detail(row) + _STILL_COUNTS)


def _texts(rows: Rows, layout: Layout, found: list[Outcomes]) -> Iterator[tuple[str, Column]]:
    for key in fields.NAMES + fields.FREE_TEXTS:
        if (column := rows.get(layout.sources.get(key))) is None:
            continue
        if key in fields.FOR_ACTIONS:
            column = pc.if_else(rows_with(rows, found, IS_ACTION), column, None)
        if key in fields.FREE_TEXTS:
            texts = columns.by_distinct(columns.text(column), _sentence).fill_null("")
        else:
            texts = _names(rows, layout, key, column)
        if (there := pc.binary_length(texts).to_numpy() > 0).any():
            yield key, texts if there.all() else pc.if_else(there, texts, None)


def _names(rows: Rows, layout: Layout, key: str, column: Column) -> Column:
    def detail(row: int) -> str:
        return f"{layout.sources[key]} is {shown_at(column, row)}; {NAME_RULE}"

    tidy, unusable = columns.tidy_names(columns.text(column))
    if key in fields.COMMON_WORDS:
        _report(rows, layout, key, unusable, "bad_name", detail)
    else:
        rows.refuse(unusable, "bad_name", detail)
    return tidy


def _sentence(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text[:LONGEST_TEXT]).split())


def _limits(rows: Rows, layout: Layout, found: list[Outcomes]) -> Extras:
    """`lsl`, `usl` and `nominal`, with tolerances turned into limits."""
    given = {key: rows.get(layout.sources.get(key)) for key in (*fields.LIMITS, *fields.TOLERANCES)}
    if all(column is None for column in given.values()):
        return {}
    measured = rows_with(rows, found, TRACK_KIND == Kind.VALUE)
    read = {key: _limit(rows, layout, key, column, measured) for key, column in given.items() if column is not None}
    absent = np.full(rows.size, np.nan)
    limits = {key: read.get(key, absent) for key in fields.LIMITS}
    for key in read.keys() & fields.TOLERANCES.keys():
        limit, sign = fields.TOLERANCES[key]
        limits[limit] = _exact_sums(limits["nominal"], sign * read[key])
        lacking = np.isnan(limits["nominal"]) & ~np.isnan(read[key])
        _report(rows, layout, key, lacking, "missing_field", lambda _: "a tolerance needs a `nominal`")
    lsl, usl = limits["lsl"], limits["usl"]
    if (crossed := lsl >= usl).any():
        hint = (
            "; for a lower tolerance written without its sign, use minus_tolerance" if "lower_tolerance" in read else ""
        )
        key = "usl" if "lsl" in layout.lenient else "lsl"
        _report(rows, layout, key, crossed, "bad_value", lambda at: f"lsl {lsl[at]} is not below usl {usl[at]}{hint}")
        limits |= {"lsl": np.where(crossed, np.nan, lsl), "usl": np.where(crossed, np.nan, usl)}
    there = {key: within(values, fields.READING) for key, values in limits.items()}
    return {key: where(there[key], values) for key, values in limits.items() if there[key].any()}


def _limit(rows: Rows, layout: Layout, key: str, column: Column, measured: Mask) -> NDArray[np.float64]:
    values, there = columns.numbers(column)
    sound, source = within(values, fields.READING), layout.sources[key]

    def detail(row: int) -> str:
        return f"{source} is {why_not(column, row, fields.READING, key, source)}"

    _report(rows, layout, key, measured & there & ~sound, "bad_value", detail)
    return np.where(measured & sound, values, np.nan)


def _exact_sums(nominal: NDArray[np.float64], tolerance: NDArray[np.float64]) -> NDArray[np.float64]:
    """Added as decimals: in binary 0.7 + 0.1 is under 0.8, and a reading of 0.8 would be out of specification."""
    pairs, which = np.unique(nominal + 1j * tolerance, return_inverse=True)
    return np.array([float(Decimal(repr(pair.real)) + Decimal(repr(pair.imag))) for pair in pairs.tolist()])[which]


def _factors(rows: Rows, layout: Layout) -> Extras:
    found = [one for some in entries(rows, layout, "factors") for one in _usable_factors(rows, layout, some)]
    if not found:
        return {}
    crowded = np.bincount(np.concatenate([one.row for one in found]), minlength=rows.size) > MOST_FACTORS
    _report(rows, layout, "factors", crowded, "too_large", lambda _: f"`factors` has over {MOST_FACTORS} entries")
    if crowded.any():
        found = [_Factor(name, row[~crowded[row]], values.filter(~crowded[row])) for name, row, values in found]
    by_name: dict[str, list[_Factor]] = {}
    for one in sorted(found, key=lambda one: -len(one.row))[:MOST_FACTOR_NAMES]:
        if len(one.row):
            by_name.setdefault(fields.FACTOR + one.name, []).append(one)
    return {key: _by_row(by_name[key], rows.size) for key in sorted(by_name)}


def _by_row(entries: list[_Factor], size: int) -> Column:
    """Where two spellings of a name give a row two values, the later one counts."""
    row = np.concatenate([one.row for one in entries])
    values = pa.concat_arrays([one.values for one in entries])
    index = np.full(size, -1)
    index[row] = np.arange(len(row))
    return values if np.array_equal(index, np.arange(len(row))) else values.take(where(index >= 0, index))


def _usable_factors(rows: Rows, layout: Layout, some: Entries) -> Iterator[_Factor]:
    """The entries that have both a name and a value, by name."""
    coded = columns.Coded.of(some.values)
    names, (values, unusable) = columns.tidy_names(some.names.texts)[0], columns.tidy_names(coded.texts)
    is_name, is_value = columns.filled(names), columns.filled(values)
    if len(names) == 1 and is_name.all() and is_value.all():  # the usual case: one name, and a value in every row
        yield _Factor(names[0].as_py(), some.row, values.take(coded.codes))
        return
    named, there = is_name[some.names.codes], is_value[coded.codes]

    def detail(item: int) -> str:
        rule = f"a factor's name and value are text or numbers of 1 to {LONGEST_NAME} characters"
        return f"the factor {shown(some.name(item))} is {shown_at(some.values, item)}; {rule}{_STILL_COUNTS}"

    if "factors" not in layout.lenient and (faulty := unusable[coded.codes] | (there & ~named)).any():
        rows.report(np.flatnonzero(faulty), some.row, "bad_name", detail)
    items = np.flatnonzero(named & there)
    items = items[np.argsort(some.names.codes[items], kind="stable")]
    for same in np.split(items, np.flatnonzero(np.diff(some.names.codes[items])) + 1) if len(items) else ():
        yield _Factor(names[some.names.codes[same[0]]].as_py(), some.row[same], values.take(coded.codes[same]))
