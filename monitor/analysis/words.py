"""Numbers and names as a quality engineer reads them."""

from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.profiles import number, percent_or_ppm

KINDS = {name: kind for kind, name in KIND_NAMES.items()}


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def level(x: float, kind: Kind) -> str:
    """A fraction defective, a number of defects a unit, or a mean."""
    if kind == Kind.VALUE:
        return f"{x:.7g}"
    if kind == Kind.DEFECTS:
        return f"{number(x)} a unit"
    return percent_or_ppm(x)


def lots_fate(accepted: int, rejected: int, undecided: int) -> str:
    fate = f"{accepted:,} accepted, {rejected:,} rejected, {undecided:,} still open at the end"
    advice = " (they need more parts tested)" if undecided else ""
    return f"{counted(accepted + rejected + undecided, 'lot')}: {fate}{advice}"


def track_name(*names: str) -> str:
    return " / ".join(filter(None, names))
