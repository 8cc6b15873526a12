"""Rates and durations as people write and read them, and the checks that a configuration's numbers share."""

import math
import re
from fractions import Fraction

Rate = float | str
Rates = float | str | tuple[float | str, ...]

DECIBELS = 10 / math.log(10)  # for each unit of a natural logarithm
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def within(key: str, value: float | None, low: float, high: float) -> None:
    """Pass a value that is absent or in [low, high]. NaN is in no range."""
    require(value is None or low <= value <= high, f"`{key}` is {value}: give a number from {low:g} to {high:g}")


def rounded(x: float, digits: int = 3) -> float:
    """To so many significant digits."""
    return float(f"{x:.{digits}g}")


def rate(key: str, written: Rate) -> float:
    """Read 0.01, "1/100", "1%" or "200 ppm"."""
    if isinstance(written, str):
        found = re.fullmatch(r"\s*([\d.]{1,30}|\d{1,30}/0*[1-9]\d{0,30})\s*(%|ppm|)\s*", written)
        if not found or found[1].count(".") > 1 or found[1] == ".":
            raise ValueError(f'`{key}` is {written!r}: write a rate as 0.01, "1/100", "1%" or "200 ppm"')
        return float(Fraction(found[1]) / {"": 1, "%": 100, "ppm": 10**6}[found[2]])
    require(math.isfinite(written), f"`{key}` is {written}, which makes the prior improper: give a finite rate")
    return float(written)


def rates(key: str, written: Rates) -> tuple[float, ...]:
    return tuple(rate(key, one) for one in (written if isinstance(written, tuple | list) else (written,)))


def seconds(key: str, written: str) -> float:
    """Read "90s", "30m", "8h", "90d" or "2w"."""
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*([smhdw])\s*", written)
    if not found or not float(found[1]):
        raise ValueError(f'`{key}` is {written!r}: write a time such as "90s", "30m", "8h", "90d" or "2w"')
    return float(found[1]) * SECONDS[found[2]]


def number(x: float, digits: int = 3) -> str:
    """To so many significant digits, with commas in place of an exponent from a thousand up."""
    x = rounded(x, digits)
    return f"{x:,.0f}" if 1000 <= abs(x) < 1e15 else f"{x:.{max(digits, 3)}g}"


def percent_or_ppm(fraction: float, digits: int = 3, like: float | None = None) -> str:
    """A fraction defective: in ppm if it is tiny, else in per cent. `like` is another fraction, whose unit it takes."""
    times, unit = (1e6, "ppm") if 0 < (fraction if like is None else like) < 5e-4 else (100, "%")
    return f"{number(fraction * times, digits)} {unit}"
