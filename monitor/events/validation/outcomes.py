"""What each row reports: a result, counts, defects, readings or an action."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import LARGEST_COUNT, LARGEST_VALUE
from monitor.core.kinds import ACTIONS, Kind
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping.plan import COUNTS, OUTCOMES, Plan
from monitor.events.mapping.source import Result, Source, word, words
from monitor.events.validation import columns
from monitor.events.validation.columns import Coded, Column, Mask, shown, shown_at
from monitor.events.validation.rows import Rows

PASSES = ("pass", "ok", "good", "passed")
FAILS = ("fail", "nok", "bad", "failed", "not ok", "ng")
_ABSENT, _UNKNOWN = -1, -2

# What a number must be: the reason for refusing it, the lowest, the highest, whether whole, and the same in words.
_COUNT = ("bad_count", 0, LARGEST_COUNT, True, f"a whole number from 0 to {LARGEST_COUNT:.0e}")
_READING = ("bad_value", -LARGEST_VALUE, LARGEST_VALUE, False, f"a number of size {LARGEST_VALUE:.0e} or less")
_RULES = {
    "fraction": ("bad_count", 0, 1, False, "a number from 0 to 1"),
    "units": ("bad_count", 1 / LARGEST_COUNT, LARGEST_COUNT, False, f"a number above 0, up to {LARGEST_COUNT:.0e}"),
    "lot_size": ("bad_count", 1, LARGEST_COUNT, True, f"a whole number from 1 to {LARGEST_COUNT:.0e}"),
    "value": _READING,
}


class Outcomes(NamedTuple):
    """Events of one form. A field is an array by event, or one value for all."""

    row: NDArray[np.int64]
    kind: Any
    amount: Any
    outcome: Any
    characteristic: Coded | None = None


def read_outcomes(rows: Rows, plan: Plan) -> list[Outcomes]:
    """Refuses the rows whose outcome is unusable. Those may still be among the events: see `rows.live`."""
    parts = [*_results(rows, plan), *_counts(rows, plan)]
    _refuse_overlap(rows, parts, "both a result and counts, which would count the parts twice")
    found = [*parts, *_defects(rows, plan), *_value(rows, plan), *_values(rows, plan)]
    for actions in _actions(rows, plan):
        for other in found:
            _refuse_overlap(rows, [actions, other], "both an action and an inspection")
        found = [*found, actions]
    keys = [str(plan.sources[key]) for key in (*OUTCOMES, "action") if key in plan.sources and key != "units"]
    expected = ", ".join([*keys, *map(str, plan.readings.values())])
    rows.refuse(~_reported(rows, found), "missing_field", f"nothing is reported: no value in any of {expected}")
    return found


def read_numbers(rows: Rows, plan: Plan, key: str, among: Mask | None = None) -> tuple[NDArray, Mask] | None:
    """A key's numbers, and the rows that give one. Refuses those that break the key's rule."""
    column = rows.get(plan.sources.get(key))
    if column is None:
        return None
    reason, lowest, highest, whole, rule = _RULES.get(key, _COUNT)
    values, there = columns.numbers(column)
    there = there if among is None else there & among
    sound = (values >= lowest) & (values <= highest)
    if whole:
        sound &= values == np.floor(values)
    source = str(plan.sources[key])
    rows.refuse(there & ~sound, reason, lambda row: f"{source} is {shown_at(column, row)}; it must be {rule}")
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


def _results(rows: Rows, plan: Plan) -> Iterator[Outcomes]:
    source = cast(Result, plan.sources.get("result"))
    if (column := rows.get(source)) is None:
        return
    passes, fails = sorted(words(source.passes)) or PASSES, sorted(words(source.fails)) or FAILS
    failed = _keywords(column, dict.fromkeys(passes, 0) | dict.fromkeys(fails, 1))
    mend = f"is neither a pass ({', '.join(passes)}) nor a failure ({', '.join(fails)}); if it is one, list it in "
    mend += "[input] result = { pass = [...], fail = [...] }"
    rows.refuse(failed == _UNKNOWN, "bad_result", lambda row: f"{source}: {shown_at(column, row)} {mend}")
    yield _where(failed >= 0, Kind.COUNT, 1, failed)


def _actions(rows: Rows, plan: Plan) -> Iterator[Outcomes]:
    source = plan.sources.get("action")
    if (column := rows.get(source)) is None:
        return
    kind = _keywords(column, dict(ACTIONS))
    mend = f"use {', '.join(ACTIONS)}, or set action = false in [input] if the field means something else"
    rows.refuse(kind == _UNKNOWN, "bad_action", lambda row: f"{source} is {shown_at(column, row)}; {mend}")
    yield _where(kind >= 0, kind, 0, 0)


def _counts(rows: Rows, plan: Plan) -> Iterator[Outcomes]:
    keys = [key for key in COUNTS if key in plan.sources]
    read = {key: found for key in keys if (found := read_numbers(rows, plan, key))}
    if not read:
        return
    there = np.logical_or.reduce([given for _, given in read.values()])
    for key in keys if len(keys) == 2 else ("inspected", "defective"):
        blank = there & ~read[key][1] if key in read else there
        rows.refuse(blank, "missing_field", f"{plan.sources.get(key, key)} has no value; a blank is not taken for 0")
    if len(read) == 2:
        inspected, defective = _inspected_and_defective({key: values for key, (values, _) in read.items()})
        wrong = there & ((defective < 0) | (defective > inspected) | (inspected > LARGEST_COUNT))
        rows.refuse(wrong, "bad_count", lambda row: _impossible(inspected[row], defective[row]))
        yield _where(there, _kind_of_count(rows, plan, there), inspected, defective)


def _kind_of_count(rows: Rows, plan: Plan, counted: Mask) -> NDArray | int:
    if (column := rows.get(plan.sources.get("totals"))) is None:
        return Kind.COUNT
    running = _keywords(column, {"true": 1, "false": 0})
    mend = (
        "`totals` is true for running counters, else false; if it means something else, set totals = false in [input]"
    )
    rows.refuse(counted & (running == _UNKNOWN), "bad_count", mend)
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


def _defects(rows: Rows, plan: Plan) -> Iterator[Outcomes]:
    if not (found := read_numbers(rows, plan, "defects")):
        return
    defects, there = found
    given = read_numbers(rows, plan, "units", there)
    units, measured = given or (np.ones(rows.size), np.zeros(rows.size, bool))
    if (given and rows.table.has_header) or ("units" in plan.sources and "units" not in plan.assumed):
        rows.refuse(there & ~measured, "missing_field", f"{plan.sources['units']} has no value beside the defects")
    yield _where(there, Kind.DEFECTS, np.where(measured, units, 1.0), defects)


def _value(rows: Rows, plan: Plan) -> Iterator[Outcomes]:
    if found := read_numbers(rows, plan, "value"):
        yield _where(found[1], Kind.VALUE, 1, found[0])


def _values(rows: Rows, plan: Plan) -> Iterator[Outcomes]:
    for name, source in plan.readings.items():
        if (column := rows.get(source)) is not None:
            yield _readings(rows, np.arange(rows.size), Coded(np.zeros(rows.size, np.int32), pa.array([name])), column)
    if (field := plan.sources.get("values", Source()).field) and (pairs := rows.table.pairs(field)):
        yield _readings(rows, pairs[0], Coded.of(pairs[1]), pairs[2])


def _readings(rows: Rows, row: NDArray[np.int64], names: Coded, column: Column) -> Outcomes:
    """One broken gauge is reported, and the row's other readings still count."""
    values, there = columns.numbers(column)
    tidy, _ = columns.tidy_names(names.texts)
    named, sound = columns.filled(tidy)[names.codes], np.abs(values) <= LARGEST_VALUE

    def name(item: int) -> str:
        return shown(names.texts[names.codes[item]].as_py())

    def bad_name(item: int) -> str:
        return f"{name(item)} cannot name a characteristic: use 1 to {LONGEST_NAME} characters, none a control"

    def bad_value(item: int) -> str:
        return f"the reading of {name(item)} is {shown_at(column, item)}; it must be {_READING[-1]}"

    if not (usable := named & sound).all():
        rows.report(np.flatnonzero(there & ~named), row, "bad_name", bad_name)
        rows.report(np.flatnonzero(there & ~sound), row, "bad_value", bad_value)
    return Outcomes(row[usable], Kind.VALUE, 1, values[usable], Coded(names.codes[usable], tidy))
