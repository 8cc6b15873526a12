"""The estimator on a whole series that the caller vouches for."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.core.arrays import Floats
from monitor.core.baselines import incidents, rates, readings, start
from monitor.core.baselines.description import describe
from monitor.core.baselines.record import TRUSTED, Record
from monitor.core.compiled import compiled
from monitor.core.kinds import Kind
from monitor.core.profiles import AUTO, Profile
from monitor.core.results import Baseline

ANCHOR_AT = 2_000_000  # readings or defects; sums of more would lose digits


def learn(
    kind: Kind,
    amount: ArrayLike,
    outcome: ArrayLike,
    profile: Profile = AUTO,
    below: ArrayLike | None = None,
    gaps: ArrayLike | None = None,
    sample_sd: ArrayLike | None = None,
    characteristics: int = 1,
    to_pin: bool = False,
) -> Baseline | None:
    """The baseline of a healthy series, or None if it has no amount or its readings are all equal.

    `profile` gives what is stated, such as limits and the budget; by default the machine's `characteristics` share
    that. `below` marks readings under a detection limit, and `gaps` the events before which something was cut out.
    For a subgroup, `amount` is its size, and `sample_sd` may give its standard deviation. A baseline `to_pin` allows
    for more wander, since it will learn no more.
    """
    baseline, size = start.empty(profile, kind)[0], np.size(outcome)
    baseline["anchor_at"], baseline["is_whole"], baseline["is_pinned"] = ANCHOR_AT, 1, to_pin
    if kind == Kind.VALUE and profile.budget is None:
        baseline["budget"] = start.shared_budget(characteristics)
    amounts, outcomes = np.full(size, amount, float), np.full(size, outcome, float)
    sds = np.full(size, np.nan if sample_sd is None else sample_sd, float)
    is_below = np.full(size, False if below is None else below, bool)
    index = 0
    for stop in [*np.flatnonzero(() if gaps is None else gaps).tolist(), size]:
        while (index := _observe(baseline, int(kind), amounts, outcomes, sds, is_below, index, stop)) < 0:
            index = -index
            start.refit_due(baseline, kind)
        _learn_waiting(baseline, kind, stop == size)
    return describe(baseline, kind)


@compiled
def _observe(
    baseline: Record,
    kind: int,
    amount: Floats,
    outcome: Floats,
    sd: Floats,
    below: NDArray[np.bool_],
    start: int,
    stop: int,
) -> int:
    """Returns `stop`; or, if a refit is due first, minus the index at which to go on."""
    for i in range(start, stop):
        if kind == Kind.VALUE:
            value = readings.prepared(baseline, amount[i], outcome[i], below[i])
            is_due = readings.observe(baseline, value, sd[i], TRUSTED)
        else:
            is_due = amount[i] > 0 and rates.observe(baseline, kind == Kind.COUNT, amount[i], outcome[i], TRUSTED)
        if is_due:
            return -i - 1
    return stop


def _learn_waiting(baseline: Record, kind: Kind, at_end: bool) -> None:
    if kind != Kind.VALUE:
        rates.finish(baseline)
    elif baseline["width"]:
        readings.learn_oldest(baseline, int(baseline["queued"]), False)
    elif not (at_end and baseline["queued"] + baseline["learnt"] > 1):
        return
    if at_end:
        start.refit_due(baseline, kind, at_end)
    incidents.forget_waiting(baseline)
