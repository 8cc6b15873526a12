"""A track's lots, from their first result to their one decision."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from monitor.core.lots.plan import LotPlan, Outcome, stored_plan

MOST_LOTS = 1000  # open lots that a track keeps, and decided lots that it remembers

Sample = tuple[int, int, int | None]  # parts inspected, the defective ones among them, and the lot's size if known


class Finished(NamedTuple):
    lot: str
    inspected: int
    defective: int
    outcome: Outcome
    reason: str
    evidence_db: tuple[float, ...]
    plan: LotPlan


class LotBook(msgspec.Struct, omit_defaults=True):
    """Stored by field name: a change here needs a migration in `monitor.core.stored`."""

    open: dict[str, Sample] = {}  # lots under test, by name; the least recently seen first
    finished: dict[str, Sample] = {}  # the latest decided lots, as they were when decided
    accepted: int = 0  # lots, in the track's whole life
    rejected: int = 0
    plans: dict[str, str] = {}  # open lots that began under an earlier profile: its `LotPlan.text`

    def plan_of(self, lot: str, present: LotPlan | None) -> LotPlan | None:
        """A lot finishes under the plan that it began with."""
        return stored_plan(self.plans[lot]) if lot in self.plans else present

    def keep_plan(self, plan: LotPlan | None) -> None:
        """The track is leaving the profile that has this plan."""
        if plan:
            self.plans = dict.fromkeys(self.open, plan.text) | self.plans

    def add(
        self, present: LotPlan | None, lot: str, size: int | None, results: Iterable[tuple[int, int, int]]
    ) -> Iterator[tuple[int, Finished]]:
        """Add results to a lot. Each is a number of the caller's, the parts inspected and the defective ones.

        Yields each lot that this decides, after the number of the result that did. A decided lot takes no results.
        """
        plan = self.plan_of(lot, present)
        if plan is None or lot in self.finished:
            return
        inspected, defective, known_size = self.open.pop(lot, (0, 0, None))
        size, is_crowded = size or known_size, len(self.open) >= MOST_LOTS
        for number, parts, failed in results:
            inspected, defective = inspected + parts, defective + failed
            if decided := plan.outcome(inspected, defective, size):
                self.open[lot] = inspected, defective, size
                yield number, self._finish(plan, lot, *decided)
                return
            if is_crowded:
                is_crowded = False
                yield number, self.close(present, next(iter(self.open)), "too_many_open")
        self.open[lot] = inspected, defective, size

    def close(self, present: LotPlan | None, lot: str, reason: str) -> Finished:
        """Decide an open lot now, by the better guess."""
        plan = self.plan_of(lot, present)
        assert plan
        return self._finish(plan, lot, plan.forced(*self.open[lot]), reason)

    def _finish(self, plan: LotPlan, lot: str, outcome: Outcome, reason: str) -> Finished:
        inspected, defective, size = self.finished[lot] = self.open.pop(lot)
        self.plans.pop(lot, None)
        if len(self.finished) > MOST_LOTS:
            del self.finished[next(iter(self.finished))]
        self.accepted += outcome == "accept"
        self.rejected += outcome == "reject"
        return Finished(lot, inspected, defective, outcome, reason, plan.evidence_db(inspected, defective, size), plan)
