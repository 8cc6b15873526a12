"""The present state of tracks, for metrics, boards and reports."""

from dataclasses import dataclass

from monitor.core.results.decision import Estimate


@dataclass(frozen=True, slots=True)
class TrackStatus:
    machine: str
    characteristic: str
    stream: str
    profile: str
    kind: str  # "parts", "defects" or "values"
    verdict: str
    healthy: str  # the name of the healthy hypothesis
    gravity: int  # 0 when healthy, else the verdict's severity: drifting 1, bad 2, broken and blind 3
    machine_verdict: str  # the most severe verdict among the machine's tracks
    evidence_db: dict[str, float]  # empty under a profile that only tests lots
    dead: tuple[str, ...]  # the hypotheses that start dead
    alarm_db: float
    estimate: Estimate | None  # None under a profile that only tests lots
    limits: tuple[float | None, float | None]  # the lower and the upper limit of the rate or mean
    surprise_db: float  # near 0 while some hypothesis fits
    log_z: float  # the natural logarithm of the probability of all that the track has weighed
    events: int
    parts: float
    defective: float
    out_of_spec: int
    startup_parts: float
    startup_defective: float
    lots_accepted: int
    lots_rejected: int
    lots_open: int
    last_event: float  # seconds since 1970, from `Events.received`
    paused: bool
    silent_after: float | None  # seconds
    suspect_parts: float  # parts made since the output became suspect; 0 with no incident
    resurrected_at: dict[str, float]  # hypothesis to the time of its last resurrection, like `last_event`
    resurrected_now: tuple[str, ...]  # those resurrected within the open incident
