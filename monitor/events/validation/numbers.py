"""Reading the fields that hold numbers, and saying what would read a value that is none."""

import math
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.events.fields import NUMBERS, READING, Number
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping import FieldSource, Layout
from monitor.events.validation import columns
from monitor.events.validation.columns import Column, Mask
from monitor.events.validation.rows import Rows

_LESS_THAN = r"^\s*(<=?|≤)"
_WITH_UNIT = re.compile(r"[-+\u2212<]?[\d.,]*\d\s*([^\W\d_]{1,8}(/[^\W\d_]{1,4})?[²³]?|°[CF]?|%)")
_WITH_COMMA = re.compile(r"[-+\u2212<]?[\d. ]*,\d+")


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # 0 where there is none, or an unusable one
    there: Mask  # where there is any value at all


def read_numbers(
    rows: Rows, layout: Layout, key: str, among: Mask | None = None, rule: Number | None = None
) -> Numbers | None:
    """A key's numbers, in all rows or `among` some. Refuses the rows that break the rule, by default the key's own."""
    if (column := rows.get(layout.sources.get(key))) is None:
        return None
    source, rule = layout.sources[key], rule or NUMBERS[key]
    values, there = columns.numbers(column)
    there = there if among is None else there & among
    sound = within(values, rule)
    rows.refuse(there & ~sound, rule.reason, lambda row: f"{source} is {why_not(column, row, rule, key, source)}")
    return Numbers(np.where(sound, values, 0.0), there)


def within(values: NDArray[np.float64], rule: Number) -> Mask:
    sound = (values >= rule.lowest) & (values <= rule.highest)
    return sound & (values == np.floor(values)) if rule.whole else sound


def readings(column: Column) -> tuple[NDArray[np.float64], Mask, Mask]:
    """The readings or NaN, where there is any value, and where that is a detection limit, as in `<0.01`."""
    values, there = columns.numbers(column)
    below = np.zeros(len(values), bool)
    if column.type == pa.string() and (unread := there & np.isnan(values)).any():
        values = values.copy()
        values[unread] = columns.numbers(pc.replace_substring_regex(column.filter(unread), _LESS_THAN, ""))[0]
        below = unread & within(values, READING)
    return values, there, below


def why_not(column: Column, row: int, rule: Number, key: str, source: FieldSource | None) -> str:
    """What a cell holds, why that breaks the rule, and the setting of `key` that would read it, if there is one."""
    cell = columns.cell_at(column, row)
    text, shown = columns.spell(cell)[:LONGEST_NAME].strip(), columns.shown(cell)
    if math.isfinite(number := columns.number(text)):
        lowest = rule.lowest[row] if isinstance(rule.lowest, np.ndarray) else rule.lowest
        must = f"{shown}; it must be a {'whole ' if rule.whole else ''}number from {lowest:g} to {rule.highest:g}"
        is_share = key == "defective" and 0 < number < 1
        return f'{must}; if it is the share defective, set [input] fraction = "FIELD"' if is_share else must
    field = f'field = "{source.field if source and source.field else "FIELD"}"'
    if _WITH_COMMA.fullmatch(text):
        return f'{shown}; a message needs a decimal point, and a file [input.file] decimal = ","'
    # A count followed by % is a share, and without the sign it would be misread.
    if (unit := _WITH_UNIT.fullmatch(text)) and (unit[1] != "%" or rule.reason == READING.reason):
        return (
            f"{shown}; to read it without its unit, set [input] {key} = {{ {field}, pattern = '(.*?)(?:{unit[1]})?$' }}"
        )
    if text.startswith((">", "≥")):
        return f"{shown}; only a reading below a detection limit can be written so, as in <0.01"
    if key in NUMBERS and text.isprintable() and "'" not in text and len(text) <= 20:
        return f"{shown}, which is no number; to leave out such rows, set [input] skip = [{{ {field}, is = '{text}' }}]"
    return f"{shown}, which is no number"
