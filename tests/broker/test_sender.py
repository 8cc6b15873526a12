import signal

import pytest

from monitor.broker.errors import BrokerError
from monitor.broker.sender import Sender
from tests.support.kafka import fresh


def test_more_events_than_the_queue_holds_all_arrive_in_each_machines_order(broker):
    topic = fresh()
    with Sender(broker.kafka, topic, create=True) as sender:
        for number in range(250_000):
            sender.send(f"m{number % 7}", b"%d" % number)
    messages = broker.read(topic)
    assert sender.created and sender.delivered == len(messages) == 250_000
    for machine in range(7):
        assert [int(m.value()) for m in messages if m.key() == b"m%d" % machine] == list(range(machine, 250_000, 7))


def test_an_event_that_the_broker_refuses_is_an_error(broker):
    topic = broker.create_topic(config={"max.message.bytes": "100"})
    with pytest.raises(BrokerError, match=r"too large"), Sender(broker.kafka, topic, create=False) as sender:
        sender.send("m", bytes(range(256)))
    assert sender.delivered == 0


def test_a_broker_that_dies_is_an_error(private_broker):
    broker = private_broker()
    with pytest.raises(BrokerError, match=r"imed out"), Sender(broker.kafka, "t", create=True, timeout=2) as sender:
        broker.kill()
        sender.send("m", b"{}")
    assert sender.delivered == 0


def test_ctrl_c_amid_a_delivery_report_loses_no_report(broker):
    class Interrupted(Sender):
        def _report(self, error, message):
            if message.value() == b"3":
                signal.raise_signal(signal.SIGINT)
            super()._report(error, message)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    with Interrupted(broker.kafka, broker.create_topic(), create=False) as sender, pytest.raises(KeyboardInterrupt):
        for number in range(10):
            sender.send("m", b"%d" % number)
        while len(sender.producer):
            sender.check(0.05)
    signal.signal(signal.SIGINT, before)
    assert sender.delivered == 10
