"""The simulated plant: which machines it has, what happens to them, and its clock."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files

import msgspec
from numpy.random import default_rng

from monitor.broker.sender import Sender
from monitor.demo.machines import Event, Fault, Filler, GoodsIn, Lathe, Loom, Mould, Press, PressWithBadResin

PROFILES = files("monitor.demo").joinpath("plant.toml").read_text(encoding="utf-8")

BAD_RESIN = Fault(300, 500, 0.14, "resin lot withdrawn", defect="splay")

# The presses and the filler fail in the first half of a cycle, and the other kinds of machine in the second.
MACHINES = (
    Press("press-1", 0.01),
    Press("press-2", 0.01, Fault(10, 560, 0.03, "worn die replaced", ramp=120, defect="flash")),
    Press("press-3", 0.01, Fault(50, 150, 0.15, "feed realigned", defect="short shot")),
    Press("press-4", 0.01, Fault(200, 500, 1.0, "snapped punch replaced", defect="no hole")),
    PressWithBadResin("press-5", 0.008, BAD_RESIN, hall=2),
    PressWithBadResin("press-6", 0.01, BAD_RESIN, hall=2),
    PressWithBadResin("press-7", 0.01, BAD_RESIN, hall=2),
    Filler("filler-1", 0.01, Fault(380, 590, 0.5, "worn nozzle 5 replaced", ramp=40, defect="underfill")),
    Mould("mould-1", 0.02, Fault(700, 950, 0.12, "vent cleared")),
    Loom("loom-1", 1.5, Fault(800, 1050, 4.5, "reed replaced")),
    Lathe("lathe-1", 74.0, Fault(650, 1100, 74.035, "tool change", ramp=400), {"length": (120.0, 0.05)}),
    Lathe("lathe-2", 74.0, Fault(900, 1150, 74.002, "gauge freed", stuck=True)),
    GoodsIn("goods-in", 0.005, Fault(800, 1000, 0.15, "supplier changed")),
)


def simulate(seed: int, run: str = "") -> Iterator[list[Event]]:
    """The events of each second in turn, for ever."""
    # A generator for each machine, so that changing the script for one leaves the others' parts as they were.
    running = [(replace(machine, run=run), default_rng([seed, *machine.name.encode()])) for machine in MACHINES]
    for second in itertools.count():
        yield [event for machine, random in running for event in machine.events(second, random)]


class Playback:
    """Sends the plant's events as they fall due, `speed` of its seconds in each real one."""

    def __init__(self, sender: Sender, seed: int, speed: float, seconds: int | None = None, run: str = "") -> None:
        self.sender, self.speed, self.last = sender, speed, math.inf if seconds is None else seconds
        self.seconds = simulate(seed, run)
        self.started, self.played = time.monotonic(), 0

    @property
    def finished(self) -> bool:
        return self.played >= self.last

    def catch_up(self) -> None:
        due = (time.monotonic() - self.started) * self.speed
        while self.played <= due and not self.finished:
            for event in next(self.seconds):
                self.sender.send(event["machine"], msgspec.json.encode(event))
            self.played += 1
        self.sender.check()
