"""From what is usual on a machine to the keys of its profile, each with its reason."""

import math
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from scipy.special import expit, logit

from monitor.analysis.capability import incapable
from monitor.analysis.fit import spikes
from monitor.analysis.fit.groups import MOST_APART, Group
from monitor.analysis.words import counted, level
from monitor.core.kinds import UNITS, Kind
from monitor.core.models import RATE_ALLOWANCE, SHIFT_ALLOWANCE, model_of
from monitor.core.profiles import SMALLEST_RATE, Profile, number, rate, rounded

WANDER_COVERED = 2.5  # standard deviations, at least, for a budget as long as the history
RAMP_COVERED = math.sqrt(3)  # standard deviations, from the middle of a ramp to its end
HORIZON = 50  # times its own length: a history tells nothing of what is rarer
WORTH_TIGHTENING = 2.0  # times the budget
SPIKY = (
    "it seems to have short spikes, so alarms wait for more evidence: if they are faults, put `false_alarm_every` back"
)
TOO_SPIKY = (
    "it seems to have short spikes, some too large to outwait: alarms come later, and there will still be extra ones"
)
ERROR_COVERED = 1.5
WIDE, LARGEST_RATIO = 2.0, 10.0  # times the usual odds or rate
WIDE_SHIFT = 2.0  # sigmas
TOO_WIDE = "its band is very wide, and {} counts as good: check that it was stable, or choose a stretch with --rows"
NEARLY_ALL = 0.999
FEW_DEFECTS, FEW_READINGS, FEW_COUNTS = 20, 100, 20
YOUR_CALL = "YOUR CALL, a placeholder: "


@dataclass
class Proposal:
    keys: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def set(self, key: str, value: object, reason: str) -> None:
        self.keys[key], self.reasons[key] = value, reason

    @property
    def profile(self) -> Profile:
        return msgspec.convert({"name": "proposal", **self.keys}, Profile)


def propose(group: Group, calls: dict[str, Any]) -> Proposal:
    """`calls` are the keys that the engineer has settled. Raises ValueError if no valid profile has them."""
    usual = group.usual
    proposal = _proposal(group, calls, ERROR_COVERED * usual.error)
    budget = model_of(proposal.profile, usual.kind).budget or 0.0
    history = float(group.series.amount[usual.healthy].sum())
    foreseen = min(budget, HORIZON * history)
    reach = _wander_reach(group, foreseen / history)
    proposal = _proposal(group, calls, math.hypot(reach, ERROR_COVERED * usual.error))
    _set_budget(proposal, budget, spikes.find(proposal.profile, group.series, usual, foreseen))
    return proposal


def _wander_reach(group: Group, histories: float) -> float:
    usual = group.usual
    if group.trend:  # what is left of it would pass for the start of a large slow swing
        return RAMP_COVERED * usual.wander
    covered = math.sqrt(WANDER_COVERED**2 + 2 * math.log(max(histories, 1)))  # as a normal maximum grows
    return max(usual.swings.reach(histories) if usual.swings else 0.0, covered * usual.wander)


def _set_budget(proposal: Proposal, budget: float, found: spikes.Spikes) -> None:
    if found.setting > WORTH_TIGHTENING * budget:
        reason = f"stricter than the budget of {number(budget, 2)}, which its short spikes would else exceed"
        proposal.set("false_alarm_every", round(rounded(found.setting, 2)), reason)
        proposal.warnings += [SPIKY if found.outwaited else TOO_SPIKY]
    elif "false_alarm_every" not in proposal.keys:
        proposal.facts += [f"false_alarm_every is left at its default, about {number(budget, 2)}."]


def _proposal(group: Group, calls: dict[str, Any], reach: float) -> Proposal:
    """`good` reaches so far from the usual level."""
    proposal = Proposal(facts=_facts(group), warnings=_doubts(group))
    (_of_readings if group.usual.kind == Kind.VALUE else _of_rates)(proposal, group, calls, reach)
    proposal.keys |= calls
    if group.per_hour and "parts_per_hour" not in calls:
        speed = float(np.clip(rounded(group.per_hour), 1e-6, 1e12))
        proposal.set("parts_per_hour", speed, "the history's mean, stops included")
    return proposal


def _of_rates(proposal: Proposal, group: Group, calls: dict[str, Any], reach: float) -> None:
    usual, kind = group.usual, group.usual.kind
    good = max(usual.level, 100 * SMALLEST_RATE)
    spread = min(reach, math.log(LARGEST_RATIO))
    high = max(_times(good, math.exp(spread), kind), _times(good, RATE_ALLOWANCE, kind))
    bad = rate("bad", calls["bad"]) if "bad" in calls else max(_times(good, 3, kind), _times(high, 2, kind))
    reason = f"usually {level(good, kind)}"
    reason += f"; it wanders by about {number(100 * usual.wander, 2)} % of that" if usual.wander else ""
    if good >= bad / 1.1:
        proposal.warnings += [f"its usual level, {level(good, kind)}, is about `bad` or worse: expect alarms"]
        proposal.set("good", rounded(bad / 2), "NOT FITTED: half of `bad`")
    elif math.exp(spread) <= RATE_ALLOWANCE:
        proposal.set("good", _shown(good), reason)
    else:
        if high > (most := good + 0.75 * (bad - good)):
            proposal.warnings += [f"when healthy it may reach {level(high, kind)}, too near `bad`: expect extra alarms"]
            high = most
        proposal.set("good", [_shown(good * good / high), _shown(high)], reason + "; the band covers what is unsure")
        if high > _times(good, WIDE, kind):
            proposal.warnings += [TOO_WIDE.format(f"up to {level(high, kind)}")]
    if "bad" in calls:
        proposal.set("bad", calls["bad"], "as you gave it")
    else:
        proposal.set("bad", _shown(bad, 2), YOUR_CALL + "the rate at which you would stop the machine")
    if usual.scatter >= 0.001:
        proposal.set("scatter", rounded(usual.scatter, 2), "counts differ by more than chance: this share of the rate")


def _times(rate: float, factor: float, kind: Kind) -> float:
    """A fraction is multiplied as odds, so that it stays below 1."""
    if kind == Kind.DEFECTS:
        return rate * factor
    return min(float(expit(logit(rate) + math.log(factor))), NEARLY_ALL)


def _shown(rate: float, digits: int = 3) -> float:
    return 1 - rounded(1 - rate, digits) if 0.9 < rate < 1 else rounded(rate, digits)


def _of_readings(proposal: Proposal, group: Group, calls: dict[str, Any], shift: float) -> None:
    usual = group.usual
    sigma = rounded(usual.sigma)
    target = round(usual.level, 2 - math.floor(math.log10(sigma)))
    proposal.set("target", target, "the usual mean, which need not be the drawing's")
    proposal.set("sigma", sigma, "the usual spread of single readings")
    if usual.resolution and "resolution" not in calls:
        proposal.set("resolution", usual.resolution, "the gauge's step; sigma is the spread before rounding")
    _weigh_specification(proposal, target, math.hypot(sigma, usual.wander), calls.get("lsl"), calls.get("usl"))
    if usual.correlation:
        between = f"two readings of one sample of {usual.sample}" if usual.sample else "one reading and the next"
        proposal.set("correlation", round(usual.correlation, 2), f"between {between}")
    if usual.sample:
        proposal.set("sample", usual.sample, "readings come in groups of this many")
    if limits := {key: calls[key] for key in ("bad_shift", "lsl", "usl") if key in calls}:
        ends = model_of(Profile("limits", target=target, sigma=sigma, **limits), Kind.VALUE).limits
        if shift > (most := 0.75 * sigma * min(abs(end) for end in ends if end)):
            proposal.warnings += [f"when healthy its mean may be {number(shift)} off, near the limit: expect alarms"]
            shift = most
    else:
        reason = YOUR_CALL + "how far off target is bad; or give lsl and usl instead"
        proposal.set("bad_shift", rounded(max(2 * sigma, shift + 1.5 * sigma), 2), reason)
    if shift > SHIFT_ALLOWANCE * sigma:
        wanders = f"the mean wanders by about {number(usual.wander, 2)}" if usual.wander else "the mean is unsure"
        proposal.set("good_shift", rounded(shift), f"still good this far off target: {wanders}")
    if shift > WIDE_SHIFT * sigma:
        proposal.warnings += [TOO_WIDE.format(f"a mean {number(shift / sigma, 2)} sigmas off target")]


def _weigh_specification(proposal: Proposal, mean: float, spread: float, lsl: float | None, usl: float | None) -> None:
    for key, limit, side in (("lsl", lsl, -1), ("usl", usl, 1)):
        if limit is not None and side * (limit - mean) <= 0:
            raise ValueError(
                f"its usual mean, {level(mean, Kind.VALUE)}, is outside the specification ({key} = {limit}): "
                "check the limit and its unit, or centre the process"
            )
    if why := incapable(mean, spread, lsl, usl):
        proposal.warnings += [f"the process is not capable: {why}"]


def _facts(group: Group) -> list[str]:
    (kind, outcome, amount), healthy = group.series, group.usual.healthy
    found = {Kind.COUNT: f", {outcome.sum():,.0f} defective", Kind.DEFECTS: f", {counted(outcome.sum(), 'defect')}"}
    facts = [f"From {counted(round(amount.sum(), 3), UNITS[kind])}{found.get(kind, '')}."]
    if places := int(np.count_nonzero(np.diff(healthy.astype(np.int8), prepend=1) < 0)):
        share = 100 * amount[~healthy].sum() / amount.sum()
        facts += [f"Left out as faults: {number(share, 2)} % of them, in {counted(places, 'place')}."]
    return facts


def _doubts(group: Group) -> list[str]:
    kind, outcome, amount = group.series.take(group.usual.healthy)
    doubts = [group.trend] if group.trend else []
    if kind == Kind.VALUE and len(outcome) < FEW_READINGS:
        doubts += [f"too little data: {counted(len(outcome), 'healthy reading')}, and {FEW_READINGS} are needed"]
    if kind != Kind.VALUE and outcome.sum() < FEW_DEFECTS:
        doubts += [f"too little data: {counted(outcome.sum(), 'defect')} when healthy, and {FEW_DEFECTS} are needed"]
    elif kind != Kind.VALUE and len(outcome) < FEW_COUNTS:
        doubts += [f"too little data to tell scatter: {counted(len(outcome), 'count')}, and {FEW_COUNTS} are needed"]
    if amount.sum() < 0.65 * group.series.amount.sum():
        doubts += ["over a third of the history looks faulty: check the level, or choose a healthy stretch with --rows"]
    if group.unchecked:
        doubts += [f"its more than {MOST_APART:,} products and streams were taken to be alike, unchecked"]
    return doubts
