import pytest

from monitor.broker import clients
from monitor.broker.errors import Unreachable, WrongTopic
from monitor.broker.settings import Kafka
from tests.support.kafka import fresh
from tests.support.needs import free_port


def test_a_topic_is_created_once_and_then_left_alone(broker):
    topic = fresh()
    assert clients.partition_count(broker.kafka, broker.admin, topic) == 0
    clients.create_topic(broker.kafka, broker.admin, topic, 3)
    clients.create_topic(broker.kafka, broker.admin, topic, 5)
    assert clients.partition_count(broker.kafka, broker.admin, topic) == 3


def test_no_broker_is_reported_with_its_address():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unreachable, match=f"cannot reach Kafka at {address}.*refused"):
        clients.connect(Kafka(bootstrap=address), timeout=0.5)


def test_more_copies_than_brokers_names_the_key(broker):
    with pytest.raises(WrongTopic, match="lower `replication`"):
        clients.create_topic(Kafka(bootstrap=broker.bootstrap, replication=3), broker.admin, fresh(), 1)
