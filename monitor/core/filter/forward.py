"""The forward filter: move a little probability between cells, then weigh each by what was seen.

A cell's probability is held as a weight and a power of two, so that it never underflows. The power is 0 unless the
cell is less than 2^-500 of the best one. So sums need only the cells whose power is 0, and the common case is plain
multiplication. docs/method.md explains the model.
"""

import math

from monitor.core.compiled import compiled, inner
from monitor.core.filter.records import Floats, Record
from monitor.core.profiles import DECIBELS

LN2 = math.log(2)
DEPTH = 500  # a cell that is this many powers of two below the best one gets a power of its own


@inner
def add_up(weights: Floats, start: int, stop: int) -> float:
    """The sum of `weights[start:stop]`. Four partial sums run side by side, in the same order on every processor."""
    part = weights[start:stop]
    a = b = c = d = 0.0
    fours = len(part) // 4
    for i in range(fours):
        a += part[4 * i]
        b += part[4 * i + 1]
        c += part[4 * i + 2]
        d += part[4 * i + 3]
    for i in range(4 * fours, len(part)):
        a += part[i]
    return (a + b) + (c + d)


@inner
def mass(track: Record, weights: Floats, powers: Floats, start: int, stop: int) -> float:
    """The weight of the cells from `start` up to `stop`. Those with a power are too small to matter."""
    if not track.has_powers:
        return add_up(weights, start, stop)
    total = 0.0
    for i in range(start, stop):
        total += 0.0 if powers[i] else weights[i]
    return total


@inner
def rescale(model: Record, track: Record, weights: Floats, powers: Floats) -> float:
    """Bring the best cell near 1, and return the logarithm of what was divided out. No bit is lost."""
    top = -math.inf
    for i in range(model.cells):
        top = max(top, powers[i] + math.frexp(weights[i])[1])
    track.has_powers = False
    for i in range(model.cells):
        weights[i], exponent = math.frexp(weights[i])
        power = powers[i] + exponent - top
        if power > -DEPTH:
            weights[i], power = math.ldexp(weights[i], int(power)), 0.0
        else:
            track.has_powers = True
        _set_power(powers, i, power)
    return top * LN2


@inner
def _set_power(powers: Floats, cell: int, power: float) -> None:
    """Most tracks never have one, and memory that is never written costs nothing."""
    if powers[cell] != power:
        powers[cell] = power


@inner
def start(model: Record, track: Record, weights: Floats, powers: Floats) -> None:
    """Set the weights to the prior."""
    for i in range(model.cells):
        weights[i] = model.prior[i]
        _set_power(powers, i, 0.0)
    rescale(model, track, weights, powers)
    track.total = mass(track, weights, powers, 0, model.cells)


@inner
def _undo_repairs(model: Record, track: Record, weights: Floats, moved: Floats) -> None:
    """While repairs are off, `good` keeps the weights that it had, and the faults move only among themselves."""
    if track.repairs_off:
        healthy = model.healthy_cells
        times = add_up(weights, healthy, model.cells) / add_up(moved, healthy, model.cells)
        for i in range(model.cells):
            moved[i] = (weights[i] if i < healthy else moved[i] * times) / track.total


@inner
def move_once(model: Record, track: Record, weights: Floats, moved: Floats) -> None:
    """One step, from `weights` into `moved`, which then adds up to 1."""
    scale, lanes = 1 / track.total, model.lanes
    keep, entry = model.keep, model.entry
    for i in range(model.cells):
        moved[i] = keep[i] * weights[i] * scale + entry[i]
    above, climbed = moved[lanes:], model.climbed[lanes:]
    for i in range(model.healthy_cells + model.rungs * lanes if model.rungs else 0):
        above[i] += climbed[i] * weights[i] * scale
    _undo_repairs(model, track, weights, moved)


@inner
def mix_healthy(model: Record, moved: Floats) -> None:
    """Let a healthy level jump to anywhere in the good band. No hypothesis gains or loses by it."""
    jumping = model.mixing * add_up(moved, 0, model.healthy_cells) / add_up(model.entry, 0, model.healthy_cells)
    for i in range(model.healthy_cells):
        moved[i] = (1 - model.mixing) * moved[i] + jumping * model.entry[i]


@inner
def clear_tiny_cells(model: Record, track: Record, weights: Floats, powers: Floats) -> None:
    """Before a move, zero the cells that have a power: what they hold is nothing beside what is about to enter."""
    for i in range(model.cells):
        if powers[i] and model.entry[i]:
            weights[i] = powers[i] = 0.0
    track.has_powers = not model.all_entered


@inner
def move_many(
    model: Record, track: Record, weights: Floats, powers: Floats, steps: int, long_moves: Floats, scratch: Floats
) -> None:
    """Move by any number of steps, into `scratch[0]`: one move of 2^bit steps for each bit that is set in `steps`."""
    moved, before, rungs = scratch[0], scratch[1], scratch[1, model.healthy_cells :]
    cells, lanes, bands = model.cells, model.lanes, model.rungs + 1
    for i in range(cells):
        moved[i] = weights[i] / track.total
    for bit in range(model.long_move_bits):
        if not steps >> bit & 1:
            continue
        table = long_moves[model.long_moves_at + bit * (bands + 1) * cells :]
        jumped = table[bands * cells :]
        for i in range(cells):
            before[i], moved[i] = moved[i], jumped[i] + table[i] * moved[i]
        for band in range(1, bands):
            first = model.healthy_cells + band * lanes
            above, chance = moved[first:], table[band * cells + first :]
            for i in range((bands - band) * lanes):
                above[i] += chance[i] * rungs[i]
    for i in range(0 if model.all_entered else cells):
        if not model.entry[i]:
            factor, shift = _split(steps * model.log_stay)
            moved[i] *= factor
            powers[i] += shift
    _undo_repairs(model, track, weights, moved)


@inner
def _split(log: float) -> tuple[float, float]:
    """exp(log) as a factor and a power of two."""
    if log > -DEPTH * LN2:
        return math.exp(log), 0.0
    power = log / LN2
    return 2.0 ** (power % 1), power - power % 1


@inner
def to_factors(model: Record, logs: Floats, wild: float, log_wild: float, worth: float, exponents: Floats) -> float:
    """Turn log-likelihoods by level into likelihoods: a factor in `logs`, in place, and a power of two in `exponents`.

    With the chance `wild` the event has the log-likelihood `log_wild` at every level. Each likelihood is raised to
    the power `worth`. Returns the logarithm of the common factor that was divided out.
    """
    top = log_wild if wild else -math.inf
    for i in range(model.levels):
        top = max(top, logs[i])
    floor = wild * math.exp(log_wild - top) if wild else 0.0
    for i in range(model.levels):
        if floor > 1e-100:
            mixed = (1 - wild) * math.exp(max(logs[i] - top, -700.0)) + floor
            logs[i], exponents[i] = mixed if worth == 1 else mixed**worth, 0.0
        else:
            logs[i], exponents[i] = _split(worth * (logs[i] - top))
    return top


@inner
def weigh(
    model: Record, track: Record, moved: Floats, factors: Floats, exponents: Floats, weights: Floats, powers: Floats
) -> float:
    """Set `weights` to `moved` times each cell's likelihood. The caller must update `track.total`.

    Returns the logarithm of the common factor that was divided out.
    """
    level = model.level
    for i in range(model.cells):
        weights[i] = moved[i] * factors[level[i]]
    if add_up(exponents, 0, model.levels):
        track.has_powers = True
        for i in range(model.cells):
            powers[i] += exponents[level[i]]
    return 0.0 if model.all_entered else rescale(model, track, weights, powers)


@inner
def log_masses(model: Record, weights: Floats, powers: Floats, logs: Floats) -> None:
    """The logarithm of each hypothesis' weight."""
    first = 0
    for hypothesis in range(model.hypotheses):
        top, total = -math.inf, 0.0
        for i in range(first, model.end[hypothesis]):
            top = max(top, powers[i])
        for i in range(first, model.end[hypothesis]):
            total += weights[i] if powers[i] == top else weights[i] * 2.0 ** (powers[i] - top)
        logs[hypothesis] = math.log(total) + top * LN2
        first = model.end[hypothesis]


@compiled
def to_evidence(logs: Floats) -> None:
    """Replace log-weights by each one's evidence in dB against all the others. Nothing is taken from 1."""
    best, second = 0, -math.inf
    for i in range(1, len(logs)):
        second = max(second, min(logs[i], logs[best]))
        best = i if logs[i] > logs[best] else best
    top, rest = logs[best], 0.0
    for i in range(len(logs)):
        rest += 0.0 if i == best else math.exp(logs[i] - second)
    total = 1 + rest * math.exp(second - top)
    for i in range(len(logs)):
        others = second + math.log(rest) if i == best else top + math.log(total - math.exp(logs[i] - top))
        logs[i] = DECIBELS * (logs[i] - others)
