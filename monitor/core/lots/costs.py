"""The two thresholds at which testing a lot further costs more than it is expected to save."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from monitor.core.profiles import DECIBELS, Costs

GRIDS = (65, 257, 1025, 4097, 16385)  # each starts from the answer of the one before, and so needs few rounds


@lru_cache(maxsize=256)
def cheapest_thresholds(good: float, bad: float, costs: Costs) -> tuple[float, float]:
    """In dB against good: accept at or below the first, reject above the second. Found by policy iteration."""
    even = math.log(costs.reject_good / costs.accept_bad)
    # Beyond these odds a wrong decision is expected to cost less than one test.
    span = (
        min(math.log(costs.test / costs.accept_bad), even) - 1,
        max(math.log(costs.reject_good / costs.test), even) + 1,
    )
    low, high = span
    for points in GRIDS:
        log_odds = np.linspace(*span, points)
        testing = _best_policy(log_odds, (low <= log_odds) & (log_odds <= high), good, bad, costs)
        half = (log_odds[1] - log_odds[0]) / 2
        low, high = (log_odds[testing][0] - half, log_odds[testing][-1] + half) if testing.any() else (even, even)
    return round(DECIBELS * float(low), 3), round(DECIBELS * float(high), 3)


def _best_policy(log_odds: NDArray, testing: NDArray, good: float, bad: float, costs: Costs) -> NDArray[np.bool_]:
    from scipy import sparse  # slow to import, and few plants state costs
    from scipy.sparse.linalg import spsolve

    size = len(log_odds)
    is_bad = 1 / (1 + np.exp(-log_odds))
    stopping = _cost_of_stopping(log_odds, costs)
    going_on, onwards = np.full(size, costs.test), sparse.csr_array((size, size))
    for if_good, if_bad in ((good, bad), (1 - good, 1 - bad)):
        chance = is_bad * if_bad + (1 - is_bad) * if_good
        after = log_odds + math.log(if_bad / if_good)
        place = (after - log_odds[0]) / (log_odds[1] - log_odds[0])
        inside = (place >= 0) & (place < size - 1)
        going_on += np.where(inside, 0, chance * _cost_of_stopping(after, costs))
        rows, left, part = np.flatnonzero(inside), place[inside].astype(int), place[inside] % 1
        for columns, weight in ((left, 1 - part), (left + 1, part)):
            onwards = onwards + sparse.csr_array((chance[inside] * weight, (rows, columns)), (size, size))
    for _ in range(200):
        system = sparse.eye_array(size) - sparse.diags_array(testing * 1.0) @ onwards
        cost = spsolve(system.tocsc(), np.where(testing, going_on, stopping))
        better = going_on + onwards @ cost < stopping
        if (better == testing).all():
            break
        testing = better
    return testing


def _cost_of_stopping(log_odds: NDArray, costs: Costs) -> NDArray:
    return np.minimum(costs.accept_bad / (1 + np.exp(-log_odds)), costs.reject_good / (1 + np.exp(log_odds)))
