"""The sentence in which a decision tells an operator what happened and what to do."""

import math
from typing import NamedTuple

from monitor.core.kinds import UNITS, Kind
from monitor.core.profiles import percent_or_ppm, rounded
from monitor.core.results import Baseline, Decision, Estimate
from monitor.core.rules import Rule

MANY_OUTLIERS = "many outliers"  # the reason of a verdict that they have caused
HIGH_SCRAP = 0.2
STANDARD = {
    "good": "is good again",
    "drifting": "is drifting",
    "bad": "is bad",
    "broken": "is broken",
    "blind": "looks too good to be true, so check the inspection",
}
OF_READINGS = {"broken": "reads far outside anything expected", "blind": "repeats one reading, so check the gauge"}
LOT_REASONS = {
    "evidence": "",
    "whole_lot": " The whole lot has been tested.",
    "largest_sample": " The largest sample was reached before either threshold, so this is only the better guess.",
    "closed": " It was closed before either threshold was reached, so this is only the better guess.",
    "too_many_open": " It was the stalest of too many open lots, so this is only the better guess.",
}


class _Usual(NamedTuple):
    level: float
    sigma: float

    def written(self, reading: float) -> str:
        """With the decimals that sigma calls for."""
        return f"{reading:.{max(0, 1 - math.floor(math.log10(self.sigma)))}f}"


def summary(decision: Decision, rule: Rule, level: float | None, sigma: float | None) -> str:
    """`level` and `sigma` are those of the track when it is healthy."""
    usual = _Usual(level or 0.0, sigma or 1.0)
    who = _who(decision)
    because = f" ({decision.reason})" if decision.reason else ""
    match decision.kind:
        case "verdict" if decision.reason == MANY_OUTLIERS:
            return f"{who} is bad: it has many outliers.{_advice(decision, rule)}"
        case "noted" if decision.reason == "no_profile" and not decision.by:
            refused = f"Events of {who} are being refused, since no profile matches them."
            return f"{refused} Its hold list lacks those parts: `monitor invalid` has them."
        case "baseline":
            return f"{who} {_learnt(decision, rule, usual)}"
        case "improved":
            then = "It now learns the better level." if rule.profile.learns else "Its profile could be tightened."
            return f"{who} has improved{_level(decision, rule, usual)}. {then}"
        case "outlier":
            alone = "" if decision.incident else " One such event is no incident."
            return f"{who} {_outlier(decision, rule, usual)}{alone}"
        case "verdict":
            return f"{who} {_state(decision, rule)}{_level(decision, rule, usual)}.{_advice(decision, rule)}"
        case "resurrection":
            resurrected = (
                f"{who} {_state(decision, rule)}: the data have resurrected a hypothesis that was thought dead."
            )
            return resurrected + _advice(decision, rule)
        case "reset":
            return f"{who} was reset{_by(decision)}{because}. Its evidence starts afresh, and nothing is proved yet."
        case "confirmed":
            return f"{who} is confirmed {decision.verdict} by the data since its reset{_level(decision, rule, usual)}."
        case "retired":
            return f"{who} is no longer tracked{because}."
        case "out_of_spec":
            low, high, value = decision.lsl, decision.usl, decision.value or 0.0
            side = (
                f"below the lower limit {low:.15g}"
                if low is not None and value < low
                else f"above the upper limit {high:.15g}"
            )
            part = f"part {decision.part}" if decision.part else "the part"
            return f"{who} read {value:.15g}, {side}. Set {part} aside."
        case "lot":
            found = f"{decision.defective:,} defective of {decision.inspected:,} tested"
            return f"{who}: {decision.outcome} lot {decision.lot}, with {found}.{LOT_REASONS[decision.reason or '']}"
    return remark(decision)


def remark(decision: Decision) -> str:
    """The sentence for an acknowledgement or a note."""
    what = "The incident on {} was acknowledged" if decision.kind == "acknowledged" else "A note on {}"
    text = f": {decision.reason.rstrip('.')}." if decision.reason else "."
    return what.format(_who(decision)) + _by(decision) + text + (f" Cause: {decision.cause}." if decision.cause else "")


def _who(decision: Decision) -> str:
    stream, product = (
        decision.stream and f"({decision.stream})",
        decision.track_product and f"[{decision.track_product}]",
    )
    return " ".join(filter(None, (decision.machine, decision.characteristic, stream, product)))


def _by(decision: Decision) -> str:
    return f" by {decision.by}" if decision.by else ""


def _state(decision: Decision, rule: Rule) -> str:
    if rule.profile.hypotheses:
        return f"is judged {decision.verdict}"
    return (STANDARD | OF_READINGS if rule.model.kind == Kind.VALUE else STANDARD)[decision.verdict]


def _learnt(decision: Decision, rule: Rule, usual: _Usual) -> str:
    baseline, kind = decision.baseline, rule.model.kind
    if baseline is None:
        return "has no baseline yet."
    source = f"from {baseline.learnt_from:,.0f} {UNITS[kind]}s"
    what = f"has a provisional baseline {source}" if baseline.provisional else f"has learnt its baseline {source}"
    what = "has learnt from a false alarm" if decision.reason else what
    return f"{what}: {_learnt_mean(baseline, usual) if kind == Kind.VALUE else _learnt_rate(baseline, rule)}"


def _learnt_rate(baseline: Baseline, rule: Rule) -> str:
    kind = rule.model.kind
    rate, top, limit = _rates(kind, baseline.measured, baseline.good[1], baseline.limits[1] or 0.0)
    text = f"about {rate} {_defects(kind)}. Up to {top} is good, and {limit} is bad."
    if kind == Kind.COUNT and baseline.measured >= HIGH_SCRAP and rule.profile.bad is None:
        text += " WARNING: that is a great deal of scrap to call normal. If it is not, state `bad` in a profile."
    return text


def _learnt_mean(baseline: Baseline, usual: _Usual) -> str:
    mean, sigma, low, high = map(usual.written, (baseline.measured, usual.sigma, *baseline.good))
    text = f"a mean of {mean} and a sigma of {sigma}."
    if not baseline.good[0] - usual.sigma / 2 <= baseline.measured <= baseline.good[1] + usual.sigma / 2:
        text += f" That cannot be called good, so it is judged against {usual.written(baseline.level)}."
    elif baseline.good[1] - baseline.good[0] > usual.sigma:  # a narrower band only allows for the error of the mean
        text += f" A mean from {low} to {high} is good."
    if baseline.left_out:
        text += f" Left out, as far from the rest: {baseline.left_out:,} reading{'s' if baseline.left_out > 1 else ''}."
    if baseline.shape and baseline.shape.dropouts:
        share = f"{100 * baseline.shape.dropouts:.0f} %"
        text += f" There are two populations: {share} of the readings are 0, and are left out."
    return text


def _outlier(decision: Decision, rule: Rule, usual: _Usual) -> str:
    if decision.value is not None:
        return f"read {decision.value:.15g}, far from the usual {usual.written(usual.level)}."
    found = "defective of" if rule.model.kind == Kind.COUNT else "defects on an amount of"
    expected = rounded(usual.level * (decision.inspected or 0), 2)
    return f"had {decision.defective:,} {found} {decision.inspected:,}, where about {expected:,g} is usual."


def _defects(kind: Kind) -> str:
    return "defective" if kind == Kind.COUNT else "defects a unit"


def _level(decision: Decision, rule: Rule, usual: _Usual) -> str:
    estimate, model = decision.estimate, rule.model
    if estimate is None:
        return ""
    if model.kind == Kind.VALUE:
        mean, low, high, target = map(usual.written, (estimate.mean, estimate.low, estimate.high, usual.level))
        cause = _spread(estimate, usual.level) if decision.verdict == "bad" else ""
        against = "a baseline of" if rule.profile.learns else "a target of"
        return f": {cause}the mean is about {mean} ({low} to {high}) against {against} {target}"
    mean, low, high = _rates(model.kind, estimate.mean, estimate.low, estimate.high)
    what = _defects(model.kind)
    limit = f" against a limit of {_rates(model.kind, model.limits[1])[0]}" if model.limits[1] else ""
    if (rule.profile.learns and rule.profile.bad is None) or decision.kind == "improved":
        limit = f" against the usual {_rates(model.kind, estimate.mean, usual.level)[1]}" if usual.level else ""
    elif decision.verdict == "bad" and estimate.mean < (model.limits[1] or 0):
        limit += f", with a {100 * estimate.past_limit:.0f} % chance that it has reached that"
    return f": about {mean} {what} ({low} to {high}){limit}"


def _spread(estimate: Estimate, target: float) -> str:
    """Where the mean does not explain a bad verdict, nobody should adjust the offset for it."""
    if estimate.past_limit < 0.25:
        return "the spread has grown, and "
    return "the spread may have grown, and " if estimate.low <= target <= estimate.high else ""


def _rates(kind: Kind, *rates: float) -> list[str]:
    """All in the unit that suits the first."""
    if kind == Kind.DEFECTS:
        return [f"{rounded(rate):g}" for rate in rates]
    return [percent_or_ppm(rate, 2, like=rates[0]) for rate in rates]


def _advice(decision: Decision, rule: Rule) -> str:
    suspect, unit = decision.suspect, UNITS[rule.model.kind]
    if suspect is None:
        return ""
    when = f" ({suspect.since_time})" if suspect.since_time else ""
    advice = f" Output is suspect from {unit} {suspect.since_part:,}{when} on"
    advice += ", and the fault may be older." if suspect.may_be_older else "."
    if decision.parts_to_limit:
        advice += " If the drift goes on, the limit is {:,} to {:,} {}s away.".format(*decision.parts_to_limit, unit)
    if decision.baseline and decision.baseline.provisional and decision.verdict == "drifting":
        advice += " The baseline is still provisional, so this may be wander that it has not seen yet."
    return advice
