"""A change of configuration never ends an incident or decides a lot."""

import numpy as np
import pytest

from monitor.core import stored
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from tests.core.making import GAUGE, PRESS, WIDGETS, action, one, only, plant, profile, readings, verdicts

DAY = 86_400 * 10**6
LOTS = {"good": 0.01, "bad": 0.1, "lots": {"producer_risk": 0.05, "consumer_risk": 0.1}}


def changed(judge, *profiles):
    judge.configure(profiles, judge.max_tracks)
    return stored.load(stored.dump(judge))


def test_only_tracks_with_other_statistics_restart_and_only_at_their_next_event():
    def profiles(**changes):
        stated = {name: {"name": name, "machines": name, **PRESS} | changes.get(name, {}) for name in "abcde"}
        return [profile(**keys) for keys in stated.values()]

    judge = Plant(profiles())
    for name in "abcde":
        judge.apply(one(np.zeros(20), machine=name))
    new = profiles(
        a={"good": "1%", "silent_after": "5m", "alarm_db": 10},
        b={"good": None, "bad": None, **WIDGETS},
        c={"name": "renamed"},
        d={"machines": "nobody"},
    )
    assert [(c.machine, c.effect) for c in judge.preview(new)] == [
        ("b", "restarts"),
        ("c", "renamed"),
        ("d", "no_profile"),
    ]
    judge = changed(judge, *new)
    found = {status.machine: (status.profile, status.silent_after) for status in judge.status()}
    assert found == {name: (name, None) for name in "bde"} | {"a": ("a", 300), "c": ("renamed", None)}
    (reset,) = [d for name in "abce" for d in judge.apply(one(0, machine=name)).decisions]
    assert (reset.machine, reset.kind, reset.config) == ("b", "reset", new[1].fingerprint)
    assert "statistics changed" in reset.summary
    assert judge.apply(one(np.ones(15), machine="b")).decisions[-1].hypothesis == "broken"


@pytest.mark.parametrize(
    "wrong",
    [
        [],
        [profile(machines="typo", **PRESS)],
        [profile("other", **GAUGE)],
        [profile(**GAUGE)],
        [profile(good=0.01, bad=0.3), profile("in", machines="goods_in", **LOTS)],
        [profile("rest", **WIDGETS)],
    ],
)
def test_a_change_that_is_undone_leaves_everything_as_it_was(wrong):
    right = [profile("in", machines="goods-in", **LOTS), profile(**PRESS)]
    judge = Plant(right)
    judge.apply(one(np.ones(20)))
    judge.apply(one(np.zeros(5), machine="goods-in", lot="L1"))
    before = stored.dump(judge)
    assert stored.dump(changed(changed(judge, *wrong), *right)) == before


@pytest.mark.parametrize("name", ["p", "other"])
def test_an_incident_outlives_a_change_until_the_new_data_clear_it(name):
    judge = plant(**PRESS)
    (opened,) = judge.apply(one(60, amount=1000)).decisions
    judge = changed(judge, profile(name, good=0.01, bad=0.04))
    assert judge.apply(one(np.zeros(30))).decisions == []  # fresh evidence alone would say good at once
    assert (only(judge).profile, only(judge).verdict, only(judge).suspect_parts) == (name, "bad", 1030)
    (cleared,) = judge.apply(one(np.zeros(200))).decisions
    assert (cleared.verdict, cleared.previous, cleared.incident) == ("good", "bad", opened.id)
    assert 60 < cleared.parts - 1000 < 120


def test_a_fault_that_goes_on_after_a_change_stays_one_incident():
    judge = plant(**PRESS)
    (opened,) = judge.apply(one(60, amount=1000)).decisions
    judge = changed(judge, profile(hypotheses={"fine": {"rate": 0.01}, "poor": {"rate": 0.05, "onset": 1e-4}}))
    assert judge.apply(one([6] * 500, amount=100)).decisions == []
    assert (only(judge).verdict, only(judge).incident) == ("poor", opened.id)
    assert verdicts(judge.apply(one([1] * 10, amount=100)).decisions) == ["fine"]


@pytest.mark.parametrize("new", [PRESS, LOTS | {"good": 0.3, "bad": 0.6}], ids=["no lots", "another plan"])
def test_a_lot_finishes_under_the_plan_that_it_began_with(new):
    results = np.array([0] * 5 + [0, 0, 1] * 10)
    (wanted,) = plant(**LOTS).apply(one(results, lot="L1")).decisions
    judge = plant(**LOTS)
    judge.apply(one(results[:5], lot="L1"))
    judge = changed(judge, profile("new", **new))
    decisions = judge.apply(one(results[5:6], lot="L1")).decisions
    decisions += stored.load(stored.dump(judge)).apply(one(results[6:], lot="L1")).decisions
    (lot,) = [d for d in decisions if d.kind == "lot"]
    assert (lot.outcome, lot.inspected, lot.evidence_db) == ("reject", wanted.inspected, wanted.evidence_db)


def test_a_track_whose_events_go_to_another_keeps_its_incident_for_a_person_to_end():
    judge = Plant([profile("special", products="x", **PRESS), profile(**PRESS)])
    judge.apply(one(np.ones(20), product="x"))
    judge.apply(one(0, product="y"))
    assert [(c.profile, c.effect) for c in judge.preview([profile(**PRESS)])] == [("special", "replaced")]
    judge = changed(judge, profile(**PRESS))
    judge.apply(one(0, product="x"))
    assert {(s.profile, s.parts, s.verdict) for s in judge.status()} == {("special", 20, "broken"), ("p", 2, "good")}
    assert [d.previous for d in judge.apply(action(Kind.RESET)).decisions] == ["good", "broken"]


def test_a_profile_and_its_events_can_change_their_kind_together():
    judge = plant(**PRESS)
    judge.apply(one(0))
    judged = changed(judge, profile(**GAUGE)).apply(readings(10.0), trace=True)
    assert ([d.kind for d in judged.decisions], judged.applied) == (["retired"], 1)


def test_a_mistyped_retire_after_ends_no_incident():
    judge = plant(**PRESS, retire_after="90s")
    judge.apply(one(np.ones(20), received=DAY))
    assert judge.retire_idle(90 * DAY) == []
    assert [d.kind for d in judge.retire_idle(92 * DAY)] == ["retired"]


def test_ids_differ_when_a_key_is_used_again_and_events_have_no_time():
    judge, decisions = plant(**PRESS), []
    for _ in range(3):
        decisions += judge.apply(one(20, amount=100)).decisions + judge.apply(action(Kind.RETIRE)).decisions
        judge = stored.load(stored.dump(judge))
    decisions += judge.apply(one(20, amount=100, product="x")).decisions
    judge = changed(judge, profile("renamed", products="x", **PRESS), profile(**PRESS))
    decisions += judge.apply(one(20, amount=100, product="y")).decisions + judge.apply(action(Kind.RESET)).decisions
    assert len({decision.id for decision in decisions}) == len(decisions) == 10
