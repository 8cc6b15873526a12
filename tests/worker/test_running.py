"""Starting, bad input, health, and what is served."""

import base64
import json
import re
import socket
import time
import urllib.error
import urllib.request

import pytest
from confluent_kafka import TopicPartition

from tests.support.needs import free_port
from tests.support.worker import PROFILE, fetch, monitor, write_config
from tests.worker.site import Site, part, series

PRESSES = PROFILE + 'machines = "press-*"\n'


def run_to_its_end(config):
    return monitor("run", "--config", config, env={"MONITOR_HTTP_BIND": f"127.0.0.1:{free_port()}"})


def test_no_input_stops_the_worker_or_spoils_a_track(site):
    bad = [b"junk", b"\xff\xfe", None, b"[" * 100_000, part("press-1", "maybe").encode()]
    bad += [b'{"machine":"press-1","value":NaN}', b'{"machine":"press-1","inspected":-1,"defective":0}']
    year_ahead = {"value": part("press-1"), "timestamp": int(time.time() + 365 * 86400) * 1000}
    topic = site.topic = site.broker.create_topic(partitions=1, config={"message.timestamp.after.max.ms": str(2**62)})
    site.produce([*({"value": value, "key": "k"} for value in bad), part("lathe-1"), year_ahead, part("press-1")])
    worker = site.start(PRESSES)
    worker.wait_until(lambda: worker.metric("monitor_invalid_total") == len(bad) + 1 and series(worker, "parts"))
    *refused, unmatched = sorted(site.read("invalid"), key=lambda record: record["offset"])
    kept = [
        each["value"].encode() if "value" in each else base64.b64decode(each.get("value_base64", ""))
        for each in refused
    ]
    assert kept == [value or b"" for value in bad]
    assert all(
        (each["topic"], each["partition"]) == (topic, 0) and each["reason"] and each["detail"] for each in refused
    )
    assert (unmatched["reason"], unmatched["event"]["machine"]) == ("no_profile", "lathe-1")
    assert series(worker, "parts") == {"press-1": 2}
    assert series(worker, "last_event_timestamp_seconds")["press-1"] <= time.time()


def test_it_starts_at_since_and_waits_for_a_missing_topic(site):
    site.topic = f"{site.group}-late"
    config = site.config()
    config.write_text(config.read_text().replace("[kafka]", "[kafka]\nsince = 2024-01-01T00:00:00Z"))
    worker = site.launch(config).wait_healthy()
    assert f"do not exist yet: {site.topic}" in worker.log
    worker.freeze()
    site.broker.create_topic(site.topic, partitions=2)
    stamped = [("old", 1_600_000_000_000), ("new", 1_750_000_000_000)]
    site.produce([{"value": part(name), "timestamp": when, "partition": 0} for name, when in stamped])
    worker.thaw()
    worker.wait_events(1)
    assert series(worker, "parts") == {"new": 1} and not worker.metric("monitor_lost_messages_total")


@pytest.mark.parametrize(
    ("name", "partitions", "mend"),
    [
        ("packets", 3, "set shards = 3"),
        ("packets", 8, "set retention.ms=-1"),
        ("snapshots", 8, "set cleanup.policy=compact"),
    ],
)
def test_a_topic_of_ours_that_does_not_fit_is_refused(site, name, partitions, mend):
    site.broker.create_topic(f"{site.group}.{name}", partitions)
    done = run_to_its_end(site.config())
    assert done.returncode == 2 and mend in done.stderr and "Traceback" not in done.stderr


def test_a_first_start_on_a_new_cluster_logs_no_error(private_broker, tmp_path, start_worker):
    worker = start_worker(write_config(tmp_path / "monitor.toml", bootstrap=private_broker().bootstrap))
    assert worker.wait_healthy().stop() == 0
    assert "ERROR" not in worker.log


def test_a_cluster_that_never_gets_ready_for_groups_is_an_error(private_broker, tmp_path, start_worker):
    broker = private_broker(settings={"offsets.topic.replication.factor": 3})
    worker = start_worker(write_config(tmp_path / "monitor.toml", bootstrap=broker.bootstrap))
    worker.wait_until(lambda: re.search("ERROR .*CoordinatorNotAvailable", worker.log))
    assert not worker.healthy()


def test_a_port_that_is_taken_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        bind = f"127.0.0.1:{taken.getsockname()[1]}"
        done = monitor("run", "--config", site.config(), env={"MONITOR_HTTP_BIND": bind})
    assert done.returncode == 1 and f"cannot listen on {bind}" in done.stderr


def test_a_trimmed_log_with_no_snapshot_is_fatal(site):
    worker = site.start()
    worker.kill()
    for deleted in site.broker.admin.delete_records([TopicPartition(f"{site.group}.packets", 5, 1)]).values():
        deleted.result()
    done = run_to_its_end(site.config())
    assert done.returncode == 1 and "shard 5" in done.stderr and "no usable snapshot" in done.stderr


def test_health_follows_progress_and_http_only_reads(private_broker, tmp_path, start_worker):
    site = Site(private_broker(), tmp_path, start_worker)
    worker = site.start()
    assert json.loads(fetch(f"{worker.url}/health"))["shards"] == list(range(8))
    assert not any(fetch(worker.url + path) for path in ("/", "/table/", "/router/", "/graph/"))
    with pytest.raises(urllib.error.HTTPError, match="405"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{worker.url}/metrics", data=b"")
    site.broker.kill()
    worker.wait_until(lambda: worker.status() == "unreachable", "the stall to show")
    assert not worker.healthy() and worker.metric("monitor_problem", problem="unreachable") == 1
    assert len(worker.log.splitlines()) < 40
    site.broker.start()
    site.produce([part("press-1")])
    worker.wait_healthy().wait_events(1)
    site.broker.kill()
    assert worker.stop() == 0
