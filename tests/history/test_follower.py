"""The follower on real Kafka, with records that the test writes."""

import threading
from contextlib import contextmanager

import msgspec
import pytest
from confluent_kafka import TopicPartition

from monitor import config
from monitor.history.follower import Follower
from tests.history.site import events, results
from tests.support.kafka import fresh
from tests.support.needs import wait_for


class Topics:
    def __init__(self, broker, site, folder):
        self.broker, self.site = broker, site
        tables = {"kafka": {"bootstrap": broker.bootstrap, "group": fresh()}, "history": {"path": str(folder)}}
        self.config = config.convert(tables)
        self.names = self.config.kafka.history, self.config.kafka.decisions

    def create(self):
        for name in self.names:
            self.broker.create_topic(name, 1)

    def write(self, batch):
        records, decisions = self.site.judge(batch)
        self.broker.produce(self.names[0], records)
        self.broker.produce(self.names[1], map(msgspec.json.encode, decisions))

    def expire(self):
        """As retention would."""
        ends = [TopicPartition(name, 0, self.broker.end_offsets(name)[0]) for name in self.names]
        for answer in self.broker.admin.delete_records(ends).values():
            answer.result()

    @contextmanager
    def followed(self):
        follower = Follower(self.config)
        thread = threading.Thread(target=follower.run)
        thread.start()
        try:
            yield follower
        finally:
            follower.stop()
            thread.join()


@pytest.fixture
def topics(broker, site, tmp_path):
    return Topics(broker, site, tmp_path / "followed")


def wait_stored(follower, count):
    wait_for(lambda: follower.health().caught_up and len(follower.history.events()) == count, f"{count} events")


def test_it_waits_for_its_topics_and_follows_them_when_they_are_made_again(topics):
    with topics.followed() as follower:
        wait_for(lambda: "there is no topic" in (follower.health().problem or ""), "a complaint")
        topics.create()
        topics.broker.produce(topics.names[0], [b"somebody else's", None])
        topics.write(events(results(500, 60)))
        wait_stored(follower, 560)
        wait_for(lambda: follower.health()[:3] == (None, True, 0) and follower.history.incidents(), "good health")
        for name in topics.names:
            topics.broker.delete_topic(name)
        topics.create()
        for first in range(561, 566):  # past the offset that the old topic had reached
            topics.write(events([0], first))
        wait_stored(follower, 565)
        assert follower.history.gaps() == []


def test_what_kafka_deleted_during_an_absence_is_reported(topics):
    topics.create()
    topics.write(events(results(500)))
    with topics.followed() as follower:
        wait_stored(follower, 500)
    topics.write(events(results(0, 60), 501))
    topics.expire()
    with topics.followed() as follower:
        wait_stored(follower, 500)
        assert [name in gap.detail for name, gap in zip(topics.names, follower.history.gaps(), strict=True)] == [1, 1]
        topics.write(events([0], 561))
        wait_stored(follower, 501)
        assert [(gap.first, gap.count) for gap in follower.history.gaps()] == [(500, 60), (None, None)]


def test_it_goes_on_after_the_broker_has_crashed(private_broker, site, tmp_path):
    topics = Topics(private_broker(), site, tmp_path / "followed")
    topics.create()
    topics.write(events(results(500)))
    with topics.followed() as follower:
        wait_stored(follower, 500)
        topics.broker.kill()
        wait_for(lambda: follower.health().problem, "a complaint")
        topics.broker.start()
        topics.write(events(results(0, 60), 501))
        wait_stored(follower, 560)
        assert (follower.health().problem, follower.history.gaps()) == (None, [])


def test_a_record_of_a_later_release_stops_its_topic_and_loses_nothing(topics):
    topics.create()
    topics.broker.produce(topics.names[0], [b"LMH\x02"])
    topics.write(events(results(500, 60)))
    with topics.followed() as follower:
        wait_for(lambda: "upgrade" in (follower.health().problem or "") and follower.history.incidents(), "a complaint")
        assert not follower.health().caught_up and follower.history.events().is_empty()
