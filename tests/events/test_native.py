import dataclasses
import gzip
import json

import numpy as np
import pytest

from monitor.core.events import NO_TIME
from monitor.core.kinds import Kind
from monitor.events.limits import DEEPEST_NESTING, LONGEST_NAME, LONGEST_TEXT, MOST_EVENTS
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser
from tests.events.parsing import batch, events_of, parse, reasons, written

GOOD = {"machine": "press-7", "result": "pass"}
EVERY_FORM = [
    {"machine": "press-7", "result": "fail", "time": "2027-01-02T08:00:00Z"},
    {"machine": "press-7", "inspected": 500, "defective": 6},
    {"machine": "press-7", "inspected": 9000, "defective": 61, "totals": True},
    {"machine": "loom-2", "defects": 14, "units": 9.5},
    {"machine": "lathe-3", "characteristic": "diameter", "value": 74.003},
    {"machine": "press-7", "action": "reset", "reason": "tool change"},
    {"machine": "press-7", "stream": "cavity 2", "action": "pause"},
    {"machine": "press-7", "action": "retire"},
    {"machine": "goods-in", "action": "close", "lot": "L1"},
    {**GOOD, "stream": "2", "product": "hinge", "lot": "L1", "lot_size": 80, "part": "SN1", "id": "e1"},
]


def test_each_form_becomes_its_columns():
    events = parse(EVERY_FORM).events
    kinds = ["COUNT", "COUNT", "TOTALS", "DEFECTS", "VALUE", "RESET", "PAUSE", "RETIRE", "CLOSE", "COUNT"]
    assert [Kind(kind).name for kind in events.kind] == kinds
    assert events.amount[:5].tolist() == [1, 500, 9000, 9.5, 1]
    assert events.outcome[:5].tolist() == [1, 6, 61, 14, 74.003]
    assert events.time[:2].tolist() == [1_798_876_800_000_000, NO_TIME]
    assert events.subjects[events.subject[-1]] == "press-7\x1f\x1f2\x1fhinge"
    assert [events.extra(key, -1) for key in ("lot", "lot_size", "part", "id")] == ["L1", 80, "SN1", "e1"]
    assert events.extra("id", 0) is None


def test_writing_events_gives_back_the_messages():
    assert events_of(EVERY_FORM) == EVERY_FORM


def test_offsets_and_timestamps_are_carried_and_stand_in_for_a_missing_time():
    messages = batch([b"{", {"machine": "m", "values": {"a": 1, "b": 2}}, EVERY_FORM[0]])
    messages = dataclasses.replace(messages, offsets=np.array([70, 71, 75]), timestamps=np.array([5, 6, 7]))
    events, refused, _ = MessageParser(Mapping()).parse(messages)
    assert events.position.tolist() == [71, 71, 75]
    assert events.received.tolist() == [6, 6, 7]
    assert events.time.tolist() == [6, 6, 1_798_876_800_000_000]
    assert [refusal.at for refusal in refused] == [0]


def test_a_broken_gauge_is_reported_and_the_other_readings_count():
    parsed = parse([{"machine": "m", "values": {"a": 1.5, "b": "NaN", "c": None, "d": 2}}])
    assert [(event["characteristic"], event["value"]) for event in written(parsed.events)] == [("a", 1.5), ("d", 2)]
    assert reasons(parsed) == {0: "bad_value"}
    assert "'b'" in parsed.refused[0].detail


def test_a_result_beside_a_reading_gives_both():
    assert events_of([{**GOOD, "value": 3}]) == [GOOD, {"machine": "press-7", "value": 3}]


@pytest.mark.parametrize(("word", "meaning"), [("OK", "pass"), (" Good ", "pass"), ("nOk", "fail"), ("BAD", "fail")])
def test_result_words_in_any_case(word, meaning):
    assert events_of([{"machine": "m", "result": word}])[0]["result"] == meaning


def test_names_keep_their_zeros_and_numbers_are_their_digits():
    events = parse([{**GOOD, "machine": name} for name in ("007", "7", 7, 7.0, " 7\0\0", "e\u0301", "\xe9")]).events
    assert [events.subjects[at] for at in events.subject] == ["007", "7", "7", "7", "7", "\xe9", "\xe9"]
    assert len(set(events.subjects)) == len(events.subjects)


@pytest.mark.parametrize(
    "time",
    [
        "2027-01-02T08:00:00.25Z",
        "2027-01-02T09:00:00.2500000+01:00",
        "2027-01-02 03:00:00.250-0500",
        "2027-01-02 09:00:00.25 +0100",
        "2027-01-02T08:00:00.250",
        " 2027-01-02t08:00:00.250z ",
        1798876800.25,
        1798876800250,
        "1798876800250000",
        1798876800250000000,
    ],
)
def test_ways_to_write_one_time(time):
    assert events_of([{**GOOD, "time": time}])[0]["time"] == "2027-01-02T08:00:00.250000Z"


def nested(depth):
    return b'{"machine":"m","result":"ok","x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


UNUSABLE = [
    (None, "no_value"),
    (b"null", "no_value"),
    (b"", "not_json"),
    (b'{"machine":"m","result":"ok"}{"machine":"m","result":"ok"}', "not_json"),
    (b'{"machine":"\xff","result":"ok"}', "not_json"),
    (b'{"machine":"m","value":NaN}', "not_json"),
    (b'{"machine":"m","value":1e999}', "wrong_shape"),
    ([GOOD], "wrong_shape"),
    ({"machine": "m", "values": [1]}, "wrong_shape"),
    (nested(DEEPEST_NESTING + 1), "too_deep"),
    (nested(100_000), "too_deep"),
    ({"machine": "m", "values": {str(i): 1 for i in range(MOST_EVENTS + 1)}}, "too_large"),
    ({"result": "ok"}, "missing_field"),
    ({**GOOD, "machine": " "}, "missing_field"),
    ({"machine": "m"}, "missing_field"),
    ({"machine": "m", "result": None}, "missing_field"),
    ({"machine": "m", "values": {}}, "missing_field"),
    ({"machine": "m", "inspected": 5}, "missing_field"),
    ({"machine": "m", "inspected": 5, "defective": ""}, "missing_field"),
    ({**GOOD, "machine": "m" * (LONGEST_NAME + 1)}, "bad_name"),
    ({**GOOD, "machine": "a\x1fb"}, "bad_name"),
    ({**GOOD, "stream": {"a": 1}}, "bad_name"),
    ({**GOOD, "id": "\x1b[2J"}, "bad_name"),
    ({"machine": "m", "values": {"": 1}}, "bad_name"),
    *(({**GOOD, "result": result}, "bad_result") for result in (0, 1, True, False, "1", "error", "n")),
    *(({**GOOD, "time": t}, "bad_time") for t in ("2027-02-30T00:00:00Z", "02/01/2027", "now", 5, True, "9999-01-01")),
    *(({"machine": "m", "inspected": 5, "defective": n}, "bad_count") for n in (-1, 6, 1.5, True, "x", "0x1")),
    ({"machine": "m", "inspected": 10**30, "defective": 1}, "bad_count"),
    ({"machine": "m", "defects": 1, "units": 0}, "bad_count"),
    ({**GOOD, "lot_size": 0}, "bad_count"),
    *(({"machine": "m", "value": v}, "bad_value") for v in ("NaN", "inf", 1e31, "1,5", "1_0", False, [1])),
    ({"machine": "m", "action": "explode"}, "bad_action"),
    ({**GOOD, "action": "reset"}, "conflict"),
    ({**GOOD, "inspected": 5, "defective": 1}, "conflict"),
]


@pytest.mark.parametrize(("message", "reason"), UNUSABLE, ids=lambda x: str(x)[:60])
def test_an_unusable_message_is_refused_alone_or_among_others(message, reason):
    alone, among = parse([message]), parse([*EVERY_FORM, message, *EVERY_FORM])
    assert (len(alone.events), reasons(alone)) == (0, {0: reason})
    assert reasons(among) == {len(EVERY_FORM): reason}
    assert written(among.events) == EVERY_FORM * 2
    assert alone.refused[0].detail.isprintable()
    assert len(alone.refused[0].detail) < 400


def test_what_is_just_within_the_limits_is_accepted():
    brackets_in_text = {**GOOD, "note": '\\"' + "[" * 1000}
    messages = [nested(DEEPEST_NESTING), brackets_in_text, {**GOOD, "machine": "\xe9" * LONGEST_NAME}]
    assert len(events_of([*messages, b'\xef\xbb\xbf{"machine":"m","result":"ok"}'])) == 4


def test_an_image_is_passed_over_up_to_the_largest_message():
    message = {**GOOD, "image": "A" * 3_000_000}
    assert events_of([message]) == [GOOD]
    assert reasons(parse([message, GOOD], "largest_message = 1_000_000")) == {0: "too_large"}


def test_a_reset_is_not_refused_for_the_form_of_its_reason():
    [event] = events_of([{"machine": "m", "action": "reset", "reason": "new\ntool " + "x" * 5000}])
    assert event["reason"] == ("new tool " + "x" * 5000)[:LONGEST_TEXT]


def test_a_field_is_read_however_late_it_first_comes():
    parser = MessageParser(Mapping())
    history = [GOOD, {**GOOD, "lot": None}, {**GOOD, "operator": "x"}, GOOD, {**GOOD, "lot": "L"}, *EVERY_FORM]
    events = [event for message in history for event in written(parser.parse(batch([message] * 2)).events)]
    assert events[::2] == events[1::2] == [GOOD] * 4 + history[4:]


def test_an_empty_batch():
    assert events_of([]) == []


def test_a_gzipped_message_is_read_like_any_other():
    plain = [json.dumps(GOOD | {"id": at}).encode() for at in range(3)]
    bomb = gzip.compress(b" " * 10_000_001)
    parsed = parse([gzip.compress(plain[0]), b"{", plain[1], bomb, gzip.compress(b"[{}]"), gzip.compress(plain[2])])
    assert written(parsed.events) == events_of(plain)
    assert parsed.events.position.tolist() == [0, 2, 5]
    assert reasons(parsed) == {1: "not_json", 3: "too_large", 4: "wrong_shape"}


@pytest.mark.parametrize("foreign", [["x"], ['a"b'], [f"x{at}" for at in range(40)]], ids=["few", "odd", "many"])
def test_foreign_fields_hide_none_of_ours(foreign):
    parser = MessageParser(Mapping())
    plain = [GOOD | {name: [at, None]} for at, name in enumerate(foreign * 2)]
    history = [*plain, plain[0] | {"lot": "L"}, *plain, plain[0] | {"part": "P"}]
    assert written(parser.parse(batch(history)).events) == [
        {k: v for k, v in one.items() if k not in foreign} for one in history
    ]
