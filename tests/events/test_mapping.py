import msgspec
import pyarrow as pa
import pytest

from monitor.events.limits import MOST_EVENTS
from monitor.events.messages import MessageParser
from monitor.events.native import HEADER
from tests.events.parsing import events_of, mapping, parse, reasons, written

PASS = {"machine": "m", "result": "pass"}


def test_nested_fields_list_positions_and_keys_with_dots():
    how = "machine = 'where.names[1]'\nvalue = 'data.dia\\.mm'"
    parsed = parse([{"where": {"names": ["site", "m"]}, "data": {"dia.mm": 2.5}}, {"where": None}, {"where": 3}], how)
    assert written(parsed.events) == [{"machine": "m", "value": 2.5}]
    assert reasons(parsed) == {1: "missing_field", 2: "wrong_shape"}


def test_the_key_a_header_the_topic_and_a_constant():
    how = """
        machine = { key = true }
        product = { header = "recipe" }
        stream = { topic = true, pattern = 'cavity-(\\d+)' }
        characteristic = { const = "flash" }
    """
    headers = [[("recipe", b"old"), ("recipe", b"hinge")], (), ()]
    parsed = parse([{"result": "ok"}] * 3, how, topic="mould.cavity-12", keys=[b"m", None, b"\xff"], headers=headers)
    assert written(parsed.events) == [{**PASS, "characteristic": "flash", "stream": "12", "product": "hinge"}]
    assert reasons(parsed) == {1: "missing_field", 2: "bad_name"}


def test_a_field_of_a_json_key():
    keys = [b"not json", b'{"station": 7}', None]
    parsed = parse([{"result": "ok"}] * 3, "machine = { key = 'station' }", keys=keys)
    assert written(parsed.events) == [{**PASS, "machine": "7"}]
    assert reasons(parsed) == {0: "missing_field", 2: "missing_field"}


def test_keys_and_headers_are_asked_for_only_when_needed():
    needs = [MessageParser(mapping(how)) for how in ("", "machine = 'x'", "id = ['a', { key = true }]")]
    assert [(p.needs_keys, p.needs_headers) for p in needs] == [(False, False), (False, True), (True, True)]


def test_a_joined_value_is_absent_if_a_part_is():
    events = events_of([{**PASS, "panel": "P", "slot": 2}, {**PASS, "panel": "P"}], "id = ['panel', 'slot']")
    assert events == [{**PASS, "id": "P/2"}, PASS]


def test_the_first_that_is_there_then_the_default():
    messages = [{**PASS, "a": "x", "b": 1}, {**PASS, "a": " ", "b": 2}, PASS]
    events = events_of(messages, "stream = { first = ['a', 'b'], default = 'none' }")
    assert [event["stream"] for event in events] == ["x", "2", "none"]


def test_lists_within_lists_give_an_event_for_each_innermost_item():
    how = "part = 'units[].sn'\ncharacteristic = 'units[].tests[].name'\nvalue = 'units[].tests[].x'"
    units = [{"sn": "A", "tests": [{"name": "p", "x": 1}, {"name": "q", "x": 2}]}, {"sn": "B", "tests": [{"x": 3}]}]
    parsed = parse([{"machine": "e", "units": []}, {"machine": "m", "units": units}], how)
    found = [(e["machine"], e["part"], e.get("characteristic"), e["value"]) for e in written(parsed.events)]
    assert found == [("m", "A", "p", 1), ("m", "A", "q", 2), ("m", "B", None, 3)]
    assert parsed.events.position.tolist() == [1, 1, 1]
    assert reasons(parsed) == {0: "missing_field"}


def test_a_message_that_is_a_list():
    assert events_of([[PASS, PASS]], "machine = '[].machine'\nresult = '[].result'") == [PASS, PASS]


def test_too_many_units_in_one_message():
    lists = [[["ok"] * (MOST_EVENTS + 1)], [["ok"] * MOST_EVENTS] * 2, [["ok"] * MOST_EVENTS]]
    parsed = parse([{"machine": "m", "r": items} for items in lists], "result = 'r[][]'")
    assert (reasons(parsed), len(parsed.events)) == ({0: "too_large", 1: "too_large"}, MOST_EVENTS)


def test_only_the_listed_results_count():
    how = "result = { field = 'r', pass = [0, false], fail = ['1', 'N'] }"
    parsed = parse([{"machine": "m", "r": r} for r in (0, "0.0", False, "1E+00", "n", "ok", 2)], how)
    assert parsed.events.outcome.tolist() == [0, 0, 0, 1, 1]
    assert reasons(parsed) == {5: "bad_result", 6: "bad_result"}


@pytest.mark.parametrize(
    ("how", "fields"),
    [
        ("good = 'g'\ndefective = 's'", {"g": 44, "s": 6}),
        ("good = 'g'\ninspected = 'n'", {"g": 44, "n": 50, "defective": 99}),
        ("good = 'g'", {"g": 44, "inspected": 50}),
        ("defective = 's'", {"s": 6, "inspected": 50}),
        ("fraction = 'f'\ninspected = { const = 50 }", {"f": 0.12}),
    ],
)
def test_ways_to_count(how, fields):
    assert events_of([{"machine": "m", **fields}], how) == [{"machine": "m", "inspected": 50, "defective": 6}]


def test_more_good_parts_than_were_inspected():
    assert reasons(parse([{"machine": "m", "g": 6, "inspected": 5}], "good = 'g'")) == {0: "bad_count"}


def test_running_counters_are_marked_as_such():
    events = events_of([{"machine": "m", "g": 1, "s": 0}], "good = 'g'\ndefective = 's'\ntotals = true")
    assert events == [{"machine": "m", "inspected": 1, "defective": 0, "totals": True, "good_counter": True}]


@pytest.mark.parametrize("how", ["values = ['a', 'b']", "values = { a = 'a', b = { field = 'b' } }"])
def test_one_field_for_each_characteristic(how):
    events = events_of([{"machine": "m", "a": 1, "b": 2}, {"machine": "m", "b": 3}, {"machine": "m", "a": 4}], how)
    assert [(e["characteristic"], e["value"]) for e in events] == [("a", 1), ("b", 2), ("b", 3), ("a", 4)]


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ("format = '%d/%m/%Y %H:%M', zone = 'Europe/Berlin'", "01/07/2027 14:30"),
        ("format = ['%Y%m%d', '%d.%m.%y %H:%M:%S.%f']", "01.07.27 12:30:00.0"),
        ("format = '%m/%d/%Y %I:%M %p %z'", "07/01/2027 08:30 AM -0400"),
        ("zone = 'America/New_York'", "2027-07-01 08:30:00"),
        ("zone = 'America/New_York'", "2027-07-01T12:30:00Z"),
        ("unit = 's'", 1814445000),
        ("unit = 'ms'", "1814445000000"),
        ("unit = 'us'", 1814445000 * 10**6),
        ("unit = 'ns'", 1814445000 * 10**9),
        ("unit = 'excel', zone = 'Europe/London'", 46569.5625),
    ],
)
def test_formats_zones_and_units(settings, value):
    assert events_of([{**PASS, "time": value}], f"time = {{ {settings} }}")[0]["time"] == "2027-07-01T12:30:00Z"


def test_a_fraction_of_a_second_means_what_it_does_in_python():
    [event] = events_of([{**PASS, "time": "1.7.2027 12:30:00.25"}], "time.format = '%d.%m.%Y %H:%M:%S.%f'")
    assert event["time"] == "2027-07-01T12:30:00.250000Z"


def test_no_part_is_lost_when_the_clocks_change():
    messages = [{**PASS, "time": time} for time in ("2027-03-28 02:30:00", "2027-10-31 02:30:00")]
    times = [event["time"] for event in events_of(messages, "time.zone = 'Europe/Berlin'")]
    assert times == ["2027-03-28T01:00:00Z", "2027-10-31T00:30:00Z"]


def test_filters_skip_before_anything_is_checked():
    how = "only = [{ field = 'type', is = 'result' }]\nskip = [{ field = 'test', is = true }]\ntombstones = 'skip'"
    wanted = {**PASS, "type": "Result"}
    parsed = parse([{"type": "heartbeat"}, {**wanted, "test": True}, None, wanted, PASS], how)
    assert (written(parsed.events), parsed.skipped, reasons(parsed)) == ([PASS], 3, {4: "missing_field"})


def test_a_field_with_another_meaning_loses_its_native_one():
    message = {"id": "m", "part": "hinge", "verdict": "ok", "value": "x", "action": "insert"}
    how = "machine = 'id'\nproduct = 'part'\nresult = 'verdict'\naction = false"
    assert events_of([message], how) == [{**PASS, "product": "hinge"}]


def test_our_own_messages_are_native_under_any_mapping():
    theirs, ours = {"station": "s", "result": "nok", "id": "1"}, {"machine": "m", "action": "reset", "reason": "r"}
    headers = [(), [HEADER], [HEADER], [("other", b"")], ()]
    parsed = parse([theirs, ours, theirs, theirs, PASS], "machine = 'station'", headers=headers)
    failure = {"machine": "s", "result": "fail", "id": "1"}
    assert written(parsed.events) == [failure, ours, failure]
    assert parsed.events.position.tolist() == [0, 1, 3]
    assert reasons(parsed) == {2: "missing_field", 4: "missing_field"}


@pytest.mark.parametrize(
    ("how", "mend"),
    [
        ("machine = { field = 'a', const = 'b' }", "keep one"),
        ("machine = false", "machine is needed"),
        ("machine = ''", "names no field"),
        ("machine = { pattern = '(' }", "regular expression"),
        ("machine = { pattern = 'a' }", "exactly one"),
        ("machine = { first = [{ default = 1 }] }", "each item"),
        ("machine = 'a'\nstream = 'a.b'", "cannot both"),
        ("machine = 'a[].m'\nresult = 'b[].r'", "different lists"),
        ("machine = { key = 'a[]' }", "list"),
        ("result = { pass = [1] }", "both pass and fail"),
        ("result = { pass = [1], fail = ['1.0'] }", "under both"),
        ("time = { zone = 'Mars/Olympus' }", "Europe/Berlin"),
        ("time = { format = 'DD/MM/YYYY' }", "%d/%m/%Y"),
        ("time = { format = '%H:%M' }", "%d/%m/%Y"),
        ("time = { format = '%Y-%M-%d' }", "%d/%m/%Y"),
        ("inspected = 'a'\ngood = 'b'\ndefective = 'c'", "give two"),
        ("result = 'r'\ntotals = true", "counters"),
        ("values = []", "empty"),
        ("values = 'v'\npart = 'units[].sn'", "inside the list"),
        ("values = { const = 1 }", "Expected"),
        ("only = [{ field = 'op' }]", "is = "),
        ("unwrap = 'payload'\nmachine = 'payload.m'", "unwrap"),
        ("file.encoding = 'klingon'", "cp1252"),
        ("file.separator = ';;'", "one character"),
    ],
)
def test_a_mapping_that_makes_no_sense_is_refused_with_the_mend(how, mend):
    with pytest.raises(msgspec.ValidationError, match=mend):
        mapping(how)


def test_keys_may_come_as_an_array_and_only_the_headers_in_use_are_wanted():
    how = "machine = { key = 'm' }\nlot = { key = true }\npart = { header = 'sn' }"
    keys = [b'{"m":"a"}', None, b'{"m":"b"}']
    listed, packed = (
        parse([{"result": "ok"}] * 3, how, keys=some) for some in (keys, pa.array(keys, pa.large_binary()))
    )
    assert (written(packed.events), reasons(packed)) == (written(listed.events), {1: "missing_field"})
    assert [MessageParser(mapping(one)).header_names for one in (how, "")] == [{"sn", HEADER[0]}, set()]


def test_framed_values_and_keys_go_through_the_schema_registry(monkeypatch):
    monkeypatch.setattr(
        "monitor.events.codecs.registry.Registry.fetch", lambda _, id: ("JSON", []) if id == 1 else None
    )
    known, unknown = b"\0\0\0\0\1", b"\0\0\0\0\2"
    values = [known + b'{"result":"ok"}', unknown + b"{}", known + b'{"result":"ok"}', None]
    keys = [known + b'{"m":"a"}', b'{"m":"a"}', unknown + b"{}", None]
    how = "machine = { key = 'm' }\ntombstones = 'skip'\n"
    parsed = parse(values, how + "schema_registry.url = 'http://127.0.0.1:1'", keys=keys)
    assert written(parsed.events) == [{"machine": "a", "result": "pass"}]
    assert (reasons(parsed), parsed.skipped) == ({1: "unknown_schema", 2: "unknown_schema"}, 1)
    assert "[schema_registry] url" in parse(values, how, keys=keys).refused[0].detail
