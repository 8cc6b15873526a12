"""Simulated histories, made without the product's own simulators, and short ways to fit and judge them."""

import json
from types import SimpleNamespace

import numpy as np
from scipy.signal import lfilter
from typer.testing import CliRunner

from monitor import config
from monitor.analysis.fit import fitting
from monitor.analysis.fit.history import History
from monitor.cli import app
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant

PLANT = """
[[profile]]
name = "incoming"
machines = "goods-in"
good = 0.01
bad = 0.1
lots = { producer_risk = 0.05, consumer_risk = 0.1 }

[[profile]]
name = "presses"
good = 0.01
bad = 0.03

[[profile]]
name = "rings"
target = 74
sigma = 0.01
lsl = 73.94
usl = 74.06
"""


def cli(*args, status=0):
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def write_events(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def write(path, text):
    path.write_text(text)
    return path


def fading(random, size, correlation):
    """A stationary series of variance 1."""
    noise = random.standard_normal(size)
    noise[1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise)


def wandering(random, size, sd, time):
    return sd * fading(random, size, np.exp(-1 / time))


def results(random, size, rate, wander=0.0, time=1):
    return Events.of(["m"], random.random(size) < rate * np.exp(wandering(random, size, wander, time)))


def counts(random, size, rate, amount, scatter=0.0, wander=0.0, time=1, kind=Kind.COUNT):
    rate = rate * np.exp(
        wandering(random, size, wander, time) + scatter * random.standard_normal(size) - scatter**2 / 2
    )
    amount = random.integers(amount // 2, amount * 3 // 2 + 1, size)
    outcome = random.binomial(amount, np.minimum(rate, 1)) if kind == Kind.COUNT else random.poisson(amount * rate)
    return Events.of(["m"], outcome, amount=amount, kind=kind)


def readings(random, size, correlation=0.0, sample=None, wander=0.0, time=1):
    """Around 74, with a sigma of 0.01. The wander is in sigmas."""
    if sample:
        shared = random.standard_normal(size)[(np.arange(size) + 2) // sample]
        noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * random.standard_normal(size)
    else:
        noise = fading(random, size, correlation)
    return Events.of(["m"], 74 + 0.01 * (noise + wandering(random, size, wander, time)), kind=Kind.VALUE)


def values(outcome):
    return Events.of(["m"], outcome, kind=Kind.VALUE)


def fitted(*batches, given="", **calls):
    profiles = config.loads(given).profiles
    history = History(profiles)
    for events in batches:
        assert not history.add(events).refused
    result = fitting.fit(history, given, profiles, calls)
    return SimpleNamespace(text=result.text("A history."), warnings=result.warnings)


def profiles_of(*batches, **calls):
    return config.loads(fitted(*batches, **calls).text).profiles


def alarms(profiles, events):
    """The index of each event at which an incident opens."""
    judged = Plant(profiles).apply(events)
    assert not judged.refused
    decided = zip(judged.decisions, judged.decided_at, strict=True)
    return [at for decision, at in decided if decision.kind == "verdict" and decision.previous == "good"]
