"""What comes of applying a batch of events."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats
from monitor.core.events import Refusal
from monitor.core.results.decision import Decision


class TraceTrack(NamedTuple):
    machine: str
    characteristic: str
    stream: str
    profile: str
    hypotheses: tuple[str, ...]
    product: str = ""  # where each product has its own track


@dataclass(frozen=True)
class Trace:
    """For each event of the batch, its track just after it."""

    tracks: list[TraceTrack]
    track: NDArray[np.int32]  # index into `tracks`; -1 for an action, a repeat or a refused event
    amount: Floats  # with `outcome`, the event as it was weighed: running totals are differences here
    outcome: Floats
    events: NDArray[np.int64]
    parts: Floats
    verdict: NDArray[np.int32]  # index into the track's hypotheses
    evidence_db: Floats  # by event and hypothesis; NaN past the track's last one. Under `lots` alone: the lot's
    estimate: Floats  # by event: mean, low, high, past the limit; NaN where it was not asked for
    # By event, in the unit of the readings or as rates, and NaN where there is none: the healthy level, sigma, the
    # lower and upper limit of the level, the track's `lsl` and `usl`, and its parts to a false alarm.
    levels: Floats
    learning: NDArray[np.bool_]  # the baseline is still provisional
    retest_track: NDArray[np.int32]  # like `track`, but only for a part's later attempts, which are not applied

    @property
    def retest(self) -> NDArray[np.bool_]:
        return self.retest_track >= 0


@dataclass
class Judged:
    decisions: list[Decision] = field(default_factory=list)
    decided_at: list[int] = field(default_factory=list)  # for each decision, the index of its event
    refused: list[Refusal] = field(default_factory=list)
    unmatched: list[Refusal] = field(default_factory=list)  # valid actions that name no track
    notices: list[Refusal] = field(default_factory=list)  # intervals of running totals that had to be skipped
    applied: int = 0
    repeats: int = 0  # dropped for a repeated id, or as a reading of running totals that came before
    retests: int = 0  # dropped as a later attempt on a part that had failed
    trace: Trace | None = None
