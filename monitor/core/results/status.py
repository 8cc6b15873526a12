"""The present state of tracks, for metrics, boards and reports."""

from dataclasses import dataclass

from monitor.core.results.baseline import Baseline
from monitor.core.results.decision import Estimate


@dataclass(slots=True)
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
    product: str = ""  # where each product has its own track
    learning: bool = False  # its baseline is still provisional
    learnt: bool = False  # `limits` are its own, and not its profile's
    incident: str | None = None  # the id of the open incident
    incident_since: float = 0.0  # when that opened, like `last_event`
    acknowledged: bool = False
    acknowledge_within: float | None = None  # seconds
    last_incident: str | None = None  # the id of the latest incident, also after it has ended
    last_incident_verdict: str | None = None  # its most severe verdict
    # These three are like `last_event`, and 0 if it never happened. Backfill sets neither them nor `resurrected_at`.
    opened_at: float = 0.0  # when the latest incident got its most severe verdict
    out_of_spec_at: float = 0.0
    rejected_at: float = 0.0
    last_rejected_lot: str | None = None
    last_event_time: float = 0.0  # of its last event, by the machine's own clock; 0 if that had no time
    dropped_repeats: int = 0
    dropped_retests: int = 0
    skipped_intervals: int = 0  # of running totals, where the difference could not be known
    names_reused: bool = False  # `part` is no serial number here, so every result counts
    baseline: Baseline | None = None  # under a profile that learns, once something is known
