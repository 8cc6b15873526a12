"""The one way from rows to events, for Kafka and files alike: filter, validate, name and time them."""

from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.events import NO_TIME, Events, Refusal, Subject
from monitor.events.fields import EXTRAS
from monitor.events.limits import LONGEST_NAME, LONGEST_TEXT
from monitor.events.mapping import Condition, FieldSource, Layout, Time, word, words
from monitor.events.validation import columns
from monitor.events.validation.assemble import merge, subjects_of
from monitor.events.validation.columns import Coded, Column, Mask, shown_at
from monitor.events.validation.outcomes import read_numbers, read_outcomes
from monitor.events.validation.rows import Rows, Table
from monitor.events.validation.times import read_times


class Parsed(NamedTuple):
    events: Events
    refused: list[Refusal]  # in order, at most one a message; its other units or readings may still be events
    skipped: int  # left out on purpose, by the mapping's filters


def build(table: Table, layout: Layout) -> Parsed:
    """Each event's `position`, like each refusal's `at`, is its row's origin."""
    rows = Rows(table)
    _filter(rows, layout)
    names = {key: _names(rows, layout.sources.get(key)) for key in Subject._fields}
    absent = ~_has_name(names["machine"], rows.size)
    rows.refuse(absent, "missing_field", f"no machine is named: {layout.sources['machine']} has no value")
    time = _times(rows, cast(Time | None, layout.sources.get("time")))
    extras = _extras(rows, layout)
    found = read_outcomes(rows, layout)
    if not rows.live.any() or not found:
        return Parsed(Events.of([], []), rows.refused, rows.skipped)

    row, kind, amount, outcome, characteristic = merge(found, rows.live, names["characteristic"])
    by_event = {key: coded and Coded(coded.codes[row], coded.texts) for key, coded in names.items()}
    subject, subjects = subjects_of(list({**by_event, "characteristic": characteristic}.values()))
    extras = {key: values[row] for key, values in extras.items()}
    received = np.zeros(len(kind), np.int64)
    events = Events(subjects, subject, kind, amount, outcome, time[row], received, table.origin[row], extras)
    return Parsed(events, rows.refused, rows.skipped)


def _filter(rows: Rows, layout: Layout) -> None:
    for condition in layout.skip:
        rows.skip(_meets(rows, condition)[0])
    tested = [(condition, *_meets(rows, condition)) for condition in layout.only]
    for _, met, absent in tested:
        rows.skip(~met & ~absent)
    # Were these skipped as well, one mistyped path would drop the whole input in silence.
    for condition, _, absent in tested:
        rows.refuse(absent, "missing_field", f"{condition} has no value, and `only` needs it; a default would do")


def _meets(rows: Rows, condition: Condition) -> tuple[Mask, Mask]:
    """Where the condition holds, and where it fails for want of a value."""
    column, wanted = rows.get(condition), words(condition.among)
    coded = Coded.of(pa.nulls(rows.size, pa.string()) if column is None else column)
    met = coded.look_up(lambda text: word(text[:LONGEST_TEXT]) in wanted, bool)
    return met, ~met & ~columns.filled(coded.texts)[coded.codes]


def _names(rows: Rows, source: FieldSource | None) -> Coded | None:
    if (column := rows.get(source)) is None:
        return None
    coded = Coded.of(column)
    tidy, unusable = columns.tidy_names(coded.texts)
    if unusable.any():
        _refuse_names(rows, unusable[coded.codes], source, column)
    if column.type == pa.string() and not column.null_count and tidy.equals(coded.texts):
        return coded
    return Coded(coded.codes, tidy).distinct()  # two spellings may have become one name


def _refuse_names(rows: Rows, which: Mask, source: FieldSource | None, column: Column) -> None:
    rule = f"a name is text of at most {LONGEST_NAME} characters, with no control character"
    rows.refuse(which, "bad_name", lambda row: f"{source} is {shown_at(column, row)}; {rule}")


def _has_name(names: Coded | None, size: int) -> Mask:
    if names is None:
        return np.zeros(size, bool)
    named = pc.binary_length(names.texts).to_numpy() > 0
    return np.ones(size, bool) if named.all() else named[names.codes]


def _times(rows: Rows, how: Time | None) -> NDArray[np.int64]:
    if how is None or (column := rows.get(how)) is None:
        return np.full(rows.size, NO_TIME)
    times, there = read_times(column, how)
    if how.format or how.unit:
        fix = (
            f"it must be a time from 1900 to 2199 in the {'format' if how.format else 'unit'} {how.format or how.unit}"
        )
    else:
        fix = "write it like 2027-01-02T08:00:00Z, or give [input] time a format or a unit, or set time = false"
    rows.refuse(there & (times == NO_TIME), "bad_time", lambda row: f"{how} is {shown_at(column, row)}; {fix}")
    return times


def _extras(rows: Rows, layout: Layout) -> dict[str, NDArray[np.object_]]:
    """The extra fields that some row has, by row, with None where a row has none."""
    extras = {}
    for key, form in EXTRAS.items():
        if form == "number":
            if (found := read_numbers(rows, layout, key)) and found[1].any():
                extras[key] = np.where(found[1], found[0].astype(np.int64).astype(object), np.array(None))
        elif (column := rows.get(layout.sources.get(key))) is not None:
            texts = (
                columns.by_distinct(columns.text(column), _sentence) if form == "free text" else columns.text(column)
            )
            tidy, unusable = columns.tidy_names(texts.fill_null("") if texts.null_count else texts)
            _refuse_names(rows, unusable, layout.sources[key], column)
            if (there := pc.binary_length(tidy).to_numpy() > 0).any():
                extras[key] = (tidy if there.all() else pc.if_else(there, tidy, None)).to_numpy(zero_copy_only=False)
    return extras


def _sentence(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text[:LONGEST_NAME]).split())
