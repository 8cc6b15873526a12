"""Short ways to make plants and events."""

import msgspec
import numpy as np

from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile

PRESS = {"good": 0.01, "bad": 0.03}
GAUGE = {"target": 10.0, "sigma": 0.1, "bad_shift": 0.2}
WIDGETS = {
    "hypotheses": {
        "good": {"rate": "1/6", "prior": 10},
        "bad": {"rate": "1/3", "prior": 1},
        "broken": {"rate": 0.99, "prior": 1.1e-5},
    }
}


def profile(name="p", **keys):
    return msgspec.convert({"name": name, **keys}, Profile)


def plant(**keys):
    return Plant([profile(**keys)])


def one(outcomes, machine="m", characteristic="", stream="", product="", **columns):
    """Events of one subject."""
    return Events.of([Subject(machine, characteristic, stream, product).key], np.atleast_1d(outcomes), **columns)


def readings(values, **columns):
    return one(values, kind=Kind.VALUE, **columns)


def action(kind, **columns):
    return one(0, kind=kind, **columns)


def fleet(outcomes, **columns):
    """One machine for each row of a table."""
    machines, length = outcomes.shape
    subject = np.repeat(np.arange(machines), length)
    columns = {name: np.ravel(x) if np.ndim(x) else x for name, x in columns.items()}
    return Events.of([f"m{i}" for i in range(machines)], outcomes.ravel(), subject=subject, **columns)


def openings(decisions):
    return [d for d in decisions if d.kind == "verdict" and d.previous == "good"]


def verdicts(decisions):
    return [d.verdict for d in decisions if d.kind == "verdict"]


def only(plant):
    (status,) = plant.status()
    return status
