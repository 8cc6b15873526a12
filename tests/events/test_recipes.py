import gzip
import json
from pathlib import Path

import pytest

from monitor import config
from tests.events.parsing import events_of, parse, reasons, written

RECIPES = Path(__file__).parents[2] / "docs" / "recipes"
AT_EIGHT = "2027-01-02T08:00:00Z"


def recipe(name):
    return config.load(RECIPES / f"{name}.toml")


def test_opc_ua_results():
    result = {"ResultId": "r1", "PartId": "p1", "ProductId": "hinge", "JobId": "j1", "CreationTime": AT_EIGHT}
    changes = [{"ResultEvaluation": code} for code in range(4)]
    changes += [
        {"ResultEvaluation": 2, flag: value} for flag in ("IsPartial", "IsSimulated") for value in (True, False)
    ]
    parsed = parse([result | change for change in changes], recipe("opcua").input, keys=[b"press-7"] * 8)
    event = {"machine": "press-7", "product": "hinge", "lot": "j1", "part": "p1", "id": "r1", "time": AT_EIGHT}
    assert written(parsed.events) == [event | {"result": word} for word in ("pass", "fail", "fail", "fail")]
    assert (reasons(parsed), parsed.skipped) == ({0: "bad_result", 3: "bad_result"}, 2)


def test_ipc_cfx_panels():
    units = [
        {"UnitIdentifier": "PANEL1", "UnitPositionNumber": at, "OverallResult": result, "Image": "A" * 400_000}
        for at, result in enumerate(["Passed", "Failed", "Skipped", "Error", "Passed", "Aborted"], 1)
    ]
    envelope = {"TimeStamp": "2027-01-02T03:00:00.0000000-05:00", "UniqueID": "u1", "Source": "aoi-1"}
    inspected = {"MessageName": "CFX.Production.TestAndInspection.UnitsInspected"}
    messages = [
        {**envelope, "MessageName": "CFX.Heartbeat", "MessageBody": {"CFXHandle": "aoi-1"}},
        {**envelope, **inspected, "MessageBody": {"RecipeName": "board-a", "InspectedUnits": units}},
    ]
    parsed = parse(messages, recipe("ipc-cfx").input)
    event = {"machine": "aoi-1", "product": "board-a", "time": AT_EIGHT}
    assert written(parsed.events) == [
        event | {"result": result, "part": f"PANEL1/{at}", "id": f"u1/PANEL1/{at}"}
        for at, result in ((1, "pass"), (2, "fail"), (5, "pass"))
    ]
    assert (reasons(parsed), parsed.skipped) == ({1: "bad_result"}, 2)


@pytest.mark.parametrize("wrap", [lambda change: change, lambda change: {"schema": {"a": []}, "payload": change}])
@pytest.mark.parametrize("per_second", [10**3, 10**6, 10**9])
def test_debezium_rows(wrap, per_second):
    row = {"id": 17, "machine": "press-7", "result": "NOK", "inspected_at": 1798876800 * per_second}
    changes = [
        {"op": "r", "before": None, "after": row},
        {"op": "c", "before": None, "after": row | {"id": 18}},
        {"op": "u", "before": row, "after": row | {"result": "OK"}},
        {"op": "d", "before": row, "after": None},
        None,
    ]
    parsed = parse([*map(wrap, changes), None], recipe("debezium").input)
    event = {"machine": "press-7", "result": "fail", "time": AT_EIGHT}
    assert written(parsed.events) == [event | {"id": "17"}, event | {"id": "18"}]
    assert (parsed.refused, parsed.skipped) == ([], 4)


def test_united_manufacturing_hub_counts():
    settings, topic = recipe("umh"), "umh.v1.acme.cologne.moulding.line1.press7._analytics.product.add"
    messages = [
        {"quantity": 50, "bad_quantity": 2, "end_time_unix_ms": 1798876800000},
        {"quantity": 40, "end_time_unix_ms": 1798876800000},
        {"count": 30, "scrap": 1, "timestamp_ms": 1798876800000},
        {"bad_quantity": 1},
    ]
    parsed = parse(messages, settings.input, topic=topic)
    event = {"machine": "acme.cologne.moulding.line1.press7", "time": AT_EIGHT}
    assert written(parsed.events) == [event | {"inspected": n, "defective": k} for n, k in ((50, 2), (40, 0), (30, 1))]
    assert reasons(parsed) == {3: "missing_field"}
    assert settings.kafka.is_input(topic)
    assert not settings.kafka.is_input("other.v1.acme")


@pytest.mark.parametrize(
    ("topic", "start"),
    [("umh.messages", "umh.v1.acme.cologne.moulding."), ("umh.v1.acme.cologne.moulding", "")],
    ids=["core", "classic"],
)
def test_united_manufacturing_hub_paths_in_keys(topic, start):
    ends = ["press7._analytics.product.add", "press8._analytics.product.add", "press7._historian.count"]
    keys = [f"{start}line1.{end}".encode() for end in ends]
    parsed = parse([{"quantity": 5}] * 3, recipe("umh").input, topic=topic, keys=keys)
    assert parsed.events.subjects[:2] == [f"acme.cologne.moulding.line1.press{number}" for number in (7, 8)]
    assert (len(parsed.events), parsed.refused, parsed.skipped) == (2, [], 1)
    assert recipe("umh").kafka.is_input(topic)


@pytest.mark.parametrize("null", ["0001-01-01T00:00:00Z", "1601-01-01T00:00:00Z"])
def test_opc_ua_in_its_wrapper_with_a_null_time(null):
    message = {"ResultMetaData": {"ResultEvaluation": 2, "CreationTime": null}, "ResultContent": [1]}
    assert events_of([message], recipe("opcua").input, keys=[b"m"]) == [{"machine": "m", "result": "fail"}]


def panel(name, result):
    body = {"InspectedUnits": [], "InspectedPanel": {"UnitIdentifier": name, "OverallResult": result}}
    return {"MessageName": "CFX.Production.TestAndInspection.UnitsInspected", "Source": "m", "MessageBody": body}


def test_ipc_cfx_panels_alone_gzipped_and_in_lists():
    listed = [panel("b", "Passed"), panel("x", "Error"), panel("y", "Skipped"), panel("c", "Failed")]
    messages = [
        panel("a", "Failed"),
        gzip.compress(json.dumps(listed).encode()),
        b"\x1f\x8bcut",
        [panel("d", "Passed")],
    ]
    parsed = parse(messages, recipe("ipc-cfx").input)
    found = [(event["part"], event["result"]) for event in written(parsed.events)]
    assert found == [("a/1", "fail"), ("b/1", "pass"), ("c/1", "fail"), ("d/1", "pass")]
    assert parsed.events.position.tolist() == [0, 1, 1, 3]
    assert (reasons(parsed), parsed.skipped) == ({1: "bad_result", 2: "not_json"}, 1)


def test_the_limits_hold_for_what_is_unpacked():
    good = {"machine": "m", "result": "ok"}
    messages = [gzip.compress(b" " * 10**6), [1] * 10_001, *[[good] * 1500] * 3, None]
    parsed = parse(messages, "unpack = true\nlargest_message = 60_000")
    assert (len(parsed.events), reasons(parsed)) == (4500, {0: "too_large", 1: "too_large", 5: "no_value"})


def test_debezium_times_by_the_wall_clock():
    text = (RECIPES / "debezium.toml").read_text().replace('"UTC"', '"Europe/Berlin"')
    row = {"machine": "m", "result": "OK", "inspected_at": (1798876800 + 3600) * 1000}
    assert events_of([{"op": "c", "after": row}], config.loads(text).input)[0]["time"] == AT_EIGHT
