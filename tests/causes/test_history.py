"""Explanations from stored events, judged by the real plant."""

import numpy as np
import polars as pl
import pytest

from monitor.causes import condition, differences, explain, periods, plant, text
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.history import HistoryError, Period

START = 1_798_761_600  # 2027-01-01
ROW = np.arange(4000)
CAVITY = ROW % 4
LATE = ROW >= 3000


def failures(rate):
    """Evenly spread at the rate of each row, so that no test rests on luck."""
    outcome = np.zeros(len(rate))
    for level in np.unique(rate):
        rows = np.flatnonzero(rate == level)
        outcome[rows] = (np.arange(len(rows)) * 0.6180339887 + 0.3) % 1 < level
    return outcome


def made(machine, outcome, delay=0, timed=True, factors=None, **columns):
    """One event a second."""
    second = np.arange(len(outcome)) + delay
    named = {f"factor:{name}": [str(value) for value in values] for name, values in (factors or {}).items()}
    times = {"time": (START + second) * 10**6} if timed else {}
    return Events.of([machine], outcome, position=second + 1, **times, **named, **columns)


def first_explained(history, machine="press"):
    return explain(history, history.incidents(machine)[-1])


def test_a_cavity_is_named_with_its_levels_its_picture_and_the_code_that_rose(recorded):
    faulty = LATE & (CAVITY == 2)
    outcome = failures(np.where(faulty, 0.3, 0.01))
    codes = np.where(outcome == 0, None, np.where(faulty, "flash", "scratch"))
    history = recorded(made("press", outcome, factors={"cavity": CAVITY, "side": ROW % 3}, defect=codes))
    answer = first_explained(history)
    best, since = answer.causes[0], answer.causes[0].since_part - 1 <= ROW
    assert (best.factor, best.value, best.pattern) == ("cavity", "2", "got worse")
    assert abs(best.since_part - 3001) < 60
    assert best.since_time.timestamp() == START + best.since_part - 1
    assert best.with_value.level == outcome[since & (CAVITY == 2)].mean()
    assert best.without_value.level == outcome[since & (CAVITY != 2)].mean()
    assert best.with_value_before.level == outcome[~since & (CAVITY == 2)].mean()
    assert [one.value for one in best.values] == ["2", "0", "1", "3"]
    assert best.series.with_value[-1] > 0.2 > 0.05 > max(best.series.without_value)
    assert answer.causes[-1].factor is None
    assert [(code.code, code.rose) for code in answer.defects] == [("flash", True), ("scratch", False)]
    assert answer.summary.startswith("The change goes with cavity 2")
    held = history.hold(answer.incident, condition(history, "cavity", "2")).parts
    assert set(held["factor:cavity"]) == {"2"}


@pytest.mark.parametrize("field", ["lot", "product"])
def test_lot_and_product_are_factors_without_being_named(recorded, field):
    mixed_in = LATE & (ROW % 2 == 0)
    outcome, names = failures(np.where(mixed_in, 0.15, 0.01)), np.where(mixed_in, "B", "A").tolist()
    events = made("press", outcome, lot=names)
    if field == "product":
        subjects = ["press\x1f\x1f\x1fA", "press\x1f\x1f\x1fB"]
        events = Events.of(subjects, outcome, subject=mixed_in, time=events.time)
    best = first_explained(recorded(events)).causes[0]
    assert (best.factor, best.value, best.pattern, best.since_part) == (field, "B", "new", 3001)


def test_factors_that_name_the_same_parts_are_said_to_share_the_evidence(recorded):
    outcome = failures(np.where(LATE & (CAVITY == 2), 0.3, 0.01))
    answer = first_explained(recorded(made("press", outcome, factors={"cavity": CAVITY, "gate": CAVITY + 10})))
    assert [(one.label, one.same_as) for one in answer.causes[:2]] == [
        ("cavity 2", ["gate 12"]),
        ("gate 12", ["cavity 2"]),
    ]
    assert answer.causes[0].probability == pytest.approx(0.5, abs=0.01)
    assert "cannot tell it from gate 12" in answer.summary


@pytest.mark.parametrize("timed", [True, False])
def test_an_earlier_station_is_a_factor_and_a_later_one_is_not(recorded, timed):
    serials = np.array([f"SN-{row}" for row in ROW], object)
    oven = ROW % 3

    def station(name, which, delay):
        return made(name, np.zeros(len(ROW)), delay, timed, part=serials).take(which)

    history = recorded(
        *(station(f"oven-{number}", oven == number, 0) for number in range(3)),
        made("press", failures(np.where(LATE & (oven == 1), 0.2, 0.01)), 50, timed, part=serials),
        station("packer-1", oven == 1, 100),
    )
    answer = first_explained(history)
    assert (answer.causes[0].factor, answer.causes[0].value) == ("upstream", "oven-1")
    assert answer.causes[0].evidence_db > 20
    assert {one.value for one in answer.causes[0].values} == {"oven-0", "oven-1", "oven-2"}
    held = history.hold(answer.incident, condition(history, "upstream", "oven-1")).parts
    assert {int(serial[3:]) % 3 for serial in held["part"]} == {1}


def test_a_placeholder_that_every_machine_sends_is_no_serial_number(recorded, monkeypatch):
    history = recorded(
        *(made(f"oven-{number}", np.zeros(5), part="none") for number in range(3)),
        made("press", failures(np.where(LATE, 0.1, 0.01)), 50, part=np.where(LATE, "none", ROW.astype(str)).tolist()),
    )
    assert first_explained(history).factors == ["upstream"]
    monkeypatch.setattr("monitor.causes.factors.MOST_STOPS", 2)
    assert first_explained(history).factors == []


def resin_press(machine, first, parts, rate, rows=4000, timed=True):
    lot = np.where(first > ROW, ROW // 1000, np.where(first + parts > ROW, 17, 18))[:rows]
    return made(machine, failures(np.where(lot == 17, rate, 0.01)), 0, timed, {"resin": lot})


@pytest.mark.parametrize("timed", [True, False])
def test_other_machines_settle_what_one_cannot_and_are_named_alarmed_or_not(recorded, timed):
    history = recorded(
        resin_press("press", 3000, 1000, 0.06, timed=timed),
        resin_press("press-2", 2000, 700, 0.06, timed=timed),
        resin_press("press-3", 2500, 60, 0.04, timed=timed),
        resin_press("press-4", 4000, 0, 0.01, timed=timed),
    )
    answers = [first_explained(history, machine) for machine in ("press", "press-2")]
    best = answers[0].causes[0]
    assert (best.label, best.shared) == ("resin 17", True)
    assert best.evidence_db > best.own_evidence_db + 10
    assert [(use.machine, bool(use.incident), use.with_value.parts) for use in best.others] == [
        ("press-2", True, 700),
        ("press-3", False, 60),
    ]
    assert text.together(answers) == [answers]


def test_in_a_large_plant_the_alarmed_are_named_but_not_picked_for_pooling(recorded, monkeypatch):
    monkeypatch.setattr(plant, "MOST_MACHINES", 1)
    history = recorded(
        resin_press("press", 3000, 1000, 0.06),
        *(resin_press(f"press-{number}", 2000, 1500, rate) for number, rate in enumerate((0.01, 0.01, 0.2))),
    )
    lot = next(one for one in first_explained(history).causes if one.label == "resin 17")
    assert ([use.machine for use in lot.others], lot.other_machines) == (["press-0", "press-2"], 3)
    assert lot.evidence_db < lot.own_evidence_db
    assert "1 more (not read)" in lot.summary


def test_a_lot_that_ran_well_elsewhere_loses_evidence(recorded):
    history = recorded(resin_press("press", 3000, 1000, 0.06), resin_press("press-2", 2000, 1500, 0.01))
    lot = next(one for one in first_explained(history).causes if one.label == "resin 17")
    assert lot.evidence_db < lot.own_evidence_db - 3
    assert not lot.shared


def test_a_lot_that_is_surely_bad_elsewhere_does_not_overrule_a_cavity_that_is_surely_bad_here(recorded):
    factors = {"cavity": CAVITY, "resin": np.where(LATE, 17, ROW // 1000)}
    here = made("press", failures(np.where(LATE & (CAVITY == 2), 0.1, 0.01)), factors=factors)
    history = recorded(here, resin_press("press-2", 2000, 1500, 0.3), resin_press("press-3", 1000, 1500, 0.3))
    best = first_explained(history).causes[0]
    assert best.label == "cavity 2"
    assert best.evidence_db > 10


def test_a_cavity_that_is_always_worse_on_other_presses_lends_no_evidence(recorded):
    history = recorded(
        made("press", failures(np.where(LATE & (CAVITY == 2), 0.15, 0.01)), factors={"cavity": CAVITY}),
        made("press-2", failures(np.where(CAVITY == 2, 0.035, 0.002)), factors={"cavity": CAVITY}),
    )
    best = first_explained(history).causes[0]
    assert (best.label, best.shared) == ("cavity 2", False)
    assert best.evidence_db < best.own_evidence_db + 1


def test_an_earlier_incident_does_not_pass_for_usual(recorded):
    row = np.arange(9000)
    faulty = (row % 4 == 2) & (((row >= 2000) & (row < 3000)) | (row >= 8000))
    history = recorded(made("press", failures(np.where(faulty, 0.3, 0.005)), factors={"cavity": row % 4}))
    second, _ = history.incidents("press")
    answer = explain(history, second)
    assert (answer.causes[0].label, answer.causes[0].pattern, answer.always_worse) == ("cavity 2", "got worse", [])
    assert answer.causes[0].with_value_before.level < 0.02


def test_a_spindle_whose_readings_moved(recorded):
    spindle = CAVITY[:600]
    readings = np.random.default_rng(0).normal(10, 0.1, 600) - 0.4 * (spindle == 1) * (ROW[:600] >= 400)
    best = first_explained(recorded(made("press", readings, kind=Kind.VALUE, factors={"spindle": spindle}))).causes[0]
    assert best.label == "spindle 1"
    assert (best.with_value.level, best.with_value.sd) == pytest.approx((9.6, 0.1), abs=0.06)


def test_a_stuck_gauge_blames_no_factor(recorded):
    readings = np.where(ROW[:600] < 400, np.random.default_rng(0).normal(10, 0.1, 600), 10.02)
    answer = first_explained(recorded(made("press", readings, kind=Kind.VALUE, factors={"shift": ROW[:600] // 200})))
    assert [one.factor for one in answer.causes] == [None]
    assert "stuck" in answer.summary


def test_without_factors_the_machine_is_the_only_explanation(recorded):
    history = recorded(made("press", failures(np.where(LATE, 0.1, 0.01)), part=[f"SN-{row}" for row in ROW]))
    answer = first_explained(history)
    assert ([one.factor for one in answer.causes], answer.factors) == ([None], [])
    with pytest.raises(ValueError, match="no factor 'cavity': choose among lot, product, upstream"):
        condition(history, "cavity", "1")


def test_a_period_is_compared_without_an_incident(recorded, monkeypatch):
    row = np.arange(12_000)
    rate = np.where((row % 8 == 5) & (row < 8000), 0.04, 0.004)
    history = recorded(made("press", failures(rate), factors={"cavity": row % 8}))
    assert history.incidents() == []
    (whole,) = differences(history)
    assert (whole.causes[0].label, whole.causes[0].machines[0].with_value.parts) == ("cavity 5", 1500)
    assert whole.none_db < -10
    (later,) = differences(history, "press", Period(history.events(where=pl.col("events") == 8001)["time"][0]))
    assert later.summary.startswith("No value clearly differs")
    monkeypatch.setattr(periods, "MOST_EVENTS", 10_000)
    with pytest.raises(HistoryError, match="holds 12,000 events"):
        list(differences(history))
