"""Simulated machines, one class for each kind of inspection. Time is in whole seconds of the plant's own clock."""

from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

Event = dict[str, Any]

CYCLE = 1200  # the script repeats after this many seconds


@dataclass(frozen=True)
class Fault:
    """Within each cycle the process moves to `level`, at once or over `ramp` seconds, until it is repaired."""

    starts: int
    ends: int
    level: float
    repair: str  # the reason that the reset gives
    ramp: int = 1
    stuck: bool = False  # a gauge that shows `level` whatever the part


@dataclass(frozen=True)
class Machine:
    name: str
    usual: float
    fault: Fault | None = None

    def active_fault(self, second: int) -> Fault | None:
        return self.fault if self.fault and self.fault.starts <= second % CYCLE < self.fault.ends else None

    def level(self, second: int) -> float:
        """The true rate or mean."""
        if not (fault := self.active_fault(second)):
            return self.usual
        progress = min(1, (second % CYCLE - fault.starts + 1) / fault.ramp)
        return self.usual + progress * (fault.level - self.usual)

    def events(self, second: int, random: Generator) -> list[Event]:
        events = self.inspect(second, random)
        if self.fault and second % CYCLE == self.fault.ends:
            events.insert(0, {"action": "reset", "reason": self.fault.repair})
        return [{"machine": self.name, **event} for event in events]

    def inspect(self, second: int, random: Generator) -> list[Event]:
        raise NotImplementedError


class Press(Machine):
    """Twenty parts a second, each passed or failed."""

    def inspect(self, second: int, random: Generator) -> list[Event]:
        return [{"result": "fail" if draw < self.level(second) else "pass"} for draw in random.random(20)]


class Mould(Machine):
    """A count for each of two cavities, scattered more than the binomial says. A fault is in the second alone."""

    def inspect(self, second: int, random: Generator) -> list[Event]:
        rates = {"cavity-1": self.usual, "cavity-2": self.level(second)} if second % 5 == 0 else {}
        return [
            {"stream": cavity, "inspected": 100, "defective": random.binomial(100, random.gamma(25, rate / 25))}
            for cavity, rate in rates.items()
        ]


class Loom(Machine):
    """Flaws in pieces of varying length."""

    def inspect(self, second: int, random: Generator) -> list[Event]:
        if second % 5:
            return []
        metres = round(random.uniform(6, 14), 1)
        return [{"defects": random.poisson(self.level(second) * metres), "units": metres}]


@dataclass(frozen=True)
class Lathe(Machine):
    """Readings of a diameter, which a fault affects, and of other characteristics (name: mean and sigma)."""

    others: dict[str, tuple[float, float]] = field(default_factory=dict)

    def inspect(self, second: int, random: Generator) -> list[Event]:
        fault = self.active_fault(second)
        processes = {"diameter": (self.level(second), 0 if fault and fault.stuck else 0.01), **self.others}
        return [{"values": {name: round(random.normal(*process), 4) for name, process in processes.items()}}]


@dataclass(frozen=True)
class GoodsIn(Machine):
    """A lot of 2,000 every hundred seconds, sampled part by part. A new supplier needs no reset."""

    lot_prefix: str = "L"

    def events(self, second: int, random: Generator) -> list[Event]:
        lot = {"machine": self.name, "lot": f"{self.lot_prefix}-{second // 100 + 1}", "lot_size": 2000}
        samples = [{**lot, "result": "fail" if draw < self.level(second) else "pass"} for draw in random.random(2)]
        return [*samples, {**lot, "action": "close"}] if second % 100 == 99 else samples
