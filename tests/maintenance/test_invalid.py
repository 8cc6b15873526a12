"""Refused input is listed, exported, and judged from the file under a corrected configuration."""

import json
from contextlib import closing

from monitor.broker.settings import Kafka
from monitor.maintenance.invalid import RefusedInput
from tests.support.kafka import fresh
from tests.support.worker import PROFILE, monitor


def configuration(field, machines):
    return f'{PROFILE}machines = "{machines}"\n[input]\nmachine = {{ key = true }}\nresult = "{field}"\n'


def test_what_two_typos_refused_is_judged_from_the_export(site, tmp_path):
    hour = 1_798_880_400_000  # 2027-01-02T09:00:00Z
    worker = site.start(configuration("outcome", "press-*"), shards=2)
    site.produce([{"key": "press-7", "value": '{"outcom": "fail"}', "timestamp": hour + n} for n in range(30)])
    site.produce([{"key": "lathe-1", "value": json.dumps({"outcome": "fail"}), "timestamp": hour}] * 20)
    site.produce([("press-8", b"\xff\xfe")])
    worker.wait_until(lambda: len(site.read("invalid")) == 51)
    again = site.broker.read(f"{site.group}.invalid")
    site.broker.produce(f"{site.group}.invalid", [*(message.value() for message in again), b"not ours"])

    done = monitor("invalid", "--config", site.config(), "--export", export := tmp_path / "refused.jsonl")
    assert done.returncode == 0, done.stderr
    counts = [line.split(",")[0] for line in done.stdout.splitlines() if ", from " in line]
    assert counts == ["missing_field: 30", "no_profile: 20", "not_json: 1"]
    assert "wrote 51 messages" in done.stdout

    done = monitor("replay", export, "--config", site.config(configuration("outcom", "*")))
    alarms = [each for each in map(json.loads, done.stdout.splitlines()) if each["kind"] == "resurrection"]
    assert {(each["machine"], each["time"][:19]) for each in alarms} == {
        ("press-7", "2027-01-02T09:00:00"),
        ("lathe-1", "2027-01-02T09:00:00"),
    }, done.stderr
    assert "File exists" in monitor("invalid", "--config", site.config(), "--export", export).stderr


def test_the_export_keeps_each_partitions_order_and_bytes_and_says_what_it_lacks(broker):
    kafka = Kafka(bootstrap=broker.bootstrap, group=fresh())

    def record(partition, offset, timestamp, reason="bad_value", **fields):
        origin = {"topic": "in", "partition": partition, "offset": offset, "timestamp": timestamp}
        return json.dumps({"schema": 1, "reason": reason, "detail": "why", **origin, **fields})

    records = [
        record(0, 2, 10, value="clock went back", headers=[["a", "dGV4dA=="], ["b", None]]),
        record(0, 1, 30, value="two reasons", key="k"),
        record(0, 1, 30, "bad_time", value="two reasons", key="k"),
        record(0, 1, 30, "no_profile", machine="m", event={"machine": "m", "result": "pass"}),
        record(1, 9, 20, value_base64="//4=", key_base64="/w==", headers=[["a", "/w=="]]),
        *(record(1, 11, 50, "no_profile", machine="twins", event={}, index=index) for index in (7, 8, 7)),
        record(1, 10, 40, "too_large", value="the start", size=10**7),
    ]
    broker.produce(broker.create_topic(kafka.invalid, 2), records)
    with closing(RefusedInput(kafka)) as refused:
        binary, first, second, *twins = map(json.loads, refused.lines())
        assert refused.incomplete() == 1 and len(twins) == 2
    assert (binary["payload_base64"], binary["key_base64"], binary["headers_base64"]) == ("//4=", "/w==", ["a", "/w=="])
    assert (first["payload"], first["key"], first["ts"]) == ("two reasons", "k", 30)
    assert (second["payload"], second["headers"]) == ("clock went back", ["a", "text", "b", None])
    with closing(RefusedInput(kafka, ["no_profile"])) as refused:
        assert [json.loads(line)["key"] for line in refused.lines()] == ["m", "twins", "twins"]
