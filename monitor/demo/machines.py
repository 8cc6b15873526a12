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
    defect: str = "other"  # the code of the parts that it spoils


def shift(second: int) -> str:
    return ("early", "late", "night")[second % CYCLE * 3 // CYCLE]


@dataclass(frozen=True)
class Machine:
    name: str
    usual: float
    fault: Fault | None = None
    run: str = field(default="", kw_only=True)  # goes into serial numbers and lots, so that no two runs share one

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


@dataclass(frozen=True)
class Press(Machine):
    """Twenty numbered parts a second from four cavities, each passed or failed.

    Two hoppers feed it in turn. Each gets a new lot of resin every 200 seconds, from the silo of the press's hall.
    """

    hall: int = 1
    defect_codes = ("flash", "scratch", "short shot")  # of healthy output

    def inspect(self, second: int, random: Generator) -> list[Event]:
        return [self._part(second, 20 * second + n, draw) for n, draw in enumerate(random.random(20))]

    def factors(self, second: int, number: int) -> dict[str, str | int]:
        hopper = second % 2
        lot = 2 * ((second + 100 * hopper) // 200) + hopper
        return {"cavity": number % 4 + 1, "resin_lot": f"R{self.hall}{self.run}-{lot + 12}", "shift": shift(second)}

    def is_affected(self, second: int, number: int) -> bool:
        """Whether the machine's fault, while it lasts, reaches this part."""
        return True

    def _part(self, second: int, number: int, draw: float) -> Event:
        part = {"part": f"{self.name.upper()}{self.run}-{number + 1:06}", "factors": self.factors(second, number)}
        if draw >= (self.level(second) if self.is_affected(second, number) else self.usual):
            return {**part, "result": "pass"}
        if draw >= self.usual and self.fault:
            return {**part, "result": "fail", "defect": self.fault.defect}
        return {**part, "result": "fail", "defect": self.defect_codes[number % len(self.defect_codes)]}


class PressWithBadResin(Press):
    """Its fault is the lot of resin in the second hopper."""

    def is_affected(self, second: int, number: int) -> bool:
        return second % 2 == 1


class Filler(Press):
    """Twenty bottles a second from eight nozzles. Its fault is nozzle 5."""

    defect_codes = ("loose cap", "skewed label", "underfill")

    def factors(self, second: int, number: int) -> dict[str, str | int]:
        return {"nozzle": number % 8 + 1, "capper": number % 3 + 1, "shift": shift(second)}

    def is_affected(self, second: int, number: int) -> bool:
        return self.factors(second, number)["nozzle"] == 5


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
    """Readings of a diameter, which a fault affects, and of other characteristics (name: mean and sigma).

    Each shaft passes every lathe, under one serial number.
    """

    others: dict[str, tuple[float, float]] = field(default_factory=dict)

    def inspect(self, second: int, random: Generator) -> list[Event]:
        fault = self.active_fault(second)
        processes = {"diameter": (self.level(second), 0 if fault and fault.stuck else 0.01), **self.others}
        values = {name: round(random.normal(*process), 4) for name, process in processes.items()}
        return [{"part": f"SHAFT{self.run}-{second + 1:06}", "values": values, "factors": {"shift": shift(second)}}]


class GoodsIn(Machine):
    """A lot of 2,000 every hundred seconds, sampled part by part. A new supplier needs no reset."""

    def events(self, second: int, random: Generator) -> list[Event]:
        lot = {"machine": self.name, "lot": f"L{self.run}-{second // 100 + 1}", "lot_size": 2000}
        samples = [{**lot, "result": "fail" if draw < self.level(second) else "pass"} for draw in random.random(2)]
        return [*samples, {**lot, "action": "close"}] if second % 100 == 99 else samples
