"""Which events of a history are healthy.

A first baseline is learnt from the stretches at the best lasting level, and the history is replayed under it. A stretch
that raises no incident joins them, and the baseline is learnt again. So a long fault cannot vouch for itself, and
only what the monitor would call a fault is left out.
"""

import math
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy.special import rel_entr

from monitor.analysis.fit import levels
from monitor.analysis.fit.history import Mask, Series
from monitor.core.baselines import learn, stated_keys
from monitor.core.events import Events
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile, rate
from monitor.core.results import Baseline

ROUNDS = 4
HISTORIES_TO_A_FALSE_ALARM = 100  # in the replay, so that chance seldom takes anything out of a stable history
# By the failures in a window: how many times the mean rate is still usual, and how many times that makes a burst.
# A short window must be far worse, since a spiky machine has many such when it is healthy.
BURSTS = {5: (1.75, 3.0), 10: (1.75, 3.0), 20: (1.75, 3.0), 40: (1.25, 2.0)}
BURST_MARGIN = 3.0  # in nats, beyond what pays for trying a window at every failure


class Healthy(NamedTuple):
    events: Mask
    trend: tuple[float, float] | None  # the first and the last level, if it moves one way throughout


def profile_of(keys: dict[str, Any], kind: Kind) -> Profile:
    """Raises ValueError if the keys make no valid profile."""
    return msgspec.convert({"name": "fitted", "kind": KIND_NAMES[kind], **keys}, Profile)


def baseline_of(series: Series, healthy: Mask, keys: dict[str, Any], **options: Any) -> Baseline | None:
    """What a worker would learn from the healthy events, under a profile that states only `keys`. See `learn`."""
    kind, outcome, amount, below, sample_sd = series.take(healthy)
    gaps = np.append(False, ~healthy[:-1])[healthy]
    profile = profile_of(keys, kind)
    return learn(kind, amount, outcome, profile, below, gaps, sample_sd=sample_sd, **options)


def find(series: Series, keys: dict[str, Any], nominal: float | None = None) -> Healthy:
    """`keys` are those that the engineer has settled. A rate at `bad` is a fault, and a mean at `nominal` is best."""
    found = levels_of(series, rate("bad", keys.get("bad", 0)), nominal)
    trial: dict[str, Any] = {key: keys[key] for key in ("bad", "resolution") if key in keys}
    trial["false_alarm_every"] = min(HISTORIES_TO_A_FALSE_ALARM * float(series.amount.sum()), 1e18)
    accepted, healthy = found.best, found.best[found.stretch]
    bursts = _bursts(series, healthy)
    healthy = healthy & ~bursts
    # Under a trend each round would accept a little more of it.
    for _ in range(0 if found.trend else ROUNDS):
        if not (baseline := baseline_of(series, healthy, trial)):
            return Healthy(~found.barred[found.stretch], None)
        accepted, after = _without(_incidents(series, baseline), found, accepted)
        after &= ~bursts
        if np.array_equal(after, healthy) or not after.any():
            break
        healthy = after
    return Healthy(healthy, found.trend)


def levels_of(series: Series, bad: float | None = None, nominal: float | None = None) -> levels.Levels:
    """A gauge's dropouts say nothing about the level. Each goes with the stretch of the reading before it."""
    real = series.outcome != 0
    if series.kind == Kind.VALUE and not real.all():
        whole = baseline_of(series, np.ones(len(real), np.bool_), {})
        if whole and whole.shape and whole.shape.dropouts:
            found = levels.of(series.take(real), bad, nominal)
            return found._replace(stretch=found.stretch[np.maximum(np.cumsum(real) - 1, 0)])
    return levels.of(series, bad, nominal)


def _bursts(series: Series, usual: Mask) -> Mask:
    """Short, severe runs of single failures among the `usual` events, which a baseline would learn as wander."""
    edges = np.zeros(len(usual) + 1, np.int32)
    if series.kind == Kind.COUNT and series.amount.max() == 1:
        failures = np.flatnonzero(usual & (series.outcome > 0))
        for count, (usual_times, ratio) in BURSTS.items():
            highest = min(usual_times * (len(failures) + 0.5) / usual.sum(), 1.0)
            first, last = failures[:-count], failures[count:]
            share = count / (last - first)
            surprise = (last - first) * (rel_entr(share, highest) + rel_entr(1 - share, 1 - highest))
            is_burst = (share > ratio * highest) & (surprise > math.log(len(failures) + 1) + BURST_MARGIN)
            edges[first[is_burst]] += 1
            edges[last[is_burst] + 1] -= 1
    return np.cumsum(edges[:-1], out=edges[:-1]) > 0


def _without(incidents: list[tuple[int, int]], found: levels.Levels, accepted: Mask) -> tuple[Mask, Mask]:
    """The stretches that are accepted now, and the healthy events.

    An incident is blamed on the stretches not yet accepted that it covers. If there are none, it was too short
    to make a stretch, and its own events are left out.
    """
    blamed, brief = found.barred.copy(), np.zeros(len(found.stretch), np.bool_)
    for onset, end in incidents:
        suspects = np.arange(found.stretch[onset], found.stretch[end - 1] + 1)
        suspects = suspects[~accepted[suspects]]
        blamed[suspects] = True
        brief[onset:end] = not len(suspects)
    return ~blamed, ~blamed[found.stretch] & ~brief


def _incidents(series: Series, baseline: Baseline) -> list[tuple[int, int]]:
    """For each incident under this baseline: the first suspect event, and the one after its end."""
    plant = Plant([profile_of(stated_keys(baseline), series.kind)])
    judged = plant.apply(_events(series))
    made = np.cumsum(series.amount)
    onsets: dict[str | None, int] = {}
    ends: dict[str | None, int] = {}
    for decision, at in zip(judged.decisions, judged.decided_at, strict=True):
        if decision.kind == "verdict" and decision.verdict == "good":
            ends[decision.incident] = at + 1
        elif decision.kind == "verdict":
            onset = int(np.searchsorted(made, decision.suspect.since_part)) if decision.suspect else at
            onsets.setdefault(decision.incident, min(onset, at))
    return [(onset, ends.get(incident, len(made))) for incident, onset in onsets.items()]


def _events(series: Series) -> Events:
    kind, outcome, amount, below, sample_sd = series
    extras: dict[str, Any] = {"below": np.where(below, True, np.array(None))} if below.any() else {}
    if kind == Kind.VALUE and amount.max() > 1:
        extras["sample_sd"] = np.where(np.isnan(sample_sd), np.array(None), sample_sd)
        return Events.of(["machine"], outcome, kind=np.where(amount > 1, Kind.SUBGROUP, kind), amount=amount, **extras)
    return Events.of(["machine"], outcome, kind=kind, amount=amount, **extras)
