"""Print the table of docs/analysis.md: how well a fitted configuration keeps its budget, and what that costs."""

from functools import partial

import numpy as np

from monitor.core.events import Events
from monitor.core.kinds import Kind
from tests.analysis.histories import alarms, counts, profiles_of, readings, results

MACHINES, SEED = 80, 2027
PARTS, READINGS, RATE = 100_000, 4000, 0.02
BUDGETS = (1, 20)  # in halves


def bursts(random, times, length, every):
    rate = np.full(PARTS, RATE)
    for start in random.integers(PARTS, size=random.poisson(PARTS / every)):
        rate[start : start + 1 + int(random.exponential(length))] = times * RATE
    return Events.of(["m"], random.random(PARTS) < rate)


def repaired(random):
    rate = np.full(PARTS, RATE)
    for start in random.integers(PARTS // 2 - 300, size=3):
        rate[start : start + 300] = 4 * RATE
    return Events.of(["m"], random.random(PARTS) < rate)


parts = partial(results, size=PARTS, rate=RATE)
KINDS = {
    "Steady": parts,
    "Steady, with three faults in the fitted half": repaired,
    "Counts of about 100 that scatter by 0.5": partial(counts, size=PARTS // 100, rate=RATE, amount=100, scatter=0.5),
    "Wander of 0.2 in 5,000 parts": partial(parts, wander=0.2, time=5000),
    "Wander of 0.3 in 15,000 parts": partial(parts, wander=0.3, time=15_000),
    "Wander of 0.5 in 100 parts": partial(parts, wander=0.5, time=100),
    "Wander of 0.8 in 30 parts": partial(parts, wander=0.8, time=30),
    "Bursts of 4 times the rate, for about 60 parts in 3,000": partial(bursts, times=4, length=60, every=3000),
    "Readings correlated by 0.6": partial(readings, size=READINGS, correlation=0.6),
    "A mean that wanders by 0.6 in 100 readings": partial(readings, size=READINGS, wander=0.6, time=100),
    "A mean that wanders by 0.6 in 600 readings": partial(readings, size=READINGS, wander=0.6, time=600),
}


def fault(random, healthy):
    """As long as `healthy`, at three times its rate or 2.5 sigmas off."""
    if healthy.kind[0] == Kind.VALUE:
        return Events.of(["m"], random.normal(74.025, 0.01, len(healthy)), kind=Kind.VALUE)
    rate = 3 * healthy.outcome.sum() / healthy.amount.sum()
    return Events.of(["m"], random.binomial(healthy.amount.astype(int), rate), amount=healthy.amount)


def trial(make, halves, random):
    """The false alarms on the second half, and the parts that a fault in its place takes to show."""
    events = make(random)
    first, second = events.take(slice(len(events) // 2)), events.take(slice(len(events) // 2, None))
    profiles, faulty = profiles_of(first, false_alarm_every=halves * int(first.amount.sum())), fault(random, first)
    calm = second.take(slice(len(second) // 20))
    found = [at - len(calm) for at in alarms(profiles, Events.join([calm, faulty])) if at >= len(calm)]
    return len(alarms(profiles, second)), faulty.amount[: found[0] + 1].sum() if found else np.inf


def main():
    titles = (f"Alarms at {n}x ({MACHINES // n} allowed) | Delay" for n in BUDGETS)
    print("| Machine |", " | ".join(titles), "|\n" + "|---" * (1 + 2 * len(BUDGETS)) + "|")
    for row, (name, make) in enumerate(KINDS.items()):
        cells = []
        for halves in BUDGETS:
            trials = [trial(make, halves, np.random.default_rng([SEED, row, n])) for n in range(MACHINES)]
            raised, delays = np.transpose(trials)
            cells += [f"{raised.sum():.0f}", f"{np.median(delays):,.0f}"]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
