"""What one count or reading does to a track's evidence and to its running sums."""

import math

from monitor.core.compiled import inner
from monitor.core.events import NO_TIME
from monitor.core.filter import forward, likelihood
from monitor.core.filter.records import AMOUNT, MARK_TIERS, PARTS, SQUARES, SUM, TIME, Floats, Record
from monitor.core.kinds import Kind
from monitor.core.profiles import DECIBELS

MOST_STEPS = 2**50
INFORMATIVE_REPEATS = 2  # further identical readings say something about the gauge, and nothing more about the mean
LONGEST_HABITUAL_RUN = 20  # a longer run must not teach that the gauge usually repeats
COARSEST_LEARNT = 8  # sigmas; a healthy process would hardly ever take a larger step
CLIP = 6  # sigmas past the limit at which a reading is cut off in the sums, so that a wild one cannot swamp them
STUCK_SLIPS = 1e-3  # the chance that a stuck gauge shows another value
LEAST_REPEAT_RATE = 0.1
BLOCK_DEFECTS = 5  # surprise is judged on blocks of parts that usually hold this many defects
SURPRISE_MEMORY = 20  # blocks
LARGEST_SURPRISE = 50.0  # dB; one wild event must not linger


@inner
def steps_of(model: Record, amount: float) -> int:
    return int(min(max(amount / model.step + 0.5, 1), MOST_STEPS))


@inner
def by_result(model: Record, track: Record, weights: Floats, failed: float, moved: Floats) -> None:
    """Weigh one pass or failure. This is the common case, and needs no logarithm where every cell is entered."""
    forward.move_once(model, track, weights, moved)
    chance = model.if_fail if failed else model.if_pass
    for i in range(model.cells):
        weights[i] = moved[i] * chance[i]
    track.amount += model.worth
    track.sum += model.worth * failed


@inner
def by_count(
    model: Record,
    track: Record,
    weights: Floats,
    powers: Floats,
    amount: float,
    outcome: float,
    long_moves: Floats,
    scratch: Floats,
) -> None:
    """Weigh `outcome` defective parts, or defects, in `amount` parts or units."""
    moved, factors, exponents = scratch[0], scratch[1], scratch[2]
    steps = _move(model, track, weights, powers, amount, long_moves, scratch)
    log_wild = likelihood.of_count(model, track, amount, outcome, factors)
    top = forward.to_factors(model, factors, _wild_chance(model, amount, steps), log_wild, model.worth, exponents)
    track.log_z += top + forward.weigh(model, track, moved, factors, exponents, weights, powers)
    dispersion = dispersion_of(model, amount)
    track.amount += amount / dispersion
    track.sum += outcome / dispersion


@inner
def dispersion_of(model: Record, amount: float) -> float:
    """The variance of a count of this amount, over the binomial or Poisson one."""
    return (1 + model.scatter * (amount - 1 if model.kind == Kind.COUNT else model.usual * amount)) / model.worth


@inner
def _move(
    model: Record, track: Record, weights: Floats, powers: Floats, amount: float, long_moves: Floats, scratch: Floats
) -> int:
    """Move over an amount, into `scratch[0]`, and return the number of steps."""
    steps = steps_of(model, amount)
    if steps == 1 or not model.moves:
        forward.move_once(model, track, weights, scratch[0])
    else:
        forward.move_many(model, track, weights, powers, steps, long_moves, scratch)
    return steps


@inner
def by_subgroup(
    model: Record,
    track: Record,
    weights: Floats,
    powers: Floats,
    size: float,
    mean: float,
    sd: float,
    long_moves: Floats,
    scratch: Floats,
) -> None:
    """Weigh `size` readings by their mean and standard deviation, in the user's unit. `sd` may be NaN."""
    moved, factors, exponents = scratch[0], scratch[1], scratch[2]
    score, variance = (mean - model.target) / model.sigma, (sd / model.sigma) ** 2
    _move(model, track, weights, powers, size, long_moves, scratch)
    log_wild = likelihood.of_subgroup(model, size, score, variance, factors)
    top = forward.to_factors(model, factors, model.wild, log_wild, model.worth, exponents)
    track.log_z += (
        top - size * math.log(model.sigma) + forward.weigh(model, track, moved, factors, exponents, weights, powers)
    )
    _add_to_sums(model, track, model.worth * size, score)
    track.squares += model.worth * (size - 1) * (1.0 if math.isnan(variance) else min(variance, CLIP**2))


@inner
def _add_to_sums(model: Record, track: Record, readings: float, score: float) -> None:
    clipped = min(max(score, max(model.lower, -1e9) - CLIP), min(model.upper, 1e9) + CLIP)
    track.amount += readings
    track.sum += readings * clipped
    track.squares += readings * clipped * clipped


@inner
def _wild_chance(model: Record, amount: float, steps: int) -> float:
    """The chance that this count has nothing to do with the machine.

    It falls for a count so large that the machine has probably changed since the last one. The filter then has no
    memory from count to count, and a fault would be taken for one wild count after another.
    """
    chance = model.wild * math.exp(steps * model.log_stay) if model.wild else 0.0
    return 0.0 if chance < 1e-12 or (model.kind == Kind.COUNT and amount == 1) else chance


@inner
def by_dropout(model: Record, track: Record, weights: Floats, score: float, share: float, moved: Floats) -> None:
    """Weigh a reading that says nothing about the process. Too long a run of them is a stuck gauge."""
    repeated = track.weighed > 1 and score == track.previous
    track.previous, track.run_length = score, track.run_length + 1 if repeated else 0
    forward.move_once(model, track, weights, moved)
    for i in range(model.cells):
        weights[i] = moved[i]
    if model.stuck and repeated:
        weights[model.cells - 1] /= max(share, LEAST_REPEAT_RATE)


@inner
def by_reading(
    model: Record, track: Record, weights: Floats, powers: Floats, score: float, habit: float, scratch: Floats
) -> None:
    """Weigh one measurement by its score. `habit` is the chance of a repeat where that is known to be high, else 0."""
    moved, factors, exponents = scratch[0], scratch[1], scratch[2]
    first = track.weighed == 1
    repeated = not first and score == track.previous
    gauge_step = _coarse_step(model, track, 0.0 if first else abs(score - track.previous))
    stuck_odds = 1.0 if first else _stuck_odds(track, repeated, gauge_step, habit)
    track.run_length = track.run_length + 1 if repeated else 0
    # A coarse gauge repeats itself when all is well. On a fine one, a long run says nothing more about the mean.
    is_idle = model.stuck and track.run_length > INFORMATIVE_REPEATS and not (gauge_step or habit)
    worth = 0.0 if is_idle else model.worth

    forward.move_once(model, track, weights, moved)
    if model.mixing:
        forward.mix_healthy(model, moved)
    correlation = 0.0 if first else model.correlation
    forecast = 0.0 if worth == 1 else _forecast(model, score, track.previous, correlation, gauge_step, scratch)
    log_wild = likelihood.of_reading(model, score, 0.0, 0.0, gauge_step, factors)
    top = forward.to_factors(model, factors, model.wild, log_wild, worth, exponents)
    forward.weigh(model, track, moved, factors, exponents, weights, powers)
    if model.stuck:
        # A stuck gauge may show any value that the other cells expect. It differs only in repeating it.
        last = model.cells - 1
        expected = forward.mass(track, weights, powers, 0, last) / forward.add_up(moved, 0, last)
        weights[last] = moved[last] * expected * stuck_odds
        if track.has_powers:
            powers[last] = 0.0
    if worth != 1:
        # The caller multiplies Z by the new total weight, which is a probability only for an undiscounted reading.
        # So divide that total out here, and put the reading's true probability in its place.
        top = forecast - math.log(forward.mass(track, weights, powers, 0, model.cells))
    track.log_z += top - math.log(model.sigma)

    track.previous = score
    _add_to_sums(model, track, worth, score)


@inner
def _forecast(
    model: Record, score: float, previous: float, correlation: float, gauge_step: float, scratch: Floats
) -> float:
    """The log-density that the moved weights give this reading, knowing the one before."""
    moved, factors, exponents = scratch[0], scratch[1], scratch[2]
    log_wild = likelihood.of_reading(model, score, previous, correlation, gauge_step, factors)
    top = forward.to_factors(model, factors, model.wild, log_wild, 1.0, exponents)
    total = 0.0
    for i in range(model.cells):
        # A likelihood that needs a power of two is too small to matter.
        total += 0.0 if exponents[model.level[i]] else moved[i] * factors[model.level[i]]
    return top + math.log(total)


@inner
def _coarse_step(model: Record, track: Record, change: float) -> float:
    """The gauge's step, if it is over a sigma: as stated, or else the least change of a gauge that repeats itself."""
    if change and (change < track.smallest_change or not track.smallest_change):
        track.smallest_change = change
    gauge_step = model.resolution or (
        track.smallest_change if track.repeats and track.smallest_change <= COARSEST_LEARNT else 0.0
    )
    return gauge_step if gauge_step > 1 else 0.0


@inner
def _stuck_odds(track: Record, repeated: bool, gauge_step: float, habit: float) -> float:
    """The likelihood ratio, stuck gauge to working gauge, of a reading that does or does not repeat the last one.

    A working gauge repeats as often as this one has so far, and at least once in ten. The count is updated here.
    """
    repeat_rate = max((track.repeats + 1) / (track.pairs + 4), LEAST_REPEAT_RATE, habit)  # a quarter, before any data
    if gauge_step:  # as often as a process in the middle of one step repeats
        repeat_rate = max(repeat_rate, min(math.erf(gauge_step / math.sqrt(8)), 1 - STUCK_SLIPS))
    if track.run_length < LONGEST_HABITUAL_RUN:
        track.repeats += repeated
        track.pairs += 1
    return (1 - STUCK_SLIPS) / repeat_rate if repeated else STUCK_SLIPS / (1 - repeat_rate)


@inner
def slot_of_mark(number: int) -> int:
    """The tier is the lowest set bit of the event's number, and has two slots."""
    tier = 0
    while not number & 1 and tier < MARK_TIERS - 1:
        number >>= 1
        tier += 1
    return 2 * tier + ((number >> 1 if tier < MARK_TIERS - 1 else number) & 1)


@inner
def leave_mark(track: Record, time: int, marks: Floats) -> None:
    """Store the track's sums as a mark."""
    track.weighed += 1
    mark = marks[slot_of_mark(track.weighed)]
    mark[PARTS], mark[TIME] = track.parts, time
    mark[AMOUNT], mark[SUM], mark[SQUARES] = track.amount, track.sum, track.squares


@inner
def note_time(track: Record, time: int, marks: Floats) -> None:
    """Keep each mark's time the earliest of any event since it, so that a suspect range covers parts logged late."""
    if time == NO_TIME:
        return
    if time < track.last_time:
        for i in range(len(marks)):
            if time < marks[i, TIME]:
                marks[i, TIME] = time
    track.last_time = time
    track.earliest = time if track.earliest == NO_TIME else min(track.earliest, time)


@inner
def update_surprise(model: Record, track: Record, amount: float, outcome: float) -> None:
    """Multiply Z by the event's probability. At the end of a block, compare it with a hypothesis made to fit it."""
    track.z *= track.total
    track.block_amount += amount
    track.block_outcome += outcome
    ends_block = model.kind == Kind.VALUE or track.block_amount * model.usual >= BLOCK_DEFECTS
    if ends_block or not 1e-100 < track.z < 1e100:
        track.log_z += math.log(track.z)
        track.z = 1.0
    if ends_block:
        # Scatter is between counts, so it is known only for a block that is one count.
        scatter = model.scatter if track.block_amount == amount else 0.0
        best = likelihood.best_possible(model, track.block_amount, track.block_outcome, scatter)
        # A true hypothesis falls short of the fitted one by half a nat on average.
        readings = amount if model.kind == Kind.VALUE else 1.0  # a subgroup is several
        shortfall = DECIBELS * (best - (track.log_z - track.block_log_z) / readings - 0.5)
        track.surprise += (min(max(shortfall, -5.0), LARGEST_SURPRISE) - track.surprise) / SURPRISE_MEMORY
        track.block_amount = track.block_outcome = 0.0
        track.block_log_z = track.log_z
