"""Print the table of docs/analysis.md: how well fitted and learnt baselines keep their budget, and what that costs."""

import sys
from functools import partial

import numpy as np

from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.profiles import Profile
from tests.analysis.histories import alarms, counts, profiles_of, readings, results

MACHINES, SEED = 80, 2027
PARTS, READINGS, RATE = 100_000, 4000, 0.02
# How the baseline is got, and the budget in halves.
COLUMNS = (("Fitted", 1), ("Learnt", 1), ("Fitted", 20))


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


def trial(make, way, halves, random):
    """The false alarms on the second half, and the parts that a fault in its place takes to show.

    A profile that learns is given the first half as a worker would be, and goes on learning in the second.
    """
    events = make(random)
    first, second = events.take(slice(len(events) // 2)), events.take(slice(len(events) // 2, None))
    budget, faulty = halves * int(first.amount.sum()), fault(random, first)
    if way == "Fitted":
        profiles, before = profiles_of(first, false_alarm_every=budget), []
    else:
        profiles, before = [Profile("auto", false_alarm_every=budget)], [first]
    found = alarms_in(profiles, [*before, second.take(slice(len(second) // 20))], faulty)
    return len(alarms_in(profiles, before, second)), faulty.amount[: found[0] + 1].sum() if found else np.inf


def alarms_in(profiles, before, events):
    """Those in `events`, which follow the batches `before`."""
    start = sum(map(len, before))
    return [at - start for at in alarms(profiles, Events.join([*before, events])) if at >= start]


def main(machines):
    titles = (f"{way} at {n}x: alarms ({machines / n:g} allowed) | Delay" for way, n in COLUMNS)
    print("| Machine |", " | ".join(titles), "|\n" + "|---" * (1 + 2 * len(COLUMNS)) + "|")
    for row, (name, make) in enumerate(KINDS.items()):
        cells = []
        for way, halves in COLUMNS:
            trials = [trial(make, way, halves, np.random.default_rng([SEED, row, n])) for n in range(machines)]
            raised, delays = np.transpose(trials)
            cells += [f"{raised.sum():.0f}", f"{np.median(delays):,.0f}"]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else MACHINES)
