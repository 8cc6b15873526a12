"""When a fault began, and how long a drift has left."""

import numpy as np
from scipy.special import gammainc

from monitor.core.filter import likelihood
from monitor.core.filter.estimate import TAIL
from monitor.core.filter.records import AMOUNT, PARTS, SQUARES, Floats, Store
from monitor.core.profiles import rounded

EARLIER = 0.1  # the chance left for an onset in an earlier gap than the one whose start is named
PERSISTENCE = 0.9  # how far a healthy machine is expected to stay at the level that it had


def mark_of(store: Store, row: int, time: int) -> tuple[float, ...]:
    track = store.tracks[row]
    return tuple(float(x) for x in (track["parts"], track["amount"], track["sum"], track["squares"], time))


def suspect_from(store: Store, row: int, good_mark: tuple[float, ...]) -> Floats:
    """The mark before which the output is probably sound. `good_mark` is the earliest that can be named.

    Each gap between marks gets the posterior probability that a step happened within it.
    """
    index = int(store.tracks[row]["model"])
    model, marks = store.models[index], store.marks[row]
    marks = marks[marks[:, PARTS] > good_mark[PARTS]]
    marks = np.vstack([good_mark, marks[np.argsort(marks[:, PARTS])]])
    if not model["moves"]:
        return marks[0]
    now = np.array(mark_of(store, row, 0))
    sums = slice(AMOUNT, SQUARES + 1)
    logs = np.empty((2 * len(marks), model["cells"]))
    likelihood.of_stretches(store.models, index, np.vstack([marks - marks[0], now - marks])[:, sums].copy(), logs)
    before, after = np.split(logs, 2)

    healthy = model["healthy_cells"]
    entry = model["entry"][: model["cells"]]
    usual = _normalised(before[:, :healthy] + np.log(entry[:healthy]))
    usual = PERSISTENCE * usual + (1 - PERSISTENCE) * entry[:healthy] / entry[:healthy].sum()
    # A stuck gauge has no likelihood in terms of sums: see `stuck_from`.
    faults = [cell for cell in range(healthy, model["cells"] - model["stuck"]) if entry[cell]]
    odds = np.logaddexp.reduce(after[:, faults] + np.log(entry[faults]), axis=1)
    odds -= np.logaddexp.reduce(after[:, :healthy] + np.log(usual), axis=1)

    gaps = np.diff(marks[:, PARTS], append=now[PARTS])
    chance = _normalised(np.maximum(odds, np.append(odds[1:], -np.inf)) + np.log(np.maximum(gaps, 1e-300)))
    return marks[np.argmax(np.cumsum(chance) > EARLIER)]


def stuck_from(store: Store, row: int, good_mark: tuple[float, ...]) -> Floats:
    """The last mark before the present run of identical readings."""
    return _last_before(store, row, good_mark, store.tracks["parts"][row] - store.tracks["run_length"][row])


def erratic_from(store: Store, row: int, good_mark: tuple[float, ...]) -> Floats:
    """The last mark before the first of many outliers."""
    return _last_before(store, row, good_mark, store.tracks["outliers_from"][row] + 1)


def _last_before(store: Store, row: int, good_mark: tuple[float, ...], parts: float) -> Floats:
    marks = np.vstack([good_mark, store.marks[row]])
    usable = (marks[:, PARTS] > good_mark[PARTS]) & (marks[:, PARTS] < parts)
    return marks[np.argmax(np.where(usable, marks[:, PARTS], -1))]


def parts_to_limit(store: Store, row: int) -> tuple[int, int] | None:
    """A 90 % range, supposing that the drift goes on. None under hypotheses that have no ladders."""
    model = store.models[store.tracks[row]["model"]]
    lanes, first = model["lanes"], model["healthy_cells"]
    cells = np.arange(first, first + model["rungs"] * lanes)
    climb = model["climbed"][cells + lanes]
    weights = np.where(store.powers[row, cells] == 0, store.weights[row, cells], 0) * (climb > 0)
    if not weights.any():
        return None
    rungs_left = model["rungs"] - (cells - first) // lanes
    steps = np.geomspace(0.01 / climb.max(), 3 * model["rungs"] / climb[climb > 0].min(), 48)
    arrived = gammainc(rungs_left, np.outer(steps, climb)) @ weights / weights.sum()
    low, high = np.exp(np.interp([TAIL, 1 - TAIL], arrived, np.log(steps))) * model["step"]
    return _two_digits(low), _two_digits(high)


def _two_digits(x: float) -> int:
    return max(1, int(rounded(x, 2)))


def _normalised(logs: Floats) -> Floats:
    return np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))
