"""The engine's input: one track's events, with the value of each factor as a number."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

Codes = NDArray[np.integer]
ABSENT = -1


class Candidate(NamedTuple):
    factor: str
    code: int


@dataclass(frozen=True)
class Rows:
    """Events in order. Every amount is above 0."""

    kind: Kind  # COUNT, DEFECTS or VALUE
    amount: Floats  # parts or units; 1 for a reading
    outcome: Floats  # failures, defects or the reading
    factors: dict[str, Codes]  # a number from 0 for each value, or ABSENT

    def __len__(self) -> int:
        return len(self.amount)

    def take(self, which: NDArray | slice) -> Self:
        factors = {name: codes[which] for name, codes in self.factors.items()}
        return type(self)(self.kind, self.amount[which], self.outcome[which], factors)

    def having(self, candidate: Candidate) -> NDArray[np.bool_]:
        return self.factors[candidate.factor] == candidate.code


def by_value(codes: Codes, weights: Floats | None, values: int) -> Floats:
    """The sum of the weights, or the number of rows, for each of so many values."""
    return np.bincount(codes + 1, weights, values + 1)[1:].astype(float)
