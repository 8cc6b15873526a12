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


@dataclass
class Judged:
    decisions: list[Decision] = field(default_factory=list)
    decided_at: list[int] = field(default_factory=list)  # for each decision, the index of its event
    refused: list[Refusal] = field(default_factory=list)
    unmatched: list[Refusal] = field(default_factory=list)  # valid actions that name no track
    applied: int = 0
    repeats: int = 0  # dropped for a repeated id, or as a part's later attempt
    trace: Trace | None = None
