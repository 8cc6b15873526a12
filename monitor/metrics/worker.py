"""What one worker has done since it started. Nothing is restored, or Prometheus would count it twice."""

import math
import time
from collections.abc import Callable, Collection
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from monitor.metrics.admission import Admission

STAGES = ("route", "judge")
PROBLEMS = ("unreachable", "missing_topic", "blocked", "registry")
SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
NAMED_MACHINES = 20  # of those that match no profile
NAME_KEPT = 3600  # seconds after its last event, before a named machine gives way to another


class WorkerMetrics:
    """Use the attributes directly, and the `count_` methods for problems.

    Those also note the time. Alerts use it, because Prometheus sees no increase in a counter that was already
    above 0 at the first scrape.
    """

    def __init__(self, exported_tracks: int = 20_000, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.admission = Admission(exported_tracks)
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="monitor", registry=self.registry)
        gauge = partial(Gauge, namespace="monitor", registry=self.registry)
        histogram = partial(Histogram, namespace="monitor", registry=self.registry, buckets=SECONDS)

        self.events = counter("events", "Events applied to tracks.")
        self.repeats = counter("repeats", "Events dropped as a repeated id or counter reading.")
        self.retests = counter("retests", "Events left out of the evidence as a part's later attempt.")
        self.notices = counter("skipped_intervals", "Counter intervals whose difference was unknown.")
        self.history_rows = counter("history_rows", "Events written to the history topic.")
        self.waiting_events = gauge("waiting_events", "Events that judge holds back to put a backlog in order.")
        self.id_window_age = gauge("id_window_age_seconds", "How far back ids are remembered; NaN until one has come.")
        self.id_window_age.set(math.nan)
        self.skipped = counter("skipped", "Messages that the input mapping leaves out on purpose.")
        self.unmatched = counter("unmatched_actions", "Actions that named no track, and so changed nothing.")
        self.decisions = counter("decisions", "Decisions delivered.", ["kind"])
        self.records = counter("records", "Kafka records read: input messages by route, packets by judge.", ["stage"])
        self.lag = gauge("lag_records", "Kafka records that wait to be read.", ["stage"])
        self.latency = histogram("latency_seconds", "From reading a batch's oldest event to judging it.")
        self.rebalances = counter("rebalances", "Times that partitions were assigned to this worker.")
        self.shards = gauge("shards", "Shards that the workers of this group share.")
        self.shards_owned = gauge("shards_owned", "Shards that this worker has recovered and is judging.")
        self.checkpoint_duration = histogram("checkpoint_duration_seconds", "Time to write one shard's snapshot.")
        self.last_checkpoint = gauge("last_checkpoint_timestamp_seconds", "When a snapshot was last written, or 0.")
        for stage in STAGES:
            self.records.labels(stage)
            self.lag.labels(stage)

        self._invalid = counter("invalid", "Messages or events sent to the invalid topic.", ["reason"])
        self._lost = counter("lost_messages", "Input messages that Kafka deleted before they were read.")
        self._evicted = counter("evicted_tracks", "Tracks forgotten to stay within limits.tracks.")
        self._last_invalid = gauge("last_invalid_timestamp_seconds", "When input was last invalid.", ["reason"])
        self._last_loss = gauge("last_loss_timestamp_seconds", "When input was last found lost, or 0.")
        self._last_eviction = gauge("last_eviction_timestamp_seconds", "When a track was last evicted, or 0.")
        self._last_no_profile = gauge(
            "last_no_profile_timestamp_seconds", "When an event of this machine last matched no profile.", ["machine"]
        )
        self._named: dict[str, float] = {}
        self._problem = gauge("problem", "1 while this keeps the worker from reading its input.", ["problem"])
        self.set_problems(())

    def set_problems(self, problems: Collection[str]) -> None:
        """Say which of PROBLEMS the worker has now."""
        for problem in PROBLEMS:
            self._problem.labels(problem).set(problem in problems)

    def count_invalid(self, reason: str, count: int = 1, machine: str = "") -> None:
        """`reason` comes from a small fixed set. Give `machine` with `no_profile`, so that the alert can name it."""
        self._count(self._invalid.labels(reason), self._last_invalid.labels(reason), count)
        if count and reason == "no_profile":
            self._last_no_profile.labels(self._machine_label(machine)).set(self.clock())

    def count_lost(self, messages: float) -> None:
        self._count(self._lost, self._last_loss, messages)

    def count_evicted(self, tracks: int) -> None:
        self._count(self._evicted, self._last_eviction, tracks)

    def _count(self, counter: Counter, last: Gauge, count: float) -> None:
        if count:
            counter.inc(count)
            last.set(self.clock())

    def _machine_label(self, machine: str) -> str:
        """The label for a machine with no profile: empty once too many are named, as they may be serial numbers."""
        now = self.clock()
        if machine not in self._named and len(self._named) >= NAMED_MACHINES:
            oldest = min(self._named, key=self._named.__getitem__)
            if now - self._named[oldest] < NAME_KEPT:
                return ""
            del self._named[oldest]
            self._last_no_profile.remove(oldest)
        self._named[machine] = now
        return machine
