"""Ordinary operating mistakes on real Kafka: wrong clocks, floods, low limits, wide patterns and spare workers."""

import json
import re
import sys
import time
from pathlib import Path

from monitor.broker import clients
from monitor.broker.settings import AFTER_HEADER, Kafka
from monitor.pipeline import recording
from monitor.worker import topics
from tests.support.kafka import fresh
from tests.support.needs import free_port
from tests.support.worker import PROFILE, monitor
from tests.worker.site import Site, part, series, verdicts

RINGS = '[[profile]]\nname = "rings"\nsigma = 0.01\nlsl = 73.95\nusl = 74.05\n'
YEAR = 365 * 86_400_000  # milliseconds


def patched(code):
    """The `monitor` command after some lines of Python, to shorten a wait that a test cannot afford."""
    return [sys.executable, "-c", f"{code}\nfrom monitor.cli import main\nmain()"]


def reading(value):
    return json.dumps({"machine": "lathe", "value": value})


def peak_bytes(worker):
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1])


def test_a_slow_clock_neither_retires_a_machine_nor_makes_its_news_old(site):
    began, a_year_ago = time.time(), int(time.time() * 1000) - YEAR
    site.produce([("old", part("old", "fail"))] * 20)
    worker = site.start(PROFILE + 'retire_after = "1h"\n', snapshot_every=0.2)
    site.produce([{"key": "slow", "value": part("slow", "fail"), "timestamp": a_year_ago}] * 20)
    worker.wait_events(40)
    time.sleep(1)  # five looks for idle tracks
    assert verdicts(worker) == {"old": "broken", "slow": "broken"}
    assert series(worker, "last_event_timestamp_seconds")["slow"] > began
    assert {(each["machine"], each["backfill"]) for each in site.read("decisions")} == {("old", True), ("slow", False)}


def test_an_action_goes_between_the_events_before_and_after_it_and_all_are_recorded(site):
    config = site.config(PROFILE + f"[history]\npath = {json.dumps(str(site.folder))}\n")
    assert site.launch(config).wait_healthy().stop() == 0
    site.produce([{"value": part("press"), "partition": n % 4} for n in range(100)])
    after = json.dumps({site.topic: site.broker.end_offsets(site.topic)})
    action = {"value": '{"machine":"press","action":"reset"}', "headers": {AFTER_HEADER: after}, "timestamp": 1}
    site.broker.produce(f"{site.group}.actions", [action])
    site.produce([{"value": part("press"), "partition": n % 4, "timestamp": 2} for n in range(50)])
    worker = site.launch(config)
    worker.wait_until(lambda: series(worker, "parts") == {"press": 150})
    assert [(each["kind"], each["parts"]) for each in site.read("decisions")] == [("reset", 100)]
    worker.wait_until(lambda: worker.metric("monitor_history_rows_total") == 151)
    records = [recording.decode(message.value()) for message in site.broker.read(f"{site.group}.history")]
    assert [each.start.number + n for each in records for n in range(each.covered)] == list(range(151))


def test_topics_with_a_low_limit_on_messages_get_every_record(site):
    for name in "decisions", "invalid":
        site.broker.create_topic(f"{site.group}.{name}", 8, {"max.message.bytes": "20000"})
    low = {"max.message.bytes": "4000"}
    site.broker.create_topic(f"{site.group}.packets", 8, topics.PACKETS_NEED | low)
    site.broker.create_topic(f"{site.group}.snapshots", 8, topics.SNAPSHOTS_NEED | low)
    site.produce([*(("lathe", reading(74.1 + n / 1e6)) for n in range(2000)), b"junk" * 100_000])
    worker = site.start(RINGS)
    worker.wait_events(2000)
    assert len({each["id"] for each in site.read("decisions") if each["kind"] == "out_of_spec"}) == 2000
    assert {each["size"] for each in site.read("invalid")} == {400_000} and worker.stop() == 0


def test_input_that_expands_does_not_raise_the_peak_memory(site):
    worker = site.start(RINGS)
    site.produce([reading(74.0 + n % 9 / 1000) for n in range(100_000)], **{"compression.type": "none"})
    worker.wait_events(100_000)
    usual = peak_bytes(worker)
    worker.freeze()
    site.produce([reading(74.0) + " " * 900_000] * 400, **{"compression.type": "zstd"})
    site.produce([json.dumps({"machine": "lathe", "values": {f"d{k}": 2.9 for k in range(50)}})] * 2000)
    worker.thaw()
    worker.wait_events(200_400)
    assert worker.metric("monitor_decisions_total", kind="out_of_spec") == 100_000
    assert peak_bytes(worker) < 1.25 * usual


def test_a_missing_topic_and_an_open_transaction_show_in_health_and_metrics(site):
    impatient = patched("from monitor.worker import problems; problems.BLOCKED_AFTER = 1")
    worker = site.launch(site.config(topics=[site.topic, f"{site.topic}s"]), command=impatient).wait_healthy()
    assert worker.status() == "missing_topic" and worker.metric("monitor_problem", problem="missing_topic") == 1
    producer = clients.producer(site.broker.kafka, **{"transactional.id": fresh()})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(site.topic, part("aborted"), partition=0)
    producer.flush(60)
    site.produce([{"value": part("press"), "partition": 0}])
    site.broker.create_topic(f"{site.topic}s")
    worker.wait_until(lambda: worker.status() == "blocked")
    assert worker.metric("monitor_problem") == 1 and worker.metric("monitor_lag_records", stage="route") == 2
    assert f"{site.topic}[0] at offset 0" in worker.log
    producer.abort_transaction(60)
    worker.wait_until(lambda: worker.status() == "ok" and series(worker, "parts") == {"press": 1})


def test_a_worker_with_nothing_to_do_stays_in_the_group_and_takes_over(site):
    """aiokafka leaves the group after five minutes without a fetch. Here that is three seconds."""
    hasty = patched(
        "import aiokafka, functools\n"
        "init = aiokafka.AIOKafkaConsumer.__init__\n"
        "aiokafka.AIOKafkaConsumer.__init__ = functools.partialmethod(init, max_poll_interval_ms=3000)"
    )
    site.topic = site.broker.create_topic(partitions=1)
    busy = site.start(shards=1)
    spare = site.launch(site.config(shards=1), command=hasty).wait_healthy()
    assert "routing 0 input partitions, judging shards []" in spare.log
    time.sleep(5)
    assert spare.metric("monitor_rebalances_total") == 1 and busy.stop() == 0
    site.produce([part("press")])
    spare.wait_events(1, timeout=60)


def test_a_deleted_input_stays_deleted_on_a_broker_with_default_settings(private_broker, tmp_path, start_worker):
    defaults = {"auto.create.topics.enable": "true", "group.min.session.timeout.ms": 6000}
    site = Site(private_broker(settings=defaults), tmp_path, start_worker)
    bind = {"MONITOR_HTTP_BIND": f"127.0.0.1:{free_port()}"}
    refused = monitor("run", "--config", site.config(session_timeout=2), env=bind)
    assert refused.returncode == 2 and "refuses session_timeout = 2" in refused.stderr
    worker = site.start()
    site.broker.delete_topic(site.topic)
    worker.wait_until(lambda: worker.status() == "missing_topic", timeout=60)
    assert site.topic not in site.broker.admin.list_topics(timeout=30).topics


def test_a_topic_whose_preferred_settings_are_refused_is_made_with_the_required_ones(site, monkeypatch):
    monkeypatch.setitem(topics.PACKETS, "segment.bytes", "10")  # below Kafka's own minimum
    ours = topics.Topics(Kafka(bootstrap=site.broker.bootstrap, group=site.group))
    with ours.admin:
        ours.prepare()  # which also checks the required settings
    assert len(site.broker.end_offsets(f"{site.group}.packets")) == 8


def test_it_runs_with_no_file(site):
    arguments = "--bootstrap", site.broker.bootstrap, "--topic", site.topic
    site.produce([part("press")])
    worker = site.launch(site.folder / "none", arguments=arguments)
    worker.wait_until(lambda: series(worker, "parts") == {"press": 1})
    assert worker.stop() == 0
