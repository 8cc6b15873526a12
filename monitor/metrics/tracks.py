"""The state of tracks as series. All are gauges: they come from durable state, which moves between workers."""

from collections.abc import Iterator, Sequence

from monitor.core.results import TrackStatus
from monitor.metrics.admission import Shown
from monitor.metrics.text import Labels, Sample, label

GAUGES = {
    "evidence_decibels": "Evidence for a hypothesis: 10 log10 of its odds against all the others.",
    "verdict": "1 for the track's verdict. Other verdicts have no series.",
    "gravity": "Severity of the verdict: 0 healthy, 1 drifting, 2 bad, 3 broken or blind.",
    "resurrected": "1 for a hypothesis that was resurrected within the open incident.",
    "last_resurrection_timestamp_seconds": "When the monitor got the event that last resurrected a hypothesis.",
    "last_alarm_timestamp_seconds": "When the latest incident reached its most severe verdict.",
    "last_out_of_spec_timestamp_seconds": "When the monitor last got a reading outside the specification.",
    "last_rejected_lot_timestamp_seconds": "When a lot was last rejected.",
    "latest_incident": "1 for the id of the track's latest incident, open or ended.",
    "acknowledged": "1 if somebody has acknowledged the open incident.",
    "acknowledge_by_timestamp_seconds": "When the open incident must have been acknowledged.",
    "learning": "1 while the track's baseline is provisional.",
    "dropped_events": "Events of the track that were left out of the evidence.",
    "applied_events": "Events that the track has applied. Shown only beside dropped events.",
    "part_names_reused": "1 if the track's part names are no serial numbers, so that no event counts as a retest.",
    "last_event_timestamp_seconds": "When the monitor got the track's last event.",
    "paused": "1 from a pause until the next part.",
    "silent_after_seconds": "The profile's silent_after, unless the track is paused.",
    "estimate": "The present rate or mean, and the ends of its 90 % credible interval.",
    "past_limit_probability": "Probability that the process is at or past the limit.",
    "surprise_decibels": "Running surprise: near 0 while some hypothesis fits the data.",
    "parts": "Parts, units or readings that the track has applied.",
    "defective_parts": "Defective parts, or defects, among them.",
    "suspect_parts": "Parts made since the output became suspect.",
    "out_of_spec_readings": "Readings outside the specification.",
    "startup_parts": "Parts left out of the evidence as start-up.",
    "startup_defective_parts": "Defective parts among those left out as start-up.",
    "lots": "Lots accepted, rejected and still open.",
    "machine_verdict": "1 for the most severe verdict among the machine's tracks.",
    "clock_skew_seconds": "How far the time of the machine's last event was ahead of the monitor's clock.",
    "alarm_decibels": "The alarm level of a profile, or of a track that learns.",
    "limit": "The limit for the rate or mean: of a profile, or of a track that learns.",
}

SMALL_SKEW = 60  # seconds; less is ordinary delay, and gets no series

Series = Iterator[Sample]


def track_samples(shown: Shown) -> Series:
    """The samples of all GAUGES, in no order."""
    for tracks, groups in (
        (shown.full, (_for_alerts, _incident, _evidence, _counts, _dropped, _learnt)),
        (shown.brief, (_for_alerts, _incident)),
        (shown.overflow, (_overflow,)),
    ):
        for track in tracks:
            labels = _labels(track)
            for group in groups:
                yield from group(track, labels)
    yield from _machines(shown.full + shown.brief)
    yield from _profiles(shown.full)


def _labels(track: TrackStatus) -> Labels:
    labels = (
        label("characteristic", track.characteristic),
        label("machine", track.machine),
        label("profile", track.profile),
        label("stream", track.stream),
    )
    return (*labels, label("product", track.product)) if track.product else labels


def _for_alerts(track: TrackStatus, labels: Labels) -> Series:
    yield "verdict", (*labels, label("verdict", track.verdict)), 1
    yield "gravity", labels, track.gravity
    yield "last_event_timestamp_seconds", labels, track.last_event
    for name, at in track.resurrected_at.items():
        yield "last_resurrection_timestamp_seconds", (*labels, label("hypothesis", name)), at
    for name in track.resurrected_now:
        yield "resurrected", (*labels, label("hypothesis", name)), 1
    if track.out_of_spec_at:
        yield "last_out_of_spec_timestamp_seconds", labels, track.out_of_spec_at
    if track.rejected_at:
        yield (
            "last_rejected_lot_timestamp_seconds",
            (*labels, label("lot", track.last_rejected_lot or "")),
            track.rejected_at,
        )
    if track.paused:
        yield "paused", labels, 1
    elif track.silent_after:
        yield "silent_after_seconds", labels, track.silent_after


def _incident(track: TrackStatus, labels: Labels) -> Series:
    if track.opened_at:
        yield (
            "last_alarm_timestamp_seconds",
            (*labels, label("verdict", track.last_incident_verdict or "")),
            track.opened_at,
        )
    if track.last_incident:
        yield "latest_incident", (*labels, label("incident", track.last_incident)), 1
    if track.incident and track.acknowledged:
        yield "acknowledged", labels, 1
    elif track.incident and track.acknowledge_within:
        yield "acknowledge_by_timestamp_seconds", labels, track.incident_since + track.acknowledge_within


def _overflow(track: TrackStatus, labels: Labels) -> Series:
    yield "verdict", (*labels, label("verdict", track.verdict), label("overflow", "true")), 1


def _evidence(track: TrackStatus, labels: Labels) -> Series:
    for name, evidence_db in track.evidence_db.items():
        yield "evidence_decibels", (*labels, label("hypothesis", name)), evidence_db
    if estimate := track.estimate:
        for statistic, value in (("mean", estimate.mean), ("low", estimate.low), ("high", estimate.high)):
            yield "estimate", (*labels, label("kind", track.kind), label("statistic", statistic)), value
        yield "past_limit_probability", labels, estimate.past_limit
        yield "surprise_decibels", labels, track.surprise_db


def _counts(track: TrackStatus, labels: Labels) -> Series:
    yield "parts", labels, track.parts
    # Most tracks have few of these, and every series costs time in each scrape.
    for name, value in (
        ("defective_parts", track.defective),
        ("suspect_parts", track.suspect_parts),
        ("out_of_spec_readings", track.out_of_spec),
        ("startup_parts", track.startup_parts),
        ("startup_defective_parts", track.startup_defective),
    ):
        if value:
            yield name, labels, value
    lots = {"accepted": track.lots_accepted, "rejected": track.lots_rejected, "open": track.lots_open}
    if any(lots.values()):
        for state, count in lots.items():
            yield "lots", (*labels, label("state", state)), count


def _dropped(track: TrackStatus, labels: Labels) -> Series:
    counts = {"repeat": track.dropped_repeats, "retest": track.dropped_retests, "interval": track.skipped_intervals}
    for reason, count in counts.items():
        if count:
            yield "dropped_events", (*labels, label("reason", reason)), count
    if any(counts.values()):
        yield "applied_events", labels, track.events
    if track.names_reused:
        yield "part_names_reused", labels, 1


def _learnt(track: TrackStatus, labels: Labels) -> Series:
    if track.learning:
        yield "learning", labels, 1
    if track.learnt:
        yield "alarm_decibels", labels, track.alarm_db
        yield from _limits(track, labels)


def _machines(tracks: Sequence[TrackStatus]) -> Series:
    latest = {track.machine: track for track in sorted(tracks, key=lambda track: track.last_event)}
    for machine, track in latest.items():
        yield "machine_verdict", (label("machine", machine), label("verdict", track.machine_verdict)), 1
        if track.last_event_time and abs(skew := track.last_event_time - track.last_event) >= SMALL_SKEW:
            yield "clock_skew_seconds", (label("machine", machine),), skew


def _profiles(tracks: Sequence[TrackStatus]) -> Series:
    """The thresholds that all tracks of a profile share."""
    stated = [track for track in tracks if not track.learnt]
    for track in {track.profile: track for track in stated}.values():
        yield "alarm_decibels", (label("profile", track.profile),), track.alarm_db
    for track in {(track.profile, track.kind): track for track in stated}.values():
        yield from _limits(track, (label("profile", track.profile),))


def _limits(track: TrackStatus, labels: Labels) -> Series:
    for side, limit in zip(("lower", "upper"), track.limits, strict=True):
        if limit is not None:
            yield "limit", (*labels, label("kind", track.kind), label("side", side)), limit
