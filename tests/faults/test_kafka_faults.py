"""The short form of the fault suite: each fault of Kafka and the input once. `make faults` runs the long one."""

from tests.faults import catalogue as faults
from tests.faults.rig import BROKER, survive


def test_brokers_and_sends_fail(private_broker, tmp_path):
    assert not survive(private_broker(), tmp_path, [*faults.SENDS, *faults.BROKER]).wrong


def test_input_is_troublesome(private_broker, tmp_path):
    assert not survive(private_broker(settings=BROKER), tmp_path, faults.INPUT).wrong


def test_a_leader_of_three_is_killed(private_broker, tmp_path):
    assert not survive(private_broker(nodes=3), tmp_path, faults.LEADERS[:1]).wrong


def test_operating_mistakes(broker, tmp_path):
    assert not survive(broker, tmp_path, [faults.add_worker, *faults.MISTAKES]).wrong
