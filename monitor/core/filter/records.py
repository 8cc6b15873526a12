"""The flat records that compiled code works on: a model's numbers, and a track's."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.baselines.record import SCALE
from monitor.core.kinds import Kind
from monitor.core.models.model import MOST_CELLS, Model
from monitor.core.profiles import Profile

Record = Any  # one element of a structured array, as Numba sees it

# A mark is where a track stood just before some event. Marks are what lets an alarm say when the fault began.
MARK_TIERS = 22  # tier n keeps two marks, 2^(n+1) events apart: dense for the recent past, thin for the distant
PARTS, AMOUNT, SUM, SQUARES, TIME = range(5)  # a mark's columns: four fields of `TRACK`, and the earliest time since

SHEWHART_EVENTS = 370  # an outlier is never more common than a point outside a control chart's limits

INT, FLAG, FLOAT = np.int64, np.bool_, np.float64

# One profile's `Model` for one kind of event. Measurements are in sigmas from the target unless stated.
MODEL = np.dtype(
    [
        ("kind", INT),  # the `Kind` that it weighs
        ("cells", INT),  # how many are in use
        ("levels", INT),  # distinct values of the process among the cells
        ("hypotheses", INT),
        ("healthy_cells", INT),  # the cells of the first hypothesis, which come first
        ("lanes", INT),  # drift ladders, side by side: a climb moves probability this many cells on
        ("rungs", INT),  # the height of each ladder; 0 if there are none
        ("long_moves_at", INT),  # where its table starts in `Store.long_moves`
        ("long_move_bits", INT),  # that table covers fewer than 2^this steps
        ("moves", FLAG),  # the machine can change between events
        ("can_suspend_repairs", FLAG),  # see `verdicts.repairs_are_off`
        ("all_entered", FLAG),  # each move adds probability to every cell, so none can become tiny for good
        ("stuck", FLAG),  # the last cell is a stuck gauge
        ("judges", FLAG),  # it gives verdicts, and does not only test lots
        ("lots", FLAG),  # it tests lots
        ("ignores_retests", FLAG),
        ("learns", FLAG),  # its tracks have baselines, and the levels of a measurement are scores on those
        ("has_signals", FLAG),  # it looks for outliers: see `signals.py`
        ("alarm", FLOAT),  # the odds at which an incident opens or ends
        ("usual", FLOAT),  # the healthy rate; 1 for measurements
        ("step", FLOAT),  # parts or units to one step of movement
        ("log_stay", FLOAT),  # the logarithm of the chance of no jump in one step
        ("wild", FLOAT),  # the chance that an event has nothing to do with the machine
        ("scatter", FLOAT),  # as `Model.scatter`
        *SCALE,
        ("sigma", FLOAT),  # in the user's unit
        ("correlation", FLOAT),  # between one reading and the next
        ("worth", FLOAT),  # of one correlated reading, in independent ones
        ("resolution", FLOAT),  # the gauge's step, where it is stated; else 0
        ("lsl", FLOAT),  # the specification, in the user's unit; infinite where there is none
        ("usl", FLOAT),
        ("lower", FLOAT),  # the limits of the rate or mean; infinite where there is none
        ("upper", FLOAT),
        ("budget", FLOAT),  # parts to a false alarm; NaN where the hypotheses are spelled out
        ("onset", FLOAT),  # the chance of a jump into any fault in one step
        ("mixing", FLOAT),  # as `Model.mixing`
        ("lowest_good", FLOAT),  # the ends of the healthy levels
        ("highest_good", FLOAT),
        ("outlier_squared", FLOAT),  # the square of the distance from those at which a reading is an outlier
        ("gain_from", FLOAT),  # as `Model.gain_from`
        ("better_side", FLOAT),  # -1 or 1, the way in which a gain lies; 0 where there can be none
        # By cell:
        ("keep", FLOAT, MOST_CELLS),  # the chance of neither jumping nor climbing in one step
        ("climbed", FLOAT, MOST_CELLS),  # the chance of arriving from the rung below
        ("entry", FLOAT, MOST_CELLS),  # the chance of being jumped into, from wherever the machine is
        ("if_pass", FLOAT, MOST_CELLS),  # the likelihood of one part that passes
        ("if_fail", FLOAT, MOST_CELLS),
        ("prior", FLOAT, MOST_CELLS),  # a weight
        ("level", np.int16, MOST_CELLS),  # index into the arrays by level
        ("must_lose", np.uint8, MOST_CELLS),  # `confirmed` waits until the new data have beaten this cell
        # By level, as in `Level`:
        ("mean", FLOAT, MOST_CELLS),
        ("spread", FLOAT, MOST_CELLS),
        ("log_mean", FLOAT, MOST_CELLS),
        ("log_rest", FLOAT, MOST_CELLS),  # log(1 - mean)
        ("log_spread", FLOAT, MOST_CELLS),
        ("low", FLOAT, MOST_CELLS),
        ("high", FLOAT, MOST_CELLS),
        ("level_scatter", FLOAT, MOST_CELLS),  # `Model.scatter_at`
        ("whole", np.uint8, MOST_CELLS),
        # By hypothesis:
        ("end", np.int16, MOST_CELLS),  # one past its last cell
        ("rank", np.int16, MOST_CELLS),
        ("yields", np.uint8, MOST_CELLS),
    ],
    align=True,
)

# One track. All but `model` is stored: a change here needs a migration in `monitor.core.stored`.
# "Parts" are parts, units or readings, by the kind of track. A restart is a reset of the evidence.
TRACK = np.dtype(
    [
        ("model", np.int32),  # index into `Store.models`
        ("verdict", np.int32),  # index into the model's hypotheses; 0 is the healthy one, and means no incident
        ("has_powers", FLAG),  # some cell is so improbable that its entry in `Store.powers` is not 0
        ("fault_favoured", FLAG),  # after the last event, the faults together were likelier than `good`
        ("repairs_off", FLAG),  # see `verdicts.repairs_are_off`
        ("paused", FLAG),  # from a `pause` action until the next part
        ("unconfirmed", FLAG),  # from a `reset` action until `confirmed` or an alarm
        ("resurrected", FLAG),  # a dead hypothesis has been the verdict at some time
        (
            "carried_over",
            FLAG,
        ),  # its incident began under other statistics, and the new evidence has not yet reached it
        ("has_old_lots", FLAG),  # it has had lots open when its profile changed
        ("erratic", FLAG),  # it has so many outliers that they keep an incident open
        ("improved", FLAG),  # the present gain has been announced
        ("events", INT),  # applied, in the track's whole life
        ("weighed", INT),  # events that went into the evidence, since the last restart
        ("last_used", INT),  # how many events all tracks together had applied, at this one's last event
        ("started", INT),  # the time of its first event, in microseconds since 1970
        ("received", INT),  # the latest `Events.received` among its events
        ("last_time", INT),  # the time of its last event that had one, or NO_TIME
        ("earliest", INT),  # the earliest time of any event since its last reset or end of an incident, or NO_TIME
        ("parts", FLOAT),  # in the track's whole life
        ("defective", FLOAT),  # defective parts, or defects, among them
        ("startup_left", FLOAT),  # parts still to be counted but not weighed, after a reset
        ("total", FLOAT),  # the sum of its row of `Store.weights`, over the cells whose power is 0
        ("z", FLOAT),  # Z, the probability of all that it has weighed, is z * exp(log_z). This saves logarithms
        ("log_z", FLOAT),
        ("amount", FLOAT),  # parts weighed since the last restart, discounted for scatter and correlation
        ("sum", FLOAT),  # their defects, or the sum of their readings in sigmas, discounted alike
        ("squares", FLOAT),  # the sum of those readings' squares
        ("block_amount", FLOAT),  # parts in the block on which surprise will next be judged
        ("block_outcome", FLOAT),  # their defects
        ("block_log_z", FLOAT),  # log Z when that block began
        ("surprise", FLOAT),  # in dB, averaged over recent blocks
        ("previous", FLOAT),  # the last reading, in sigmas from the target
        ("smallest_change", FLOAT),  # between one reading and the next, other than none, in sigmas: the gauge's step
        ("run_length", FLOAT),  # readings in a row that have equalled the one before
        ("repeats", FLOAT),  # how often a reading has equalled the one before ...
        ("pairs", FLOAT),  # ... in this many pairs of neighbours
        ("outlier_evidence", FLOAT),  # in nats, that outliers have become common ...
        ("outliers_from", FLOAT),  # ... since it had counted this many parts
        ("gain_evidence", FLOAT),  # in nats, that the process has become better ...
        ("gain_amount", FLOAT),  # ... over this amount
        ("gain_outcome", FLOAT),  # its defects
        ("gain_size", FLOAT),  # the same amount in usual defects, or in independent readings
        ("startup_parts", FLOAT),  # left out of the evidence as start-up, in the track's whole life
        ("startup_defective", FLOAT),
        ("out_of_spec", INT),  # readings outside the specification
        ("ids", INT),  # ids that its ring has taken; the ring holds the last `RECENT`
        ("serials", INT),  # the same for serial numbers
        ("salt", INT),  # mixed into its ids in the window, where other tracks may have the same
        ("window_off_until", INT),  # the window drops none of its events until `ids` has reached this
        ("reuse", FLOAT),  # how strongly its `part` names seem to be reused: see `repeats.py`
        ("dropped_repeats", INT),
        ("dropped_retests", INT),
        ("skipped_intervals", INT),  # of running totals
        ("alerted", INT),  # the latest of the times in `Track.alerts`
    ],
    align=True,
)

# One for each event of a batch that has lots. Python fills in the first two fields, and the kernel the rest.
SAMPLE = np.dtype(
    [
        ("named", FLAG),  # the event names a lot
        ("fits", FLAG),  # it does, and inspects no more parts than the lot has
        ("row", INT),  # its track
        ("events", INT),  # that track's `events` just after it; 0 if it was not applied
        ("parts", FLOAT),
    ],
    align=True,
)

# One for each event of a batch that has any of these extras. An absent number is NaN.
DETAIL = np.dtype(
    [("lsl", FLOAT), ("usl", FLOAT), ("nominal", FLOAT), ("sample_sd", FLOAT), ("below", FLAG), ("untimed", FLAG)],
    align=True,
)
WINDOW_BITS = 18  # each of the id window's two tables has 2^18 places: 4 MiB in all


class Store(NamedTuple):
    """All that compiled code reads and writes. The arrays from `tracks` to `rings` have one row a track."""

    tracks: NDArray[np.void]  # of `TRACK`
    weights: Floats  # [track, cell]: a cell's probability is weight * 2^power / the track's total
    powers: Floats  # [track, cell]
    marks: Floats  # [track, mark, PARTS to TIME]
    rings: NDArray[np.int64]  # [track, IDS or SERIALS, AT or CAPACITY]: where in `hashes` a ring lies, and its size
    baselines: NDArray[np.void]  # of `BASELINE`, with one row a track; empty until some track learns
    hashes: NDArray[np.uint64]  # all the rings
    window: NDArray[np.uint64]  # [2, place]: the ids that all tracks share; see `repeats.py`
    window_state: NDArray[np.int64]  # which table is FILLING, how far it is FILLED, and when each was BEGUN
    models: NDArray[np.void]  # of `MODEL`
    long_moves: Floats  # every model's table from `long_moves_of`
    tally: NDArray[np.int64]  # [APPLIED, REPEATED or RETESTED]: events of all tracks together
    scratch: Floats  # [3, cell]: working space


APPLIED, REPEATED, RETESTED = range(3)
FILLING, FILLED, BEGUN = range(3)
IDS, SERIALS = AT, CAPACITY = range(2)


def record_of(model: Model, profile: Profile) -> NDArray[np.void]:
    """The model as an array of one `MODEL`."""
    record = np.zeros(1, MODEL)
    fields = _numbers(model, profile) | model.scale._asdict() | _for_signals(model) | _by_cell(model) | _by_level(model)
    for name, value in fields.items():
        if np.ndim(value):
            record[name][0, : len(value)] = value
        else:
            record[name] = value
    return record


def _numbers(model: Model, profile: Profile) -> dict[str, Any]:
    entries = model.entries
    ends = {"lsl": profile.lsl, "lower": model.limits[0], "usl": profile.usl, "upper": model.limits[1]}
    copied = ("kind", "lanes", "stuck", "usual", "step", "wild", "scatter", "sigma", "correlation", "worth", "mixing")
    return {
        **{name: getattr(model, name) for name in copied},
        **{
            name: (math.inf if name in ("usl", "upper") else -math.inf) if end is None else end
            for name, end in ends.items()
        },
        "resolution": model.resolution,
        "cells": len(entries),
        "hypotheses": len(model.hypotheses),
        "healthy_cells": len(model.hypotheses[0].cells),
        "rungs": len(model.hypotheses[1].cells) // model.lanes if model.lanes > 1 else 0,
        "moves": any(entries),
        "can_suspend_repairs": model.budget is not None,  # onsets that the user spells out are taken literally
        "all_entered": all(entries),
        "log_stay": math.log1p(-sum(entries)),
        "alarm": 10 ** (profile.alarm_db / 10),
        "learns": profile.learns,
        "onset": sum(hypothesis.entry for hypothesis in model.hypotheses[1:]),
        "judges": profile.judges,
        "lots": profile.lots is not None,
        "ignores_retests": profile.retests == "ignore" and model.kind != Kind.VALUE,  # every reading counts
        "end": np.cumsum([len(hypothesis.cells) for hypothesis in model.hypotheses]),
        "rank": [hypothesis.rank for hypothesis in model.hypotheses],
        "yields": [hypothesis.yields for hypothesis in model.hypotheses],
    }


def _for_signals(model: Model) -> dict[str, Any]:
    if model.budget is None:
        return {"budget": math.nan}
    healthy = [cell.level.mean for cell in model.hypotheses[0].cells]
    better_side = 0 if model.gain_from is None else 1 if model.limits[1] is None else -1
    return {
        "has_signals": True,
        "budget": model.budget,
        "lowest_good": min(healthy),
        "highest_good": max(healthy),
        "outlier_squared": NormalDist().inv_cdf(0.5 / max(model.budget, SHEWHART_EVENTS)) ** 2,
        "gain_from": model.gain_from or 0.0,
        "better_side": better_side,
    }


def _by_cell(model: Model) -> dict[str, Any]:
    climb = np.array([cell.climb for cell in model.cells])
    mean = np.array([cell.level.mean for cell in model.cells])
    stay, dead = 1 - sum(model.entries), model.dead
    return {
        "keep": stay * (1 - climb),
        "climbed": stay * np.roll(climb, model.lanes),
        "entry": model.entries,
        "if_pass": _discounted(model, 1 - mean, 1 - model.usual),
        "if_fail": _discounted(model, mean, model.usual),
        "prior": model.priors,
        "must_lose": [h.must_lose and h.name not in dead for h in model.hypotheses for _ in h.cells],
    }


def _discounted(model: Model, chances: Floats, usual: float) -> Floats:
    """The likelihood of a result that is worth less than one. At the usual rate it is still a probability."""
    return usual * (chances / usual) ** model.worth if model.kind == Kind.COUNT and model.worth != 1 else chances


def _by_level(model: Model) -> dict[str, Any]:
    """Cells on different ladders share a level, and its likelihood is worked out once."""
    index = {level: i for i, level in enumerate(dict.fromkeys(cell.level for cell in model.cells))}
    mean, spread, low, high, whole = map(np.array, zip(*index, strict=True))
    with np.errstate(all="ignore"):  # each kind of event reads only the logarithms that it can have
        logs = {"log_mean": np.log(mean), "log_rest": np.log1p(-mean), "log_spread": np.log(spread)}
    columns = {"mean": mean, "spread": spread, "low": low, "high": high, "whole": whole}
    columns["level_scatter"] = np.array([model.scatter_at(level) for level in index])
    return {"levels": len(index), "level": [index[cell.level] for cell in model.cells], **columns, **logs}


def long_moves_of(model: Record, bits: int) -> Floats:
    """The movement over 1, 2, 4, ... steps, so that n steps cost log n. It is flattened from [bit, band, cell].

    Band b holds the chance of arriving by b climbs and no jump; the last band, that of arriving after a jump.
    """
    cells, lanes = int(model["cells"]), int(model["lanes"])
    jumped = model["entry"][:cells].copy()
    stay = math.exp(model["log_stay"])
    climbs = (np.diag(model["keep"][:cells]) + np.diag(model["climbed"][lanes:cells], -lanes)) / stay
    long_moves = np.zeros((bits, model["rungs"] + 2, cells))
    for bit in range(bits):
        climbs /= climbs.sum(axis=0)  # or squaring would double the rounding error each time
        no_jump = climbs * math.exp(model["log_stay"] * 2.0**bit)
        for band in range(model["rungs"] + 1):
            long_moves[bit, band, band * lanes :] = np.diag(no_jump, -band * lanes)
        long_moves[bit, 0, jumped == 0] = 1  # these only ever shrink, which `forward.move_many` does without underflow
        long_moves[bit, -1] = jumped
        jumped = jumped + no_jump @ jumped
        climbs = climbs @ climbs
    return long_moves.ravel()
