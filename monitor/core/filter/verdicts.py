"""When an incident opens, rises and ends, and when new data confirm a reset."""

import math

from monitor.core.compiled import inner
from monitor.core.filter import likelihood
from monitor.core.filter.forward import mass
from monitor.core.filter.records import Floats, Record
from monitor.core.kinds import Kind
from monitor.core.models.model import REPAIRS_PER_ONSET


@inner
def next_verdict(model: Record, track: Record, weights: Floats, powers: Floats, good: float, rest: float) -> int:
    """The index of the verdict after an event. `good` is the healthy hypothesis' weight, and `rest` the faults'.

    An incident opens at odds of `model.alarm` against `good`, and ends at the same odds for it. In between, the
    verdict changes only to a fault of higher rank that is likelier than not, or away from one that `yields`.
    """
    # One wild reading must not open an incident: the odds have to be against `good` already before it.
    needs_second_reading = model.kind == Kind.VALUE and model.wild > 0 and not track.fault_favoured
    track.fault_favoured = rest > good
    if not track.verdict and (rest < model.alarm * good or needs_second_reading):
        return 0
    if rest >= model.alarm * good:
        track.carried_over = False
    # Fresh evidence starts above the level that clears, so an incident that was carried over needs more than that.
    if track.verdict and good >= model.alarm * rest and (not track.carried_over or is_confirmed(model, track)):
        track.carried_over = False
        return 0
    leader, leading = 0, 0.0
    for rival in range(1, model.hypotheses):
        weight = mass(track, weights, powers, model.end[rival - 1], model.end[rival])
        if weight > leading:
            leader, leading = rival, weight
    others = good + (rest - leading)
    rises = model.rank[leader] > model.rank[track.verdict] and leading > others
    displaces = model.yields[track.verdict] and leading >= model.alarm * others
    return leader if not track.verdict or rises or displaces else track.verdict


@inner
def repairs_are_off(model: Record, verdict: int, good: float, rest: float) -> bool:
    """True while repairs are switched off: the odds against `good` exceed 1:3 and no incident is open.

    At such odds a move would take more probability from the faults than it gives them. But nobody has been told to
    repair anything yet, and the evidence of a small shift would leak away as fast as it gathers.
    """
    return model.can_suspend_repairs and not verdict and REPAIRS_PER_ONSET * rest > good


@inner
def is_confirmed(model: Record, track: Record) -> bool:
    """Do the data since the reset, without the prior, favour good over each faulty cell at the alarm level?"""
    rival = -math.inf
    for cell in range(model.cells):
        if model.must_lose[cell]:
            rival = max(rival, likelihood.of_stretch(model, model.level[cell], track.amount, track.sum, track.squares))
    support = prior = 0.0
    for cell in range(model.healthy_cells):
        fit = likelihood.of_stretch(model, model.level[cell], track.amount, track.sum, track.squares)
        support += model.prior[cell] * math.exp(min(fit - rival, 200.0))
        prior += model.prior[cell]
    return support >= model.alarm * prior
