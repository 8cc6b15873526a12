"""The compiled loop over a batch of events.

It cannot allocate memory or build a decision. So it runs until an event needs Python, and returns that event's index
and the reason. `tracks.batch_run` deals with it, and starts the loop again.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.core.baselines import changeover
from monitor.core.compiled import compiled, inner, pasted, prefetch
from monitor.core.filter import estimate, forward, judging, repeats, rings, signals, update
from monitor.core.filter.records import APPLIED, IDS, REPEATED, RETESTED, SERIALS, Floats, Record, Store
from monitor.core.kinds import IS_WEIGHED, Kind

# Why the loop stopped before an event, which it has not applied:
NOT_WEIGHABLE, NO_TRACK, NO_LOT, NO_LONG_MOVES, ID_RING_FULL, SERIAL_RING_FULL = 1, 2, 4, 8, 16, 32
NOT_APPLIED = NOT_WEIGHABLE | NO_TRACK | NO_LOT | NO_LONG_MOVES | ID_RING_FULL | SERIAL_RING_FULL
# Why it stops after an event that it has applied is in `judging`.

AHEAD = 8  # a track's memory is prefetched this many events before it is needed
OFTEN_USED = 256  # bytes at the start of a baseline
NONE = np.uint64(0)  # the hash of an absent id or serial number


class Batch(NamedTuple):
    """The columns of `Events`. The last four are empty if no event has them."""

    rows: NDArray[np.int32]  # by kind and subject: the track, or -1
    subject: NDArray[np.int32]
    kind: NDArray[np.uint8]
    amount: Floats
    outcome: Floats
    time: NDArray[np.int64]
    received: NDArray[np.int64]
    ids: NDArray[np.uint64]  # hashed
    serials: NDArray[np.uint64]
    samples: NDArray[np.void]  # of `SAMPLE`
    details: NDArray[np.void]  # of `DETAIL`


class Tracing(NamedTuple):
    """What `advance` writes for each event. The arrays are empty where no trace is wanted."""

    row: NDArray[np.int32]
    events: NDArray[np.int64]
    parts: Floats
    verdict: NDArray[np.int32]
    evidence_db: Floats
    estimate: Floats
    estimate_at: NDArray[np.bool_]
    levels: Floats
    learning: NDArray[np.bool_]
    retest: NDArray[np.bool_]  # only `row`, `levels` and `learning` are written for these


@compiled
def restart(store: Store, row: int) -> None:
    """Put a track's evidence back to the prior, or set it for a new track. Its lifetime totals and Z stay."""
    track = store.tracks[row]
    forward.start(store.models[track.model], track, store.weights[row], store.powers[row])
    track.verdict = track.weighed = 0
    track.amount = track.sum = track.squares = track.block_amount = track.block_outcome = track.surprise = 0.0
    track.smallest_change = track.run_length = track.repeats = track.pairs = 0.0
    track.log_z = track.block_log_z = track.log_z + (np.log(track.z) if track.z else 0.0)
    track.z = 1.0
    track.fault_favoured = track.repairs_off = track.carried_over = track.erratic = False
    track.outlier_evidence = 0.0
    signals.forget_gain(track)


@compiled
def is_repeat(store: Store, batch: Batch, row: int, i: int) -> bool:
    """True if event `i`, which has an id, has come to this track before. The track's ring must have room."""
    return repeats.is_repeated_id(store, row, batch.ids[i], _own_time(batch, i), batch.outcome[i], batch.received[i])


@inner
def _own_time(batch: Batch, i: int) -> int:
    return 0 if len(batch.details) and batch.details[i].untimed else batch.time[i]


@inner
def _is_out_of_spec(batch: Batch, model: Record, i: int) -> bool:
    """An event's own limits take the place of the profile's. A reading below a detection limit is never too high."""
    lsl, usl = model.lsl, model.usl
    if len(batch.details):
        detail = batch.details[i]
        lsl = lsl if math.isnan(detail.lsl) else detail.lsl
        usl = math.inf if detail.below else usl if math.isnan(detail.usl) else detail.usl
    return not lsl <= batch.outcome[i] <= usl


@pasted
def _apply(store: Store, batch: Batch, model: Record, row: int, i: int) -> int:
    """Count event `i` on its track, and weigh it unless it is start-up scrap. Returns the reasons to stop."""
    track, amount, outcome = store.tracks[row], batch.amount[i], batch.outcome[i]
    failed = 0.0 if model.kind == Kind.VALUE else outcome
    reasons = 0
    if track.startup_left > 0:
        track.startup_left -= amount
        track.startup_parts += amount
        track.startup_defective += failed
    elif model.judges and amount:
        sd, below = math.nan, False
        if len(batch.details) and model.kind == Kind.VALUE:
            sd, below = batch.details[i].sample_sd, batch.details[i].below
            if model.learns and changeover.take_limits(store.baselines[row], batch.details[i], track.verdict > 0):
                reasons = judging.CHANGEOVER
        reasons = reasons or judging.judge(store, model, row, batch.time[i], amount, outcome, sd, below)
    update.note_time(track, batch.time[i], store.marks[row])
    if not track.events:
        track.started = batch.time[i]
    store.tally[APPLIED] += 1
    track.last_used = store.tally[APPLIED]
    track.events += 1
    track.parts += amount
    track.defective += failed
    track.received = max(track.received, batch.received[i])
    track.paused = track.paused and not amount
    if model.kind == Kind.VALUE and _is_out_of_spec(batch, model, i):
        track.out_of_spec += 1
        reasons |= judging.OUT_OF_SPEC
    if (model.lots or track.has_old_lots) and len(batch.samples) and batch.samples[i].named:
        sample = batch.samples[i]
        sample.row, sample.events, sample.parts = row, track.events, track.parts
    return reasons


@inner
def _row(batch: Batch, i: int) -> int:
    return batch.rows[batch.kind[i], batch.subject[i]] if IS_WEIGHED[batch.kind[i]] else -1


@inner
def _prefetch_rest(store: Store, batch: Batch, i: int) -> None:
    """What can be found only once the track itself has come."""
    row = _row(batch, i)
    if row < 0:
        return
    prefetch(store.marks[row], update.slot_of_mark(store.tracks[row].weighed + 1), store.marks.strides[0])
    if len(batch.ids):
        repeats.prefetch_id(store, row, batch.ids[i], _own_time(batch, i))
    if len(batch.serials):
        rings.prefetch_for(store, row, SERIALS, store.tracks[row].serials, batch.serials[i])


@inner
def _prefetch_track(store: Store, batch: Batch, i: int) -> None:
    """With many tracks, waiting for memory costs several times as much as the filter."""
    row = _row(batch, i)
    if row >= 0:
        prefetch(store.rings, row, store.rings.strides[0])
        prefetch(store.tracks, row, store.tracks.strides[0])
        prefetch(store.weights, row, store.weights.strides[0])
        if len(store.baselines):
            prefetch(store.baselines, row, OFTEN_USED)


@pasted
def _trace(store: Store, trace: Tracing, row: int, i: int) -> None:
    track, models, tracks, baselines = store.tracks[row], store.models, store.tracks, store.baselines
    trace.row[i], trace.events[i], trace.parts[i], trace.verdict[i] = row, track.events, track.parts, track.verdict
    wanted = trace.estimate[i] if trace.estimate_at[i] else trace.estimate[i, :0]
    weights, powers, shares = store.weights, store.powers, store.scratch[0]
    estimate.read(models, tracks, baselines, weights, powers, row, shares, trace.evidence_db[i], wanted)


@compiled
def advance(store: Store, batch: Batch, trace: Tracing, start: int, stop: int) -> tuple[int, int]:
    """Apply events from `start` up to `stop`. Returns the first that needs Python and why, or else `stop` and 0."""
    for i in range(start, stop):
        if i + AHEAD < stop:
            _prefetch_track(store, batch, i + AHEAD)
            _prefetch_rest(store, batch, i + AHEAD // 2)
        kind = batch.kind[i]
        if not IS_WEIGHED[kind]:
            return i, NOT_WEIGHABLE
        row: Any = np.int64(batch.rows[kind, batch.subject[i]])  # as from Python, so that nothing is compiled twice
        if row < 0:
            return i, NO_TRACK
        model = store.models[store.tracks[row].model]
        if not model.judges and not (len(batch.samples) and batch.samples[i].fits):
            return i, NO_LOT  # it names none, or one that is smaller than the sample
        # A count moves many steps at once, by a table that Python may first have to extend.
        if (
            model.moves
            and batch.amount[i] != model.step
            and update.steps_of(model, batch.amount[i]) >> model.long_move_bits
        ):
            return i, NO_LONG_MOVES
        id = batch.ids[i] if len(batch.ids) else NONE
        serial = batch.serials[i] if len(batch.serials) and model.ignores_retests else NONE
        if id and rings.is_full(store, row, IDS, store.tracks[row].ids):
            return i, ID_RING_FULL
        if serial and rings.is_full(store, row, SERIALS, store.tracks[row].serials):
            return i, SERIAL_RING_FULL
        if id and is_repeat(store, batch, row, i):
            store.tally[REPEATED] += 1
            store.tracks[row].dropped_repeats += 1
            continue
        reasons, is_traced = 0, len(trace.row) > 0
        if serial and repeats.is_retest(store, row, serial, batch.outcome[i] > 0):
            store.tally[RETESTED] += 1
            store.tracks[row].dropped_retests += 1
            if is_traced:
                trace.row[i], trace.retest[i] = row, True
        else:
            reasons = _apply(store, batch, model, row, i)
            if is_traced:
                _trace(store, trace, row, i)
        if is_traced:
            trace.learning[i] = estimate.levels(store.models, store.tracks, store.baselines, row, trace.levels[i])
        if reasons:
            return i, reasons
    return stop, 0
