"""A row of units under the header, as instruments and reports write one."""

import re
from collections.abc import Sequence

from monitor.events.mapping import FieldSource, Layout
from monitor.files.decimals import numeric_columns
from monitor.files.fields import Header

# Known units only: "ERR" or "n/a" in the first row is a reading that failed, and must be reported.
_SYMBOL = (
    r"([nuµμmcdhkMG]?(m|g|s|l|V|A|W|N|Nm|J|Pa|bar|Hz|Ω|ohm|rad)|°\s?[CF]?|deg\s?[CF]?|[KCFh]|sec|min|in|inch|mil|ft|lbf?"
    r"|oz|psi|rpm|dB|HR[BC]|H[BV]|pcs?|pieces|parts|units|count|ea|qty|Stk|Stück)\.?(\^?[23²³])?"
)
_SHARE = r"%|‰|ppm"
_CLOCK = r"UTC|ISO[ -]?8601|(?=.*(yy|hh|jj))[ymdhsjtz./: -]+"
_UNIT = re.compile(rf"\(?((1/)?{_SYMBOL}([/·* ]{_SYMBOL})*|{_SHARE}|{_CLOCK})\)?|\[[^\[\]]+\]", re.IGNORECASE)
_FAILED = re.compile(r"[\[(]?(N/?A|n/?a|NG)[\])]?")  # and not newtons an ampere, or nanograms
_NO_UNIT = re.compile(r"[\[(]?([-\u2013\u2014]*|text|units?:?|einheit:?)[\])]?", re.IGNORECASE)


def is_units(row: Sequence[str], header: Header, layout: Layout) -> bool:
    """Only a row that cannot be a faulty event: it has no number, name or result.

    Dashes alone will do where they leave it without a machine. Elsewhere they may be a reading that is missing.
    """
    cells = {at: cell.strip() for at, cell in enumerate(row) if not _NO_UNIT.fullmatch(cell.strip())}
    units = {at for at, cell in cells.items() if _UNIT.fullmatch(cell) and not _FAILED.fullmatch(cell)}
    numeric = numeric_columns(header, layout)
    measured = {*numeric, *_columns("time", header, layout)}
    # A share under a column of counts or fractions would change what its numbers mean.
    unscaled = {at for at, whole in numeric.items() if whole} | _columns("fraction", header, layout)
    return (
        bool(units or (not cells and "".join(row).strip() and _columns("machine", header, layout)))
        and cells.keys() & set(header.used) <= units & measured
        and not any(re.search(_SHARE, cells[at]) for at in units & unscaled)
        and not any(re.search(r"\d", cells[at]) for at in cells.keys() - units)
    )


def _columns(key: str, header: Header, layout: Layout) -> set[int]:
    leaves = layout.sources.get(key, FieldSource()).leaves()
    return {at for leaf in leaves for at in header.found.get(leaf.field or "", ())}
