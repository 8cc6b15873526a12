"""The flat records that compiled code works on: a model's numbers, and a track's."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.models.model import MOST_CELLS, Model
from monitor.core.profiles import Profile

Record = Any  # one element of a structured array, as Numba sees it

MARK_LEVELS = 22
# A mark is where a track stood just before some event: its parts, the three sums, and that event's time.
PARTS, AMOUNT, SUM, SQUARES, TIME = range(5)


def _layout(**groups: tuple[object, str]) -> np.dtype:
    return np.dtype([(name, kind) for kind, names in groups.values() for name in names.split()], align=True)


MODEL = _layout(
    sizes=(np.int64, "kind cells levels hypotheses healthy_cells lanes rungs hops_at hop_bits"),
    switches=(np.bool_, "moves holds all_entered stuck judges lots ignores_retests"),
    numbers=(np.float64, "alarm usual step log_stay wild scatter target sigma correlation worth"),
    bounds=(np.float64, "resolution lsl usl lower upper"),
    by_cell=((np.float64, MOST_CELLS), "keep climbed entry if_pass if_fail prior"),
    level_by_cell=((np.int16, MOST_CELLS), "level"),
    must_lose_by_cell=((np.uint8, MOST_CELLS), "must_lose"),
    by_level=((np.float64, MOST_CELLS), "mean spread log_mean log_rest log_spread low high level_scatter"),
    whole_by_level=((np.uint8, MOST_CELLS), "whole"),
    by_hypothesis=((np.int16, MOST_CELLS), "end rank"),
    yields_by_hypothesis=((np.uint8, MOST_CELLS), "yields"),
)

# Stored by name in snapshots: a change here needs a migration in state.py.
TRACK = _layout(
    small=(np.int32, "model verdict"),
    switches=(np.bool_, "sunk leaning held paused unconfirmed resurrected"),
    whole=(np.int64, "events weighed turn started received"),
    tallies=(np.float64, "parts defective startup_left"),
    filter=(np.float64, "total z log_z amount sum squares"),
    surprise=(np.float64, "block_amount block_outcome block_log_z surprise"),
    gauge=(np.float64, "previous finest run repeats pairs"),
    rare=(np.float64, "startup_parts startup_defective"),
    counters=(np.int64, "out_of_spec ids serials"),
)

# For an event of a batch that has lots: does it name one, can that hold it, and its track just after it.
SAMPLE = _layout(given=(np.bool_, "named fits"), whole=(np.int64, "row events"), tallies=(np.float64, "parts"))


class Store(NamedTuple):
    """All that compiled code reads and writes. The arrays from `tracks` to `rings` have one row a track."""

    tracks: NDArray[np.void]
    weights: Floats  # a cell's probability is its weight, times two to its power, over the track's total
    powers: Floats
    marks: Floats
    rings: NDArray[np.int64]  # for IDS and for SERIALS: where in `hashes` the ring lies, and its room
    hashes: NDArray[np.uint64]
    models: NDArray[np.void]
    hops: Floats
    tally: NDArray[np.int64]
    scratch: Floats


APPLIED, REPEATED = range(2)  # in `Store.tally`
IDS, SERIALS = AT, ROOM = range(2)  # in `Store.rings`


def record_of(model: Model, profile: Profile) -> NDArray[np.void]:
    """An array of one MODEL."""
    record = np.zeros(1, MODEL)
    for name, value in {**_numbers(model, profile), **_by_cell(model), **_by_level(model)}.items():
        if np.ndim(value):
            record[name][0, : len(value)] = value
        else:
            record[name] = value
    return record


def _numbers(model: Model, profile: Profile) -> dict[str, Any]:
    entries = model.entries
    ends = {"lsl": profile.lsl, "lower": model.limits[0], "usl": profile.usl, "upper": model.limits[1]}
    copied = ("kind", "lanes", "stuck", "usual", "step", "wild", "scatter", "target", "sigma", "correlation", "worth")
    return {
        **{name: getattr(model, name) for name in copied},
        **{name: (math.inf if name[0] == "u" else -math.inf) if end is None else end for name, end in ends.items()},
        "resolution": model.resolution,
        "cells": len(entries),
        "hypotheses": len(model.hypotheses),
        "healthy_cells": len(model.hypotheses[0].cells),
        "rungs": len(model.hypotheses[1].cells) // model.lanes if model.lanes > 1 else 0,
        "moves": any(entries),
        "holds": model.budget is not None,  # onsets that the user spells out are taken literally
        "all_entered": all(entries),
        "log_stay": math.log1p(-sum(entries)),
        "alarm": 10 ** (profile.alarm_db / 10),
        "judges": profile.judges,
        "lots": profile.lots is not None,
        "ignores_retests": profile.retests == "ignore",
        "end": np.cumsum([len(hypothesis.cells) for hypothesis in model.hypotheses]),
        "rank": [hypothesis.rank for hypothesis in model.hypotheses],
        "yields": [hypothesis.yields for hypothesis in model.hypotheses],
    }


def _by_cell(model: Model) -> dict[str, Any]:
    climb = np.array([cell.climb for cell in model.cells])
    mean = np.array([cell.level.mean for cell in model.cells])
    stay, dead = 1 - sum(model.entries), model.dead
    return {
        "keep": stay * (1 - climb),
        "climbed": stay * np.roll(climb, model.lanes),
        "entry": model.entries,
        "if_pass": 1 - mean,
        "if_fail": mean,
        "prior": model.priors,
        "must_lose": [h.must_lose and h.name not in dead for h in model.hypotheses for _ in h.cells],
    }


def _by_level(model: Model) -> dict[str, Any]:
    """Cells on different ladders share a level, and its likelihood is worked out once."""
    index = {level: i for i, level in enumerate(dict.fromkeys(cell.level for cell in model.cells))}
    mean, spread, low, high, whole = map(np.array, zip(*index, strict=True))
    with np.errstate(all="ignore"):  # each kind of event reads only the logarithms that it can have
        logs = {"log_mean": np.log(mean), "log_rest": np.log1p(-mean), "log_spread": np.log(spread)}
    columns = {"mean": mean, "spread": spread, "low": low, "high": high, "whole": whole}
    columns["level_scatter"] = np.array([model.scatter_at(level) for level in index])
    return {"levels": len(index), "level": [index[cell.level] for cell in model.cells], **columns, **logs}


def hops_of(model: Record, bits: int) -> Floats:
    """Movement over 1, 2, 4, ... steps, flattened from [bit, band, cell].

    Band b holds the chance of arriving by b climbs and no jump; the last band, that of arriving after a jump.
    """
    cells, lanes = int(model["cells"]), int(model["lanes"])
    jumped = model["entry"][:cells].copy()
    stay = math.exp(model["log_stay"])
    climbs = (np.diag(model["keep"][:cells]) + np.diag(model["climbed"][lanes:cells], -lanes)) / stay
    hops = np.zeros((bits, model["rungs"] + 2, cells))
    for bit in range(bits):
        climbs /= climbs.sum(axis=0)  # or squaring would double the rounding error each time
        no_jump = climbs * math.exp(model["log_stay"] * 2.0**bit)
        for band in range(model["rungs"] + 1):
            hops[bit, band, band * lanes :] = np.diag(no_jump, -band * lanes)
        hops[bit, 0, jumped == 0] = 1  # these only ever shrink, which `filter.move_many` does without underflow
        hops[bit, -1] = jumped
        jumped = jumped + no_jump @ jumped
        climbs = climbs @ climbs
    return hops.ravel()
