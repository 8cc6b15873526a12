"""What each row reports: a result, counts, defects, readings or an action."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import LARGEST_COUNT
from monitor.core.kinds import ACTIONS, Kind
from monitor.events.fields import COUNTS, NUMBERS, OUTCOMES, READING
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping import FieldSource, Layout, Result, word, words
from monitor.events.validation import columns
from monitor.events.validation.columns import Coded, Column, Mask, shown, shown_at
from monitor.events.validation.rows import Rows

PASSES = ("pass", "ok", "good", "passed")
FAILS = ("fail", "nok", "bad", "failed", "not ok", "ng")
_ABSENT, _UNKNOWN = -1, -2


class Outcomes(NamedTuple):
    """Events of one form. A field is an array by event, or one value for all."""

    row: NDArray[np.int64]
    kind: Any
    amount: Any
    outcome: Any
    characteristic: Coded | None = None


def read_outcomes(rows: Rows, layout: Layout) -> list[Outcomes]:
    """Refuses the rows whose outcome is unusable. Those may still be among the events: see `rows.live`."""
    parts = [*_results(rows, layout), *_counts(rows, layout)]
    _refuse_overlap(rows, parts, "both a result and counts, which would count the parts twice")
    found = [*parts, *_defects(rows, layout), *_value(rows, layout), *_values(rows, layout)]
    for actions in _actions(rows, layout):
        for other in found:
            _refuse_overlap(rows, [actions, other], "both an action and an inspection")
        found = [*found, actions]
    keys = [str(layout.sources[key]) for key in (*OUTCOMES, "action") if key in layout.sources and key != "units"]
    expected = ", ".join([*keys, *map(str, layout.readings.values())])
    rows.refuse(~_reported(rows, found), "missing_field", f"nothing is reported: no value in any of {expected}")
    return found


def read_numbers(rows: Rows, layout: Layout, key: str, among: Mask | None = None) -> tuple[NDArray, Mask] | None:
    """A key's numbers, and the rows that give one. Refuses those that break the key's rule."""
    column = rows.get(layout.sources.get(key))
    if column is None:
        return None
    reason, lowest, highest, whole, rule = NUMBERS[key]
    values, there = columns.numbers(column)
    there = there if among is None else there & among
    sound = (values >= lowest) & (values <= highest)
    if whole:
        sound &= values == np.floor(values)
    rows.refuse(
        there & ~sound, reason, lambda row: f"{layout.sources[key]} is {shown_at(column, row)}; it must be {rule}"
    )
    return np.where(sound, values, 0.0), there


def _reported(rows: Rows, found: list[Outcomes]) -> Mask:
    reported = np.zeros(rows.size, bool)
    for outcomes in found:
        reported[outcomes.row] = True
    return reported


def _refuse_overlap(rows: Rows, pair: list[Outcomes], what: str) -> None:
    if len(pair) == 2:
        both = _reported(rows, pair[:1]) & _reported(rows, pair[1:])
        rows.refuse(both, "conflict", f"the event holds {what}; send them apart, or name one in [input]")


def _where(there: Mask, kind: Any, amount: Any, outcome: Any) -> Outcomes:
    if not there.all():
        kind, amount, outcome = (x[there] if isinstance(x, np.ndarray) else x for x in (kind, amount, outcome))
    return Outcomes(np.flatnonzero(there), kind, amount, outcome)


def _keywords(column: Column, meanings: dict[str, int]) -> NDArray[np.int8]:
    meanings = {"": _ABSENT, **meanings}
    return Coded.of(column).look_up(lambda text: meanings.get(word(text[: LONGEST_NAME + 1]), _UNKNOWN), np.int8)


def _results(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    source = cast(Result, layout.sources.get("result"))
    if (column := rows.get(source)) is None:
        return
    passes, fails = sorted(words(source.passes)) or PASSES, sorted(words(source.fails)) or FAILS
    failed = _keywords(column, dict.fromkeys(passes, 0) | dict.fromkeys(fails, 1))
    fix = (
        f"is neither a pass ({', '.join(passes)}) nor a failure ({', '.join(fails)}); if it is one, list it in "
        "[input] result = { pass = [...], fail = [...] }"
    )
    rows.refuse(failed == _UNKNOWN, "bad_result", lambda row: f"{source}: {shown_at(column, row)} {fix}")
    yield _where(failed >= 0, Kind.COUNT, 1, failed)


def _actions(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    source = layout.sources.get("action")
    if (column := rows.get(source)) is None:
        return
    kind = _keywords(column, dict(ACTIONS))
    fix = f"use {', '.join(ACTIONS)}, or set action = false in [input] if the field means something else"
    rows.refuse(kind == _UNKNOWN, "bad_action", lambda row: f"{source} is {shown_at(column, row)}; {fix}")
    yield _where(kind >= 0, kind, 0, 0)


def _counts(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    keys = [key for key in COUNTS if key in layout.sources]
    read = {key: found for key in keys if (found := read_numbers(rows, layout, key))}
    if not read:
        return
    there = np.logical_or.reduce([given for _, given in read.values()])
    for key in keys if len(keys) == 2 else ("inspected", "defective"):
        blank = there & ~read[key][1] if key in read else there
        rows.refuse(blank, "missing_field", f"{layout.sources.get(key, key)} has no value; a blank is not taken for 0")
    if len(read) == 2:
        inspected, defective = _inspected_and_defective({key: values for key, (values, _) in read.items()})
        wrong = there & ((defective < 0) | (defective > inspected) | (inspected > LARGEST_COUNT))
        rows.refuse(wrong, "bad_count", lambda row: _impossible(inspected[row], defective[row]))
        yield _where(there, _kind_of_count(rows, layout, there), inspected, defective)


def _kind_of_count(rows: Rows, layout: Layout, counted: Mask) -> NDArray | int:
    if (column := rows.get(layout.sources.get("totals"))) is None:
        return Kind.COUNT
    running = _keywords(column, {"true": 1, "false": 0})
    fix = "`totals` is true for running counters, else false; if it means something else, set totals = false in [input]"
    rows.refuse(counted & (running == _UNKNOWN), "bad_count", fix)
    return np.where(running == 1, Kind.TOTALS, Kind.COUNT)


def _inspected_and_defective(counts: dict[str, NDArray]) -> tuple[NDArray, NDArray]:
    if "inspected" not in counts:
        return counts["good"] + counts["defective"], counts["defective"]
    if "fraction" in counts:
        return counts["inspected"], np.rint(counts["fraction"] * counts["inspected"])
    return counts["inspected"], counts["inspected"] - counts["good"] if "good" in counts else counts["defective"]


def _impossible(inspected: float, defective: float) -> str:
    rule = f"defective parts number from 0 up to those inspected, and those at most {LARGEST_COUNT:.0e}"
    return f"{defective:.0f} defective of {inspected:.0f} inspected: {rule}"


def _defects(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    if not (found := read_numbers(rows, layout, "defects")):
        return
    defects, there = found
    given = read_numbers(rows, layout, "units", there)
    units, measured = given or (np.ones(rows.size), np.zeros(rows.size, bool))
    if (given and rows.table.has_header) or ("units" in layout.sources and "units" not in layout.assumed):
        rows.refuse(there & ~measured, "missing_field", f"{layout.sources['units']} has no value beside the defects")
    yield _where(there, Kind.DEFECTS, np.where(measured, units, 1.0), defects)


def _value(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    if found := read_numbers(rows, layout, "value"):
        yield _where(found[1], Kind.VALUE, 1, found[0])


def _values(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    for name, source in layout.readings.items():
        if (column := rows.get(source)) is not None:
            yield _readings(rows, np.arange(rows.size), Coded(np.zeros(rows.size, np.int32), pa.array([name])), column)
    if (field := layout.sources.get("values", FieldSource()).field) and (pairs := rows.table.pairs(field)):
        yield _readings(rows, pairs[0], Coded.of(pairs[1]), pairs[2])


def _readings(rows: Rows, row: NDArray[np.int64], names: Coded, column: Column) -> Outcomes:
    """The usable readings. An unusable one is reported without dropping the other readings of its row."""
    values, there = columns.numbers(column)
    tidy, _ = columns.tidy_names(names.texts)
    named, sound = columns.filled(tidy)[names.codes], np.abs(values) <= READING.highest

    def name(item: int) -> str:
        return shown(names.texts[names.codes[item]].as_py())

    def bad_name(item: int) -> str:
        return f"{name(item)} cannot name a characteristic: use 1 to {LONGEST_NAME} characters, none a control"

    def bad_value(item: int) -> str:
        return f"the reading of {name(item)} is {shown_at(column, item)}; it must be {READING.described}"

    if not (usable := named & sound).all():
        rows.report(np.flatnonzero(there & ~named), row, "bad_name", bad_name)
        rows.report(np.flatnonzero(there & ~sound), row, "bad_value", bad_value)
    return Outcomes(row[usable], Kind.VALUE, 1, values[usable], Coded(names.codes[usable], tidy))
