"""Times written in a stated format, read by Polars."""

import datetime
import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import NO_TIME


def has_offset(format: str) -> bool:
    return re.search("%[:#]*z", format) is not None


def read_formatted(texts: pa.Array, format: str) -> NDArray[np.int64]:
    """Microseconds since 1970, or NO_TIME."""
    import polars as pl  # slow to import, and only formats need it

    # Python's ".%f" is a fraction of a second. Polars would take it for a count of nanoseconds.
    format = format.replace(".%f", "%.f")
    times = pl.Series(texts).str.to_datetime(format, time_unit="us", strict=False, cache=False)
    return times.to_physical().fill_null(NO_TIME).to_numpy()


def check_format(format: str) -> None:
    """Raise ValueError unless a date written in this format is read back as that date."""
    import polars as pl

    sample = datetime.datetime(2021, 11, 23, 14, 5, 6, tzinfo=datetime.UTC)
    try:
        if "%Z" in format or "%f" in format.replace(".%f", ""):
            raise ValueError(format)
        written = sample.strftime(re.sub("%[:#]+z", "%z", re.sub(r"%\.\d?f", ".000", format)))
        sound = 0 <= sample.timestamp() - read_formatted(pa.array([written]), format)[0] / 1e6 < 86_400
    except (ValueError, pl.exceptions.PolarsError):
        sound = False
    if not sound:
        raise ValueError(f'format {format!r} does not describe a date; write it like "%d/%m/%Y %H:%M:%S"')
