"""All the figures of one profile."""

import math
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from monitor.analysis.design import acceptance, example, flow
from monitor.analysis.design.trials import Delay, FalseAlarms, Trials
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.lots import LotPlan
from monitor.core.models import Model
from monitor.core.profiles import Profile, rounded

HOURS_A_WEEK = 168
DEFECTS_IN_A_COUNT = 10  # the size of count that is assumed where scatter is stated and no size is
MOST_FAULTS = 6
MOST_ROWS = 400
TABLE_REACH = 3  # times the largest mean sample


@dataclass(frozen=True)
class Machine:
    """What the profile does to a running machine."""

    count_size: float | None  # parts or units in one event; None for single results and readings
    levels: dict[str, float]  # by hypothesis: the rate or mean that stands for it
    flows: list[flow.Flow]
    scepticism: list[flow.Scepticism]
    failures_in_a_row: dict[str, dict[str, int]]  # by "new" or "settled", and verdict
    false_alarm_bound: float | None  # the mean parts between false alarms are at least this
    false_alarms: list[FalseAlarms]
    delays: list[Delay]
    banks_evidence: bool  # no hypothesis has an onset, so a long good run delays the alarm for a later fault
    forgives_one_count: bool  # a single extreme count raises no alarm


@dataclass(frozen=True)
class Lots:
    """What the profile does to a lot. The three figures in dB are evidence against the lot."""

    lot_size: int | None
    levels: dict[str, float]
    flows: list[flow.Flow]
    prior_db: float
    accept_db: float
    reject_db: float
    curve: list[acceptance.Point] = field(default_factory=list)  # empty, like the table, if the plan is two-sided
    table: list[acceptance.Stretch] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    profile: str
    kind: str
    parts_per_hour: float | None
    machine: Machine | None
    lots: Lots | None
    learns: bool  # then the figures are those of an example machine


def preview(profile: Profile, kind: Kind, count_size: float | None, lot_size: int | None, simulate: bool) -> Preview:
    stated = example.stated(profile, kind)
    machine = _machine(stated, kind, count_size, simulate) if profile.judges else None
    lots = _lots(LotPlan(profile), lot_size) if profile.lots else None
    return Preview(profile.name, KIND_NAMES[kind], profile.parts_per_hour, machine, lots, profile.learns)


def false_alarm_bound(profile: Profile, model: Model) -> float | None:
    """The least mean number of parts between false alarms. None if no hypothesis has an onset."""
    onsets = sum(model.entries[len(model.hypotheses[0].cells) :])
    return 10 ** (profile.alarm_db / 10) * model.step / onsets if onsets else None


def _machine(profile: Profile, kind: Kind, size: float | None, simulate: bool) -> Machine:
    singly = Trials(profile, kind)
    if size is None and profile.scatter:
        size = rounded(DEFECTS_IN_A_COUNT / singly.usual, 1)
    size = None if kind == Kind.VALUE or size is None else math.ceil(size) if kind == Kind.COUNT else size
    trials = Trials(profile, kind, size)
    model, can_change = trials.model, any(trials.model.entries)
    levels = flow.levels(model, standard=not profile.hypotheses)
    starts = ["new", "settled"] if can_change else ["new"]
    edge = _edge_of_good(model, levels)
    return Machine(
        count_size=size,
        levels=levels,
        flows=flow.flows(model, levels),
        scepticism=flow.thresholds_of_scepticism(model),
        failures_in_a_row={
            start: singly.failures_in_a_row(start == "settled") for start in starts if kind == Kind.COUNT
        },
        false_alarm_bound=false_alarm_bound(profile, model),
        false_alarms=[
            trials.false_alarms(level) for level in dict.fromkeys((trials.usual, edge)) if can_change and simulate
        ],
        delays=[trials.delay(level) for level in _faults(profile, model, levels, edge) if simulate],
        banks_evidence=not can_change,
        forgives_one_count=bool(size and profile.scatter and model.wild),
    )


def _edge_of_good(model: Model, levels: dict[str, float]) -> float:
    """The healthy level that is nearest to the limit."""
    means = [model.target + model.sigma * cell.level.mean for cell in model.hypotheses[0].cells]
    return min(means) if model.kind == Kind.VALUE and levels["bad"] < model.target else max(means)


def _faults(profile: Profile, model: Model, levels: dict[str, float], edge: float) -> list[float]:
    """The rates or means for which the delay is simulated."""
    if profile.hypotheses:
        return list(levels.values())[1 : MOST_FAULTS + 1]
    limit = levels["bad"]
    if model.kind == Kind.VALUE:
        return [(edge + limit) / 2, *(model.target + times * (limit - model.target) for times in (1, 1.5, 2, 4))]
    rates = [rounded(math.sqrt(edge * limit)), *(limit * times for times in (1, 2, 4, 10))]
    return [rate for rate in rates if rate < 1 or model.kind == Kind.DEFECTS]


def _lots(plan: LotPlan, size: int | None) -> Lots:
    levels = flow.levels(plan.model, standard=False)
    thresholds = size, levels, flow.flows(plan.model, levels), plan.prior_db, plan.accept_db, plan.reject_db
    if not acceptance.is_one_sided(plan):
        return Lots(*thresholds)
    good, bad = sorted(levels.values())[:2]
    between = [rounded(rate, 2) for rate in np.geomspace(good, bad, 6)[1:-1]]
    rates = sorted(rate for rate in {good / 4, good / 2, good, *between, bad, 1.5 * bad, 2 * bad} if rate < 1)
    curve = list(dict.fromkeys(acceptance.curve(plan, rates, size)))
    reach = plan.largest_sample or TABLE_REACH * max(point.mean_sample for point in curve)
    return Lots(*thresholds, curve, _table(plan, size, reach))


def _table(plan: LotPlan, size: int | None, reach: float) -> list[acceptance.Stretch]:
    """The rows up to `reach` parts. The first few, in which no result can reject yet, are merged."""
    rows: list[acceptance.Stretch] = []
    for stretch in islice(acceptance.stretches(plan, size), MOST_ROWS):
        if rows and stretch.reject > stretch.last and rows[-1].accept == stretch.accept:
            stretch = replace(stretch, first=rows.pop().first)
        rows.append(stretch)
        if stretch.last >= reach:
            break
    return rows
