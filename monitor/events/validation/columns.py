"""Reading a column as text, names or numbers. Each has a vectorised way, and a way by value for what that refuses."""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.events import plain_name
from monitor.core.extras import present
from monitor.events.limits import LONGEST_NAME
from monitor.events.mapping import word

Column: TypeAlias = pa.Array
Mask: TypeAlias = NDArray[np.bool_]

# Stand-ins for values that no field can use. Each holds a control character, so no name or keyword equals one.
NESTED = "\x01an object or a list"
OVERLONG = "\x01a very long text"

NAME_RULE = f"a name is text of at most {LONGEST_NAME} characters, with no control character"
ABSENT, UNKNOWN = -1, -2  # what `keywords` gives beside the meanings

PADDING = " \t\r\n\0\xa0\u3000\ufeff"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffd]")  # U+FFFD: bytes that did not decode
_SIGNS = str.maketrans("\u2212\uff0d\uff0e", "--.")  # a typeset minus, and the full-width minus and point
_BLOCK = 256
_encode = msgspec.json.Encoder().encode


def from_values(values: list[Any] | Column) -> Column:
    """A column of decoded JSON values. Mixed types become text."""
    if not isinstance(values, list):
        return values
    try:
        return pa.array(values, pa.string())
    except pa.ArrowException:
        types = set(map(type, values)) - {type(None)}
    try:
        if types <= {int, float} or types == {bool}:
            return pa.array(values, pa.float64() if float in types else pa.int64() if int in types else pa.bool_())
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([v if v is None or type(v) is str else spell(v) for v in values], pa.string())


def spell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        return NESTED
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return _encode(value).decode().removesuffix(".0")


def shown(value: Any) -> str:
    """A value as a refusal quotes it: short, and with nothing in it that a terminal would obey."""
    if value in (NESTED, OVERLONG):
        return value[1:]
    return repr(value[:60]) + ("..." if len(value) > 60 else "") if isinstance(value, str) else str(value)


def cell_at(column: Column, row: int) -> Any:
    """One value. A time comes as text, since Python's datetime cannot hold all of Arrow's."""
    if pa.types.is_temporal(column.type):
        return column.slice(row, 1).cast(pa.string())[0].as_py()
    return column[row].as_py()


def shown_at(column: Column, row: int) -> str:
    return shown(cell_at(column, row))


def text(column: Column) -> Column:
    if pa.types.is_floating(column.type):  # Arrow would write a long serial number with an exponent
        return by_distinct(column, spell)
    return column if column.type == pa.string() else column.cast(pa.string())


def by_distinct(column: Column, change: Callable[[Any], str | None]) -> Column:
    coded = column.dictionary_encode()
    return pa.array([change(value) for value in coded.dictionary.to_pylist()], pa.string()).take(coded.indices)


def flags(column: Column) -> Mask:
    return (column.fill_null(False) if column.null_count else column).to_numpy(zero_copy_only=False)


def matches(texts: Column, pattern: str) -> Mask:
    return flags(pc.match_substring_regex(texts, pattern))


def all_start_with(texts: Column, first: str) -> bool:
    """Whether each text starts with one of these ASCII characters. It is many times faster than `matches`."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32)[texts.offset : texts.offset + len(texts) + 1]
    if texts.null_count or not len(texts) or (offsets[1:] == offsets[:-1]).any():
        return False
    return not np.frombuffer(texts.buffers()[2], np.uint8)[offsets[:-1]].tobytes().translate(None, first.encode())


def filled(column: Column) -> Mask:
    """Where there is a value: neither null nor blank."""
    if column.type != pa.string():
        return present(column) if column.null_count else np.ones(len(column), bool)
    return flags(pc.binary_length(pc.utf8_trim(column, PADDING)).cast(pa.bool_()))


class Coded(NamedTuple):
    """A column as indices into its distinct texts, among which an absent value is empty."""

    codes: NDArray[np.int32]
    texts: Column

    @classmethod
    def of(cls, column: Column) -> "Coded":
        coded = column.dictionary_encode(null_encoding="encode")
        texts = text(coded.dictionary)
        return cls(coded.indices.to_numpy(), texts.fill_null("") if texts.null_count else texts)

    @classmethod
    def same(cls, text: str, size: int) -> "Coded":
        return cls(np.zeros(size, np.int32), pa.array([text], pa.string()))

    def distinct(self) -> "Coded":
        """With equal texts made one."""
        again = Coded.of(self.texts)
        return Coded(again.codes[self.codes], again.texts)

    def look_up(self, meaning: Callable[[str], Any], dtype: type) -> NDArray:
        return np.array([meaning(value) for value in self.texts.to_pylist()], dtype).take(self.codes)


def keywords(column: Column, meanings: dict[str, int]) -> NDArray[np.int8]:
    """The meaning of each row's word, or ABSENT, or UNKNOWN."""
    meanings = {"": ABSENT, **meanings}
    return Coded.of(column).look_up(lambda text: meanings.get(word(text[: LONGEST_NAME + 1]), UNKNOWN), np.int8)


def tidy_names(texts: Column) -> tuple[Column, Mask]:
    """Trim and compose names. Also says which are unusable; those come back empty, like the absent ones."""
    names = pc.utf8_trim(texts.fill_null("") if texts.null_count else texts, PADDING)
    unusable = np.zeros(len(names), bool)
    unusual = ~flags(pc.ascii_is_printable(names)) | (pc.binary_length(names).to_numpy() > LONGEST_NAME)
    if unusual.any():
        tidy = [_tidy_name(name) for name in names.filter(unusual).to_pylist()]
        unusable[unusual] = [name is None for name in tidy]
        names = pc.replace_with_mask(names, pa.array(unusual), pa.array([name or "" for name in tidy], pa.string()))
    return names, unusable


def _tidy_name(name: str) -> str | None:
    if len(name) > 4 * LONGEST_NAME or _CONTROL.search(name):
        return None
    name = unicodedata.normalize("NFC", plain_name(name))
    return name if len(name) <= LONGEST_NAME else None


def numbers(column: Column) -> tuple[NDArray[np.float64], Mask]:
    """The column's numbers, NaN where there is none, and where there was any value at all."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _floats(column), filled(column)
    column = text(column)
    try:
        return _floats(column), present(column)
    except pa.ArrowInvalid:
        there = filled(column)
        trimmed = pc.if_else(there, pc.utf8_trim(column, PADDING), None)
        return in_blocks(trimmed, _floats, number, np.float64), there


def _floats(column: Column) -> NDArray[np.float64]:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def number(value: str | None) -> float:
    try:
        return math.nan if value is None or "_" in value else float(value.translate(_SIGNS))
    except ValueError:
        return math.nan


def in_blocks(column: Column, fast: Callable[[Column], NDArray], slow: Callable[[Any], Any], dtype: type) -> NDArray:
    """Convert a column of which `fast` refuses some value, so that a bad value slows only its neighbours."""
    result: NDArray = np.empty(len(column), dtype)
    for start in range(0, len(column), _BLOCK):
        block = column.slice(start, _BLOCK)
        try:
            result[start : start + _BLOCK] = fast(block)
        except pa.ArrowInvalid:
            result[start : start + _BLOCK] = [slow(value) for value in block.to_pylist()]
    return result
