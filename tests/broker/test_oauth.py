"""SASL OAUTHBEARER against a real broker, which ends each session when its token expires."""

import subprocess
import time

import pytest

from monitor.broker import clients
from monitor.broker.errors import BrokerError, Unreachable
from monitor.broker.settings import Kafka
from tests.broker.test_security import FAILURE, Site, succeeds
from tests.broker.token_endpoint import token_endpoint
from tests.console.sites import running_console
from tests.support.needs import wait_for
from tests.support.secured import PASSWORD
from tests.support.worker import MONITOR, write_config


@pytest.fixture
def endpoint(secured_broker):
    with token_endpoint(secured_broker.files) as server:
        server.access = secured_broker.access("OAUTHBEARER") | server.keys
        yield server


def test_a_worker_and_a_board_outlive_their_tokens_and_an_outage_of_the_endpoint(
    secured_broker, endpoint, tmp_path, start_worker
):
    site, output, endpoint.life = Site(secured_broker, tmp_path), tmp_path / "board", 6
    config = site.config(endpoint.access)
    worker = start_worker(config).wait_healthy()
    command = [*MONITOR, "watch", "--config", config, "--url", worker.url]
    with output.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as watch:
        try:
            worker.wait_until(lambda: "invalid" in output.read_text(), "the board")
            endpoint.away = True
            time.sleep(2 * endpoint.life)
            site.broker.produce(site.topic, [FAILURE] * 20)
            time.sleep(1)
            assert worker.running and not worker.metric("monitor_events_total")
            endpoint.away = False
            worker.wait_until(lambda: "resurrection" in output.read_text(), "the decision on the board")
        finally:
            watch.terminate()
    said = succeeds("reset", "press-1", "--config", config, "--wait", 60)
    said += succeeds("backup", tmp_path / "backup", "--config", config)
    assert "applied" in said and worker.metric("monitor_parts") == 20
    assert worker.stop() == watch.returncode == 0
    assert not any(secret in said + worker.log + output.read_text() for secret in (PASSWORD, *endpoint.issued))


def test_the_other_commands_log_in_with_a_token(secured_broker, endpoint, tmp_path, start_worker):
    site, events = Site(secured_broker, tmp_path), tmp_path / "events.jsonl"
    keys = {"topics": [site.topic], "shards": 1, **endpoint.access}
    config = write_config(tmp_path / "old.toml", '[history]\npath = "history"\n', group=site.group, **keys)
    events.write_text("".join(f'{{"machine": "lathe-1", "value": {n % 7}}}\n' for n in range(100)))
    said = succeeds("send", events, "--config", config)
    site.broker.produce(site.topic, [b"junk"])
    worker = start_worker(config)
    worker.wait_until(lambda: worker.metric("monitor_parts") == 100 and worker.metric("monitor_invalid_total"))
    with running_console("--config", config) as console:
        wait_for(lambda: console.get("/api/status")["health"]["workers"] == 1, "the count of workers")
        [track] = wait_for(lambda: console.get("/api/tracks"), "the stored track")
        assert console.ask("/api/actions", {"action": "pause", "track": track["id"], "by": "ann"}).status < 300
        wait_for(lambda: "noted" in site.kinds(), "the console's action")
    assert worker.stop() == 0
    said += succeeds("invalid", "--config", config)
    said += succeeds("check", "--running", "--config", config)
    said += succeeds("backup", tmp_path / "backup", "--config", config)
    restored = write_config(tmp_path / "new.toml", "", group=f"{site.group}-new", **keys)
    said += succeeds("restore", tmp_path / "backup", "--only", "state", "--config", restored)
    said += succeeds("baselines", "--config", restored)
    said += succeeds("simulate", "--seconds", 1, "--config", config)
    assert "not_json" in said and 'machines = "lathe-1"' in said
    assert not any(secret in said for secret in (PASSWORD, *endpoint.issued))


def test_one_token_serves_every_client_and_its_user_has_the_acls(secured_broker, endpoint):
    kafka = Kafka(**endpoint.access | {"username": "guest"}, extensions={"logicalCluster": "hall-b"})
    for _ in range(3):
        with clients.connect(kafka) as admin, pytest.raises(BrokerError, match="denied access"):
            clients.partition_count(kafka, admin, secured_broker.create_topic(partitions=1))
    assert len(endpoint.issued) == 1


def test_each_failure_of_the_endpoint_is_named(secured_broker, endpoint, monkeypatch):
    def complaint(**changes):
        with pytest.raises(BrokerError) as caught:
            clients.connect(Kafka(**endpoint.access | changes))
        return caught.type is Unreachable, str(caught.value).replace(endpoint.keys["token_url"], "URL")

    assert "check token_ca_file" in complaint(token_ca_file=str(secured_broker.files / "stranger.pem"))[1]
    monkeypatch.setenv("MONITOR_PASSWORD", "hush-hush")
    refused = "the token endpoint URL refused the login: check token_url, scope, username and the password (HTTP 401)"
    assert complaint() == (False, refused)
    endpoint.away = True
    assert complaint() == (True, "the token endpoint URL answered 503")


@pytest.mark.parametrize("url", [None, "http://login.example/token", "https://id:secret@login.example/", "file:///x"])
def test_the_secret_goes_only_to_an_address_under_tls(url):
    with pytest.raises(ValueError, match="needs a token_url"):
        Kafka(sasl="OAUTHBEARER", username="line-monitor", token_url=url)
