"""A track's lots, from their first result to their one decision."""

from typing import NamedTuple

import msgspec

from monitor.core.lots.plan import LotPlan, Outcome

MOST_LOTS = 1000  # open lots that a track keeps, and decided lots that it remembers

Sample = tuple[int, int, int | None]  # parts inspected, the defective ones among them, and the lot's size if known


class Finished(NamedTuple):
    lot: str
    inspected: int
    defective: int
    outcome: Outcome
    reason: str
    evidence_db: tuple[float, ...]


class LotBook(msgspec.Struct, omit_defaults=True):
    """Stored by field name: a change here needs a migration in `monitor.core.stored`."""

    open: dict[str, Sample] = {}  # lots under test, by name; the least recently seen first
    finished: dict[str, Sample] = {}  # the latest decided lots, as they were when decided
    accepted: int = 0  # lots, in the track's whole life
    rejected: int = 0

    def add(self, plan: LotPlan, lot: str, inspected: int, defective: int, size: int | None) -> Finished | None:
        """Add results to a lot, and return the lot that this decides, if any. Results for a decided lot are ignored."""
        if lot in self.finished or not inspected:
            return None
        before = self.open.pop(lot, (0, 0, None))
        self.open[lot] = sample = (before[0] + inspected, before[1] + defective, size or before[2])
        if decided := plan.outcome(*sample):
            return self._finish(plan, lot, *decided)
        return self.close(plan, next(iter(self.open)), "too_many_open") if len(self.open) > MOST_LOTS else None

    def close(self, plan: LotPlan, lot: str, reason: str) -> Finished:
        """Decide an open lot now, by the better guess."""
        return self._finish(plan, lot, plan.forced(*self.open[lot]), reason)

    def _finish(self, plan: LotPlan, lot: str, outcome: Outcome, reason: str) -> Finished:
        inspected, defective, size = self.finished[lot] = self.open.pop(lot)
        if len(self.finished) > MOST_LOTS:
            del self.finished[next(iter(self.finished))]
        self.accepted += outcome == "accept"
        self.rejected += outcome == "reject"
        return Finished(lot, inspected, defective, outcome, reason, plan.evidence_db(inspected, defective, size))
