"""The findings in sentences. They say what goes together, and never that one thing caused another."""

from collections.abc import Sequence
from math import floor, log10

from monitor.analysis.words import KINDS, level
from monitor.causes.engine.candidates import SURE_DB
from monitor.causes.results import Cause, Differences, Explanation, Level
from monitor.core.kinds import UNITS, Kind
from monitor.core.profiles import number

NO_EVENTS = "The history does not hold the events that raised this alarm, so there is nothing to weigh."
NO_FACTORS = (
    "The machine as a whole has no rival, because no factor, such as a cavity or a lot, varies among these events. "
    "If the data have such fields, name them in [input] factors."
)
BLIND = "The inspection looks stuck, so its results say nothing about the parts. Check the gauge or the camera first."
MACHINE = "the machine as a whole"
MOST_NAMED = 5


def label(factor: str | None, value: str | None) -> str:
    return MACHINE if factor is None else f"{factor} {value}"


def decibels(db: float) -> str:
    return f"{round(db):+d} dB"


def shown(one: Level, kind: Kind, like: Level | None = None) -> str:
    """A mean gets the digits that its spread warrants, or that of the level it is compared with."""
    if one.level is None:
        return "-"
    sd = one.sd or (like and like.sd)
    if kind != Kind.VALUE or not sd:
        return level(one.level, kind)
    mean = level(round(one.level, 1 - floor(log10(sd))), kind)
    return f"{mean} (sd {number(one.sd, 2)})" if one.sd else mean


def listed(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def of_cause(cause: Cause, kind: Kind) -> str:
    return " ".join([_levels(cause, kind), *_alike(cause), *_elsewhere(cause)])


def _alike(cause: Cause) -> list[str]:
    """Rivals that name the same parts differ at most in when they would have begun."""
    values = [name for name in cause.same_as if name != MACHINE]
    if cause.factor is None:
        return [f"Nearly all parts since had {listed(values)}, so only the timing tells them apart."] if values else []
    sentences = []
    if values:
        sentences.append(f"The data cannot tell it from {listed(values)}, so they share the evidence.")
    if MACHINE in cause.same_as:
        sentences.append(f"Nearly all parts since had it, so only the timing tells it from {MACHINE}.")
    return sentences


def _levels(cause: Cause, kind: Kind) -> str:
    since = f"{UNITS[kind]} {cause.since_part:,.0f}"
    now, before = shown(cause.with_value, kind, cause.with_value_before), shown(cause.with_value_before, kind)
    if cause.pattern == "machine":
        return f"Since {since} the level is {now}" + (
            f", against {before} before." if cause.with_value_before.parts else "."
        )
    # A lot that ran alone has no other parts beside it, only before it.
    beside = cause.without_value.parts >= cause.with_value.parts / 5
    rest = shown(cause.without_value if beside else cause.without_value_before, kind)
    against = f"the level is {now} with it"
    if beside or cause.without_value_before.parts:
        against += f", against {rest} " + ("without it" if beside else "without it before")
    if cause.pattern == "new":
        return f"It came into use at {since}: {against}."
    if cause.pattern == "got worse":
        return f"Since {since} {against}. Until then it was {before} with it."
    if cause.with_value_before.parts:
        return f"It always differed ({before}), and has been used more since {since}: {against}."
    return f"It has differed since the first {UNITS[kind]} on record: {against}."


def _elsewhere(cause: Cause) -> list[str]:
    alarmed = list(dict.fromkeys(use.machine for use in cause.others if use.incident))
    quiet = list(dict.fromkeys(use.machine for use in cause.others if use.machine not in alarmed))
    groups = [
        f"{listed(names)} ({what})" for names, what in ((alarmed, "with an incident"), (quiet, "with none")) if names
    ]
    if not groups:
        return []
    if (unread := cause.other_machines - len(alarmed) - len(quiet)) > 0:
        groups.append(f"{unread:,} more (not read)")
    if cause.shared:
        return [f"It was also used on {', and on '.join(groups)}, and the evidence is pooled."]
    return [f"It was also used on {', and on '.join(groups)}, with no clear sign of the same."]


def of_incident(explanation: Explanation) -> str:
    best, *others = explanation.causes
    sentences = [_lead(best, others) if explanation.factors else NO_FACTORS, best.summary]
    kind = KINDS[str(explanation.kind)]
    for one in explanation.always_worse:
        if one.label != best.label:
            levels = f"{shown(one.with_value, kind)} against {shown(one.without_value, kind)}"
            sentences.append(f"Before the incident, {one.label} already differed ({levels}), which is allowed for.")
    if rose := [code.code for code in explanation.defects if code.rose]:
        sentences.append(f"Of the defect codes, {listed(rose)} rose.")
    return " ".join(sentences)


def _lead(best: Cause, others: Sequence[Cause]) -> str:
    db = decibels(best.evidence_db)
    if best.evidence_db < SURE_DB:
        then = f", then {others[0].label} ({decibels(others[0].evidence_db)})" if others else ""
        return f"No explanation is clear. The likeliest is {best.label} ({db}){then}."
    if best.factor is None:
        return f"The change goes with no recorded factor: it shows in the machine as a whole ({db})."
    return f"The change goes with {best.label} ({db})."


def of_period(answer: Differences) -> str:
    if answer.none_db is None:
        return "No factor varies among these events, so there is nothing to compare."
    if answer.none_db > -SURE_DB:
        return f"No value clearly differs. The evidence that none does is {decibels(answer.none_db)}."
    first = [one for one in answer.causes if one.step == 1]
    later = [one.label for one in answer.causes if one.step > 1 and one.evidence_db >= SURE_DB]
    lead = f"The level differs with {first[0].label} ({decibels(first[0].evidence_db)})."
    if first[0].evidence_db < SURE_DB:
        rivals = listed([one.label for one in first])
        lead = f"Some value differs, but the data do not say which: {rivals} share the evidence."
    return lead + (f" Among the remaining parts, it differs with {listed(later)}." if later else "")
