"""Factors, defect codes, what people add to actions, limits, subgroups, detection limits and patterns."""

import msgspec
import pytest

from monitor.core.kinds import Kind
from monitor.events.limits import MOST_FACTOR_NAMES, MOST_FACTORS
from monitor.events.messages import MessageParser
from tests.events.parsing import batch, events_of, mapping, parse, reasons, written

FAILED = {"machine": "m", "result": "fail"}
READING = {"machine": "m", "value": 10.0}
NATIVE = [
    FAILED | {"defect": "short shot", "factors": {"cavity": "3", "resin_lot": "R-17"}},
    READING | {"lsl": 9.95, "usl": 10.05, "nominal": 10.0},
    READING | {"usl": 0.0},
    {"machine": "m", "value": "<0.01"},
    {"machine": "m", "sample_size": 5, "sample_mean": 10.01, "sample_sd": 0.02, "lsl": 9.0},
    {"machine": "m", "sample_size": 5, "sample_mean": 10.01},
    {"machine": "m", "inspected": -5, "defective": 70, "totals": True, "good_counter": True},
    {"machine": "m", "action": "acknowledge", "incident": "i-1", "by": "QE 4", "cause": "false alarm"},
    {"machine": "m", "action": "note", "reason": "x" * 1000},
    {"machine": "m", "action": "rebase"},
]


def test_each_field_is_written_as_it_was_read():
    assert events_of(NATIVE) == NATIVE
    assert [events_of([event])[0] for event in NATIVE] == NATIVE


def test_the_form_in_which_the_core_gets_them():
    events = parse(NATIVE).events
    assert (events.extra("factor:cavity", 0), events.extra("factor:cavity", 1)) == ("3", None)
    assert (events.outcome[3], events.extra("below", 3), events.extra("below", 1)) == (0.01, True, None)
    assert (events.kind[4], events.amount[4], events.outcome[4]) == (Kind.SUBGROUP, 5, 10.01)


@pytest.mark.parametrize("value", [b"{}", b"[1]", b'"a\\u0001"', b"1e999", b'"\xff"', b'"%s"' % (b"x" * 5000)], ids=len)
@pytest.mark.parametrize(
    "field", ["defect", "factors", "by", "incident", "lsl", "nominal", "sample_mean", "sample_size"]
)
def test_a_field_that_means_something_else_costs_no_event(field, value):
    message = b'{"machine": "m", "value": 10, "%s": %s}' % (field.encode(), value)
    assert events_of([READING, message, READING]) == [READING] * 3


@pytest.mark.parametrize(("key", "reason"), [("defect", "bad_name"), ("factors", "bad_name"), ("lsl", "bad_value")])
def test_a_named_field_that_is_unusable_is_reported_and_the_event_counts(key, reason):
    parsed = parse([READING | {key: [1]}], f"{key} = '{key}'")
    assert (written(parsed.events), reasons(parsed)) == ([READING], {0: reason})


def test_a_sample_size_beside_counts_and_a_person_beside_a_result_are_not_read():
    counted = {"machine": "m", "inspected": 9, "defective": 1}
    assert events_of([counted | {"sample_size": 0, "sample_mean": 2, "by": "QE 4", "usl": 3}]) == [counted]


@pytest.mark.parametrize("how", ["['cavity', 'lot']", "{ cavity = 'cavity', lot = {} }", "['^cav', 'lot']"])
def test_factors_from_fields_which_keep_their_own_meaning(how):
    [event] = events_of([FAILED | {"cavity": 3.0, "lot": "L"}], f"factors = {how}")
    assert event == FAILED | {"lot": "L", "factors": {"cavity": "3", "lot": "L"}}


def test_a_messages_factors_hold_for_each_of_its_units():
    messages = [
        {"machine": "m", "u": [{"r": "ok"}] * units, "factors": factors}
        for units, factors in ((2, {"a": 1, "b": 2}), (1, None), (3, {"b": 3}))
    ]
    found = [event.get("factors") for event in events_of(messages, "result = 'u[].r'")]
    assert found == [{"a": "1", "b": "2"}] * 2 + [None] + [{"b": "3"}] * 3


def test_factors_are_read_alike_whatever_came_before():
    odd = [{'a"b': 1}, dict.fromkeys("abcdefghijklmnopqrst", 1), "text"]
    usual = [{"a": 1}, {"a": 2}, None, {}, {"b": "x", "a": 1.5}, {"b": [1], "c": True}, {"a": 3}]
    for last in odd:
        parser, messages = MessageParser(mapping()), [FAILED | {"factors": some} for some in [*usual, last, *usual]]
        for some in (messages[:2], messages[:7], messages[:7], messages, messages):
            assert written(parser.parse(batch(some)).events) == [events_of([one])[0] for one in some]


def test_the_limit_on_an_events_factors():
    messages = [FAILED | {"factors": dict.fromkeys(map(str, range(MOST_FACTORS + more)), 1)} for more in (0, 1)]
    parsed = parse(messages, "factors = 'factors'")
    assert [len(event.get("factors", ())) for event in written(parsed.events)] == [MOST_FACTORS, 0]
    assert reasons(parsed) == {1: "too_large"}


def test_names_that_never_come_again_do_not_crowd_out_a_real_factor():
    events = parse(
        [FAILED | {"factors": {f"junk{at}": 1} | ({"cavity": 2} if at > 500 else {})} for at in range(600)]
    ).events
    assert (len(events.extras), events.extra("factor:cavity", 599)) == (MOST_FACTOR_NAMES, "2")


@pytest.mark.parametrize(("key", "lower"), [("lower_tolerance", -0.4), ("minus_tolerance", 0.4)])
def test_tolerances_are_added_to_the_nominal_as_decimals(key, lower):
    how = f"upper_tolerance = 'up'\n{key} = 'down'"
    [event] = events_of([READING | {"nominal": 0.7, "up": 0.1, "down": lower}], how)
    assert (event["lsl"], event["usl"]) == (0.3, 0.8)


def test_tolerances_that_give_no_limits_are_reported():
    messages = [READING | {"nominal": 10, "up": 0.1, "down": 0.1}, READING | {"up": 0.1}]
    parsed = parse(messages, "upper_tolerance = 'up'\nlower_tolerance = 'down'")
    assert reasons(parsed) == {0: "bad_value", 1: "missing_field"}
    assert "minus_tolerance" in parsed.refused[0].detail
    assert written(parsed.events) == [READING | {"nominal": 10}, READING]


def test_one_pair_of_limits_is_not_put_on_several_characteristics_unasked():
    message = {"machine": "m", "values": {"a": 1, "b": 2}, "usl": 1.5}
    assert [event.get("usl") for event in events_of([message])] == [None, None]
    assert [event.get("usl") for event in events_of([message], "usl = 'usl'")] == [1.5, 1.5]


@pytest.mark.parametrize("how", ["['x1', 'x2', 'x3']", r"'^x\d$'"])
def test_a_subgroup_in_a_row_is_readings_of_one_track_with_ids_of_their_own(how):
    message = {"machine": "m", "id": "s", "x1": 1, "x2": None, "x3": "<2", "xbar": 9}
    assert events_of([message], f"subgroup = {how}") == [
        {"machine": "m", "value": 1, "id": "s/x1"},
        {"machine": "m", "value": "<2.0", "id": "s/x3"},
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({}, "missing_field"), ({"sample_size": 0}, "bad_count"), ({"sample_size": 5, "sample_sd": -1}, "bad_value")],
)
def test_an_unusable_summary(fields, reason):
    assert reasons(parse([{"machine": "m", "sample_mean": 1} | fields])) == {0: reason}


def test_fields_chosen_by_pattern():
    messages = [{"payload": {"machine": "m", "dia_a": 1, "image": "x", "dia_b": 2}}, b"{", {"machine": "n", "dia_c": 3}]
    parsed = parse(messages, "unwrap = 'payload'\nvalues = ['^dia_(.+)', '^ma']")
    found = [(event["machine"], event["characteristic"], event["value"]) for event in written(parsed.events)]
    assert (found, reasons(parsed)) == ([("m", "a", 1), ("m", "b", 2), ("n", "c", 3)], {1: "not_json"})


def test_running_counters_may_be_negative_or_out_of_step_and_counts_may_not():
    messages = [{"machine": "m", "ok": -30_000, "scrap": 12}]
    how = "good = 'ok'\ndefective = 'scrap'\n"
    [event] = events_of(messages, how + "totals = true")
    assert event == {"machine": "m", "inspected": -29_988, "defective": 12, "totals": True, "good_counter": True}
    assert reasons(parse(messages, how)) == {0: "bad_count"}


@pytest.mark.parametrize(("cell", "events"), [("250.44 g", [250.44]), ("21°C", [21]), ("n/a", [])])
def test_the_setting_that_a_refusal_offers_reads_the_cell(cell, events):
    message = {"machine": "m", "weight": cell}
    [refusal] = parse([message], "value = 'weight'").refused
    offered = refusal.detail.split("[input] ")[1]
    assert repr(cell) in refusal.detail
    how = offered if offered.startswith("value") else f"value = 'weight'\n{offered}"
    assert [event["value"] for event in events_of([message], how)] == events


def test_names_that_look_the_same_are_one():
    names = ["press 7", "press\xa07", "\u200bpress 7\u200b ", "pre\xadss\u202f7"]
    assert parse([FAILED | {"machine": name} for name in names]).events.subjects == ["press 7"]


def test_a_zone_says_that_a_count_is_of_the_wall_clock():
    [event] = events_of([FAILED | {"time": 1782892800000}], "time.zone = 'Europe/Berlin'")
    assert event["time"] == "2026-07-01T06:00:00Z"


@pytest.mark.parametrize(
    "how",
    [
        "lot = { field = 'a', separator = '-' }",
        "lot = { const = 'a', default = 'b' }",
        "lot = { first = [{ const = 'a' }, 'b'] }",
        "time = { format = '%Y-%m-%d %H:%M%z', zone = 'Europe/Berlin' }",
        "result = 'r'\nlsl = 'low'",
        "upper_tolerance = 'up'\nnominal = false",
        "units = 'area'\ndefects = false",
        "machine = '[].m'\nresult = '[].r'\nunwrap = 'payload'",
    ],
)
def test_a_key_that_would_have_no_effect_is_an_error(how):
    with pytest.raises(msgspec.ValidationError, match="effect"):
        mapping(how)


def test_an_event_with_an_id_says_when_its_time_is_only_kafkas():
    messages = batch([FAILED | {"id": 1}, FAILED | {"id": 2, "time": "2027-01-02"}, FAILED])
    messages.timestamps[:] = 1_800_000_000_000_000
    assert MessageParser(mapping()).parse(messages).events.extras["untimed"].tolist() == [True, None, None]
