"""What people add to the record, and what alerts are told."""

import numpy as np

from monitor.core.events import Events
from monitor.core.kinds import Kind
from tests.core.making import GAUGE, PRESS, action, one, only, plant, readings, verdicts

MINUTE = 60 * 10**6


def test_an_acknowledgement_names_the_incident_and_ends_nothing():
    judge = plant(**PRESS)
    (opened,) = judge.apply(one(60, amount=1000)).decisions
    (decision,) = judge.apply(action(Kind.ACKNOWLEDGE, by="night shift", cause="tooling", reason="on it")).decisions
    assert (decision.kind, decision.incident, decision.by, decision.cause) == (
        "acknowledged",
        opened.id,
        "night shift",
        "tooling",
    )
    assert (only(judge).verdict, only(judge).acknowledged) == ("bad", True)
    judge.apply(action(Kind.RESET))
    assert "no open incident" in judge.apply(action(Kind.ACKNOWLEDGE)).unmatched[0].detail


def test_an_action_that_names_an_incident_leaves_the_others_alone():
    judge = plant(**PRESS)
    first, _ = (judge.apply(one(60, amount=1000, stream=stream)).decisions[0] for stream in ("", "b"))
    assert [d.incident for d in judge.apply(action(Kind.RESET, incident=first.id)).decisions] == [first.id]
    (second,) = judge.apply(one(60, amount=1000)).decisions
    assert judge.apply(action(Kind.RESET, incident=first.id)).decisions == []
    (note,) = judge.apply(action(Kind.NOTE, incident=first.id, reason="found later")).decisions
    assert note.incident == first.id != second.id
    assert [status.verdict for status in judge.status()] == ["bad", "bad"]


def test_a_note_needs_no_track_and_is_made_once():
    judge = plant(**PRESS)
    notes = judge.apply(one([0, 0, 0], kind=Kind.NOTE, id=list("aab"), incident="old", reason="scrapped")).decisions
    assert [(d.kind, d.incident, d.reason) for d in notes] == [("noted", "old", "scrapped")] * 2
    assert (notes[0].id != notes[1].id, len(judge)) == (True, 0)


def test_alerts_hear_of_an_incident_that_is_over_unless_it_was_backfill():
    events = one([1] * 30 + [0] * 500, received=MINUTE)
    for backfill, when in ((False, 60), (True, 0)):
        judge = plant(**PRESS)
        decisions = judge.apply(events, backfill=np.full(530, backfill)).decisions
        status = only(judge)
        assert (status.verdict, status.last_incident, status.last_incident_verdict) == (
            "good",
            decisions[0].id,
            "broken",
        )
        assert (status.opened_at, status.resurrected_at.get("broken", 0)) == (when, when)
        assert {decision.backfill for decision in decisions} == {backfill}


def test_a_suspect_range_starts_at_the_earliest_time_of_any_part_in_it():
    minutes = np.array([*range(400), *range(380, 392, 2)])
    (alarm, *_) = plant(**PRESS).apply(one([0] * 400 + [1] * 6, time=minutes * MINUTE)).decisions
    earliest = minutes[alarm.suspect.since_part - 1 : alarm.parts].min()
    assert alarm.suspect.since_time == f"1970-01-01T{earliest // 60:02}:{earliest % 60:02}:00Z"
    assert earliest <= 380 < alarm.suspect.since_part


def test_an_event_s_own_limits_take_the_place_of_the_profile_s():
    judge = plant(**GAUGE, usl=10.5)
    judged = judge.apply(readings([10.2, 10.6, 10.6, 9.9], usl=[10.1, 10.7, None, None], lsl=[None, None, None, 9.95]))
    found = [(d.value, d.lsl, d.usl) for d in judged.decisions if d.kind == "out_of_spec"]
    assert found == [(10.2, None, 10.1), (10.6, None, 10.5), (9.9, 9.95, 10.5)]


def test_a_subgroup_weighs_as_its_readings_do():
    values = np.random.default_rng(1).normal(10.06, 0.1, (6, 5))
    keys = GAUGE | {"wild": 0, "blind": False, "false_alarm_every": 1e12}
    singly, grouped = plant(**keys), plant(**keys)
    singly.apply(readings(values.ravel()))
    grouped.apply(one(values.mean(axis=1), kind=Kind.SUBGROUP, amount=5, sample_sd=values.std(axis=1, ddof=1)))
    assert only(grouped).parts == 30
    for name in ("good", "drifting"):  # they differ only in where a drift may climb
        assert abs(only(grouped).evidence_db[name] - only(singly).evidence_db[name]) < 0.5
    assert abs(only(grouped).log_z - only(singly).log_z) < 0.05


def test_subgroups_show_a_grown_spread_and_need_no_deviation():
    spread = one([10.0] * 4, kind=Kind.SUBGROUP, amount=5, sample_sd=0.3)
    assert verdicts(plant(**GAUGE).apply(spread).decisions) == ["bad"]
    judge = plant(**GAUGE)
    assert judge.apply(one([10.01, 9.98] * 50, kind=Kind.SUBGROUP, amount=5)).decisions == []
    assert verdicts(judge.apply(one([10.3] * 3, kind=Kind.SUBGROUP, amount=5)).decisions) == ["bad"]


def test_an_open_incident_is_told_once_that_its_events_are_refused():
    judge = plant(products="a", good=0.01, bad=0.03)
    refused = one([0, 0], product="b")
    judged = judge.apply(Events.join([refused, one([1] * 20, product="a"), refused, refused]))
    (noted,) = (decision for decision in judged.decisions if decision.kind == "noted")
    assert noted.reason == "no_profile" and noted.incident == judged.decisions[0].id and len(judged.refused) == 6
