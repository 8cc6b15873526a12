"""The outcomes that are counted: a part's result, counts of parts, running totals and defects."""

import itertools
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import LARGEST_COUNT
from monitor.core.extras import flag
from monitor.core.kinds import ACTIONS, Kind
from monitor.events.fields import COUNT, COUNTS
from monitor.events.mapping import Layout, Result, words
from monitor.events.validation.columns import UNKNOWN, Mask, keywords, shown_at
from monitor.events.validation.numbers import read_numbers
from monitor.events.validation.outcomes import Outcomes
from monitor.events.validation.rows import Rows

PASSES = ("pass", "ok", "good", "passed")
FAILS = ("fail", "nok", "bad", "failed", "not ok", "ng")
_TRUTH = {"true": 1, "false": 0}


def read_results(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    source = cast(Result, layout.sources.get("result"))
    if (column := rows.get(source)) is None:
        return
    passes, fails = _words(source)
    failed = keywords(column, dict.fromkeys(passes, 0) | dict.fromkeys(fails, 1))
    fix = (
        f"is neither a pass ({', '.join(passes)}) nor a failure ({', '.join(fails)}); if it is one, list it in "
        "[input] result = { pass = [...], fail = [...] }"
    )
    rows.refuse(failed == UNKNOWN, "bad_result", lambda row: f"{source}: {shown_at(column, row)} {fix}")
    yield Outcomes.where(failed >= 0, Kind.COUNT, 1, failed)


def _words(source: Result) -> tuple[Sequence[str], Sequence[str]]:
    return sorted(words(source.passes)) or PASSES, sorted(words(source.fails)) or FAILS


def read_verdicts(rows: Rows, layout: Layout) -> Mask:
    """The rows that hold a known result or action. Refuses none."""
    known = np.zeros(rows.size, bool)
    for key in ("result", "action"):
        if (column := rows.get(source := layout.sources.get(key))) is not None:
            known_words = itertools.chain(*_words(source)) if isinstance(source, Result) else ACTIONS
            known |= keywords(column, dict.fromkeys(known_words, 0)) == 0
    return known


def read_counts(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    """Running counters may be negative or out of step with each other. The core makes sense of them."""
    keys = [key for key in COUNTS if key in layout.sources]
    totals = _truth(rows, layout, "totals")
    running = totals == 1
    counter = COUNT._replace(lowest=np.where(running, -LARGEST_COUNT, 0)) if running.any() else None
    read = {key: found for key in keys if (found := read_numbers(rows, layout, key, rule=counter))}
    if not read:
        return
    there = np.logical_or.reduce([found.there for found in read.values()])
    for key in keys if len(keys) == 2 else ("inspected", "defective"):
        blank = there & ~read[key].there if key in read else there
        rows.refuse(blank, "missing_field", f"{layout.sources.get(key, key)} has no value; a blank is not taken for 0")
    if len(read) < 2:
        return
    inspected, defective = _inspected_and_defective({key: found.values for key, found in read.items()})
    too_large = np.maximum(np.abs(inspected), np.abs(defective)) > LARGEST_COUNT
    wrong = too_large | (~running & ((defective < 0) | (defective > inspected)))
    rows.refuse(there & wrong, "bad_count", lambda row: _impossible(inspected[row], defective[row]))
    fix = "`totals` is true for running counters, else false; if it means something else, set totals = false in [input]"
    rows.refuse(there & (totals == UNKNOWN), "bad_count", fix)
    if not running.any():
        yield Outcomes.where(there, Kind.COUNT, inspected, defective)
        return
    apart = running & ((keys == ["defective", "good"]) | (_truth(rows, layout, "good_counter") == 1))
    kind = np.where(running, Kind.TOTALS, Kind.COUNT)
    yield Outcomes.where(there, kind, inspected, defective, good_counter=flag(apart))


def _truth(rows: Rows, layout: Layout, key: str) -> NDArray[np.int8]:
    column = rows.get(layout.sources.get(key))
    return np.zeros(rows.size, np.int8) if column is None else keywords(column, _TRUTH)


def _inspected_and_defective(counts: dict[str, NDArray]) -> tuple[NDArray, NDArray]:
    if "inspected" not in counts:
        return counts["good"] + counts["defective"], counts["defective"]
    if "fraction" in counts:
        return counts["inspected"], np.rint(counts["fraction"] * counts["inspected"])
    return counts["inspected"], counts["inspected"] - counts["good"] if "good" in counts else counts["defective"]


def _impossible(inspected: float, defective: float) -> str:
    rule = f"defective parts number from 0 up to those inspected, and those at most {LARGEST_COUNT:.0e}"
    return f"{defective:.0f} defective of {inspected:.0f} inspected: {rule}"


def read_defects(rows: Rows, layout: Layout) -> Iterator[Outcomes]:
    if not (found := read_numbers(rows, layout, "defects")):
        return
    given = read_numbers(rows, layout, "units", found.there)
    units, measured = given or (np.ones(rows.size), cast(Mask, np.zeros(rows.size, bool)))
    if (given and rows.table.has_header) or ("units" in layout.sources and "units" not in layout.assumed):
        unmeasured = found.there & ~measured
        rows.refuse(unmeasured, "missing_field", f"{layout.sources['units']} has no value beside the defects")
    yield Outcomes.where(found.there, Kind.DEFECTS, np.where(measured, units, 1.0), found.values)
