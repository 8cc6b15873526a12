"""Incidents, their statistics, and the parts to hold."""

import csv
import io

import polars as pl
import pytest
from msgspec.structs import replace

from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.history import HistoryError, Period, export, queries
from tests.history.site import PRESS, action, at, events, profiles, results


def serials(first, last):
    return [f"SN-{n}" for n in range(first, last + 1)]


def by_person(alarm, kind, second, **fields):
    time = at(second).isoformat()
    return replace(alarm, id=f"{kind}-{second}", kind=kind, time=time, received=time, **fields)


def test_the_story_of_an_incident(site):
    alarm = site.feed(events(results(500, 60))).decisions[0]
    site.take(
        decisions=[by_person(alarm, "acknowledged", 600, by="ann"), by_person(alarm, "acknowledged", 601, by="bo")]
    )
    site.feed(action(Kind.RESET, 700, reason="new die"), events(results(2000), 701))
    site.take(decisions=[by_person(alarm, "noted", 9000, by="bo", cause="tool wear", reason="it was cracked")])
    site.store.flush()
    (incident,) = site.history.incidents()
    assert (incident.id, incident.track, incident.open, incident.severity) == (alarm.id, PRESS, False, 2)
    assert (incident.acknowledged_by, incident.acknowledged_at) == ("ann", at(600))
    assert (incident.seconds_to_acknowledge, incident.seconds_to_repair) == (600 - alarm.events, 700 - alarm.events)
    assert (incident.ended_by, incident.action, incident.confirmed) == ("reset", "new die", True)
    assert [(note.by, note.text, note.at) for note in incident.notes] == [("bo", "it was cracked", at(9000))]
    kinds = [decision["kind"] for decision in site.history.story(alarm.id)]
    assert kinds[-5:] == ["acknowledged", "acknowledged", "reset", "confirmed", "noted"]


def test_a_routine_reset_confirms_no_incident_that_the_data_ended(site):
    site.feed(
        events(results(500, 30)), events(results(3000), 531), action(Kind.RESET, 4000), events(results(2000), 4001)
    )
    (incident,) = site.history.incidents()
    assert site.decisions[-1].kind == "confirmed"
    assert (incident.ended_by, incident.confirmed) == ("verdict", False)


def test_an_incident_of_an_abandoned_group_ends_with_the_tracks_next_reset(site):
    site.feed(events(results(500, 60))).start_group("log-2")
    site.feed(events(results(1000), 1001))
    assert [incident.open for incident in site.history.incidents()] == [True]
    (incident,) = site.feed(action(Kind.RESET, 2001)).history.incidents()
    assert (incident.ended_by, incident.seconds_to_repair, site.history.tracks()["severity"][0]) == (
        "superseded",
        None,
        0,
    )
    assert site.history.hold(incident).parts["part"].to_list() == serials(incident.since_part, 560)


def test_statistics_count_causes_and_the_budget(site):
    site.start_group("log-1", false_alarm_every=10_000)
    for n, cause in enumerate(["wear", "false alarm", "wear", None]):
        alarm = site.feed(events(results(440, 60), 1000 * n + 1)).decisions[-1]
        site.take(decisions=[by_person(alarm, "noted", 1000 * n + 600, cause=cause)])
        site.feed(action(Kind.RESET, 1000 * n + 700))
    statistics = site.history.statistics()
    assert (statistics.causes, statistics.without_cause) == ([("wear", 2), ("false alarm", 1)], 1)
    assert (statistics.false_alarms, statistics.false_alarms_allowed) == (1, pytest.approx(2000 / 10_000))
    assert (statistics.to_acknowledge, statistics.to_repair.count) == (None, 4)
    for scope in (None, "press"):
        later = site.history.statistics(scope, Period(since=at(2251)))
        assert (later.incidents, later.false_alarms_allowed) == (2, pytest.approx(750 / 10_000))


def test_the_hold_list_runs_from_the_first_suspect_part_to_the_end(site):
    alarm = site.feed(events(results(500, 60)), events(results(100), machine="other")).decisions[0]
    since = alarm.suspect.since_part
    assert site.history.hold(alarm.id).parts["part"].to_list() == serials(since, 560)
    site.feed(events(results(0, 60), 561), action(Kind.RESET, 621), events(results(50), 622))
    held = site.history.hold(alarm.id, limit=3)
    assert held.parts["part"].to_list() == serials(since, since + 2)
    assert (held.missing, held.rows, held.quantity) == (0, 621 - since, 621 - since)
    assert held.lots.rows()[-2:] == [("L-5", 100, at(500), at(599)), ("L-6", 21, at(600), at(620))]
    with pytest.raises(HistoryError, match="no incident"):
        site.history.hold("nothing")


def test_a_count_is_held_whole(site):
    alarm = site.feed(events([1] * 20 + [30] * 3, amount=100, part=None)).decisions[0]
    held = site.history.hold(alarm.id)
    assert (held.quantity, held.missing) == (2300 - alarm.suspect.since_part + 1, 0)


@pytest.mark.parametrize("restart", ["retire", "new group", "retire, with no times"])
def test_the_same_part_numbers_in_another_life_are_not_held(site, restart):
    times = {"time": None, "received": None} if "no times" in restart else {}
    site.feed(events(results(1000), **times))
    for first, outcomes in ((2001, results(500, 60)), (4001, results(1000))):
        if restart == "new group":
            site.start_group(f"log-{first}")
        else:
            site.feed(action(Kind.RETIRE, first - 1, **times))
        site.feed(events(outcomes, first, **times))
    (incident,) = site.history.incidents()
    assert site.history.hold(incident).parts["part"].to_list() == serials(2000 + incident.since_part, 2560)


@pytest.mark.parametrize("in_one_file", [False, True])
def test_a_hold_list_goes_on_when_the_profile_is_renamed(site, in_one_file):
    site.take(*site.judge(events(results(500, 60))))
    if not in_one_file:
        site.store.flush()
    site.plant.configure(profiles("renamed"), site.plant.max_tracks)
    site.feed(events(results(0, 30), 561))
    (incident,) = site.history.incidents()
    assert site.history.hold(incident).parts["part"].to_list() == serials(incident.since_part, 590)
    assert site.history.tracks().select("profile", "incident").rows() == [("renamed", incident.id)]


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_suspect_parts_that_are_not_stored_are_counted(site, lost):
    site.feed(events(results(500)))
    for n, (first, size) in enumerate([(501, 3), (504, 57), (561, 30)]):
        records, decisions = site.judge(events(results(0, size), first))
        site.take([] if n == lost else records, decisions)
    site.feed(action(Kind.RESET, 600))
    (incident,) = site.history.incidents()
    held = site.history.hold(incident)
    assert held.missing == [3, 57, 30][lost]
    assert held.quantity + held.missing == 591 - incident.since_part


def test_a_hold_list_is_narrowed_to_a_cause_or_widened_to_the_plant(site):
    def resin(size):
        return {"factor:resin": ["A", "B"] * (size // 2)}

    twice = Events.join([events(results(10), machine="oven", characteristic=name, **resin(10)) for name in "xy"])
    (alarm, *_) = site.feed(events(results(500, 60), **resin(560)), twice).decisions
    is_b, since = pl.col("factor:resin") == "B", alarm.suspect.since_part
    assert site.history.hold(alarm.id, is_b).parts["part"].to_list() == serials(since + since % 2, 560)[::2]
    wide = site.history.sharing(is_b)
    assert wide.filter(machine="oven")["part"].to_list() == serials(2, 10)[::2]
    assert wide.filter(machine="press")["incident"].to_list() == [
        alarm.id if n >= since else None for n in range(2, 561, 2)
    ]


def test_a_list_that_would_fill_the_memory_is_refused(site, monkeypatch):
    monkeypatch.setattr(queries, "MOST_SHARING", 99)
    site.feed(events(results(300)))
    assert len(site.history.sharing(pl.col("lot") == "L-0")) == 99
    with pytest.raises(HistoryError, match="narrow it"):
        site.history.sharing(pl.col("lot") == "L-1")


def test_the_csv_is_the_same_in_pieces(site, monkeypatch):
    incidents = site.feed(events(results(500, 160))).history.incidents()
    whole = [b"".join(export.hold_csv(site.history, incidents, by_lot=by_lot)) for by_lot in (False, True)]
    monkeypatch.setattr(queries, "PIECE", 7)
    assert [b"".join(export.hold_csv(site.history, incidents, by_lot=by_lot)) for by_lot in (False, True)] == whole
    assert whole[0] == export.to_csv(export.hold_table(site.history.hold(incidents[0]).parts))
    assert whole[1].decode().endswith(",press,L-6,61,2027-01-01T00:10:00Z,2027-01-01T00:11:00Z\n")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "a;=1", "a\n=1", 'a;"=1'])
def test_text_cannot_become_a_formula(text):
    written = export.to_csv(pl.DataFrame({"part": [text, "A-1"], "result": [-1.5, 2.0]})).decode()
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if cell.lstrip()[:1] in tuple("=+-@")] in ([], ["-1.5"])
    assert written.endswith(",-1.5\nA-1,2\n")
