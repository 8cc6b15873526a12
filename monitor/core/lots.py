"""Each track's open lots, from their first result to their one decision."""

from typing import NamedTuple

from monitor.core.plan import Outcome, Plan
from monitor.core.records import RECENT
from monitor.core.tracks import LotBook


class Finished(NamedTuple):
    lot: str
    inspected: int
    defective: int
    outcome: Outcome
    reason: str
    evidence_db: tuple[float, ...]


def add(book: LotBook, plan: Plan, lot: str, inspected: int, defective: int, size: int | None) -> Finished | None:
    """A decision is final: results that arrive after it change nothing."""
    if lot in book.finished or not inspected:
        return None
    before = book.open.pop(lot, (0, 0, None))
    book.open[lot] = seen = (before[0] + inspected, before[1] + defective, size or before[2])
    if decided := plan.outcome(*seen):
        return _finish(book, plan, lot, *decided)
    return close(book, plan, next(iter(book.open)), "too_many_open") if len(book.open) > RECENT else None


def close(book: LotBook, plan: Plan, lot: str, reason: str) -> Finished:
    return _finish(book, plan, lot, plan.forced(*book.open[lot]), reason)


def _finish(book: LotBook, plan: Plan, lot: str, outcome: Outcome, reason: str) -> Finished:
    inspected, defective, size = book.finished[lot] = book.open.pop(lot)
    if len(book.finished) > RECENT:
        del book.finished[next(iter(book.finished))]
    book.accepted += outcome == "accept"
    book.rejected += outcome == "reject"
    return Finished(lot, inspected, defective, outcome, reason, plan.evidence_db(inspected, defective, size))
