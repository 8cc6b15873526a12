"""Files sorted newest first or not at all, the hour that occurs twice, and saved Kafka messages."""

import base64
import datetime
import random
import zoneinfo

import pytest

from monitor.files import order
from tests.files.reading import read
from tests.files.test_forms import FORMS, as_csv, as_json

START = datetime.datetime(2026, 10, 24, 22)  # three hours before Berlin's clocks go back


def rows(count, minutes=1, machines="ab"):
    return [
        {"machine": machine, "value": at, "time": f"{START + datetime.timedelta(minutes=minutes * at):%FT%T}Z"}
        for at in range(count)
        for machine in machines
    ]


@pytest.mark.parametrize("form", FORMS)
def test_newest_first_gives_what_oldest_first_does(save, small_blocks, monkeypatch, form):
    monkeypatch.setattr(order, "_HELD_IN_MEMORY", 1000)
    found = read(save(form(rows(200)[::-1])))
    assert (found.events, len(found.notes)) == (rows(200), 1)
    assert found.lines == sorted(found.lines, reverse=True)


def test_the_readings_of_one_row_keep_their_order(save):
    found = read(save("machine,time,x1,x2\nm,2027-01-02,3,4\nm,2027-01-01,1,2\n"), "subgroup = ['x1', 'x2']")
    assert [event["value"] for event in found.events] == [1, 2, 3, 4]


def test_dates_alone_settle_the_order_however_late_they_change(save, small_blocks):
    days = [{"machine": "m", "value": at, "time": f"2027-01-0{1 + at // 300}"} for at in range(600)]
    for ordered in (days, days[::-1]):
        assert [event["value"] for event in read(save(as_csv(ordered))).events] == list(range(600))


def test_one_machine_after_another_and_a_few_late_rows_are_no_disorder(save):
    late = rows(300, machines="a") + rows(300, machines="b")
    late[0], late[1], late[50], late[53] = late[1], late[0], late[53], late[50]
    found = read(save(as_csv(late)))
    assert (found.events, found.notes) == (late, [])


@pytest.mark.parametrize("mix", [lambda some: some[300:] + some[:300], lambda some: random.Random(1).sample(some, 600)])
def test_other_disorder_is_reported_and_left_as_it_is(save, small_blocks, mix):
    found = read(save(as_csv(mix(rows(300)))))
    assert found.events == mix(rows(300))
    assert ["not in order of time" in note for note in found.notes] == [True]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("minutes", [1, 25, 50])
def test_rows_in_order_settle_the_repeated_hour(save, small_blocks, direction, minutes):
    truth, berlin = rows(20 + 360 // minutes, minutes), zoneinfo.ZoneInfo("Europe/Berlin")
    local = [
        row | {"time": f"{datetime.datetime.fromisoformat(row['time']).astimezone(berlin):%F %T}"} for row in truth
    ]
    assert read(save(as_csv(local[::direction])), "time.zone = 'Europe/Berlin'").events == truth


def test_a_row_logged_a_minute_late_in_that_hour_stays_in_it(save):
    text = "machine,value,time\n" + "".join(f"m,1,2026-10-25 02:{minute}\n" for minute in (10, 12, 11, 13))
    assert [event["time"][11:13] for event in read(save(text), "time.zone = 'Europe/Berlin'").events] == ["00"] * 4


def test_saved_messages_are_read_with_their_keys_headers_topics_and_timestamps(save):
    saved = {"topic": "a", "partition": 0, "offset": 7, "ts": 1798876800000, "key": "m", "headers": ["lot", "L"]}
    lines = [
        saved | {"payload": '{"r": "ok"}'},
        saved | {"topic": "b", "payload_base64": base64.b64encode(b'{"r": "nok"}').decode(), "headers": None},
        saved | {"payload": '{"machine": "n", "value": 1}', "headers": ["line-monitor", "native"]},
        saved | {"payload": None},
        {"r": "ok"},
    ]
    how = "machine = [{ topic = true }, { key = true }]\nlot = { header = 'lot' }\nresult = 'r'"
    found, time = read(save(as_json(lines)), how), {"time": "2027-01-02T08:00:00Z"}
    assert found.events == [
        {"machine": "a/m", "result": "pass", "lot": "L"} | time,
        {"machine": "b/m", "result": "fail"} | time,
        {"machine": "n", "value": 1} | time,
    ]
    assert (found.lines, found.refused) == ([1, 2, 3], {4: "no_value", 5: "wrong_shape"})
