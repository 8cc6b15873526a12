"""On real Kafka the worker concludes what `monitor replay` does."""

import time
from collections import Counter

import pytest

from tests.worker.site import by_machine, series, shift, verdicts

EVENTS = shift()
VALUES = [value for _, value in EVENTS]


def assert_like_replay(site, worker):
    expected = site.replay(VALUES)
    assert {"verdict", "resurrection"} <= {decision["kind"] for decision in expected}
    assert by_machine(site.read("decisions")) == by_machine(expected)
    last = {line["machine"]: line for line in site.replay(VALUES, "--trace")}
    assert verdicts(worker) == {machine: line["verdict"] for machine, line in last.items()}
    assert series(worker, "parts") == {machine: line["events"] for machine, line in last.items()}
    exported = [each for each in worker.scrape() if each.name == "monitor_evidence_decibels"]
    evidence = {(each.labels["machine"], each.labels["hypothesis"]): each.value for each in exported}
    traced = {(machine, name): db for machine, line in last.items() for name, db in line["evidence_db"].items()}
    assert evidence == pytest.approx(traced, abs=0.01)


def test_keyed_by_librdkafka_with_every_compression(site):
    for n, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        site.produce(EVENTS[1200 * n : 1200 * (n + 1)], **{"compression.type": codec, "linger.ms": 100})
    worker = site.start()
    worker.wait_events(len(EVENTS))
    assert_like_replay(site, worker)


def test_several_topics_by_name_and_by_a_pattern_that_matches_later(site):
    worker = site.start(topics=[site.topic, f"^{site.group}"])  # the pattern fits our own topics too
    later = site.broker.create_topic(f"{site.group}-line-2", partitions=8)
    for topic, remainder in (site.topic, 0), (later, 1):
        site.broker.produce(topic, [(key, value) for key, value in EVENTS if int(key[-1]) % 2 == remainder])
    worker.wait_events(len(EVENTS))
    assert_like_replay(site, worker)
    assert site.read("invalid") == []


@pytest.mark.smoke
def test_across_a_restart(site):
    site.produce(EVENTS[:3300])
    first = site.start()
    first.wait_events(3300)
    assert first.stop() == 0 and "ERROR" not in first.log
    site.produce(EVENTS[3300:])
    second = site.start()
    second.wait_events(len(EVENTS) - 3300)
    assert_like_replay(site, second)
    assert second.metric("monitor_events_total") == second.metric("monitor_records_total", stage="route") == 2700


def test_with_no_key_each_machine_has_one_track_with_every_event(site):
    workers = site.start(), site.start()
    workers[0].wait_until(lambda: [each.metric("monitor_shards_owned") for each in workers] == [4, 4])
    site.produce(VALUES, **{"sticky.partitioning.linger.ms": 0})
    assert all(site.broker.end_offsets(site.topic))
    workers[0].wait_until(lambda: sum(each.metric("monitor_events_total") for each in workers) == len(EVENTS))
    tracks = sorted(track for worker in workers for track in series(worker, "parts").items())
    assert tracks == sorted(Counter(key for key, _ in EVENTS).items())


def test_a_backlog_over_uneven_partitions_is_judged_in_the_order_of_its_timestamps(site):
    padding = " " * 1500  # so that the busy partition takes several fetches
    messages = [
        {"value": value + padding, "partition": 0 if n % 10 else 1 + n % 3, "timestamp": 1_700_000_000_000 + n}
        for n, value in enumerate(VALUES)
    ]
    site.produce(messages, **{"compression.type": "none"})
    worker = site.start()
    worker.wait_events(len(EVENTS))
    assert by_machine(site.read("decisions")) == by_machine(site.replay(VALUES))


def test_two_workers_judge_a_backlog_as_one_does_when_machines_span_partitions(site):
    workers = site.start(), site.start()
    workers[0].wait_until(lambda: [each.metric("monitor_shards_owned") for each in workers] == [4, 4])
    for worker in workers:
        worker.freeze()
    time.sleep(2)
    start = int(time.time() * 1000) - 60_000
    site.produce([{"value": value, "partition": n % 4, "timestamp": start + n} for n, value in enumerate(VALUES)])
    for worker in workers:
        worker.thaw()
        time.sleep(1)  # the first has routed its whole share before the second wakes
    workers[0].wait_until(lambda: sum(each.metric("monitor_events_total") for each in workers) == len(EVENTS))
    assert by_machine(site.read("decisions")) == by_machine(site.replay(VALUES))
