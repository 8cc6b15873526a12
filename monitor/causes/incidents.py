"""The explanation of one incident, from the history."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from monitor.causes import words
from monitor.causes.engine.candidates import DB, evidence_db
from monitor.causes.engine.incident import Rival, reference_rows, weigh
from monitor.causes.engine.rows import Candidate, Rows, by_value
from monitor.causes.factors import condition, journeys
from monitor.causes.levels import Mask, first_part, level_of, series_of
from monitor.causes.pareto import defect_codes
from monitor.causes.plant import ONLY_ELSEWHERE, Claim, OtherMachines, Support
from monitor.causes.results import Cause, Explanation, Pattern, Standing, ValueLevels, shown_db
from monitor.causes.window import Window, window_of
from monitor.core.kinds import KIND_NAMES
from monitor.history import History, Incident, Period

MOST_CAUSES = 5  # beside the machine as a whole
MOST_VALUES = 12
UNLIKELY_DB = -20.0  # a value with less evidence is not listed
SAME_PARTS = 0.95  # two rivals cannot be told apart if they agree on this share of the parts that either names
NO_SUPPORT = Support(0.0, False, [], 0)


@dataclass(frozen=True)
class _Finding:
    """A rival, with the rows that it names."""

    rival: Rival
    factor: str | None
    value: str | None
    pattern: Pattern
    having: Mask
    onset: int  # the first changed row that has the value


def explain(history: History, incident: Incident) -> Explanation:
    """Weigh the rival explanations on all that is stored, up to the incident's end."""
    names = {name: getattr(incident, name) for name in ("machine", "characteristic", "stream")}
    window = window_of(history, incident)
    if window is None:
        return Explanation(incident=incident.id, **names, kind=None, summary=words.NO_EVENTS)
    is_blind = incident.worst == "blind"
    rows = Rows(window.rows.kind, window.rows.amount, window.rows.outcome, {}) if is_blind else window.rows
    rivals, always_worse = weigh(rows, window.suspect, window.alarm)
    explanation = Explanation(
        incident=incident.id,
        **names,
        kind=KIND_NAMES[window.rows.kind],
        summary="",
        factors=[] if is_blind else window.factors.varying(),
        causes=_causes(history, incident, window, rivals),
        always_worse=[_standing(window, candidate) for candidate in always_worse],
        defects=defect_codes(window, next(rival.onset for rival in rivals if rival.candidate is None)),
    )
    return replace(explanation, summary=words.BLIND if is_blind else words.of_incident(explanation))


def _causes(history: History, incident: Incident, window: Window, rivals: list[Rival]) -> list[Cause]:
    own = np.array([rival.log_weight for rival in rivals])
    machine = next(place for place, rival in enumerate(rivals) if rival.candidate is None)
    within_reach = np.flatnonzero(own >= own[0] + np.log(ONLY_ELSEWHERE) + UNLIKELY_DB / DB).tolist()
    places = [machine, *[place for place in within_reach if place != machine][:MOST_CAUSES]]
    findings = [_finding(window, rivals[place]) for place in places]
    supports = [NO_SUPPORT]
    if len(places) > 1:
        supports = OtherMachines(history, incident, window).support([_claim(history, window, one) for one in findings])
    pooled = own.copy()
    pooled[places] += [support.log_ratio for support in supports]
    evidence, own_evidence = evidence_db(pooled)[places], evidence_db(own)[places]
    listed = [i for i in np.argsort(-pooled[places], kind="stable") if i == 0 or evidence[i] >= UNLIKELY_DB]
    rivals_listed = [findings[i] for i in listed]
    return [_cause(window, findings[i], rivals_listed, supports[i], evidence[i], own_evidence[i]) for i in listed]


def _finding(window: Window, rival: Rival) -> _Finding:
    rows = window.rows
    if rival.candidate is None:
        return _Finding(rival, None, None, "machine", np.ones(len(rows), bool), rival.onset)
    having = rows.having(rival.candidate)
    used = np.flatnonzero(having)
    earlier = min(int(np.searchsorted(used, rival.onset)), len(used) - 1)
    pattern: Pattern = "got worse"
    if rival.used_more or (rival.onset == 0 and used[0] < window.alarm / 4):
        pattern = "always worse"
    elif earlier <= len(used) / 10 and used[0] > rival.onset / 2:
        pattern, earlier = "new", 0
    name, value = window.factors.name(rival.candidate.factor), window.factors.value(*rival.candidate)
    return _Finding(rival, name, value, pattern, having, int(used[earlier]))


def _claim(history: History, window: Window, finding: _Finding) -> Claim:
    rows = None if finding.pattern == "new" else (finding.onset, max(finding.rival.end - 1, finding.onset))
    if finding.factor is None or finding.value is None:
        return Claim(None, rows)
    upstream_in = Period(since=journeys(window.events).since)
    return Claim(condition(history, finding.factor, finding.value, upstream_in), rows)


def _cause(
    window: Window, finding: _Finding, rivals: list[_Finding], support: Support, db: float, own_db: float
) -> Cause:
    rows, having = window.rows, finding.having
    before, since = np.arange(len(rows)) < finding.onset, _since(finding)
    cause = Cause(
        factor=finding.factor,
        value=finding.value,
        label=words.label(finding.factor, finding.value),
        evidence_db=shown_db(db),
        probability=float(expit(db / DB)),
        own_evidence_db=shown_db(own_db),
        pattern=finding.pattern,
        since_part=first_part(window.events, finding.onset),
        since_time=window.events["time"][finding.onset],
        with_value=level_of(rows, since & having),
        without_value=level_of(rows, since & ~having),
        with_value_before=level_of(rows, before & having),
        without_value_before=level_of(rows, before & ~having),
        same_as=[words.label(one.factor, one.value) for one in rivals if one is not finding and _alike(finding, one)],
        shared=support.shared,
        others=support.others,
        other_machines=support.other_machines,
        series=series_of(window.events, rows, having, finding.onset),
        values=_values(window, finding.rival.candidate, before, since),
    )
    return replace(cause, summary=words.of_cause(cause, rows.kind))


def _since(finding: _Finding) -> Mask:
    since = np.zeros(len(finding.having), bool)
    since[finding.onset : max(finding.rival.end, finding.onset + 1)] = True
    return since


def _alike(one: _Finding, other: _Finding) -> bool:
    """Judged over the rows in which both would hold."""
    both = _since(one) & _since(other)
    if both.sum() < min(_since(one).sum(), _since(other).sum()) / 2:
        return False
    return bool((one.having & other.having)[both].sum() >= SAME_PARTS * max((one.having | other.having)[both].sum(), 1))


def _values(window: Window, candidate: Candidate | None, before: Mask, since: Mask) -> list[ValueLevels]:
    """The candidate, and the other values of its factor that were used the most: first since the onset, then before."""
    if candidate is None:
        return []
    codes = window.rows.factors[candidate.factor]
    use = by_value(codes, since + before / len(codes), codes.max() + 1)
    others = [
        int(code) for code in np.argsort(-use, kind="stable")[:MOST_VALUES] if code != candidate.code and use[code]
    ]
    return [
        ValueLevels(
            window.factors.value(candidate.factor, code),
            level_of(window.rows, since & (codes == code)),
            level_of(window.rows, before & (codes == code)),
        )
        for code in [candidate.code, *sorted(others[: MOST_VALUES - 1])]
    ]


def _standing(window: Window, candidate: Candidate) -> Standing:
    rows = window.rows.take(slice(reference_rows(window.suspect, window.alarm)))
    factor, value, having = (
        window.factors.name(candidate.factor),
        window.factors.value(*candidate),
        rows.having(candidate),
    )
    return Standing(factor, value, words.label(factor, value), level_of(rows, having), level_of(rows, ~having))
