"""Messages from the makers' serialisers become the JSON that was meant."""

import json
import math
import random
import ssl
import subprocess
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from monitor.events.codecs import RegistryUnavailable, SchemaRegistry
from monitor.events.codecs.framed import Unframer
from tests.codecs.registry import Registry
from tests.codecs.serialisers import avro, json_schema, message_class, protobuf, record

WHEN = datetime(2027, 1, 2, 8, 0, 0, 250_000, UTC)
PLAIN = record(machine="string", result="string")
PASSED = {"machine": "m", "result": "pass"}
PROTO = {
    "unit.proto": """package plant; enum Result { UNKNOWN = 0; PASS = 1; FAIL = 2; }
        message Unit { string serial = 1; Result result = 2; }""",
    "line.proto": """package plant; import "unit.proto";
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
        message Other {}
        message Line { message Inspection {
            string machine = 1; google.protobuf.Timestamp time = 2; repeated Unit units = 3;
            map<string, float> values = 4;
            optional double value = 5; google.protobuf.Int64Value defects = 6; int32 class = 7; Inspection earlier = 8;
        } }""",
}


def read(registry, values, **settings):
    texts, refused = Unframer(SchemaRegistry(registry.url, **settings), 10**6).to_json(values)
    return [text and json.loads(text) for text in texts], [(each.at, each.reason) for each in refused]


def test_avro_with_a_reference_and_logical_types(registry):
    unit = record("plant.Unit", serial="string", result={"type": "enum", "name": "Result", "symbols": ["PASS", "FAIL"]})
    schema = record(
        time={"type": "long", "logicalType": "timestamp-millis"},
        local={"type": "long", "logicalType": "local-timestamp-micros"},
        exact={"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 3},
        units={"type": "array", "items": "plant.Unit"},
        values={"type": "map", "values": ["null", "float"]},
        value="double",
    )
    sent = {"time": WHEN, "local": WHEN.replace(tzinfo=None), "exact": Decimal("74.003"), "value": math.nan}
    sent |= {"units": [{"serial": "a", "result": "FAIL"}], "values": {"d": 74.05, "l": None}}
    (found,), _ = read(registry, [avro(registry.url, schema, [unit])(sent)])
    times = {"time": "2027-01-02T08:00:00.250000Z", "local": "2027-01-02T08:00:00.250000"}
    assert found == sent | times | {"exact": "74.003", "value": "nan"}


def test_protobuf_with_a_reference_a_nested_type_and_absent_fields(registry, tmp_path):
    send = protobuf(registry.url, message_class(tmp_path, "plant.Line.Inspection", PROTO))
    units = [{"serial": "a", "result": "FAIL"}, {"serial": "b", "result": 7}]
    full = {"machine": "m", "units": units, "values": {"d": 74.05}, "value": 0.0, "class": 3}
    found, _ = read(registry, [send(full | {"time": WHEN, "defects": {"value": 0}, "earlier": {}}), send({})])
    empty = {"machine": "", "units": [], "values": {}, "class": 0} | dict.fromkeys(
        ["time", "value", "defects", "earlier"]
    )
    assert found == [full | {"time": "2027-01-02T08:00:00.250000Z", "defects": 0, "earlier": empty}, empty]


def test_schemas_and_codecs_may_change_within_a_batch(registry):
    old, new = avro(registry.url, PLAIN), avro(registry.url, record(lot="string", machine="string", result="string"))
    values = [
        old(PASSED),
        new(PASSED | {"lot": "L"}),
        json_schema(registry.url)(PASSED),
        json.dumps(PASSED).encode(),
        None,
    ]
    assert read(registry, values * 2) == ([PASSED, PASSED | {"lot": "L"}, PASSED, PASSED, None] * 2, [])
    assert registry.lookups == 3


def test_a_damaged_message_changes_no_other(registry, tmp_path):
    kind, rng = message_class(tmp_path, "plant.Line.Inspection", PROTO), random.Random(1)
    for sound in avro(registry.url, PLAIN)(PASSED), protobuf(registry.url, kind)({"machine": "m", "time": WHEN}):
        damaged = [sound[: rng.randrange(5, len(sound))] + rng.randbytes(rng.randrange(12)) for _ in range(500)]
        found, refused = read(registry, [value for one in damaged for value in (one, sound)])
        assert found[1::2] == read(registry, [sound])[0] * 500
        assert len(refused) > 300
        assert {(at % 2, reason) for at, reason in refused} == {(0, "not_in_schema")}


def test_only_the_registry_s_own_word_makes_a_schema_unknown(registry):
    sound, unframer = avro(registry.url, PLAIN)(PASSED), Unframer(SchemaRegistry(registry.url), 10**6)
    for registry.status in (500, 503, 404, 403):
        with pytest.raises(RegistryUnavailable, match=registry.url):
            unframer.to_json([sound])
    registry.status = None
    texts, refused = unframer.to_json([sound, b"\0\0\0\0\x63junk"])
    assert (json.loads(texts[0]), texts[1], [each.reason for each in refused]) == (PASSED, None, ["unknown_schema"])
    registry.status = 503  # what it has learnt needs no registry
    assert unframer.to_json([sound]) == (texts[:1], [])


def test_tls_and_a_login(registry, tmp_path, monkeypatch):
    sound, key, certificate = avro(registry.url, PLAIN)(PASSED), tmp_path / "key.pem", tmp_path / "ca.pem"
    names = ["-subj", "/CN=registry", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *names]
    subprocess.run(make, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Registry("monitor:s3cret", context) as secured:
        secured.schemas = registry.schemas
        for password, ca_file, why in (
            ("s3cret", None, "CERTIFICATE"),
            ("wr0ng", str(certificate), "refuses the login"),
        ):
            monkeypatch.setenv("MONITOR_REGISTRY_PASSWORD", password)
            with pytest.raises(RegistryUnavailable, match=why) as raised:
                read(secured, [sound], username="monitor", ca_file=ca_file)
            assert password not in str(raised.value)
        monkeypatch.setenv("MONITOR_REGISTRY_PASSWORD", "s3cret")
        assert read(secured, [sound], username="monitor", ca_file=str(certificate)) == ([PASSED], [])


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"url": "registry:8081"}, "like https"),
        ({"url": "https://me:s3cret@registry"}, "take the login out"),
        ({"url": "http://registry", "username": "me"}, "must be https"),
    ],
)
def test_settings_that_would_expose_a_password_are_refused(settings, why):
    with pytest.raises(ValueError, match=why) as raised:
        SchemaRegistry(**settings)
    assert "s3cret" not in str(raised.value)
