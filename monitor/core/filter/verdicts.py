"""When an incident opens, rises and ends, and when new data confirm a reset."""

import math

from monitor.core.arrays import Floats
from monitor.core.filter import likelihood
from monitor.core.filter.compiled import inner
from monitor.core.filter.forward import mass
from monitor.core.filter.records import Record
from monitor.core.kinds import Kind
from monitor.core.models.model import REPAIR


@inner
def next_verdict(model: Record, track: Record, weights: Floats, powers: Floats, good: float, rest: float) -> int:
    # Where readings can be wild, the one that takes the odds from below even to the alarm level needs a second.
    alone = model.kind == Kind.VALUE and model.wild > 0 and not track.leaning
    track.leaning = rest > good
    if not track.verdict and (rest < model.alarm * good or alone):
        return 0
    if track.verdict and good >= model.alarm * rest:
        return 0
    leader, most = 0, 0.0
    for rival in range(1, model.hypotheses):
        weight = mass(track, weights, powers, model.end[rival - 1], model.end[rival])
        if weight > most:
            leader, most = rival, weight
    others = good + (rest - most)
    rises = model.rank[leader] > model.rank[track.verdict] and most > others
    displaces = model.yields[track.verdict] and most >= model.alarm * others
    return leader if not track.verdict or rises or displaces else track.verdict


@inner
def is_held(model: Record, verdict: int, good: float, rest: float) -> bool:
    """Would the next move take more away from the faults than it gives them, though nobody has been told to repair?

    It must not, or the evidence of a small shift would leak away as fast as it gathers.
    """
    return model.holds and not verdict and REPAIR * rest > good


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
