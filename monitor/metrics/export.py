"""The body of GET /metrics."""

from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from monitor.core.status import TrackStatus
from monitor.metrics.tracks import families
from monitor.metrics.worker import WorkerMetrics

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


@dataclass
class _Scrape(Collector):
    metrics: WorkerMetrics
    full: list[TrackStatus]
    brief: list[TrackStatus]
    held: int

    def collect(self) -> Iterable[Metric]:
        for family in self.metrics.registry.collect():
            # The text format has no place for creation times, which would pose as gauges of their own.
            family.samples = [sample for sample in family.samples if sample.name != f"{family.name}_created"]
            yield family
        yield GaugeMetricFamily("monitor_tracks", "Tracks that this worker holds.", self.held)
        yield GaugeMetricFamily(
            "monitor_exported_tracks", "Tracks that this scrape shows.", len(self.full + self.brief)
        )
        yield from families(self.full, self.brief)


def render(metrics: WorkerMetrics, statuses: Iterable[TrackStatus], tracks: int) -> bytes:
    """One scrape. `statuses` come from the shards owned now, which hold `tracks` in all. Safe in any thread."""
    return generate_latest(_Scrape(metrics, *metrics.admission.admit(statuses, metrics.clock()), tracks))
