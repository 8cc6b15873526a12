"""Simulated machines with a planted cause. The alarm comes from the real `Plant`, and every method sees the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from scipy.signal import lfilter

from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile

TUNING_SEED = 1
REPORTED_SEED = 2027

RATE = 0.01
TIMES = (2, 3, 5)  # what a fault does to the machine's overall rate
SHIFTS = (0.5, 1.0, 1.5)  # or to its overall mean, in sigmas
IN_BLOCKS = ("shift", "resin_lot")
PROFILES = {
    Kind.COUNT: {"good": RATE, "bad": 3 * RATE},
    Kind.DEFECTS: {"good": RATE, "bad": 3 * RATE},
    Kind.VALUE: {"target": 0, "sigma": 1, "bad_shift": 2},
}


@dataclass(frozen=True)
class Scenario:
    name: str
    kind: Kind = Kind.COUNT
    rows: int = 24_000
    sample: int = 1  # parts or units in a row
    pallets: int = 30
    scatter: float = 0.0  # of each 50 parts (or each row of more): the rate's coefficient of variation
    wander: float = 0.0  # the standard deviation of the log rate, or of the mean in sigmas
    always_worse: float = 1.0  # the rate of one cavity against the others', from the start
    mid_block: bool = False  # a lot or shift goes bad while in use, and not as it begins
    skewed: bool = False
    gradual: bool = False  # the fault grows steadily, to its size within an eighth of the run, and on


SCENARIOS = [
    Scenario("plain"),
    Scenario("500 values", pallets=500),
    Scenario("scatter", scatter=0.7),
    Scenario("wander", wander=0.25),
    Scenario("one cavity always worse", always_worse=4),
    Scenario("onset within a block", mid_block=True),
    Scenario("counts of 100, scatter", rows=1200, sample=100, scatter=0.7),
    Scenario("defects, scatter and wander", Kind.DEFECTS, rows=1200, sample=100, scatter=0.7, wander=0.25),
    Scenario("measurements", Kind.VALUE, rows=1200),
    Scenario("measurements, skew and wander", Kind.VALUE, rows=1200, wander=0.3, skewed=True),
    Scenario("measurements, gradual wear", Kind.VALUE, rows=1200, gradual=True),
]


@dataclass(frozen=True)
class Trial:
    kind: Kind
    amount: np.ndarray
    outcome: np.ndarray
    factors: dict[str, np.ndarray]  # a value's number for each row
    truth: tuple[str, int] | None  # None for the machine as a whole
    suspect: int  # the first row of the monitor's suspect range
    alarm: int  # the number of rows when the incident opened
    later: int  # and an eighth of the run later


def blocks(random: np.random.Generator, rows: int, length: float) -> np.ndarray:
    """Numbers of blocks of uneven length. Each is mixed with the next for a tenth of a usual length."""
    ends = np.cumsum(random.uniform(0.6, 1.4, int(2 * rows / length) + 3) * length) - random.uniform(0, 0.5) * length
    return np.searchsorted(ends, np.arange(rows) + random.uniform(-0.05, 0.05, rows) * length)


def draw_factors(random: np.random.Generator, rows: int, pallets: int = 30) -> dict[str, np.ndarray]:
    """Six factors with about 60 values. Of 500 pallets some are used more, or none could double the overall rate."""
    use = np.ones(pallets) if pallets <= 30 else 1 / np.arange(1, pallets + 1)
    return {
        "cavity": np.arange(rows) % 8,
        "fixture": np.arange(rows) % 5,
        "supplier": random.integers(2, size=rows),
        "pallet": random.choice(pallets, rows, p=use / use.sum()),
        "shift": blocks(random, rows, rows / 16) % 3,
        "resin_lot": blocks(random, rows, rows / 12),
    }


def _plant_fault(random, scenario, factors, times) -> tuple[tuple[str, int] | None, int, np.ndarray]:
    """The cause, its first row, and for each row how many times the fault's overall effect it bears."""
    rows = np.arange(scenario.rows)
    onset = int(scenario.rows * random.uniform(0.45, 0.65))
    if random.random() < 0.25:
        return None, onset, (rows >= onset) * 1.0
    name = str(random.choice(list(factors)))
    column = factors[name]
    if name in IN_BLOCKS:
        value, share = column[onset], 1.0
        if not scenario.mid_block:
            used = np.flatnonzero(column[: onset + 1] == value)
            onset = int(used[np.diff(used, prepend=-scenario.rows) > scenario.rows / 40][-1])
    else:
        shares = np.bincount(column) / len(column)
        value = random.choice(np.flatnonzero(shares >= (times - 1) * RATE / 0.95 * (scenario.pallets > 30)))
        share = shares[value]
    return (name, int(value)), onset, ((column == value) & (rows >= onset)) / share


def _wander(random: np.random.Generator, rows: int) -> np.ndarray:
    """An autoregression of unit variance that lasts a sixteenth of the run."""
    keep = np.exp(-16 / rows)
    steps = random.standard_normal(rows) * np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], steps, zi=[keep * random.standard_normal()])[0]


def _outcomes(random, scenario, factors, effect, size) -> np.ndarray:
    rows = scenario.rows
    wander = scenario.wander * _wander(random, rows)
    if scenario.kind == Kind.VALUE:
        noise = (random.gamma(4, size=rows) - 4) / 2 if scenario.skewed else random.standard_normal(rows)
        return noise + wander + effect * SHIFTS[size] * random.choice([-1, 1])
    standing = np.where(factors["cavity"] == random.integers(8), scenario.always_worse, 1.0)
    rate = RATE * (standing / standing.mean() + effect * (TIMES[size] - 1)) * np.exp(wander - scenario.wander**2 / 2)
    if scenario.scatter:
        shape = scenario.scatter**-2
        rate *= np.repeat(random.gamma(shape, 1 / shape, rows), max(50 // scenario.sample, 1))[:rows]
    if scenario.kind == Kind.DEFECTS:
        return random.poisson(rate * scenario.sample) * 1.0
    return random.binomial(scenario.sample, np.minimum(rate, 1)) * 1.0


def _trial(scenario: Scenario, random: np.random.Generator, plant: Plant, machine: str) -> Trial | None:
    """None if the fault raised no incident, or one was open when it began."""
    factors = draw_factors(random, scenario.rows, scenario.pallets)
    size = int(random.integers(3))
    truth, onset, effect = _plant_fault(random, scenario, factors, TIMES[size])
    if scenario.gradual:
        effect *= (np.arange(scenario.rows) - onset) / (scenario.rows / 8)
    outcome = _outcomes(random, scenario, factors, effect, size)
    events = Events.of([machine], outcome, kind=scenario.kind, amount=scenario.sample)
    judged = plant.apply(events)
    verdicts = [(at, one) for at, one in zip(judged.decided_at, judged.decisions, strict=True) if one.kind == "verdict"]
    if [one.verdict for at, one in verdicts if at < onset][-1:] not in ([], ["good"]):
        return None
    at, opening = next(((at, one) for at, one in verdicts if at >= onset), (0, None))
    later = at + 1 + scenario.rows // 8
    if opening is None or later > scenario.rows or not effect[: at + 1].any():
        return None
    suspect = max(opening.suspect.since_part - 1, 0) // scenario.sample
    return Trial(scenario.kind, events.amount, outcome, factors, truth, suspect, at + 1, later)


def trials(scenario: Scenario, seed: int, wanted: int) -> Iterator[Trial]:
    told = {"scatter": scenario.scatter} if scenario.sample > 1 else {}
    plant = Plant([Profile("trial", **PROFILES[scenario.kind], **told)])
    place = SCENARIOS.index(scenario)
    drawn = (_trial(scenario, np.random.default_rng([seed, place, run]), plant, str(run)) for run in count())
    return islice(filter(None, drawn), wanted)


def resin_lot_plant(random: np.random.Generator, machines: int, parts: int) -> list[tuple[np.ndarray, dict]]:
    """Each machine's results and factors over six resin lots of about `parts` parts. Lot 4 doubles the rate."""
    plant = []
    for _ in range(machines):
        factors = draw_factors(random, 6 * parts) | {"resin_lot": np.minimum(blocks(random, 6 * parts, parts), 5)}
        rate = RATE * random.uniform(0.7, 1.4) * np.where(factors["resin_lot"] == 4, 2, 1)
        plant.append(((random.random(6 * parts) < rate) * 1.0, factors))
    return plant


def million_events(random: np.random.Generator) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Ten factors. Cavity 3 fails nine times as often in the last tenth."""
    rows = 1_000_000
    factors = draw_factors(random, rows)
    factors |= {f"feeder_{values}": random.integers(values, size=rows) for values in (4, 12, 100, 500)}
    faulty = (factors["cavity"] == 3) & (np.arange(rows) >= 0.9 * rows)
    return (random.random(rows) < RATE * np.where(faulty, 9, 1)) * 1.0, factors
