"""The state of tracks for the live board, read from the workers' /metrics as Prometheus would read it."""

import http.client
import urllib.request
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from monitor.broker import clients

TRACK_LABELS = ("machine", "characteristic", "stream", "product", "profile")
REMARKS = ("paused", "learning", "acknowledged")  # series whose name is shown beside the verdict
TRACK_SERIES = ("verdict", "gravity", "evidence_decibels", "estimate", "parts", "lots", *REMARKS)
WORKER_SERIES = ("events_total", "invalid_total", "shards", "shards_owned", "problem")
# Parsing is slow, so other lines are dropped first. A name ends at its labels or at its value.
WANTED = tuple(f"monitor_{name}{end}" for name in TRACK_SERIES + WORKER_SERIES for end in ("{", " "))

# A proxy named in the environment is for the internet, and would not find a worker on this host.
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Track:
    name: str
    verdict: str = ""
    gravity: float = 0
    parts: float = 0
    remarks: list[str] = field(default_factory=list)
    kind: str = ""
    estimate: float | None = None
    evidence_db: dict[str, float] = field(default_factory=dict)
    lots: dict[str, float] = field(default_factory=dict)

    def update(self, series: str, sample: Sample) -> None:
        """Take in one sample. `series` is its name without `monitor_`."""
        match series:
            case "verdict":
                self.verdict = sample.labels["verdict"]
                # An overflow track is in trouble, and has no series for its gravity.
                self.gravity = 1 if "overflow" in sample.labels else self.gravity
            case "evidence_decibels":
                self.evidence_db[sample.labels["hypothesis"]] = sample.value
            case "estimate" if sample.labels["statistic"] == "mean":
                self.kind, self.estimate = sample.labels["kind"], sample.value
            case "lots":
                self.lots[sample.labels["state"]] = sample.value
            case "gravity" | "parts":
                setattr(self, series, sample.value)
            case _ if series in REMARKS:
                self.remarks.append(series)


@dataclass
class Scrape:
    tracks: dict[tuple[str, ...], Track] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=lambda: dict.fromkeys(WORKER_SERIES, 0.0))
    problems: list[str] = field(default_factory=list)  # one for each source that did not answer
    stalls: set[str] = field(default_factory=set)  # what keeps some worker from reading its input

    @property
    def complete(self) -> bool:
        """True if the workers that answered hold every shard between them."""
        return 0 < self.totals["shards"] <= self.totals["shards_owned"]

    def add(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            series = sample.name.removeprefix("monitor_")
            if series == "shards":
                self.totals[series] = sample.value
            elif series == "problem":
                if sample.value:
                    self.stalls.add(sample.labels["problem"])
            elif series in WORKER_SERIES:
                self.totals[series] += sample.value
            else:
                key = tuple(sample.labels.get(label, "") for label in TRACK_LABELS)
                self.tracks.setdefault(key, Track(" ".join(filter(None, key[:-1])))).update(series, sample)


def scrape(urls: Sequence[str]) -> Scrape:
    result = Scrape()
    for url in urls:
        try:
            with _direct.open(f"{url}/metrics", timeout=clients.PATIENCE) as answer:
                text = "\n".join(line for line in answer.read().decode().split("\n") if line.startswith(WANTED))
            result.add(sample for family in text_string_to_metric_families(text) for sample in family.samples)
        except (OSError, ValueError, http.client.HTTPException) as error:
            result.problems.append(f"no metrics from {url}: {getattr(error, 'reason', error)}")
    return result
