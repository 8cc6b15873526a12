"""The offsets that the monitor's consumer group has committed."""

from collections.abc import Collection
from typing import NamedTuple

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition

from monitor.broker import clients
from monitor.broker.errors import explain_group
from monitor.broker.settings import Kafka


class Committed(NamedTuple):
    topic: str
    partition: int
    offset: int
    metadata: str  # what the worker stored beside it


def committed_offsets(kafka: Kafka) -> list[Committed]:
    with clients.connect(kafka) as admin:
        wanted = [ConsumerGroupTopicPartitions(kafka.group)]
        try:
            found = admin.list_consumer_group_offsets(wanted, request_timeout=clients.PATIENCE)[kafka.group].result()
        except KafkaException as error:
            raise explain_group(kafka, error.args[0], "Describe") from None
    return [Committed(each.topic, each.partition, each.offset, each.metadata or "") for each in found.topic_partitions]


def commit_offsets(kafka: Kafka, offsets: Collection[Committed]) -> None:
    """Kafka refuses this while the group has members."""
    if not offsets:
        return
    with clients.connect(kafka) as admin:
        wanted = [ConsumerGroupTopicPartitions(kafka.group, [TopicPartition(*each) for each in offsets])]
        try:
            done = admin.alter_consumer_group_offsets(wanted, request_timeout=clients.PATIENCE)[kafka.group].result()
        except KafkaException as error:
            raise explain_group(kafka, error.args[0], "Read") from None
    for partition in done.topic_partitions:
        if partition.error:
            raise explain_group(kafka, partition.error, "Read")
