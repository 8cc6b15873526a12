"""Explanations as `monitor explain` prints them."""

from collections.abc import Iterable, Sequence

from monitor.analysis.tables import table
from monitor.analysis.words import KINDS, level, track_name
from monitor.causes.results import Differences, Explanation, Level, Use
from monitor.causes.words import decibels, listed, shown
from monitor.core.kinds import Kind


def together(explanations: Iterable[Explanation]) -> list[list[Explanation]]:
    """Group the incidents that one value explains across machines. Every other incident is a group of its own."""
    groups: dict[object, list[Explanation]] = {}
    for one in explanations:
        best = one.causes[0] if one.causes else None
        is_common = best and best.factor is not None and best.shared and best.evidence_db > 0
        groups.setdefault((best.factor, best.value) if best and is_common else one.incident, []).append(one)
    return list(groups.values())


def of_group(group: Sequence[Explanation]) -> str:
    texts = [_of_incident(one) for one in group]
    if len(group) > 1:
        machines = listed(list(dict.fromkeys(one.machine for one in group)))
        texts.insert(0, f"== {len(group)} incidents, on {machines}, go with {group[0].causes[0].label} ==")
    return "\n\n".join(texts)


def _of_incident(one: Explanation) -> str:
    pieces = [f"{track_name(one.machine, one.characteristic, one.stream)}, incident {one.incident}\n{one.summary}"]
    if one.kind is None:
        return pieces[0]
    kind = KINDS[one.kind]
    if one.factors:
        pieces.append(_causes(one, kind))
    if one.causes[0].shared and (
        others := [use for use in one.causes[0].others if use.characteristic == one.characteristic]
    ):
        pieces.append(_uses("Also used on", others, kind))
    if one.defects:
        pieces.append(_defects(one))
    return "\n\n".join(pieces)


def _causes(one: Explanation, kind: Kind) -> str:
    rows = [
        [
            cause.label,
            "" if cause.factor is None else cause.pattern,
            decibels(cause.evidence_db),
            f"{cause.since_part:,.0f}",
            *(shown(each, kind) for each in (cause.with_value, cause.without_value)),
            shown(cause.with_value_before if cause.with_value_before.parts else cause.without_value_before, kind),
        ]
        for cause in one.causes
    ]
    return table(["Explanation", "Pattern", "Evidence", "Since", "With it", "Without", "Before"], rows, names=2)


def _uses(title: str, uses: Sequence[Use], kind: Kind) -> str:
    rows = [
        [
            track_name(use.machine, use.stream),
            use.incident or "none",
            shown(use.with_value, kind),
            shown(use.without_value, kind),
        ]
        for use in uses
    ]
    return table([title, "Incident", "With it", "Without"], rows, names=2)


def _defects(one: Explanation) -> str:
    kind = Kind.DEFECTS if one.kind == "defects" else Kind.COUNT
    rows = [
        [
            code.code,
            f"{code.count:,.0f}",
            f"{code.share * 100:.0f} %",
            level(code.rate, kind),
            shown(Level(code.rate_before, 0), kind),
            "-" if code.evidence_db is None else decibels(code.evidence_db),
        ]
        for code in one.defects
    ]
    return table(["Defect", "Count", "Share", "Rate", "Before", "Rose"], rows)


def of_period(answer: Differences) -> str:
    kind = KINDS[answer.kind]
    head = f"{track_name(listed(answer.machines), answer.characteristic)} ({answer.kind})\n{answer.summary}"
    rows = [
        [
            *([str(one.step), one.label, decibels(one.evidence_db)] if use is one.machines[0] else [""] * 3),
            track_name(use.machine, use.stream),
            f"{use.with_value.parts:,.0f}",
            shown(use.with_value, kind),
            shown(use.without_value, kind),
        ]
        for one in answer.causes
        for use in one.machines
    ]
    columns = ["Step", "Value", "Evidence", "Machine", "Parts", "With it", "Without"]
    return f"{head}\n\n{table(columns, rows, names=4)}" if rows else head
