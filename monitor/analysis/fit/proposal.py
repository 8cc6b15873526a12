"""From a baseline to the keys of a profile, each with its reason, and what the engineer should be warned of."""

import math
from dataclasses import dataclass, field

import numpy as np

from monitor.analysis.capability import incapable
from monitor.analysis.fit import healthy
from monitor.analysis.fit.groups import MOST_COMPARED, Group, Keys
from monitor.analysis.fit.history import Mask, Series
from monitor.analysis.words import counted, level
from monitor.core.baselines import stated_keys
from monitor.core.kinds import UNITS, Kind
from monitor.core.models import model_of
from monitor.core.profiles import number, rate, rounded
from monitor.core.results import Baseline

YOUR_CALL = "YOUR CALL"
# The comments of keys that nobody has settled. Each repeats the value, so that a later fit can tell if it was changed.
PLACEHOLDERS = {
    "bad": YOUR_CALL + ": {} is a placeholder for the rate at which you would stop the machine",
    "bad_shift": YOUR_CALL + ": {} is a placeholder for how far off target is bad",
    "false_alarm_every": "{} is the default",
}
REASONS = {
    "target": "the usual mean, which need not be the drawing's",
    "sigma": "the usual spread of single readings",
    "good_shift": "still good this far off target, for wander and what is unsure",
    "correlation": "between one reading and the next",
    "scatter": "counts differ by more than chance: this share of the rate",
    "dispersion": "failures come in bursts, so this many are worth one",
    "shape": "the readings are not normal",
}
CHOOSE = "choose a stretch with fit's --since, --until or --rows"
CHANGES_OVER = (
    "its limits show changeovers, so no one level fits it, and it goes on learning. To pin it, send `product`"
)
FEW_DEFECTS, FEW_READINGS, FEW_COUNTS = 20, 100, 20
WIDE_RATIO, WIDE_SHIFT = 2.0, 2.0  # times the usual odds; sigmas


@dataclass
class Proposal:
    keys: Keys
    reasons: dict[str, str]  # by key
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def pin(baseline: Baseline, kind: Kind, settled: Keys) -> Proposal:
    """The profile that states a baseline, with the keys that are `settled`. Raises ValueError if it is not valid."""
    learnt = stated_keys(baseline) | {"false_alarm_every": math.ceil(rounded(baseline.false_alarm_every, 2))}
    # The baseline has the specification as the monitor takes it: without a lower limit that is only a boundary.
    keys = learnt | {key: value for key, value in settled.items() if key not in ("lsl", "usl")}
    model_of(healthy.profile_of(keys, kind), kind)
    reasons = {key: reason for key, reason in REASONS.items() if key in keys}
    reasons["good"] = f"usually {level(baseline.level, kind)}; the band covers wander and what is unsure"
    for key in PLACEHOLDERS.keys() & keys.keys():
        reasons[key] = "as you gave it" if key in settled else PLACEHOLDERS[key].format(keys[key])
    proposal = Proposal(keys, reasons)
    if kind == Kind.VALUE:
        _describe_readings(proposal, baseline, settled)
    elif _odds(baseline.good[1], kind) > WIDE_RATIO * _odds(baseline.level, kind):
        proposal.warnings.append(_too_wide(f"up to {level(baseline.good[1], kind)}"))
    return proposal


def propose(group: Group, settled: Keys, characteristics: int) -> Proposal:
    """Fit a group of a machine that measures so many characteristics. Raises ValueError, saying why it cannot."""
    series, settled = group.series, dict(settled)
    nominal = settled.pop("nominal", None)
    if nominal is None and {"lsl", "usl"} <= settled.keys():
        nominal = (settled["lsl"] + settled["usl"]) / 2
    timed = group.per_hour and "parts_per_hour" not in settled
    if timed:
        settled["parts_per_hour"] = float(np.clip(rounded(group.per_hour or 0), 1e-6, 1e12))
    found = healthy.find(series, settled, nominal)
    baseline = healthy.baseline_of(series, found.events, settled, characteristics=characteristics, to_pin=True)
    if baseline is None:
        raise ValueError("too little data: its readings never vary, so `sigma` is unknown")
    kept = series.take(found.events)
    if series.kind == Kind.VALUE:
        _require_inside(float(np.median(kept.outcome)), baseline)
    proposal = pin(baseline, series.kind, settled)
    proposal.facts[:0] = _facts(series, found.events)
    proposal.warnings[:0] = _doubts(group, kept, found.trend)
    if timed:
        proposal.reasons["parts_per_hour"] = "the history's mean, stops included"
    if "bad" in settled:
        _compare_with_limit(proposal, kept, baseline, rate("bad", settled["bad"]))
    return proposal


def _odds(defect_rate: float, kind: Kind) -> float:
    """Defects on an amount have no odds, and stand as they are."""
    return defect_rate / (1 - defect_rate) if kind == Kind.COUNT else defect_rate


def _too_wide(reach: str) -> str:
    return f"its band is very wide, and {reach} counts as good: check that it was stable, or {CHOOSE}"


def _describe_readings(proposal: Proposal, baseline: Baseline, settled: Keys) -> None:
    sigma, shape = baseline.sigma or 0.0, baseline.shape
    if "lsl" in settled and baseline.lsl is None:
        proposal.facts.append("The lower limit of 0 is a boundary, since less is no fault. So `lsl` is left out.")
    if shape and shape.dropouts:
        share, process = number(100 * shape.dropouts, 2), number(baseline.level)
        proposal.warnings.append(
            f"it has two populations: {share} % of its readings are 0, and are taken for dropouts of the gauge. "
            f"The others, around {process}, are the process"
        )
    if why := incapable(baseline.level, sigma, baseline.lsl, baseline.usl):
        proposal.warnings.append(f"the process is not capable: {why}")
    if (shift := proposal.keys.get("good_shift", 0) / sigma) > WIDE_SHIFT:
        proposal.warnings.append(_too_wide(f"a mean {number(shift, 2)} sigmas off target"))


def _require_inside(usual: float, baseline: Baseline) -> None:
    for key, limit, side in (("lsl", baseline.lsl, -1), ("usl", baseline.usl, 1)):
        if limit is not None and side * (limit - usual) < 0:
            raise ValueError(
                f"its usual reading, {level(usual, Kind.VALUE)}, is outside the specification ({key} = {limit}): "
                "check the limit and its unit, or centre the process"
            )


def _compare_with_limit(proposal: Proposal, kept: Series, baseline: Baseline, bad: float) -> None:
    """The estimator keeps `good` well under `bad`, whatever the history shows."""
    usual = kept.outcome.sum() / kept.amount.sum()
    if usual > max(baseline.good[1], bad / 1.5):
        proposal.warnings.append(f"its usual level, {level(usual, kept.kind)}, is near `bad` or worse: expect alarms")
        proposal.reasons["good"] = "NOT FITTED: the most that `bad` allows"


def _facts(series: Series, is_healthy: Mask) -> list[str]:
    kind, amount, defects = series.kind, series.amount, series.outcome.sum()
    found = {Kind.COUNT: f", {defects:,.0f} defective", Kind.DEFECTS: f", {counted(defects, 'defect')}"}
    if series.below.any():
        found[Kind.VALUE] = f", {series.below.sum():,} of them below a detection limit"
    facts = [f"From {counted(round(amount.sum(), 3), UNITS[kind])}{found.get(kind, '')}."]
    if places := int(np.count_nonzero(np.append(True, is_healthy[:-1]) & ~is_healthy)):
        share = 100 * amount[~is_healthy].sum() / amount.sum()
        facts.append(f"Left out as faults: {number(share, 2)} % of them, in {counted(places, 'place')}.")
    return facts


def _doubts(group: Group, kept: Series, trend: tuple[float, float] | None) -> list[str]:
    kind, events, defects, amount = kept.kind, len(kept.outcome), kept.outcome.sum(), kept.amount.sum()
    share, doubts = amount / group.series.amount.sum(), []
    if trend:
        doubts.append(
            f"it has a trend, from {level(rounded(trend[0], 5), kind)} to {level(rounded(trend[1], 5), kind)}, so only "
            f"{100 * share:.0f} % of its history was fitted: check that it was healthy then, or {CHOOSE}"
        )
    elif share < 2 / 3:
        doubts.append(f"over a third of the history looks faulty: check the level, or {CHOOSE}")
    if kind == Kind.VALUE and amount < FEW_READINGS:
        doubts.append(f"too little data: {counted(amount, 'healthy reading')}, and {FEW_READINGS} are needed")
    elif kind != Kind.VALUE and defects < FEW_DEFECTS:
        doubts.append(f"too little data: {counted(defects, 'defect')} when healthy, and {FEW_DEFECTS} are needed")
    elif kind != Kind.VALUE and events < FEW_COUNTS:
        doubts.append(f"too little data to tell scatter: {counted(events, 'count')}, and {FEW_COUNTS} are needed")
    if group.unchecked:
        doubts.append(f"its more than {MOST_COMPARED:,} products and streams were taken to be alike, unchecked")
    return doubts
