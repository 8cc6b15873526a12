"""What a board shows, read from outside like any client: the workers' metrics and the decisions topic."""

import http.client
import time
import urllib.request
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
from confluent_kafka import KafkaError, Message, TopicPartition
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from monitor.broker import clients
from monitor.broker.errors import BrokerError, explain
from monitor.broker.settings import Kafka
from monitor.core.results import Decision

HISTORY = 20  # decisions read back from each partition at the start
TAIL = -2000  # librdkafka's RD_KAFKA_OFFSET_TAIL_BASE: offsets below it count back from the end
REMEMBERED = 10_000  # ids, to drop the repeats that follow a worker's restart
SILENCE = 3  # seconds without an answer from a broker, which answers ten times a second even if it has nothing
TRACK_LABELS = ("machine", "characteristic", "stream", "profile")
TRACK_SERIES = ("verdict", "gravity", "evidence_decibels", "estimate", "parts", "paused", "lots")
WORKER_SERIES = ("events_total", "invalid_total", "shards", "shards_owned")
WANTED = tuple(f"monitor_{name}{end}" for name in TRACK_SERIES + WORKER_SERIES for end in "{ ")

# A proxy named in the environment is for the internet, and would not find a worker on this host.
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Track:
    name: str
    verdict: str = ""
    gravity: float = 0
    parts: float = 0
    paused: bool = False
    kind: str = ""
    estimate: float | None = None
    evidence_db: dict[str, float] = field(default_factory=dict)
    lots: dict[str, float] = field(default_factory=dict)

    def note(self, series: str, sample: Sample) -> None:
        match series:
            case "verdict":
                self.verdict = sample.labels["verdict"]
                self.gravity = max(self.gravity, "overflow" in sample.labels)  # which has no other series
            case "evidence_decibels":
                self.evidence_db[sample.labels["hypothesis"]] = sample.value
            case "estimate" if sample.labels["statistic"] == "mean":
                self.kind, self.estimate = sample.labels["kind"], sample.value
            case "lots":
                self.lots[sample.labels["state"]] = sample.value
            case "gravity" | "parts" | "paused":
                setattr(self, series, sample.value)


@dataclass
class Scrape:
    tracks: dict[tuple[str, ...], Track] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=lambda: dict.fromkeys(WORKER_SERIES, 0.0))
    problems: list[str] = field(default_factory=list)  # one for each source that did not answer

    @property
    def complete(self) -> bool:
        return 0 < self.totals["shards"] <= self.totals["shards_owned"]

    def add(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            series = sample.name.removeprefix("monitor_")
            if series == "shards":
                self.totals[series] = sample.value
            elif series in WORKER_SERIES:
                self.totals[series] += sample.value
            else:
                key = tuple(sample.labels.get(label, "") for label in TRACK_LABELS)
                self.tracks.setdefault(key, Track(" ".join(filter(None, key[:3])))).note(series, sample)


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


class Decisions:
    """The latest decisions, then new ones as they come. It joins no consumer group, so it disturbs no worker."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka, self.topic = kafka, kafka.decisions
        self.seen: dict[str, None] = {}
        with clients.connect(kafka) as admin:
            partitions = clients.partition_count(kafka, admin, self.topic, "Read")
        if not partitions:
            raise BrokerError(f"there is no topic {self.topic} at {kafka.bootstrap}: start `monitor run` first")
        self._partitions, self._unread, self._misses = range(partitions), set(range(partitions)), 0
        reports = {"enable.partition.eof": True, "statistics.interval.ms": 1000, "stats_cb": self._take_stock}
        self.consumer = clients.reader(kafka, **reports, **{"reconnect.backoff.max.ms": 2000})
        self.consumer.assign([TopicPartition(self.topic, number, TAIL - HISTORY) for number in self._partitions])
        self._patience = time.monotonic() + clients.PATIENCE

    @property
    def problems(self) -> list[str]:
        """Why no decisions may not mean calm."""
        if self._misses < SILENCE and not self._unread:
            return []
        return [f"new decisions may be missing: cannot read topic {self.topic} from Kafka at {self.kafka.bootstrap}"]

    def poll(self, timeout: float) -> list[Decision]:
        """Waits for the whole timeout, unless decisions pour in. The first call also waits for the latest ones."""
        messages = self._consume(timeout)
        while self._unread and time.monotonic() < self._patience:
            messages += self._consume(timeout)
        messages.sort(key=lambda message: message.timestamp()[1])
        decisions = (self._decode(message.value()) for message in messages)
        return [decision for decision in decisions if decision and self._is_new(decision.id)]

    def _consume(self, timeout: float) -> list[Message]:
        with clients.uninterrupted():
            messages = self.consumer.consume(10_000, timeout)
        for message in messages:
            if (error := message.error()) and error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise explain(self.kafka, error, "Read", self.topic)
            if error and error.code() == KafkaError._PARTITION_EOF:
                self._unread -= {message.partition()}
        return [message for message in messages if not message.error()]

    def _take_stock(self, report: str) -> None:
        """From librdkafka's statistics, as its errors tell neither of a broker that hangs nor of one that is back."""
        stock = msgspec.json.decode(report)
        brokers = stock["brokers"].values()
        answering = {each["nodeid"] for each in brokers if each["state"] == "UP" and each["rxidle"] < SILENCE * 1e6}
        partitions = stock["topics"].get(self.topic, {}).get("partitions", {})
        leaders = {partitions.get(str(number), {}).get("leader", -1) for number in self._partitions}
        self._misses = 0 if leaders <= answering - {-1} else self._misses + 1

    def _decode(self, value: bytes | None) -> Decision | None:
        try:
            return msgspec.json.decode(value or b"", type=Decision)
        except (ValueError, msgspec.DecodeError):
            return None  # somebody else's message

    def _is_new(self, name: str) -> bool:
        if name in self.seen:
            return False
        self.seen[name] = None
        if len(self.seen) > REMEMBERED:
            del self.seen[next(iter(self.seen))]
        return True

    def close(self) -> None:
        self.consumer.close()
