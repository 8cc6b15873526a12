"""What a profile believes about a machine: hypotheses, their cells, and how probability moves between them."""

from dataclasses import dataclass
from typing import NamedTuple

from monitor.core.kinds import Kind
from monitor.core.models.scale import Scale

UNSCALED = Scale(0.0, 0.0, 1.0)
MOST_CELLS = 256
REPAIRS_PER_ONSET = 3  # an unreported repair is this many times as likely as an onset
DEAD = 1e-3  # odds of -30 dB
FAULTY_AT_START = 0.02
DEAD_AT_START = 1e-4


class Level(NamedTuple):
    """One value of the process, and the stretch of values that it stands for in an estimate.

    Measurements are in sigmas from the target. A level that is `whole` is every rate from `low` to `high`,
    equally likely and integrated exactly. One with no `low` (NaN) says nothing about the mean.
    """

    mean: float
    spread: float = 1.0
    low: float = float("nan")
    high: float = float("nan")
    whole: bool = False


class Cell(NamedTuple):
    level: Level
    share: float  # of its hypothesis' prior and entry; the shares of a hypothesis need not add up to 1
    climb: float = 0.0  # the chance, each step, of moving to the cell `Model.lanes` places on


@dataclass(frozen=True)
class Hypothesis:
    name: str
    cells: tuple[Cell, ...]
    prior: float  # a weight
    entry: float  # the chance, each step, that the machine jumps into this hypothesis from wherever it is
    rank: int  # within an incident the verdict only moves to a higher rank
    severity: int  # for alerts and colours: 0 healthy, then 1 to 3 like drifting, bad and broken
    yields: bool = False  # as the verdict, it gives way to any rival that reaches the alarm level
    must_lose: bool = False  # `confirmed` waits until the new data have beaten each of its cells


@dataclass(frozen=True)
class Model:
    kind: Kind
    hypotheses: tuple[Hypothesis, ...]  # the first is the healthy one
    limits: tuple[float | None, float | None]  # lower and upper, in the unit of the levels
    usual: float  # the healthy rate; 1 for measurements
    budget: float | None = None  # parts to a false alarm, at least
    lanes: int = 1
    step: float = 1.0  # parts or units to one step of movement
    wild: float = 0.0  # the chance that an event has nothing to do with the machine
    scatter: float = 0.0  # parts: the correlation within a count; defects: the squared relative scatter
    target: float = 0.0
    sigma: float = 1.0
    resolution: float = 0.0  # of the gauge, in sigmas, where it is stated
    correlation: float = 0.0  # between one reading and the next
    worth: float = 1.0  # of one correlated reading or part, in independent ones
    scale: Scale = UNSCALED  # from a reading to its score
    gain_from: float | None = None  # the best usual level; for measurements in sigmas towards the side with no limit
    mixing: float = 0.0  # the chance, each step, that a healthy level jumps within the good band
    cells_scatter: bool = True  # see `scatter_at`
    stuck: bool = False  # the last cell is a stuck gauge

    def __post_init__(self) -> None:
        if len(self.cells) > MOST_CELLS:
            raise ValueError(f"the `hypotheses` need {len(self.cells)} cells, and {MOST_CELLS} is the most: use fewer")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(hypothesis.name for hypothesis in self.hypotheses)

    @property
    def cells(self) -> list[Cell]:
        return [cell for hypothesis in self.hypotheses for cell in hypothesis.cells]

    @property
    def priors(self) -> list[float]:
        """Each cell's prior weight."""
        return self._spread([hypothesis.prior for hypothesis in self.hypotheses])

    @property
    def entries(self) -> list[float]:
        """Each cell's chance, each step, of being jumped into."""
        return self._spread([hypothesis.entry for hypothesis in self.hypotheses])

    @property
    def dead(self) -> tuple[str, ...]:
        total = sum(hypothesis.prior for hypothesis in self.hypotheses)
        return tuple(h.name for h in self.hypotheses[1:] if h.prior <= DEAD * (1 + 1e-9) * (total - h.prior))

    def scatter_at(self, level: Level) -> float:
        """Where counts can be wild, a cell scatters over at least its own stretch of rates.

        Else large counts at a rate between two cells would all be taken for wild, and never raise an alarm.
        """
        if not (self.wild and self.cells_scatter) or self.kind == Kind.VALUE:
            return self.scatter
        variance = ((level.high - level.low) / 3) ** 2
        own = variance / level.mean**2 if self.kind == Kind.DEFECTS else variance / (level.mean * (1 - level.mean))
        return max(self.scatter, own)

    def _spread(self, amounts: list[float]) -> list[float]:
        sums = [sum(cell.share for cell in hypothesis.cells) for hypothesis in self.hypotheses]
        return [
            amount * cell.share / total
            for hypothesis, amount, total in zip(self.hypotheses, amounts, sums, strict=True)
            for cell in hypothesis.cells
        ]
