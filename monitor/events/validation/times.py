"""Reading a column of times: ISO 8601, a stated format, or a count since an epoch."""

import datetime
import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.events import NO_TIME
from monitor.events.mapping import Time
from monitor.events.mapping.formats import has_offset, read_formatted
from monitor.events.validation import columns
from monitor.events.validation.columns import Column, Mask

EARLIEST = -2_208_988_800 * 10**6  # 1900
LATEST = 7_258_118_400 * 10**6  # 2200
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_EXCEL_1970 = 25_569
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_OFFSET = r"[T ].*(Z|[+-]\d\d(:?\d\d)?)$"


def read_times(column: Column, how: Time) -> tuple[NDArray[np.int64], Mask]:
    """Microseconds since 1970 or NO_TIME, and where there was any value at all."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        zoned = getattr(column.type, "tz", None)
        times = _integers(column.cast(pa.timestamp("us", zoned), safe=False))
        times = times if zoned else _from_local(times, how.zone)
    elif how.format:
        times = _formatted(pc.utf8_trim(columns.text(column), columns.PADDING), how.formats, how.zone)
    elif column.type == pa.string():
        times = _from_text(column, how)
    else:
        times = _counted(columns.numbers(column)[0], how)
    usable = in_range(times)
    return (times, usable) if usable.all() else (np.where(usable, times, NO_TIME), columns.filled(column))


def in_range(times: NDArray) -> Mask:
    return (times >= EARLIEST) & (times < LATEST)


def _from_text(column: Column, how: Time) -> NDArray[np.int64]:
    for zoned in (True, False):
        try:
            _iso(column.slice(0, 1), zoned)  # a failed cast costs a message for every value
            return _iso(column, zoned) if zoned else _from_local(_iso(column, zoned), how.zone)
        except pa.ArrowInvalid:
            continue
    column = pc.ascii_upper(pc.utf8_trim(column, columns.PADDING))
    times = np.full(len(column), NO_TIME)
    dated = columns.flags(pc.equal(pc.find_substring(column, "-"), 4))
    offset = dated & columns.flags(pc.ends_with(column, "Z"))
    if (unsure := dated & ~offset).any():
        offset[unsure] = columns.matches(column.filter(unsure), _OFFSET)
    for zoned, rows in ((True, offset), (False, dated & ~offset)):
        fast, slow = functools.partial(_iso, zoned=zoned), functools.partial(_one_iso, zoned=zoned)
        read = columns.in_blocks(column.filter(rows), fast, slow, np.int64)
        times[rows] = read if zoned else _from_local(read, how.zone)
    times[~dated] = _counted(columns.numbers(column.filter(~dated))[0], how)
    return times


def _iso(column: Column, zoned: bool) -> NDArray[np.int64]:
    # In nanoseconds, because Arrow refuses the seven decimals of .NET in a coarser unit.
    nanoseconds = _integers(column.cast(pa.timestamp("ns", "UTC" if zoned else None)))
    return np.where(nanoseconds == NO_TIME, NO_TIME, nanoseconds // 1000) if column.null_count else nanoseconds // 1000


def _one_iso(value: str, zoned: bool) -> int:
    try:
        time = datetime.datetime.fromisoformat(value.replace(" +", "+").replace(" -", "-"))
    except ValueError:
        return NO_TIME
    if not _ISO_DATE.match(value) or zoned != (time.tzinfo is not None):
        return NO_TIME
    return ((time if zoned else time.replace(tzinfo=datetime.UTC)) - _EPOCH) // _MICROSECOND


def _formatted(column: Column, formats: list[str], zone: str | None) -> NDArray[np.int64]:
    times = np.full(len(column), NO_TIME)
    for format in formats:
        if (left := times == NO_TIME).any():
            read = read_formatted(column.filter(left), format)
            read = np.where(in_range(read), read, NO_TIME)
            times[left] = read if has_offset(format) else _from_local(read, zone)
    return times


def _counted(counts: NDArray[np.float64], how: Time) -> NDArray[np.int64]:
    counts = np.where(np.abs(counts) < 1e20, counts, np.nan)
    if how.unit == "excel":
        times = np.rint((counts - _EXCEL_1970) * 86_400_000) * 1000  # a serial number is good to a millisecond
    elif how.unit:
        times = counts * _MICROSECONDS[how.unit]
    else:
        # Between 2001 and 2100 the four units lie far apart, so the size says which it is.
        times = np.full(len(counts), np.nan)
        for scale in _MICROSECONDS.values():
            scaled = counts * scale
            times = np.where((scaled >= 1e15) & (scaled < 4.1e15), scaled, times)
    whole = np.where(in_range(times), np.rint(times), NO_TIME).astype(np.int64)
    return _from_local(whole, how.zone)


def _from_local(times: NDArray[np.int64], zone: str | None) -> NDArray[np.int64]:
    if zone in (None, "UTC"):
        return times
    local = pa.array(times, pa.timestamp("us"), mask=~in_range(times))
    # A part made while the clocks change is still a part, so neither odd hour is refused.
    return _integers(pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="latest"))


def repeated_by(times: NDArray[np.int64], zone: str) -> NDArray[np.int64]:
    """For each time, the microseconds after which the zone's clocks show it again. Nearly always 0."""
    timed = in_range(times)
    local = pc.local_timestamp(pa.array(times, pa.timestamp("us", zone), mask=~timed))
    return np.where(timed, _integers(pc.assume_timezone(local, zone, ambiguous="latest")) - times, 0)


def _integers(times: Column) -> NDArray[np.int64]:
    integers = times.view(pa.int64())
    return (integers.fill_null(NO_TIME) if integers.null_count else integers).to_numpy()
