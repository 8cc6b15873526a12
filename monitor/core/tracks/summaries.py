"""The sentence in which a decision tells an operator what happened and what to do."""

import math

from monitor.core.kinds import UNITS, Kind
from monitor.core.profiles import percent_or_ppm, rounded
from monitor.core.results import Decision, Estimate
from monitor.core.rules import Rule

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


def summary(decision: Decision, rule: Rule) -> str:
    who = _who(decision)
    because = f" ({decision.reason})" if decision.reason else ""
    match decision.kind:
        case "verdict":
            return f"{who} {_state(decision, rule)}{_level(decision, rule)}.{_advice(decision, rule)}"
        case "resurrection":
            resurrected = (
                f"{who} {_state(decision, rule)}: the data have resurrected a hypothesis that was thought dead."
            )
            return resurrected + _advice(decision, rule)
        case "reset":
            return f"{who} was reset{_by(decision)}{because}. Its evidence starts afresh, and nothing is proved yet."
        case "confirmed":
            return f"{who} is confirmed {decision.verdict} by the data since its reset{_level(decision, rule)}."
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
    return " ".join(
        filter(None, (decision.machine, decision.characteristic, decision.stream and f"({decision.stream})"))
    )


def _by(decision: Decision) -> str:
    return f" by {decision.by}" if decision.by else ""


def _state(decision: Decision, rule: Rule) -> str:
    if rule.profile.hypotheses:
        return f"is judged {decision.verdict}"
    return (STANDARD | OF_READINGS if rule.model.kind == Kind.VALUE else STANDARD)[decision.verdict]


def _level(decision: Decision, rule: Rule) -> str:
    estimate, model = decision.estimate, rule.model
    if estimate is None:
        return ""
    if model.kind == Kind.VALUE:
        digits = max(0, 1 - math.floor(math.log10(model.sigma)))
        mean, low, high = (f"{x:.{digits}f}" for x in (estimate.mean, estimate.low, estimate.high))
        cause = _spread(estimate, model.target) if decision.verdict == "bad" else ""
        return f": {cause}the mean is about {mean} ({low} to {high}) against a target of {model.target:.{digits}f}"
    mean, low, high = _rates(model.kind, estimate.mean, estimate.low, estimate.high)
    what = "defective" if model.kind == Kind.COUNT else "defects a unit"
    limit = f" against a limit of {_rates(model.kind, model.limits[1])[0]}" if model.limits[1] else ""
    if decision.verdict == "bad" and estimate.mean < (model.limits[1] or 0):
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
    return advice
