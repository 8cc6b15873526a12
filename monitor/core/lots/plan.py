"""A sequential sampling plan: from what a lot has shown so far to accept, reject, or test on."""

import math
from functools import lru_cache
from typing import Literal

import msgspec
import numpy as np

from monitor.core.filter.beta import log_mass
from monitor.core.filter.forward import to_evidence
from monitor.core.lots import finite
from monitor.core.lots.costs import cheapest_thresholds
from monitor.core.models.model import Level
from monitor.core.models.spelled_out import build_for_lots
from monitor.core.profiles import DECIBELS, Profile

Outcome = Literal["accept", "reject"]

ENDLESS = 10**9  # a larger lot is sampled as if with replacement
IMPOSSIBLE_DB = 1000  # how far behind a hypothesis falls that the results rule out


class LotPlan:
    """Nothing moves within a lot, so the filter's product of likelihoods depends on the two totals alone.

    The thresholds are on the evidence against the healthy hypothesis, prior included.
    """

    def __init__(self, profile: Profile) -> None:
        lots = profile.lots
        if lots is None:
            raise ValueError(f"profile {profile.name!r} has no `lots`")
        stated = profile.given("good", "bad", "hypotheses", "limit", "lots")
        self.text = msgspec.json.encode({key: getattr(profile, key) for key in ("name", *stated)}).decode()
        self.model = build_for_lots(profile)
        self.largest_sample = lots.largest_sample
        self._levels = [cell.level for cell in self.model.cells]
        self._log_priors = np.log(self.model.priors)
        self._starts = np.cumsum([0, *(len(hypothesis.cells) for hypothesis in self.model.hypotheses[:-1])])
        self.evidence_db = lru_cache(maxsize=20_000)(self._evidence_db)
        self.outcome = lru_cache(maxsize=20_000)(self._outcome)
        self.prior_db = -self.evidence_db(0, 0, None)[0]
        if lots.costs:
            good, bad = self._levels
            self.accept_db, self.reject_db = cheapest_thresholds(good.mean, bad.mean, lots.costs)
            self.even_db = 10 * math.log10(lots.costs.reject_good / lots.costs.accept_bad)
        elif lots.producer_risk and lots.consumer_risk:
            self.accept_db = self.prior_db + 10 * math.log10(lots.consumer_risk / (1 - lots.producer_risk))
            self.reject_db = self.prior_db + 10 * math.log10((1 - lots.consumer_risk) / lots.producer_risk)
            self.even_db = self.prior_db
        else:
            self.accept_db, self.reject_db = lots.accept_db or 0.0, lots.reject_db or 0.0
            self.even_db = (self.accept_db + self.reject_db) / 2

    def _outcome(self, inspected: int, defective: int, size: int | None = None) -> tuple[Outcome, str] | None:
        """The outcome and the reason for it, or None if testing goes on."""
        against = -self.evidence_db(inspected, defective, size)[0]
        if against > self.reject_db:
            return "reject", "evidence"
        if against <= self.accept_db:
            return "accept", "evidence"
        for reason, most in (("whole_lot", size), ("largest_sample", self.largest_sample)):
            if most and inspected >= most:
                return self.forced(inspected, defective, size), reason
        return None

    def forced(self, inspected: int, defective: int, size: int | None) -> Outcome:
        """The better choice when no more may be tested."""
        return "accept" if -self.evidence_db(inspected, defective, size)[0] < self.even_db else "reject"

    def _evidence_db(self, inspected: int, defective: int, size: int | None) -> tuple[float, ...]:
        logs = np.array([_log_endless(level, inspected, defective) for level in self._levels])
        if size and size <= ENDLESS:
            exact = np.array(
                [self._log_finite(one, max(size, inspected), inspected, defective) for one in self._levels]
            )
            possible = np.isfinite(exact)
            # Those ruled out keep the order that they would have in an endless lot, in case all of them are.
            floor = exact[possible].min(initial=0.0) - IMPOSSIBLE_DB / DECIBELS
            logs = np.where(possible, exact, floor + logs - logs.max())
        evidence = np.logaddexp.reduceat(logs + self._log_priors, self._starts)
        to_evidence(evidence)
        return tuple(evidence.tolist())

    def _log_finite(self, level: Level, size: int, inspected: int, defective: int) -> float:
        """A rate becomes a number of defectives, rounded away from the healthy one. A range leaves out its low end."""
        if level.whole:
            fewest = math.floor(level.low * size + 1e-9) + 1 if level.low else 0
            most = math.floor(level.high * size + 1e-9)
            if fewest <= most:
                return finite.log_given_range(fewest, most, size, inspected, defective)
        worse = level.mean > self.model.usual
        defectives = math.ceil(level.mean * size - 1e-9) if worse else math.floor(level.mean * size + 1e-9)
        return finite.log_given_defectives(defectives, size, inspected, defective)


@lru_cache(maxsize=256)
def stored_plan(text: str) -> LotPlan:
    """The plan that has this `text`."""
    return LotPlan(msgspec.json.decode(text, type=Profile))


def _log_endless(level: Level, inspected: int, defective: int) -> float:
    if level.whole:
        mass = log_mass(level.low, level.high, float(defective), float(inspected - defective))
        return mass - math.log(level.high - level.low)
    return defective * math.log(level.mean) + (inspected - defective) * math.log1p(-level.mean)
