"""Hypotheses that the user spells out, and those by which a lot is tested."""

from itertools import pairwise

import numpy as np

from monitor.core import profiles as written
from monitor.core.kinds import Kind
from monitor.core.models.model import REPAIRS_PER_ONSET, Cell, Hypothesis, Level, Model
from monitor.core.models.rates import scatter_for, step_for, wild_for
from monitor.core.profiles import Profile, rate, rates

CELLS_OF_A_RANGE = 24


def build(profile: Profile, kind: Kind) -> Model:
    stated = profile.hypotheses or {}
    usual = float(np.mean(next(iter(stated.values())).values))
    step = step_for(kind, usual)
    onsets = [step * (hypothesis.onset or 0.0) for hypothesis in stated.values()]
    scale = min(1.0, 0.1 / sum(onsets)) if any(onsets) else 0.0
    entries = [REPAIRS_PER_ONSET * scale * sum(onsets), *(scale * onset for onset in onsets[1:])]
    wild = wild_for(profile)
    exact = kind == Kind.COUNT and not (any(onsets) or wild or profile.scatter)
    return Model(
        kind,
        _hypotheses(stated, entries, exact),
        limits=(None, _limit(profile, stated)),
        usual=usual,
        step=step,
        wild=wild,
        scatter=scatter_for(profile, kind, usual),
    )


def build_for_lots(profile: Profile) -> Model:
    """A lot's quality does not change, so nothing moves, and `good` is taken literally."""
    bad_share = (profile.lots and profile.lots.bad_share) or 0.5
    stated = profile.hypotheses or {
        "good": written.Hypothesis(rate=max(rates("good", profile.good or ())), prior=1 - bad_share),
        "bad": written.Hypothesis(rate=profile.bad, prior=bad_share),
    }
    hypotheses = _hypotheses(stated, [0.0] * len(stated), exact=True)
    return Model(Kind.COUNT, hypotheses, (None, _limit(profile, stated)), usual=hypotheses[0].cells[0].level.mean)


def _hypotheses(stated: dict[str, written.Hypothesis], entries: list[float], exact: bool) -> tuple[Hypothesis, ...]:
    return tuple(
        Hypothesis(name, _cells(one, exact), one.prior, entry, rank, _severity(rank, len(stated)), must_lose=rank > 0)
        for rank, ((name, one), entry) in enumerate(zip(stated.items(), entries, strict=True))
    )


def _severity(rank: int, hypotheses: int) -> int:
    """Every rival counts as bad, except that the last of several counts as broken."""
    return 0 if rank == 0 else 3 if 1 < rank == hypotheses - 1 else 2


def _cells(hypothesis: written.Hypothesis, exact: bool) -> tuple[Cell, ...]:
    if not hypothesis.is_range:
        return tuple(Cell(Level(mean, 1.0, mean, mean), 1.0) for mean in hypothesis.values)
    low, high = hypothesis.values
    if exact:
        return (Cell(Level((low + high) / 2, 1.0, low, high, whole=True), 1.0),)
    # The data tell rates apart evenly in their square root, so that is where the cuts are even.
    edges = (np.linspace(low**0.5, high**0.5, CELLS_OF_A_RANGE + 1) ** 2).tolist()
    return tuple(Cell(Level((a + b) / 2, 1.0, a, b), b - a) for a, b in pairwise(edges))


def _limit(profile: Profile, stated: dict[str, written.Hypothesis]) -> float | None:
    """Unless stated: the lowest rate of any rival that lies wholly above the healthy hypothesis."""
    if profile.limit is not None:
        return rate("limit", profile.limit)
    healthy, *rivals = stated.values()
    return min((min(rival.values) for rival in rivals if min(rival.values) >= max(healthy.values)), default=None)
