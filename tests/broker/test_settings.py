import re

import pytest

from monitor.broker.errors import BadCredentials
from monitor.broker.security import librdkafka_security
from monitor.broker.settings import Http, Kafka
from monitor.config import ConfigError, loads


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ('bootstrap = "kafka"', "bootstrap must be a host and a port"),
        ('bootstrap = "kafka:99999"', "bootstrap must be a host and a port"),
        ("topics = []", "topics is empty"),
        ('topics = ["a b"]', "topics: 'a b' may hold only"),
        ('topics = ["^("]', "not a regular expression"),
        ('topics = ["line-monitor.decisions"]', "which the monitor writes"),
        ('invalid = "line-monitor.decisions"', "each be a topic of its own"),
        ("shards = 0", "shards must be"),
        ("session_timeout = nan", "session_timeout must be"),
        ("since = 2027-01-02T08:00:00", "since needs a time zone"),
        ('sasl = "PLAIN"', "sasl needs a username"),
        ('username = "me"', "a login needs sasl"),
        ('key_file = "k.pem"', "certificate_file and key_file together"),
        ('tls = false\nca_file = "ca.pem"', "ca_file is unused"),
    ],
)
def test_a_setting_that_makes_no_sense_is_named(keys, complaint):
    with pytest.raises(ConfigError, match=re.escape(complaint)):
        loads(f"[kafka]\n{keys}")


@pytest.mark.parametrize("keys", ['password = "hush-hush"', 'bootstrap = "kafka://me:hush-hush@kafka:9092"'])
def test_a_secret_in_the_wrong_place_is_refused_and_not_repeated(keys):
    with pytest.raises(ConfigError) as refusal:
        loads(f"[kafka]\n{keys}")
    assert "hush-hush" not in str(refusal.value)


def test_the_environment_overrides_the_file(monkeypatch):
    monkeypatch.setenv("MONITOR_BOOTSTRAP", "a:1, [::1]:2")
    monkeypatch.setenv("MONITOR_HTTP_BIND", "0.0.0.0:7")
    for text in ("", '[kafka]\nbootstrap = "b:1"\n[http]\nbind = "b:2"'):
        assert (loads(text).kafka.servers, loads(text).http.url) == (["a:1", "[::1]:2"], "http://127.0.0.1:7")


def test_the_defaults_are_safe():
    assert Http().address == ("127.0.0.1", 6066)
    assert Kafka(sasl="PLAIN", username="me").protocol == "SASL_SSL"
    assert Kafka(sasl="PLAIN", username="me", tls=False).protocol == "SASL_PLAINTEXT"
    assert Kafka(group="hall-2").decisions == "hall-2.decisions"


def test_a_wide_pattern_leaves_out_our_own_topics():
    kafka = Kafka(topics=("^.*",))
    assert [name for name in ("line-1", "__consumer_offsets", *kafka.own_topics) if kafka.is_input(name)] == ["line-1"]


def test_a_password_comes_from_the_environment_or_else_a_file(tmp_path, monkeypatch):
    (tmp_path / "password").write_text(" from a file \r\n")
    kafka = Kafka(sasl="PLAIN", username="me", password_file=str(tmp_path / "password"))
    assert librdkafka_security(kafka)["sasl.password"] == " from a file "
    monkeypatch.setenv("MONITOR_PASSWORD", "hush-hush")
    assert librdkafka_security(kafka)["sasl.password"] == "hush-hush"
    assert "hush-hush" not in repr(loads('[kafka]\nsasl = "PLAIN"\nusername = "me"'))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"sasl": "PLAIN", "username": "me"}, "set MONITOR_PASSWORD"),
        ({"sasl": "PLAIN", "username": "me", "password_file": "hush-hush"}, "password_file names: No such file"),
        ({"ca_file": __file__}, "must be a PEM certificate"),
        ({"certificate_file": __file__, "key_file": __file__}, "matching pair"),
    ],
)
def test_unusable_credentials_are_named(keys, complaint):
    with pytest.raises(BadCredentials, match=complaint) as refusal:
        librdkafka_security(Kafka(**keys))
    assert "hush-hush" not in str(refusal.value)
