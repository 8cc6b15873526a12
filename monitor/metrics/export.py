"""The body of GET /metrics."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from monitor.core.results import TrackStatus
from monitor.metrics.admission import Shown
from monitor.metrics.tracks import track_families
from monitor.metrics.worker import WorkerMetrics

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


@dataclass
class _OneFamily(Collector):
    """Lets `generate_latest`, which takes a collector, write a single family."""

    family: Metric

    def collect(self) -> Iterable[Metric]:
        return [self.family]


def render(metrics: WorkerMetrics, statuses: Iterable[TrackStatus], tracks: int) -> bytes:
    """One scrape. `statuses` come from the shards owned now, which hold `tracks` in all. Safe in any thread."""
    texts: dict[str, list[bytes]] = {}
    for family in _families(metrics, metrics.admission.admit(list(statuses), metrics.clock()), tracks):
        text = generate_latest(_OneFamily(family))
        # A large family comes in parts. The format wants them together, under the first one's HELP and TYPE lines.
        earlier = texts.setdefault(family.name, [])
        earlier.append(text.split(b"\n", 2)[2] if earlier else text)
    return b"".join(text for parts in texts.values() for text in parts)


def _families(metrics: WorkerMetrics, shown: Shown, held: int) -> Iterator[Metric]:
    for family in metrics.registry.collect():
        # The text format has no place for creation times, which would pose as gauges of their own.
        family.samples = [sample for sample in family.samples if sample.name != f"{family.name}_created"]
        yield family
    yield GaugeMetricFamily("monitor_tracks", "Tracks that this worker holds.", held)
    yield GaugeMetricFamily("monitor_exported_tracks", "Tracks that this scrape shows.", sum(map(len, shown)))
    yield GaugeMetricFamily(
        "monitor_overflow_tracks", "Those among them that are marked as overflow.", len(shown.overflow)
    )
    yield from track_families(shown)
