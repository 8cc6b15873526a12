"""The outcomes that are measured: one reading, several by characteristic, and subgroups."""

from collections.abc import Iterator

import numpy as np

from monitor.core.extras import flag, where
from monitor.core.kinds import Kind
from monitor.events.fields import READING
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping import Layout
from monitor.events.validation import columns
from monitor.events.validation.columns import Coded, Mask, shown
from monitor.events.validation.entries import Entries, entries
from monitor.events.validation.numbers import read_numbers, readings, why_not, within
from monitor.events.validation.outcomes import Outcomes
from monitor.events.validation.rows import Rows


def read_readings(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    source = layout.sources.get("value")
    if (column := rows.get(source)) is not None:
        values, there, below = readings(column)
        unusable = there & ~within(values, READING)
        rows.refuse(unusable, "bad_value", lambda row: f"{source} is {why_not(column, row, READING, 'value', source)}")
        yield Outcomes.where(there, Kind.VALUE, 1, values, below=flag(below))
    for key in ("values", "subgroup"):
        for some in entries(rows, layout, key):
            yield _several(rows, key, some)


def _several(rows: Rows, key: str, some: Entries) -> Outcomes:
    """The usable readings. An unusable one is reported without dropping the other readings of its row."""
    values, there, below = readings(some.values)
    tidy, _ = columns.tidy_names(some.names.texts)
    named, sound = columns.filled(tidy)[some.names.codes], within(values, READING)

    def bad_name(item: int) -> str:
        return f"{shown(some.name(item))} cannot name a reading: use 1 to {LONGEST_NAME} characters, none a control"

    def bad_value(item: int) -> str:
        why = why_not(some.values, item, READING, f"{key}.NAME", some.source)
        return f"the reading of {shown(some.name(item))} is {why}"

    if not (usable := named & sound).all():
        rows.report(np.flatnonzero(there & ~named), some.row, "bad_name", bad_name)
        rows.report(np.flatnonzero(there & ~sound), some.row, "bad_value", bad_value)
    names = Coded(some.names.codes[usable], tidy)
    found = Outcomes.where(usable, Kind.VALUE, 1, values, below=flag(below))._replace(row=some.row[usable])
    return found._replace(characteristic=names) if key == "values" else found._replace(member=names)


def read_summaries(rows: Rows, layout: Layout, reported: Mask) -> Iterator[Outcomes]:
    """Subgroups as size, mean and deviation. Unless `[input]` names them, they are read only where nothing else is."""
    is_named = not layout.lenient >= {"sample_size", "sample_mean"}
    if not (means := read_numbers(rows, layout, "sample_mean", None if is_named else ~reported)):
        return
    sizes = read_numbers(rows, layout, "sample_size", means.there)
    unsized = means.there & ~sizes.there if sizes else means.there
    rows.refuse(unsized, "missing_field", f"{layout.sources.get('sample_size')} has no value beside the mean")
    if sizes:
        spread = read_numbers(rows, layout, "sample_sd", means.there & (sizes.values > 1))
        deviations = where(spread.there, spread.values) if spread else None
        yield Outcomes.where(means.there, Kind.SUBGROUP, sizes.values, means.values, sample_sd=deviations)
