"""Numbers and names as a quality engineer reads them."""

from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.profiles import rounded

KINDS = {name: kind for kind, name in KIND_NAMES.items()}


def number(x: float, digits: int = 3) -> str:
    x = rounded(x, digits)
    return f"{x:,.0f}" if 1000 <= abs(x) < 1e15 else f"{x:.{max(digits, 3)}g}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def level(x: float, kind: Kind) -> str:
    """A fraction defective, a number of defects a unit, or a mean."""
    if kind == Kind.VALUE:
        return f"{x:.7g}"
    if kind == Kind.DEFECTS:
        return f"{number(x)} a unit"
    return f"{number(x * 1e6)} ppm" if 0 < x < 5e-4 else f"{number(x * 100)} %"


def lots_fate(accepted: int, rejected: int, undecided: int) -> str:
    fate = f"{accepted:,} accepted, {rejected:,} rejected, {undecided:,} still open at the end"
    return f"{counted(accepted + rejected + undecided, 'lot')}: {fate}" + " (they need more parts tested)" * bool(
        undecided
    )


def track_name(*names: str) -> str:
    return " / ".join(filter(None, names))
