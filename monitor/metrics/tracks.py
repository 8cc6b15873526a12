"""The state of tracks as series. All are gauges: they come from durable state, which moves between workers."""

from collections.abc import Iterator, Sequence
from itertools import chain

from monitor.core.results import TrackStatus
from monitor.metrics.admission import Shown
from monitor.metrics.text import Sample, label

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


class Labels:
    """A track's labels. A sample's own go before `machine`, before `stream` or at the end, as their names sort."""

    __slots__ = ("_first", "_last", "_middle", "plain")

    def __init__(self, track: TrackStatus, overflow: bool = False) -> None:
        product = label("product", track.product) + "," if track.product else ""
        product = 'overflow="true",' + product if overflow else product
        self._first, self._last = label("characteristic", track.characteristic), label("stream", track.stream)
        self._middle = f"{label('machine', track.machine)},{product}{label('profile', track.profile)}"
        self.plain = f"{self._first},{self._middle},{self._last}"

    def early(self, name: str, value: str) -> str:
        return f"{self._first},{label(name, value)},{self._middle},{self._last}"

    def late(self, name: str, value: str, kind: str | None = None) -> str:
        first = f"{self._first},{label('kind', kind)}" if kind else self._first
        return f"{first},{self._middle},{label(name, value)},{self._last}"

    def verdict(self, verdict: str) -> str:
        return f"{self.plain},{label('verdict', verdict)}"


def track_samples(shown: Shown) -> Series:
    """The samples of all GAUGES, in no order."""
    return chain.from_iterable(_groups(shown))


def _groups(shown: Shown) -> Iterator[Series]:
    for tracks, groups in (
        (shown.full, (_for_alerts, _incident, _evidence, _counts, _dropped, _learnt)),
        (shown.brief, (_for_alerts, _incident)),
        (shown.overflow, (_overflow,)),
    ):
        for track in tracks:
            labels = Labels(track)
            for group in groups:
                yield group(track, labels)
    yield _machines(shown.full + shown.brief)
    yield _profiles(shown.full)


def _for_alerts(track: TrackStatus, labels: Labels) -> Series:
    yield "verdict", labels.verdict(track.verdict), 1
    yield "gravity", labels.plain, track.gravity
    yield "last_event_timestamp_seconds", labels.plain, track.last_event
    for name, at in track.resurrected_at.items():
        yield "last_resurrection_timestamp_seconds", labels.early("hypothesis", name), at
    for name in track.resurrected_now:
        yield "resurrected", labels.early("hypothesis", name), 1
    if track.out_of_spec_at:
        yield "last_out_of_spec_timestamp_seconds", labels.plain, track.out_of_spec_at
    if track.rejected_at:
        yield (
            "last_rejected_lot_timestamp_seconds",
            labels.early("lot", track.last_rejected_lot or ""),
            track.rejected_at,
        )
    if track.paused:
        yield "paused", labels.plain, 1
    elif track.silent_after:
        yield "silent_after_seconds", labels.plain, track.silent_after


def _incident(track: TrackStatus, labels: Labels) -> Series:
    if track.opened_at:
        yield (
            "last_alarm_timestamp_seconds",
            labels.verdict(track.last_incident_verdict or ""),
            track.opened_at,
        )
    if track.last_incident:
        yield "latest_incident", labels.early("incident", track.last_incident), 1
    if track.incident and track.acknowledged:
        yield "acknowledged", labels.plain, 1
    elif track.incident and track.acknowledge_within:
        yield "acknowledge_by_timestamp_seconds", labels.plain, track.incident_since + track.acknowledge_within


def _overflow(track: TrackStatus, labels: Labels) -> Series:
    yield "verdict", Labels(track, overflow=True).verdict(track.verdict), 1


def _evidence(track: TrackStatus, labels: Labels) -> Series:
    for name, evidence_db in track.evidence_db.items():
        yield "evidence_decibels", labels.early("hypothesis", name), evidence_db
    if estimate := track.estimate:
        for statistic, value in (("mean", estimate.mean), ("low", estimate.low), ("high", estimate.high)):
            yield "estimate", labels.late("statistic", statistic, track.kind), value
        yield "past_limit_probability", labels.plain, estimate.past_limit
        yield "surprise_decibels", labels.plain, track.surprise_db


def _counts(track: TrackStatus, labels: Labels) -> Series:
    yield "parts", labels.plain, track.parts
    # Most tracks have few of these, and every series costs time in each scrape.
    for name, value in (
        ("defective_parts", track.defective),
        ("suspect_parts", track.suspect_parts),
        ("out_of_spec_readings", track.out_of_spec),
        ("startup_parts", track.startup_parts),
        ("startup_defective_parts", track.startup_defective),
    ):
        if value:
            yield name, labels.plain, value
    lots = {"accepted": track.lots_accepted, "rejected": track.lots_rejected, "open": track.lots_open}
    if any(lots.values()):
        for state, count in lots.items():
            yield "lots", labels.late("state", state), count


def _dropped(track: TrackStatus, labels: Labels) -> Series:
    counts = {"repeat": track.dropped_repeats, "retest": track.dropped_retests, "interval": track.skipped_intervals}
    for reason, count in counts.items():
        if count:
            yield "dropped_events", labels.late("reason", reason), count
    if any(counts.values()):
        yield "applied_events", labels.plain, track.events
    if track.names_reused:
        yield "part_names_reused", labels.plain, 1


def _learnt(track: TrackStatus, labels: Labels) -> Series:
    if track.learning:
        yield "learning", labels.plain, 1
    if track.learnt:
        yield "alarm_decibels", labels.plain, track.alarm_db
        for side, limit in _limits(track):
            yield "limit", labels.late("side", side, track.kind), limit


def _machines(tracks: Sequence[TrackStatus]) -> Series:
    latest = {track.machine: track for track in sorted(tracks, key=lambda track: track.last_event)}
    for machine, track in latest.items():
        yield "machine_verdict", f"{label('machine', machine)},{label('verdict', track.machine_verdict)}", 1
        if track.last_event_time and abs(skew := track.last_event_time - track.last_event) >= SMALL_SKEW:
            yield "clock_skew_seconds", label("machine", machine), skew


def _profiles(tracks: Sequence[TrackStatus]) -> Series:
    """The thresholds that all tracks of a profile share."""
    stated = [track for track in tracks if not track.learnt]
    for track in {track.profile: track for track in stated}.values():
        yield "alarm_decibels", label("profile", track.profile), track.alarm_db
    for track in {(track.profile, track.kind): track for track in stated}.values():
        for side, limit in _limits(track):
            yield "limit", f"{label('kind', track.kind)},{label('profile', track.profile)},{label('side', side)}", limit


def _limits(track: TrackStatus) -> list[tuple[str, float]]:
    return [(side, limit) for side, limit in zip(("lower", "upper"), track.limits, strict=True) if limit is not None]
