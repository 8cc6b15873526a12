"""Sets the offsets of the monitor's consumer group."""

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
