"""How a file writes its times, where that is not ISO 8601. The file must prove it, or the configuration say it."""

import re

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.core.events import NO_TIME
from monitor.events.mapping import Time
from monitor.events.mapping.formats import read_formatted
from monitor.events.validation import columns
from monitor.events.validation.columns import Column
from monitor.events.validation.times import in_range, read_times
from monitor.files.errors import Unsettled, choices, toml

_NUMERIC = ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y.%m.%d", "%Y%m%d"]
_NAMED = ["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]  # %B reads "Jan" as well
_DATES = _NUMERIC + _NAMED + [date.replace("%Y", "%y") for date in [*_NUMERIC[:6], _NAMED[1]]]
_TIMES = ["%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f%#z"]
_CLOCKS = [*(gap + time for gap in (" ", "T", ", ") for time in _TIMES), ""]
_SAMPLE = 200


def settle_format(column: Column, how: Time) -> Time:
    """`how`, with a format if the column needs one and only one fits."""
    if how.format or how.unit or pa.types.is_temporal(column.type):
        return how
    times, there = read_times(column, how)
    if 2 * np.count_nonzero(times != NO_TIME) >= np.count_nonzero(there):
        return how
    texts = pc.utf8_trim(columns.text(column).filter(there), columns.PADDING).unique()
    example = texts[len(texts) // 2].as_py()
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", example):
        raise Unsettled(
            f"{how} holds numbers such as {example}. If they are a spreadsheet's dates:",
            "input",
            _line(how, 'unit = "excel"'),
        )
    fits = {date: formats for date in _DATES if (formats := _formats(texts, date))}
    read = {date: _reads(texts, formats) for date, formats in fits.items()}
    best = max(read, key=lambda date: read[date].sum(), default=None)
    if best is None:
        return how
    if len(rivals := [date for date in read if _is_rival(read[date], read[best])]) > 1:
        lines = choices(_line(how, f"format = {_written(texts, fits[date])}") for date in rivals)
        raise Unsettled(
            f"in {how}, dates such as {example} can be read in more than one order. Say which:", "input", *lines
        )
    return msgspec.structs.replace(how, format=fits[best])


def _is_rival(reads: columns.Mask, best: columns.Mask) -> bool:
    """An order is ruled out if it reads only some of what the best one reads, or only other values."""
    return bool(reads.sum() == best.sum() or ((reads & best).any() and (reads & ~best).any()))


def _reads(texts: Column, formats: list[str]) -> columns.Mask:
    return np.logical_or.reduce([in_range(read_formatted(texts, format)) for format in formats])


def _formats(texts: Column, date: str) -> list[str]:
    """The date with each way of writing the clock, those in use first: a spreadsheet drops 00:00 and seconds."""
    sample = texts.take(np.linspace(0, len(texts) - 1, min(len(texts), _SAMPLE), dtype=np.int64))
    uses = {date + clock: int(_reads(sample, [date + clock]).sum()) for clock in _CLOCKS}
    usual = [date + clock for clock in (" %H:%M:%S%.f", " %H:%M", "")]
    used = sorted((format for format in uses if uses[format]), key=lambda format: -uses[format])
    return used and list(dict.fromkeys(used + usual))


def _written(texts: Column, formats: list[str]) -> str:
    """As TOML, and only the formats that some value needs."""
    needed = []
    for format in formats:
        if (read := _reads(texts, [format])).any():
            needed.append(format)
            texts = texts.filter(~read)
    return toml(needed[0] if len(needed) == 1 else needed)


def _line(how: Time, setting: str) -> str:
    where = (
        f"field = {toml(how.field)}" if how.field else f'join = {toml([p.field for p in how.parts])}, separator = " "'
    )
    return f"time = {{ {where}, {setting}, zone = {toml(how.zone or 'UTC')} }}"
