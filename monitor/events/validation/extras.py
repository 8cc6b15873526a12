"""The fields that go with an outcome: ids, lots, texts, specification limits and factors.

A fault in a field that decides how an event counts, such as its `id`, refuses the event. A fault in one that only
describes it is reported, and the event counts without the field.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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

Extras: TypeAlias = dict[str, NDArray[np.object_]]  # by row, with None where a row has none
_STILL_COUNTS = "; the event counts without it"


def read_extras(rows: Rows, layout: Layout, found: list[Outcomes]) -> Extras:
    """The extra fields that some row has."""
    extras = {}
    if (sizes := read_numbers(rows, layout, "lot_size")) and sizes.there.any():
        extras["lot_size"] = columns.objects(sizes.values.astype(np.int64), sizes.there)
    texts = dict(_texts(rows, layout, found))
    return texts | extras | _limits(rows, layout, found) | _factors(rows, layout)


def _report(rows: Rows, layout: Layout, key: str, which: Mask, reason: str, detail: Callable[[int], str]) -> None:
    if key not in layout.lenient and which.any():
        rows.report(np.flatnonzero(which), None, reason, lambda row: detail(row) + _STILL_COUNTS)


def _texts(rows: Rows, layout: Layout, found: list[Outcomes]) -> Iterator[tuple[str, NDArray[np.object_]]]:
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
            yield key, (texts if there.all() else pc.if_else(there, texts, None)).to_numpy(zero_copy_only=False)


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
    return {key: columns.objects(values, there[key]) for key, values in limits.items() if there[key].any()}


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
    usable = [_usable_factors(rows, layout, some) for some in entries(rows, layout, "factors")]
    if not usable:
        return {}
    row = np.concatenate([part[0] for part in usable])
    names = columns.Coded.of(pa.concat_arrays([part[1] for part in usable]))
    values = pa.concat_arrays([part[2] for part in usable]).to_numpy(zero_copy_only=False)
    crowded = np.bincount(row, minlength=rows.size) > MOST_FACTORS
    _report(rows, layout, "factors", crowded, "too_large", lambda _: f"`factors` has over {MOST_FACTORS} entries")
    codes = np.where(crowded[row], len(names.texts), names.codes)
    uses = np.bincount(codes, minlength=len(names.texts) + 1)[:-1]
    extras = {}
    for code in np.sort(np.argsort(-uses, kind="stable")[: min(MOST_FACTOR_NAMES, np.count_nonzero(uses))]):
        column, items = np.full(rows.size, None), codes == code
        column[row[items]] = values[items]
        extras[fields.FACTOR + names.texts[code].as_py()] = column
    return extras


def _usable_factors(rows: Rows, layout: Layout, some: Entries) -> tuple[NDArray[np.int64], Column, Column]:
    """The row, name and value of each entry that has both a name and a value."""
    names, _ = columns.tidy_names(some.names.texts)
    values, unusable = columns.tidy_names(columns.text(some.values))
    named, there = columns.filled(names)[some.names.codes], columns.filled(values)

    def detail(item: int) -> str:
        rule = f"a factor's name and value are text or numbers of 1 to {LONGEST_NAME} characters"
        return f"the factor {shown(some.name(item))} is {shown_at(some.values, item)}; {rule}{_STILL_COUNTS}"

    if "factors" not in layout.lenient:
        rows.report(np.flatnonzero(unusable | (there & ~named)), some.row, "bad_name", detail)
    usable = named & there
    return some.row[usable], names.take(some.names.codes[usable]), values.filter(usable)
