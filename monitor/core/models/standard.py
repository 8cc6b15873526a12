"""What the five standard hypotheses have in common, whether they are about rates or about measurements."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from monitor.core.models.model import DEAD_AT_START, FAULTY_AT_START, REPAIRS_PER_ONSET, Cell, Hypothesis, Level

# How onsets divide among the faults. benchmarks/detection shows what a change here costs or gains.
DRIFTING, BAD, BROKEN, BLIND = 0.6, 0.396, 0.003, 0.001
STAYS_PUT = 0.5  # of drifting; the ladders share the rest
JOINS_LATE = 0.02  # of a ladder's share, for all its rungs but the first
WILD = 1e-3


class Lane(NamedTuple):
    """The rungs between the good band and the limit, at one speed."""

    rungs: Sequence[Level]
    limit: Level
    climb: float
    share: float


def lanes_to(limit: Level, rungs: Sequence[Level], climbs: Sequence[float]) -> list[Lane]:
    ladders = [Lane(rungs, limit, min(climb, 0.5), (1 - STAYS_PUT) / len(climbs)) for climb in climbs]
    return [Lane(rungs, limit, 0.0, STAYS_PUT), *ladders]


def hypotheses(
    hazard: float,
    good: Sequence[Cell],
    lanes: Sequence[Lane],
    past_limit: Sequence[Cell],
    broken: Sequence[Cell],
    blind: Level | None,
) -> tuple[Hypothesis, ...]:
    """Cells lie rung by rung, so that a climb is a move by `len(lanes)` places, and the last one lands in `bad`.

    The cells at the limit have a share of 1 between them; `past_limit` is weighed against that.
    """
    height = len(lanes[0].rungs)
    drifting = [
        Cell(lane.rungs[rung], lane.share * _rung_share(lane, rung, height), lane.climb)
        for rung in range(height)
        for lane in lanes
    ]
    bad = [*(Cell(lane.limit, 1 / len(lanes)) for lane in lanes), *past_limit]
    found = [
        Hypothesis("good", tuple(good), 1 - FAULTY_AT_START, REPAIRS_PER_ONSET * hazard, rank=0, severity=0),
        Hypothesis("drifting", tuple(drifting), FAULTY_AT_START / 2, DRIFTING * hazard, rank=1, severity=1),
        Hypothesis("bad", tuple(bad), FAULTY_AT_START / 2, BAD * hazard, rank=2, severity=2, must_lose=True),
        Hypothesis("broken", tuple(broken), DEAD_AT_START, BROKEN * hazard, rank=3, severity=3),
    ]
    if blind is not None:
        found.append(
            Hypothesis("blind", (Cell(blind, 1),), DEAD_AT_START, BLIND * hazard, rank=3, severity=3, yields=True)
        )
    return tuple(found)


def _rung_share(lane: Lane, rung: int, height: int) -> float:
    if not lane.climb:
        return 1 / height
    return JOINS_LATE / (height - 1) if rung else 1 - JOINS_LATE


def binned(means: Sequence[float], between: Callable[[float, float], float]) -> dict[float, Level]:
    """Let each mean stand for the values that are nearer to it than to its neighbours."""
    rising = sorted(set(means))
    edges = [rising[0], *(between(a, b) for a, b in pairwise(rising)), rising[-1]]
    return {mean: Level(mean, 1.0, *ends) for mean, ends in zip(rising, pairwise(edges), strict=True)}


def steps_between(low: float, high: float, gap: float, fewest: int, most: int) -> list[float]:
    """Evenly spaced points strictly between two ends, about `gap` apart."""
    count = min(max(round((high - low) / gap) - 1, fewest), most)
    return [low + (high - low) * (i + 1) / (count + 1) for i in range(count)]
