"""What the monitor concludes, in the form that goes to the decisions topic."""

from typing import Literal

import msgspec

from monitor.core.results.baseline import Baseline

DecisionKind = Literal[
    "verdict",
    "resurrection",
    "reset",
    "confirmed",
    "retired",
    "out_of_spec",
    "lot",
    "baseline",
    "improved",
    "outlier",
    "acknowledged",
    "noted",
]


class Estimate(msgspec.Struct, frozen=True):
    """The present rate or mean, with its 90 % credible interval."""

    mean: float
    low: float
    high: float
    past_limit: float  # the probability that the process is at or past the limit


class Suspect(msgspec.Struct, frozen=True):
    """From where on the output should be held."""

    since_part: int  # counted like the decision's `parts`
    since_time: str | None
    may_be_older: bool


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    id: str
    kind: DecisionKind
    incident: str | None = None
    machine: str
    characteristic: str
    stream: str
    product: str
    track_product: str = ""  # where each product has its own track
    profile: str
    config: str
    time: str | None
    received: str | None = None
    backfill: bool = False
    events: int
    parts: int | float
    verdict: str
    previous: str | None = None
    machine_verdict: str
    hypothesis: str | None = None
    evidence_db: dict[str, float]
    estimate: Estimate | None = None
    baseline: Baseline | None = None
    suspect: Suspect | None = None
    parts_to_limit: tuple[int, int] | None = None
    part: str | None = None
    value: float | None = None
    lsl: float | None = None
    usl: float | None = None
    lot: str | None = None
    outcome: Literal["accept", "reject"] | None = None
    inspected: int | float | None = None
    defective: int | None = None
    reason: str | None = None
    by: str | None = None
    cause: str | None = None
    summary: str
