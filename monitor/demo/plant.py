"""The simulated plant: which machines it has, what happens to them, and its clock."""

import itertools
import math
import time
from collections.abc import Iterator
from importlib.resources import files

import msgspec
from numpy.random import default_rng

from monitor.broker.sender import Sender
from monitor.demo.machines import Event, Fault, GoodsIn, Lathe, Loom, Machine, Mould, Press

PROFILES = files("monitor.demo").joinpath("plant.toml").read_text(encoding="utf-8")


def script(lot_prefix: str = "L") -> list[Machine]:
    """The presses fail in the first half of a cycle, and the other kinds of machine in the second."""
    return [
        Press("press-1", 0.01),
        Press("press-2", 0.01, Fault(10, 560, 0.03, "worn die replaced", ramp=120)),
        Press("press-3", 0.01, Fault(50, 150, 0.15, "feed realigned")),
        Press("press-4", 0.01, Fault(200, 500, 1.0, "snapped punch replaced")),
        Press("press-5", 0.008),
        Mould("mould-1", 0.02, Fault(700, 950, 0.12, "vent cleared")),
        Loom("loom-1", 1.5, Fault(800, 1050, 4.5, "reed replaced")),
        Lathe("lathe-1", 74.0, Fault(650, 1100, 74.035, "tool change", ramp=400), {"length": (120.0, 0.05)}),
        Lathe("lathe-2", 74.0, Fault(900, 1150, 74.002, "gauge freed", stuck=True)),
        GoodsIn("goods-in", 0.005, Fault(800, 1000, 0.15, "supplier changed"), lot_prefix),
    ]


def simulate(seed: int, lot_prefix: str = "L") -> Iterator[list[Event]]:
    """The events of each second in turn, for ever."""
    # A generator for each machine, so that changing the script for one leaves the others' parts as they were.
    running = [(machine, default_rng([seed, *machine.name.encode()])) for machine in script(lot_prefix)]
    for second in itertools.count():
        yield [event for machine, random in running for event in machine.events(second, random)]


class Playback:
    """Sends the plant's events as they fall due, `speed` of its seconds in each real one."""

    def __init__(self, sender: Sender, seed: int, speed: float, seconds: int | None = None) -> None:
        self.sender, self.speed, self.last = sender, speed, math.inf if seconds is None else seconds
        # A lot is decided once, so a simulator that starts again must not reuse the names.
        self.seconds = simulate(seed, time.strftime("%m%d%H%M%S"))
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
