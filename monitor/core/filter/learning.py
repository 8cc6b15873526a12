"""Where the filter meets a track's baseline: what it hands over to be learnt, and changing to another model."""

from monitor.core.baselines import incidents, rates, readings, scores, youth
from monitor.core.baselines.record import CALM, DOUBTFUL, IN_INCIDENT, SETTLED
from monitor.core.compiled import compiled, inner, pasted
from monitor.core.filter import forward, signals
from monitor.core.filter.records import Floats, Record, Store
from monitor.core.kinds import Kind

# The odds of a fault on a healthy machine are usually those of an onset within this many readings or usual defects.
CALM_LENGTH = 100
SETTLED_LENGTH = 10
DRIFTING = 1  # the index of that hypothesis


@pasted
def learn(
    store: Store, model: Record, row: int, before: int, amount: float, outcome: float, sd: float, good: float
) -> bool:
    """Hand a judged count or reading to the track's baseline. True if a refit is due.

    `before` is the verdict before the event, and `good` the weight of the healthy hypothesis after it.
    """
    track, baseline = store.tracks[row], store.baselines[row]
    baseline.latest = outcome
    if track.verdict:
        standing = IN_INCIDENT
        if baseline.width or model.kind != Kind.VALUE:
            _add_to_incident(baseline, model.kind == Kind.VALUE, not before, amount, outcome)
            # Only a mild incident may be wander. But a few data may have put the limits anywhere.
            mild = forward.mass(track, store.weights[row], store.powers[row], 0, model.end[DRIFTING])
            is_young = baseline.stage != SETTLED if model.kind == Kind.VALUE else youth.is_own_error(baseline, False)
            if mild < track.total / 2 and not is_young:
                return False
    else:
        calm_odds = model.onset * max(CALM_LENGTH / model.usual, 3 * amount) / model.step
        is_calm = track.total - good < min(calm_odds, 1.0) * good and track.gain_evidence < signals.GAIN_IN_DOUBT
        standing = CALM if is_calm else DOUBTFUL
    if model.kind == Kind.VALUE:
        return readings.observe(baseline, outcome, sd, standing)
    return rates.observe(baseline, model.kind == Kind.COUNT, amount, outcome, standing)


@inner
def _add_to_incident(baseline: Record, of_readings: bool, opens: bool, amount: float, outcome: float) -> None:
    if opens:
        incidents.on_opening(baseline)
    if not (of_readings and readings.is_dropout(baseline, outcome)):
        incidents.add(baseline, amount, scores.level_score(baseline, outcome) if of_readings else outcome)


@compiled
def rescore(tracks: Record, baselines: Record, row: int) -> None:
    """After a refit, so that the next reading is still seen to repeat the last."""
    if baselines[row].width:
        tracks[row].previous = scores.score(baselines[row], baselines[row].latest)


@compiled
def change_model(
    models: Record, tracks: Record, weights: Floats, powers: Floats, row: int, index: int, is_first: bool
) -> None:
    """Move a track to another learnt model. Each hypothesis keeps its probability, spread over its new cells."""
    track, cells = tracks[row], weights[row]
    old, new = models[track.model], models[index]
    if track.has_powers:
        forward.clear_tiny_cells(old, track, cells, powers[row])
    good = forward.add_up(cells, 0, old.end[0])
    if new.kind == Kind.VALUE and is_first:  # its first baseline was made to fit it, so it starts healthy
        for i in range(new.cells):
            cells[i] = new.prior[i] if i < new.healthy_cells else SETTLED_LENGTH * new.entry[i]
    else:
        drifting, bad = forward.add_up(cells, old.end[0], old.end[1]), forward.add_up(cells, old.end[1], old.end[2])
        broken, blind = forward.add_up(cells, old.end[2], old.end[3]), forward.add_up(cells, old.end[3], old.cells)
        masses = good, drifting, bad, broken, blind
        for hypothesis in range(new.hypotheses):
            first, end = new.end[hypothesis - 1] if hypothesis else 0, new.end[hypothesis]
            share = masses[hypothesis] / forward.add_up(new.prior, first, end)
            for i in range(first, end):
                cells[i] = new.prior[i] * share
    track.model, track.total = index, forward.add_up(cells, 0, new.cells)
