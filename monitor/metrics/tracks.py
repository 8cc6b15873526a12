"""The state of tracks as series. All are gauges: they come from durable state, which moves between workers."""

from collections.abc import Iterator, Sequence

from prometheus_client import Metric
from prometheus_client.samples import Sample

from monitor.core.results import TrackStatus
from monitor.metrics.admission import Shown, identity

GAUGES = {
    "evidence_decibels": "Evidence for a hypothesis: 10 log10 of its odds against all the others.",
    "verdict": "1 for the track's verdict. Other verdicts have no series.",
    "gravity": "Severity of the verdict: 0 healthy, 1 drifting, 2 bad, 3 broken or blind.",
    "resurrected": "1 for a hypothesis that was resurrected within the open incident.",
    "last_resurrection_timestamp_seconds": "Kafka time of the event that last resurrected a hypothesis.",
    "last_event_timestamp_seconds": "Kafka time of the track's last event.",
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
    "alarm_decibels": "The profile's alarm level.",
    "limit": "The profile's limit for the rate or mean.",
}

PART_SAMPLES = 500  # as objects, samples take several times the memory of their text

Labels = dict[str, str]
Series = Iterator[tuple[str, Labels, float]]


def track_families(shown: Shown) -> Iterator[Metric]:
    """Every gauge, each in parts of at most PART_SAMPLES samples."""

    def empty(name: str) -> Metric:
        return Metric(f"monitor_{name}", GAUGES[name], "gauge")

    gauges = {name: empty(name) for name in GAUGES}
    for name, labels, value in _series(shown):
        gauge = gauges[name]
        gauge.samples.append(Sample(gauge.name, labels, value))
        if len(gauge.samples) == PART_SAMPLES:
            yield gauge
            gauges[name] = empty(name)
    yield from gauges.values()


def _series(shown: Shown) -> Series:
    for tracks, groups in (
        (shown.full, (_for_alerts, _evidence, _counts)),
        (shown.brief, (_for_alerts,)),
        (shown.overflow, (_overflow,)),
    ):
        for track in tracks:
            labels = dict(zip(("machine", "characteristic", "stream", "profile"), identity(track), strict=True))
            for group in groups:
                yield from group(track, labels)
    yield from _machines(shown.full + shown.brief)
    yield from _profiles(shown.full)


def _for_alerts(track: TrackStatus, labels: Labels) -> Series:
    yield "verdict", {**labels, "verdict": track.verdict}, 1
    yield "gravity", labels, track.gravity
    yield "last_event_timestamp_seconds", labels, track.last_event
    for name, at in track.resurrected_at.items():
        yield "last_resurrection_timestamp_seconds", {**labels, "hypothesis": name}, at
    for name in track.resurrected_now:
        yield "resurrected", {**labels, "hypothesis": name}, 1
    if track.paused:
        yield "paused", labels, 1
    elif track.silent_after:
        yield "silent_after_seconds", labels, track.silent_after


def _overflow(track: TrackStatus, labels: Labels) -> Series:
    yield "verdict", {**labels, "verdict": track.verdict, "overflow": "true"}, 1


def _evidence(track: TrackStatus, labels: Labels) -> Series:
    for name, evidence_db in track.evidence_db.items():
        yield "evidence_decibels", {**labels, "hypothesis": name}, evidence_db
    if estimate := track.estimate:
        for statistic, value in (("mean", estimate.mean), ("low", estimate.low), ("high", estimate.high)):
            yield "estimate", {**labels, "kind": track.kind, "statistic": statistic}, value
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
            yield "lots", {**labels, "state": state}, count


def _machines(tracks: Sequence[TrackStatus]) -> Series:
    for machine, verdict in {track.machine: track.machine_verdict for track in tracks}.items():
        yield "machine_verdict", {"machine": machine, "verdict": verdict}, 1


def _profiles(tracks: Sequence[TrackStatus]) -> Series:
    for profile, alarm_db in {track.profile: track.alarm_db for track in tracks}.items():
        yield "alarm_decibels", {"profile": profile}, alarm_db
    for (profile, kind), limits in {(track.profile, track.kind): track.limits for track in tracks}.items():
        for side, limit in zip(("lower", "upper"), limits, strict=True):
            if limit is not None:
                yield "limit", {"profile": profile, "kind": kind, "side": side}, limit
