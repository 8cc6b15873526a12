"""Numbers as a quality engineer reads them."""

from monitor.core.profiles import rounded


def number(x: float, digits: int = 3) -> str:
    """To so many significant digits, with commas in place of an exponent from a thousand up."""
    x = rounded(x, digits)
    return f"{x:,.0f}" if 1000 <= abs(x) < 1e15 else f"{x:.{max(digits, 3)}g}"


def percent_or_ppm(fraction: float, digits: int = 3, like: float | None = None) -> str:
    """A fraction defective: in ppm if it is tiny, else in per cent. `like` is another fraction, whose unit it takes."""
    times, unit = (1e6, "ppm") if 0 < (fraction if like is None else like) < 5e-4 else (100, "%")
    return f"{number(fraction * times, digits)} {unit}"
