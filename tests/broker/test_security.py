"""Against a real broker that wants TLS or a login. The ACLs under test are those in the manual."""

import json
import re
from pathlib import Path

import pytest

from tests.support.kafka import fresh
from tests.support.secured import KEY_PASSWORD, PASSWORD
from tests.support.worker import monitor, write_config

MANUAL = Path(__file__).parents[2] / "docs" / "security.md"
FAILURE = b'{"machine": "press-1", "result": "fail"}'


def documented(command):
    """The manual's ACLs for a command, as (operation, resource, name)."""
    rows = re.findall(r"^\| (`.*`) \| (\w+) \| (topic|group) \| (.*) \|$", MANUAL.read_text(), re.MULTILINE)
    return [(*row[1:3], name) for row in rows if f"`{command}`" in row[0] for name in re.findall("`(.*?)`", row[3])]


class Site:
    """A monitor of its own on the secured broker, with its input topic."""

    def __init__(self, broker, folder):
        self.broker, self.folder, self.group, self.topic = broker, folder, fresh("monitor"), broker.create_topic()

    def named(self, name):
        return name.replace("line-monitor", self.group).replace("inspections", self.topic)

    def config(self, access):
        keys = {"topics": [self.topic], "group": self.group, "shards": 1, "snapshot_every": 0.2, **access}
        return write_config(self.folder / f"{fresh()}.toml", **keys)

    def config_allowing(self, acls):
        user = self.broker.add_user(fresh("user"))
        if acls:
            self.broker.allow(user, [(operation, resource, self.named(name)) for operation, resource, name in acls])
        return self.config(self.broker.access(user=user))

    def kinds(self):
        return [json.loads(message.value())["kind"] for message in self.broker.read(f"{self.group}.decisions")]

    def keep_busy(self):
        """Input that makes the worker use every topic."""
        self.broker.produce(self.topic, [(b"press-1", FAILURE)] * 20 + [b"not json"])


@pytest.fixture
def site(secured_broker, tmp_path):
    return Site(secured_broker, tmp_path)


def succeeds(*arguments):
    done = monitor(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("way", "tls"),
    [("TLS", True), ("MUTUAL", True), ("PLAIN", True), ("SCRAM-SHA-512", True), ("SCRAM-SHA-256", False)],
)
def test_every_command_gets_in_and_shows_no_secret(site, start_worker, way, tls):
    config = site.config(site.broker.access(way, tls=tls))
    worker = start_worker(config)
    (site.folder / "events.jsonl").write_bytes((FAILURE + b"\n") * 20)
    said = succeeds("send", site.folder / "events.jsonl", "--config", config)
    said += succeeds("reset", "press-1", "--config", config)
    said += succeeds("simulate", "--config", config, "--seconds", 1)
    worker.wait_until(lambda: worker.healthy() and "reset" in site.kinds())
    said += succeeds("watch", "--config", config, "--url", worker.url, "--seconds", 0)
    assert worker.stop() == 0
    assert "press-1: " in said
    assert not any(secret in said + worker.log for secret in (PASSWORD, KEY_PASSWORD))


@pytest.mark.parametrize("command", [("run",), ("reset", "press-1")], ids=["run", "reset"])
@pytest.mark.parametrize(
    ("way", "wrong", "status", "complaint"),
    [
        ("PLAIN", {"MONITOR_PASSWORD": "hush-hush"}, 1, "refused the login"),
        ("SCRAM-SHA-512", {"MONITOR_PASSWORD": "hush-hush"}, 1, "refused the login"),
        ("MUTUAL", {"MONITOR_KEY_PASSWORD": "hush-hush"}, 2, "an encrypted key needs"),
        ("TLS", {"MONITOR_CA_FILE": "stranger.pem"}, 1, "certificate verify failed"),
        ("TLS", {"MONITOR_BOOTSTRAP": "localhost:{TLS}"}, 1, "certificate verify failed"),
        ("TLS", {"MONITOR_BOOTSTRAP": "127.0.0.1:{MUTUAL}"}, 1, "certificate_file"),
    ],
    ids=["plain", "scram", "key", "authority", "host name", "no certificate"],
)
def test_wrong_credentials_end_a_command_with_the_cause(site, command, way, wrong, status, complaint):
    env = {name: value.format(**site.broker.ports) for name, value in wrong.items()}
    env["MONITOR_HTTP_BIND"] = "127.0.0.1:0"
    done = monitor(*command, "--config", site.config(site.broker.access(way)), env=env, cwd=site.broker.files)
    assert (done.returncode, complaint in done.stderr) == (status, True), done.stderr
    assert "hush-hush" not in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_the_documented_acls_are_enough(site, start_worker):
    config = site.config_allowing(documented("run"))
    worker = start_worker(config).wait_healthy()

    def trimmed():
        site.keep_busy()
        return any(message.offset() > 0 for message in site.broker.read(f"{site.group}.packets")[:1])

    worker.wait_until(trimmed, "a trimmed log")
    succeeds("reset", "press-1", "--config", site.config_allowing(documented("reset")))
    answered = [*documented("reset"), ("Read", "topic", "line-monitor.invalid")]
    assert "no track" in monitor("reset", "pres-1", "--wait", 120, "--config", site.config_allowing(answered)).stderr
    worker.wait_until(lambda: "reset" in site.kinds())
    watcher = site.config_allowing(documented("watch"))
    worker.wait_until(lambda: " reset " in succeeds("watch", "--config", watcher, "--url", worker.url, "--seconds", 1))
    assert site.broker.read(f"{site.group}.invalid")
    assert worker.stop() == 0
    again = start_worker(config).wait_healthy()
    again.wait_until(lambda: again.metric("monitor_last_event_timestamp_seconds", machine="press-1") > 0)


# Create and DescribeConfigs go through one line of code for all topics, so one topic stands for the rest.
REMOVED = [acl for acl in documented("run") if acl[0] not in ("Create", "DescribeConfigs") or "packets" in acl[2]]


@pytest.mark.parametrize("missing", REMOVED, ids=" ".join)
def test_the_worker_names_a_missing_acl(site, start_worker, missing):
    worker = start_worker(site.config_allowing([acl for acl in documented("run") if acl != missing]))
    worker.wait_until(lambda: site.keep_busy() or not worker.running, "the worker to give up", every=0.3)
    operation, resource, name = missing
    assert worker.process.returncode == 1
    assert worker.log.rstrip().endswith(f"the operation {operation} on {resource} {site.named(name)}"), worker.log


@pytest.mark.parametrize("may_describe", [False, True])
@pytest.mark.parametrize("command", [("reset", "press-1"), ("watch", "--seconds", 30, "--url", "http://127.0.0.1:0")])
def test_another_command_names_a_missing_acl(site, command, may_describe):
    ((operation, _, name),) = documented(command[0])
    for own in ("decisions", "actions"):
        site.broker.create_topic(f"{site.group}.{own}")
    done = monitor(*command, "--config", site.config_allowing([("Describe", "topic", name)] * may_describe))
    assert done.returncode == 1
    assert f"the operation {operation} on topic {site.named(name)}" in done.stderr
