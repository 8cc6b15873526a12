"""Reads the decisions topic."""

import time

from monitor.broker import clients
from monitor.broker.errors import ActionRefused, BrokerError
from monitor.broker.reader import TopicReader, decode, read_to_end
from monitor.broker.settings import Kafka
from monitor.core.events import plain_name
from monitor.core.results import Decision

READ_BACK = 20  # decisions from each partition, at the start
TAIL = -2000  # librdkafka's RD_KAFKA_OFFSET_TAIL_BASE: offsets below it count back from the end
REMEMBERED_IDS = 10_000  # to drop the repeats that follow a worker's restart
ID_LENGTH = 32


def whole_incident_id(kafka: Kafka, machine: str, start: str) -> str:
    """The id of the machine's one incident that begins with `start`. Raises ActionRefused otherwise.

    A whole id need not be found: its decisions may have expired, or the user may not read them.
    """
    machines: dict[str, str] = {}  # by incident
    try:
        for message in read_to_end(kafka, kafka.decisions):
            decision = decode(message, Decision) if start.encode(errors="replace") in (message.value() or b"") else None
            # One with no profile is a remark on no track, and names whatever id its sender gave.
            if decision and decision.profile and (decision.incident or "").startswith(start):
                machines[decision.incident] = decision.machine
    except BrokerError:
        if len(start) != ID_LENGTH:
            raise
    own = [incident for incident, owner in machines.items() if owner == plain_name(machine)]
    if len(own) == 1:
        return own[0]
    if machines and not own:
        raise ActionRefused(f"incident {start} is of {min(machines.values())!r}, and not of {machine!r}")
    if own or len(start) != ID_LENGTH:
        raise ActionRefused(f"{len(own) or 'no'} incidents of {machine!r} have an id that starts with {start!r}")
    return start


class LatestDecisions:
    """The last few decisions, then new ones as they come, each once. Close it after use."""

    def __init__(self, kafka: Kafka) -> None:
        self.reader = TopicReader(kafka, kafka.decisions, lambda _: TAIL - READ_BACK)
        self._seen: dict[str, None] = {}  # ids, oldest first
        self._first_poll_ends = time.monotonic() + clients.PATIENCE

    @property
    def problems(self) -> list[str]:
        """A warning while the topic cannot be read, so that no decisions are not taken for no trouble."""
        if self.reader.connected and not self.reader.behind:
            return []
        where = f"topic {self.reader.topic} from Kafka at {self.reader.kafka.bootstrap}"
        return [f"new decisions may be missing: cannot read {where}"]

    def poll(self, timeout: float) -> list[Decision]:
        """New decisions, oldest first. The first call waits until it has read back the last few."""
        messages = self.reader.poll(timeout)
        while self.reader.behind and time.monotonic() < self._first_poll_ends:
            messages += self.reader.poll(timeout)
        messages.sort(key=lambda message: message.timestamp()[1])
        decisions = (decode(message, Decision) for message in messages)
        return [decision for decision in decisions if decision and self._is_new(decision.id)]

    def close(self) -> None:
        self.reader.close()

    def _is_new(self, decision_id: str) -> bool:
        if decision_id in self._seen:
            return False
        self._seen[decision_id] = None
        if len(self._seen) > REMEMBERED_IDS:
            del self._seen[next(iter(self._seen))]
        return True
