"""send, simulate, watch and the actions, on real Kafka with a real worker."""

import json
import subprocess

import pytest

from monitor.broker.settings import AFTER_HEADER
from monitor.demo.plant import PROFILES
from tests.support.kafka import fresh
from tests.support.needs import free_port, wait_for
from tests.support.worker import MONITOR, PROFILE, monitor, write_config
from tests.worker.site import by_machine

MAPPED = (
    PROFILE
    + """[input]
machine = { field = "station" }
result = { field = "label", pass = ["-1"], fail = ["1"] }
time = { field = "stamp", format = "%d/%m/%Y %H:%M:%S", zone = "UTC" }
"""
)


@pytest.fixture
def configure(broker, tmp_path):
    """Gives a configuration, and its name, which is both the group and the input topic."""

    def write(rest=PROFILE):
        name = fresh()
        return write_config(tmp_path / "m.toml", rest, bootstrap=broker.bootstrap, topics=[name], group=name), name

    return write


def decisions(broker, group):
    found = [json.loads(message.value()) for message in broker.read(f"{group}.decisions")]
    return sorted(found, key=lambda decision: decision["machine"])


def test_a_sent_file_gives_the_decisions_of_its_replay(broker, configure, start_worker, tmp_path):
    config, name = configure(MAPPED)
    rows = [f"m{n % 5},{1 if n % 700 > 640 else -1},02/01/2027 08:{n // 60:02}:{n % 60:02}" for n in range(3000)]
    rows[10] = "m1,maybe,02/01/2027 08:00:10"
    (file := tmp_path / "history.csv").write_text("\n".join(["station,label,stamp", *rows]) + "\n")
    done = monitor("send", file, "--config", config)
    assert done.returncode == 1
    assert "sent 2,999 events" in done.stderr and "12" in done.stderr and "maybe" in done.stderr
    replayed = [json.loads(line) for line in monitor("replay", file, "--config", config).stdout.splitlines()]
    worker = start_worker(config)
    worker.wait_events(2999)
    worker.wait_until(lambda: len(decisions(broker, name)) >= len(replayed) > 5)
    assert by_machine(decisions(broker, name)) == by_machine(replayed)


def test_actions_reach_a_worker_whatever_its_mapping(broker, configure, start_worker):
    config, name = configure(PROFILES + MAPPED.removeprefix(PROFILE))
    assert "sent" in monitor("simulate", "--config", config, "--seconds", 10, "--speed", 1000).stderr
    for action in (
        ["reset", "lathe-1", "--characteristic", "length", "--reason", "new insert"],
        ["retire", "press-1"],
        ["close", "goods-in", next(filter(None, (json.loads(each.value()).get("lot") for each in broker.read(name))))],
        ["pause", "mould-1", "--stream", "cavity-2"],
    ):
        done = monitor(*action, "--config", config, "--wait", 0)
        assert (done.returncode, "no worker of group" in done.stdout) == (0, True), done.stderr
        assert "no objection" in done.stdout
    assert not any(b"new insert" in message.value() for message in broker.read(name))
    worker = start_worker(config)
    worker.wait_until(lambda: worker.metric("monitor_paused") and len(decisions(broker, name)) >= 4)
    told = [(each["machine"], each["kind"], each["characteristic"]) for each in decisions(broker, name)]
    assert told == [
        ("goods-in", "lot", ""),
        ("lathe-1", "reset", "length"),
        ("mould-1", "noted", ""),
        ("press-1", "retired", ""),
    ]
    assert decisions(broker, name)[1]["reason"] == "new insert"
    assert worker.metric("monitor_invalid_total") == 0
    worker.wait_until(lambda: worker.metric("monitor_parts", machine="press-5") == 200)
    shown = monitor("watch", "--config", config, "--url", worker.url, "--seconds", 0).stdout
    assert "mould-1 cavity-2: good (paused), 200 parts" in shown and "mould-1 cavity-1: good, " in shown
    assert "press-5: good, 200 parts" in shown and "press-1: good" not in shown
    assert " retired " in shown
    gone = monitor("watch", "--config", config, "--url", f"http://127.0.0.1:{free_port()}", "--seconds", 0)
    assert gone.returncode == 1 and "no metrics from" in gone.stderr


def test_an_action_that_names_no_track_is_reported_and_raises_no_alert(broker, configure, start_worker):
    config, name = configure()
    broker.produce(broker.create_topic(name, 1), ['{"machine": "press-7", "result": "pass"}'])
    worker = start_worker(config)
    worker.wait_events(1)
    mistakes = [["reset", "pres-7"], ["pause", "pres-7"], ["retire", "press-7", "--stream", "2"]]
    for action in mistakes:
        done = monitor(*action, "--config", config, "--wait", 120)
        assert done.returncode == 1 and "there is no track of" in done.stderr and action[1] in done.stderr
    done = monitor("reset", "press-7", "--config", config, "--wait", 120)
    assert (done.returncode, "the monitor has applied it" in done.stdout) == (0, True)
    done = monitor("pause", "press-7", "--config", config, "--wait", 120)
    assert (done.returncode, "the monitor has applied it" in done.stdout) == (0, True)
    worker.wait_until(lambda: worker.metric("monitor_paused"))
    records = sorted((json.loads(each.value()) for each in broker.read(f"{name}.invalid")), key=lambda r: r["offset"])
    told = [(each["reason"], each["event"]["action"], each["machine"]) for each in records]
    assert told == [("no_track", *action[:2]) for action in mistakes]
    assert worker.metric("monitor_unmatched_actions_total") == 3 and "pres-7" in worker.log
    assert worker.metric("monitor_invalid_total") == worker.metric("monitor_last_invalid_timestamp_seconds") == 0


def test_an_incident_is_acknowledged_reset_and_given_its_cause(broker, configure, start_worker):
    config, name = configure(PROFILE + 'acknowledge_within = "10m"\n')
    broker.produce(broker.create_topic(name, 2), ['{"machine": "press-7", "result": "fail"}'] * 40)
    worker = start_worker(config)
    worker.wait_until(lambda: worker.metric("monitor_acknowledge_by_timestamp_seconds"))
    incident = decisions(broker, name)[0]["incident"]

    def applied(*action):
        done = monitor(*action, "--config", config, "--wait", 60, env={"LOGNAME": "shift-b"})
        return "the monitor has applied it" in done.stdout

    for machine, start, complaint in (("press-7", "x", "no incidents of"), ("press-8", incident, "is of 'press-7'")):
        done = monitor("acknowledge", machine, "--incident", start, "--config", config)
        assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr
    assert not broker.read(f"{name}.actions")
    assert applied("acknowledge", "press-7", "--by", "shift-a", "--incident", incident[:6])
    assert (worker.metric("monitor_acknowledged"), worker.metric("monitor_acknowledge_by_timestamp_seconds")) == (1, 0)
    assert applied("reset", "press-7")
    assert applied("note", "press-7", "punch replaced", "--incident", incident, "--cause", "tool wear")
    assert applied("rebase", "press-7")
    told = [(each["kind"], each["by"], each["cause"], each["incident"]) for each in decisions(broker, name)[-4:-1]]
    assert told == [
        ("acknowledged", "shift-a", None, incident),
        ("reset", "shift-b", None, incident),
        ("noted", "shift-b", "tool wear", incident),
    ]
    for message in broker.read(f"{name}.actions"):
        assert json.loads(dict(message.headers())[AFTER_HEADER]) == {name: broker.end_offsets(name)}


def test_a_worker_with_no_file_is_operated_with_no_file(private_broker, start_worker, tmp_path):
    broker = private_broker()
    where = "--bootstrap", broker.bootstrap
    broker.create_topic("inspections", 1)  # not the worker's, though it has the default name
    broker.produce(broker.create_topic("hall-b", 1), ['{"machine": "press-7", "result": "pass"}', "junk"])
    worker = start_worker(write_config(tmp_path / "m.toml", bootstrap=broker.bootstrap, topics=["hall-b"]))
    worker.wait_events(1)
    assert "has applied it" in monitor("pause", "press-7", *where, "--wait", 60).stdout
    assert AFTER_HEADER not in dict(broker.read("line-monitor.actions")[0].headers())
    assert "not_json: 1" in monitor("invalid", "--since", "1h", env={"MONITOR_BOOTSTRAP": broker.bootstrap}).stdout
    assert "(paused)" in monitor("watch", *where, "--url", worker.url, "--seconds", 0).stdout
    assert monitor("backup", tmp_path / "backup", *where).returncode == 0
    assert "are running" in monitor("restore", tmp_path / "backup", *where, "--topic", "hall-b").stderr
    assert "say which monitor" in monitor("reset", "press-7").stderr


def test_simulate_runs_until_it_is_stopped_and_then_delivers_the_rest(broker, configure):
    config, name = configure()
    command = [*MONITOR, "simulate", "--config", config, "--speed", "50"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: name in broker.admin.list_topics().topics and sum(broker.end_offsets(name)) > 1000)
        finally:
            process.terminate()
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 0
    assert f"sent {sum(broker.end_offsets(name)):,} events" in said


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["reset", "press-1"], 1, "there is no topic"),
        (["watch"], 1, "start `monitor run` first"),
        (["note", "press-1"], 2, "nothing to record"),
        (["acknowledge", "press-1", "--incident", " "], 2, "the incident is empty"),
        (["simulate", "--topic", "other"], 2, "the worker does not read 'other'"),
        (["retire", "press-1", "--stream", ""], 2, "the stream is empty"),
        (["reset", "press\x1b[2J"], 2, "control character"),
        (["watch", "--url", "press-1"], 2, "--url must look like"),
        (["send", "no-such-file.csv"], 2, "no-such-file.csv"),
    ],
)
def test_a_mistake_is_named_and_creates_nothing(broker, configure, arguments, status, complaint):
    config, name = configure()
    done = monitor(*arguments, "--config", config)
    assert (done.returncode, complaint in done.stderr) == (status, True), done.stderr
    assert not [topic for topic in broker.admin.list_topics().topics if topic.startswith(name)]


SECOM = """[[profile]]
name = "etcher"
good = 0.035
bad = 0.10
false_alarm_every = 10_000

[input]
machine = { const = "etcher" }
time = { field = "timestamp", format = "%d/%m/%Y %H:%M:%S", zone = "UTC" }
result = { field = "label", pass = ["-1"], fail = ["1"] }
"""


def test_real_wafers_sent_to_a_worker_open_two_incidents(broker, configure, start_worker, shared_data):
    config, name = configure(SECOM)
    assert monitor("send", shared_data / "secom_labels.csv", "--config", config).returncode == 0
    worker = start_worker(config)
    worker.wait_events(1567)
    assert worker.stop() == 0
    first, second = (each["events"] for each in decisions(broker, name) if each["previous"] == "good")
    assert first <= 100 and 1300 < second <= 1400
