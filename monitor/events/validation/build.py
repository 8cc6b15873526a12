"""The one way from rows to events, for Kafka and files alike: filter, validate, name and time them."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from monitor.core.events import NO_TIME, Events, Refusal, Subject
from monitor.core.extras import Extras, taken
from monitor.core.kinds import ACTIONS, TRACK_KIND, Kind
from monitor.events.fields import LIMITS, OUTCOMES
from monitor.events.limits import LONGEST_NAME, LONGEST_TEXT
from monitor.events.mapping import Condition, FieldSource, Layout, Time, word, words
from monitor.events.validation import columns
from monitor.events.validation.assemble import merge, subjects_of
from monitor.events.validation.columns import NAME_RULE, UNKNOWN, Coded, Mask, keywords, shown_at
from monitor.events.validation.counts import read_counts, read_defects, read_results
from monitor.events.validation.extras import read_extras
from monitor.events.validation.measurements import read_readings, read_summaries
from monitor.events.validation.outcomes import Outcomes, rows_with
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
    found = _outcomes(rows, layout)
    extras = read_extras(rows, layout, found)
    if not rows.live.any() or not found:
        return Parsed(Events.of([], []), rows.refused, rows.skipped)

    found = [outcomes._replace(extras=outcomes.extras | _own(outcomes, extras, layout)) for outcomes in found]
    row, kind, amount, outcome, own, characteristic, _ = merge(found, rows.live, names["characteristic"])
    by_event = {key: coded and Coded(coded.codes[row], coded.texts) for key, coded in names.items()}
    subject, subjects = subjects_of(list({**by_event, "characteristic": characteristic}.values()))
    if extras and not (len(row) == rows.size and (np.diff(row) == 1).all()):
        extras = taken(extras, row)
    extras |= own
    received = np.zeros(len(kind), np.int64)
    events = Events(subjects, subject, kind, amount, outcome, time[row], received, table.origin[row], extras)
    return Parsed(events, rows.refused, rows.skipped)


def _outcomes(rows: Rows, layout: Layout) -> list[Outcomes]:
    """What each row reports. Refuses the rows whose outcome is unusable, which may still be among the events."""
    parts = [*read_results(rows, layout), *read_counts(rows, layout)]
    if len(parts) == 2:
        _refuse_overlap(rows, parts[:1], parts[1:], "both a result and counts, which would count the parts twice")
    found = [*parts, *read_defects(rows, layout), *read_readings(rows, layout)]
    actions = list(_actions(rows, layout))
    found += read_summaries(rows, layout, rows_with(rows, found + actions))
    if actions:
        _refuse_overlap(rows, actions, found, "both an action and an inspection")
    if (silent := ~rows_with(rows, found + actions)).any():
        keys = [key for key in (*OUTCOMES, "action") if key not in ("units", "sample_size", "sample_sd")]
        expected = ", ".join(str(where) for key in keys if (where := layout.sources.get(key) or layout.groups.get(key)))
        rows.refuse(silent, "missing_field", f"nothing is reported: no value in any of {expected}")
    return found + actions


def _refuse_overlap(rows: Rows, some: list[Outcomes], others: list[Outcomes], what: str) -> None:
    both = rows_with(rows, some) & rows_with(rows, others)
    rows.refuse(both, "conflict", f"the event holds {what}; send them apart, or name one in [input]")


def _actions(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    source = layout.sources.get("action")
    if (column := rows.get(source)) is None:
        return
    kind = keywords(column, dict(ACTIONS))
    fix = f"use {', '.join(ACTIONS)}, or set action = false in [input] if the field means something else"
    rows.refuse(kind == UNKNOWN, "bad_action", lambda row: f"{source} is {shown_at(column, row)}; {fix}")
    yield Outcomes.where(kind >= 0, kind, 0, 0)


def _own(outcomes: Outcomes, extras: Extras, layout: Layout) -> Extras:
    """The row's extras that differ between the events of one row: limits, and a subgroup's ids."""
    own = {}
    for key in sorted(extras.keys() & LIMITS):
        # One pair of limits can hardly be meant for several characteristics, unless the mapping says so.
        is_meant = not (outcomes.characteristic and key in layout.lenient)
        is_reading = np.full(len(outcomes.row), is_meant & (TRACK_KIND[outcomes.kind] == Kind.VALUE))
        own[key] = pc.if_else(is_reading, extras[key].take(outcomes.row), None)
    if "id" in extras and "subgroup" in layout.groups:
        own["id"] = extras["id"].take(outcomes.row)
        if outcomes.member:  # or all but the first reading would be repeats
            pairs = zip(own["id"].to_pylist(), outcomes.member.look_up(str, object), strict=True)
            own["id"] = pa.array([name and _id(name, member) for name, member in pairs], pa.string())
    return own


def _id(name: str, member: str) -> str:
    joined = f"{name}/{member}"
    return joined if len(joined) <= LONGEST_NAME else xxhash.xxh3_128_hexdigest(joined.encode())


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
        rows.refuse(unusable[coded.codes], "bad_name", lambda row: f"{source} is {shown_at(column, row)}; {NAME_RULE}")
    if column.type == pa.string() and not column.null_count and tidy.equals(coded.texts):
        return coded
    return Coded(coded.codes, tidy).distinct()  # two spellings may have become one name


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
