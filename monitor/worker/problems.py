"""What keeps input from being judged although the worker runs. Each has a health status and a metric."""

import logging
import time
from collections.abc import Collection

from aiokafka import TopicPartition

from monitor.broker.settings import Kafka
from monitor.worker.fetched import Polled

log = logging.getLogger(__name__)

BLOCKED_AFTER = 20.0  # seconds for which one open transaction may hold a partition


class Problems:
    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self.unreachable = ""  # why, if Kafka did not answer the last question
        self.registry = ""  # why, if input waits for the schema registry
        self._missing = ""
        self._open_since: dict[TopicPartition, tuple[int, float]] = {}  # where a transaction begins, and since when

    def current(self) -> dict[str, str]:
        """A sentence for each problem, the most serious first."""
        found = {
            "unreachable": self.unreachable,
            "registry": self.registry,
            "missing_topic": self._missing,
            "blocked": self._blocked(),
        }
        return {problem: sentence for problem, sentence in found.items() if sentence}

    def see_inputs(self, existing: Collection[str]) -> None:
        """Kafka has answered, with the input topics that exist."""
        self.unreachable = ""
        missing = [name for name in self.kafka.topics if not any(self.kafka.names(name, each) for each in existing)]
        sentence = f"waiting for input topics that do not exist yet: {', '.join(missing)}" if missing else ""
        if sentence and sentence != self._missing:
            log.warning("%s", sentence)
        self._missing = sentence

    def see_fetch(self, polled: Polled) -> None:
        """Consumers of committed input get nothing past the start of an open transaction, whoever wrote it."""
        before, self._open_since = self._open_since, {}
        for partition, end in polled.ends.items():
            if end is not None and end < (polled.high_watermarks[partition] or 0):
                known = before.get(partition)
                self._open_since[partition] = known if known and known[0] == end else (end, time.monotonic())
        if sentence := self._blocked():
            log.warning("%s", sentence)

    def _blocked(self) -> str:
        now = time.monotonic()
        places = [
            f"{topic}[{number}] at offset {offset}"
            for (topic, number), (offset, since) in sorted(self._open_since.items())
            if now - since > BLOCKED_AFTER
        ]
        fix = "its producer must commit or abort it, or see kafka-transactions.sh"
        return f"an open transaction blocks {', '.join(places)}: {fix}" if places else ""
