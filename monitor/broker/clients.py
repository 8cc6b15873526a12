"""confluent-kafka clients for a [kafka] table.

Close each one. Left open, its threads may be in a TLS handshake while the process unloads OpenSSL, and crash it.
"""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ClusterMetadata, NewTopic, OffsetSpec

from monitor.broker.errors import Unreachable, WrongTopic, explain, explain_group, missing_acl, not_connected
from monitor.broker.security import librdkafka_security
from monitor.broker.settings import Kafka
from monitor.broker.tokens import librdkafka_oauth

PATIENCE = 10.0  # seconds for one request

# librdkafka would write each failed attempt to the terminal. What matters reaches the user as a BrokerError.
log = logging.getLogger("librdkafka")
log.propagate = False
log.addHandler(logging.NullHandler())


def client_settings(kafka: Kafka) -> dict[str, Any]:
    """Holds secrets: hand it to a client, and never log it."""
    common = {"bootstrap.servers": kafka.bootstrap, "client.id": "line-monitor", "allow.auto.create.topics": False}
    oauth = librdkafka_oauth(kafka) if kafka.sasl == "OAUTHBEARER" else {}
    return {**common, "logger": log, "log_level": 2, **librdkafka_security(kafka), **oauth}


def connect(kafka: Kafka, timeout: float = PATIENCE) -> AdminClient:
    """A connected admin client. A refused login or certificate raises at once, and silence after `timeout`."""
    errors: list[KafkaError] = []
    settings: dict[str, Any] = client_settings(kafka) | {"error_cb": errors.append}
    deadline = time.monotonic() + timeout
    with ExitStack() as on_failure:
        client = on_failure.enter_context(AdminClient(settings))
        while True:
            try:
                client.list_topics(timeout=min(timeout, 2))
                on_failure.pop_all()
                return client
            except KafkaException:
                client.poll(0)
            failure = not_connected(kafka, errors)
            if not isinstance(failure, Unreachable) or time.monotonic() > deadline:
                raise failure


def producer(kafka: Kafka, **more: Any) -> Producer:
    """Idempotent, so that a retry neither repeats nor reorders. `more` is librdkafka's settings."""
    safe = {"enable.idempotence": True, "enable.gapless.guarantee": True, "compression.type": "lz4"}
    # Java's hash, so that a key lands where most of the plant's own producers put it.
    return Producer({**client_settings(kafka), **safe, "partitioner": "murmur2_random", **more})


def reader(kafka: Kafka, **more: Any) -> Consumer:
    """A consumer for `assign`, which joins no group and commits nothing."""
    passive = {"group.id": f"{kafka.group}.reader", "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    prompt = {"fetch.queue.backoff.ms": 5, "fetch.wait.max.ms": 100}
    return Consumer({**client_settings(kafka), **passive, **prompt, **more})


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delay Ctrl-C and SIGTERM until the block ends. Raised inside a client's callback, they would lose its report."""
    caught: list[int] = []
    # Python runs signal handlers on the main thread only, so no other is ever interrupted.
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {each: signal.signal(each, lambda number, _: caught.append(number)) for each in stops}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        if caught:
            signal.raise_signal(caught[0])


def metadata(kafka: Kafka, admin: AdminClient, topic: str | None = None) -> ClusterMetadata:
    try:
        return admin.list_topics(topic, timeout=PATIENCE)
    except KafkaException as error:
        raise not_connected(kafka, [error.args[0]]) from None


def partition_count(kafka: Kafka, admin: AdminClient, topic: str, operation: str = "Describe") -> int:
    """0 if there is no such topic. `operation` is what the caller goes on to do, which is the ACL to ask for."""
    found = metadata(kafka, admin, topic).topics[topic]
    if found.error and found.error.code() not in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.LEADER_NOT_AVAILABLE):
        raise explain(kafka, found.error, operation, topic)
    return len(found.partitions)


def end_offsets(kafka: Kafka, admin: AdminClient, topic: str) -> list[TopicPartition]:
    """Where each partition ends. Empty if there is no such topic, or a partition has no leader that answers."""
    return _offsets(kafka, admin, topic, OffsetSpec.latest())


def start_offsets(kafka: Kafka, admin: AdminClient, topic: str) -> list[TopicPartition]:
    """The oldest offset that each partition still has. Empty in the same cases as `end_offsets`."""
    return _offsets(kafka, admin, topic, OffsetSpec.earliest())


def _offsets(kafka: Kafka, admin: AdminClient, topic: str, which: OffsetSpec) -> list[TopicPartition]:
    partitions = [TopicPartition(topic, number) for number in range(partition_count(kafka, admin, topic))]
    asked = admin.list_offsets(dict.fromkeys(partitions, which), request_timeout=PATIENCE) if partitions else {}
    try:
        return [TopicPartition(topic, each.partition, asked[each].result().offset) for each in partitions]
    except KafkaException:
        return []


def topic_id(kafka: Kafka, admin: AdminClient, topic: str) -> str:
    """Kafka's id of the topic, which differs between clusters and changes when the topic is made again."""
    if (metadata(kafka, admin, topic).cluster_id or "").startswith("mockCluster"):
        return "embedded"  # the demo's broker cannot describe a topic, and never makes one again
    try:
        return str(admin.describe_topics(TopicCollection([topic]), request_timeout=PATIENCE)[topic].result().topic_id)
    except KafkaException as error:
        raise explain(kafka, error.args[0], "Describe", topic) from None


def group_members(kafka: Kafka) -> int:
    """How many workers are in the consumer group. One that was killed counts until its session times out."""
    with connect(kafka) as admin:
        asked = admin.describe_consumer_groups([kafka.group], request_timeout=PATIENCE)
        try:
            return len(asked[kafka.group].result().members)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
                return 0
            raise explain_group(kafka, error.args[0], "Describe") from None


def copies(kafka: Kafka, admin: AdminClient) -> int:
    """The replication factor for a new topic."""
    return kafka.replication or min(3, len(metadata(kafka, admin).brokers))


def create_topic(
    kafka: Kafka, admin: AdminClient, topic: str, partitions: int, config: dict[str, str] | None = None
) -> None:
    """Returns once the topic can be used. One that somebody else made meanwhile is left as it is."""
    replication = copies(kafka, admin)
    wanted = NewTopic(topic, partitions, replication, config=config or {})
    try:
        admin.create_topics([wanted], request_timeout=3 * PATIENCE)[topic].result()
    except KafkaException as error:
        if error.args[0].code() == KafkaError.INVALID_REPLICATION_FACTOR and kafka.replication:
            fix = "lower `replication` in [kafka], or leave it out"
            raise WrongTopic(f"there are too few brokers for {replication} copies of topic {topic}: {fix}") from None
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise explain(kafka, error.args[0], "Create", topic) from None
    deadline = time.monotonic() + 3 * PATIENCE
    # A leader is named before it is ready. If it refuses a producer's first batch, it may then take the second.
    while not end_offsets(kafka, admin, topic):
        if time.monotonic() > deadline:
            raise Unreachable(f"topic {topic} was created, but Kafka at {kafka.bootstrap} does not serve it yet")
        time.sleep(0.05)


def require_acls(kafka: Kafka, admin: AdminClient, topic: str, *operations: str) -> None:
    """Fail now for an ACL that would first be missed much later, as at a restart. Some brokers do not tell."""
    asked = admin.describe_topics(
        TopicCollection([topic]), include_authorized_operations=True, request_timeout=PATIENCE
    )
    try:
        allowed = asked[topic].result().authorized_operations
    except KafkaException as error:
        raise Unreachable(str(explain(kafka, error.args[0], "Describe", topic))) from None
    for operation in operations:
        if allowed and not {operation.upper(), "ALL"} & {each.name for each in allowed}:
            raise missing_acl(kafka, operation, "topic", topic)
