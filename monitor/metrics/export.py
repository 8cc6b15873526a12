"""The body of GET /metrics."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from monitor.core.results import TrackStatus
from monitor.metrics.admission import Shown
from monitor.metrics.text import gauges_text
from monitor.metrics.tracks import GAUGES, track_samples
from monitor.metrics.worker import WorkerMetrics

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


def render(metrics: WorkerMetrics, statuses: Iterable[TrackStatus], tracks: int) -> bytes:
    """One scrape. `statuses` come from the shards owned now, which hold `tracks` in all. Safe in any thread."""
    shown = metrics.admission.admit(list(statuses), metrics.clock())
    own = generate_latest(_WorkerFamilies(metrics, shown, tracks))
    return b"".join([own, *gauges_text(GAUGES, track_samples(shown))])


@dataclass
class _WorkerFamilies(Collector):
    """The metrics that describe the worker itself."""

    metrics: WorkerMetrics
    shown: Shown
    held: int

    def collect(self) -> Iterator[Metric]:
        for family in self.metrics.registry.collect():
            # The text format has no place for creation times, which would pose as gauges of their own.
            family.samples = [sample for sample in family.samples if sample.name != f"{family.name}_created"]
            yield family
        exported, overflow = sum(map(len, self.shown)), len(self.shown.overflow)
        yield GaugeMetricFamily("monitor_tracks", "Tracks that this worker holds.", self.held)
        yield GaugeMetricFamily("monitor_exported_tracks", "Tracks that this scrape shows.", exported)
        yield GaugeMetricFamily("monitor_overflow_tracks", "Those among them that are marked as overflow.", overflow)
