"""Events, series and the overview, against the events that went in and the core's own trace."""

from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import polars as pl
import pytest

from monitor import config
from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.history import Period, TrackKey
from monitor.history.recorder import Recorder
from tests.history.site import LATHE, PRESS, action, at, bores, events, profiles, results


def test_every_query_answers_on_an_empty_history(site):
    history = site.history
    frames = [history.tracks(), history.events(), history.series(PRESS), history.part("x"), history.series_of_all(9)]
    frames += [history.windows([], 9), history.actions("press"), history.sharing(pl.col("lot") == "x")]
    assert [len(frame) for frame in frames] == [0] * len(frames)
    assert history.incidents() == history.lots() == history.decisions() == history.gaps() == history.factors() == []
    assert (history.capability(LATHE), history.histogram(LATHE), history.track("0")) == (None, None, None)
    assert history.statistics().incidents == 0


def test_a_row_has_the_event_and_the_evidence_after_it(site):
    batch = events(results(300, 60), **{"factor:cavity": "3", "defect": "flash"})
    trace = Plant(profiles()).apply(batch, trace=True).trace
    rows = site.feed(batch).history.events(PRESS)
    assert rows["part"].to_list() == batch.extras["part"].tolist()
    assert rows["time"].to_list() == [at(n) for n in range(1, 361)]
    assert rows["outcome"].to_list() == batch.outcome.tolist()
    assert rows["parts"].to_list() == rows["events"].to_list() == list(range(1, 361))
    names = trace.tracks[0].hypotheses
    np.testing.assert_allclose(rows.select(f"evidence:{name}" for name in names), trace.evidence_db, rtol=1e-6)
    assert rows["verdict"].to_list() == [names[n] for n in trace.verdict]
    assert rows.select("factor:cavity", "defect", "kind", "limit_high").unique().rows() == [
        ("3", "flash", "parts", 0.05)
    ]
    assert site.history.factors() == ["cavity"]


def test_the_estimate_at_an_alarm_is_the_decisions(site):
    alarm = site.feed(events(results(5000, 60))).decisions[0]
    (row,) = site.history.events(PRESS, Period(first_event=alarm.events, last_event=alarm.events)).to_dicts()
    assert (row["estimate"], row["estimate_high"]) == (alarm.estimate.mean, alarm.estimate.high)


def test_a_slow_machine_gets_as_many_estimates_as_a_busy_one(site):
    slow = np.arange(16_000) % 100 == 0
    batch = Events.of(["press", "oven"], np.zeros(16_000), subject=slow)
    counts = site.feed(batch).history.events().group_by("machine").agg(pl.col("estimate").count())["estimate"]
    assert counts.to_list() == pytest.approx([32, 32], abs=6)


def test_profiles_with_other_hypotheses_keep_their_evidence_apart():
    spelled = {"fine": {"rate": 0.01}, "bad": {"rate": 0.2}}
    own = msgspec.convert({"name": "own", "machines": "oven", "hypotheses": spelled}, Profile)
    batch = Events.join([events([0, 1]), events([1, 1], machine="oven")])
    trace = Plant([own, *profiles()]).apply(batch, trace=True).trace
    with Recorder(Plant([own, *profiles()])) as recorder:
        recorder.apply(batch)
        rows = recorder.history().events()
    assert rows["evidence:bad"].to_list() == pytest.approx([*trace.evidence_db[:2, 2], *trace.evidence_db[2:, 1]])
    assert rows["evidence:fine"].is_null().to_list() == [True, True, False, False]


def test_totals_are_stored_as_their_differences(site):
    site.feed(events([3, 4, 9], kind=Kind.TOTALS, amount=[1000, 1100, 1300], part=None))
    assert site.history.events(PRESS, columns=["kind", "amount", "outcome"]).rows()[1:] == [
        ("parts", 100, 1),
        ("parts", 200, 5),
    ]


def test_a_period_is_inclusive_in_any_zone(site):
    site.feed(events(results(100)), events(results(100), 101), events(results(100), 201))
    period = Period(at(100).astimezone(ZoneInfo("Asia/Kolkata")), at(201))
    assert site.history.events("press", period)["events"].to_list() == list(range(100, 202))
    assert site.history.events(PRESS, Period(first_part=299))["part"].to_list() == ["SN-299", "SN-300"]
    for scope in (PRESS, "press", None):
        assert site.history.events(scope, limit=2)["events"].to_list() == [299, 300]


def test_a_series_keeps_the_extremes_and_the_sums(site):
    values = np.random.default_rng(1).normal(10, 0.1, 5000)
    values[3456] = 10.6
    site.feed(bores(values[:1700]), bores(values[1700:], 1701))
    series, rows = site.history.series(LATHE, points=50), site.history.events(LATHE)
    by_bucket = values.reshape(50, 100)
    np.testing.assert_allclose(
        series.select("value", "low", "high").to_numpy().T, [by_bucket.mean(1), by_bucket.min(1), by_bucket.max(1)]
    )
    assert series["out_of_spec"].to_list() == [int(n == 34) for n in range(50)]
    assert series["evidence:bad"].to_list() == rows["evidence:bad"].to_numpy().reshape(50, 100).max(1).tolist()
    assert series["evidence:good"].to_list() == rows["evidence:good"].to_numpy().reshape(50, 100).min(1).tolist()
    assert series.select("first_event", "events", "time", "time_end", "part").row(1) == (
        101,
        200,
        at(101),
        at(200),
        None,
    )
    single = site.history.series(LATHE, Period(first_event=3450, last_event=3460), points=50)
    assert single.select("part", "value", "usl").row(7) == ("SN-3457", 10.6, 10.5)


def test_many_series_in_one_scan_equal_the_single_ones(site):
    history = site.feed(events(results(900, 100)), bores(np.linspace(9.9, 10.1, 333))).history
    everything, windows = history.series_of_all(20), history.windows([(LATHE, 5, 99), (PRESS, 880, 950)], 20)
    alone = history.series(PRESS, points=20)
    assert everything.filter(machine="press").select(alone.columns).equals(alone)
    alone = history.series(PRESS, Period(first_event=880, last_event=950), 20)
    assert windows.filter(window=1).select(alone.columns).equals(alone)


def test_a_bucket_never_spans_two_lives_of_a_track(site):
    site.feed(Events.join([events(results(30)), action(Kind.RETIRE, 31), events(results(50), 32)]))
    assert site.history.series(PRESS, points=1).select("count", "events").rows() == [(30, 30), (50, 50)]


def test_a_serial_number_is_found_at_every_station(site):
    site.feed(bores([10.0] * 9), events(results(9), time=[(at(100).timestamp() + n) * 1e6 for n in range(9)]))
    assert site.history.part("SN-7").select("machine", "outcome").rows() == [("lathe", 10.0), ("press", 0.0)]


def test_a_retest_is_kept_and_marked_and_not_weighed(site):
    site.feed(events([0, 1, 0, 0], part=["a", "b", "b", "c"]))
    assert site.history.part("b").select("outcome", "retest").rows() == [(1, False), (0, True)]
    assert site.history.events(PRESS)["part"].to_list() == ["a", "b", "c"]
    assert site.history.series(PRESS)["count"].sum() == 3


def test_the_overview_follows_alarms_resets_pauses_and_retirement(site):
    def shown(*columns):
        return site.history.tracks().select("machine", *columns).rows()

    site.feed(bores([10.0, 10.0, 10.52, 10.0] + [9.95, 10.05] * 50), events(results(300, 60)))
    assert shown("severity", "incident", "out_of_spec") == [
        ("press", 2, site.decisions[-1].incident, 0),
        ("lathe", 0, None, 1),
    ]
    site.feed(action(Kind.RESET, 400), action(Kind.PAUSE, 401))
    assert shown("verdict", "incident", "paused") == [("lathe", "good", None, False), ("press", "good", None, True)]
    site.feed(events([0], 402), action(Kind.RETIRE, 403, "lathe"))
    assert shown("paused", "retired", "first_time") == [("lathe", False, True, at(1)), ("press", False, False, at(1))]
    assert site.history.track(PRESS.id) == TrackKey.of(site.history.tracks("press").row(0, named=True)) == PRESS
    assert site.history.actions("press")["kind"].to_list() == ["reset", "pause"]


def test_each_product_of_a_learnt_track_has_its_own_baseline_and_incidents():
    random = np.random.default_rng(3)
    is_b = np.arange(2000) % 2
    values = np.where(is_b, 20, 10) + random.normal(0, 0.1, 2000) + np.where(is_b & (np.arange(2000) > 1900), 0.4, 0)
    subjects = [Subject("lathe", "bore", "", product).key for product in "AB"]
    with Recorder(Plant(config.loads("").profiles)) as recorder:
        recorder.apply(Events.of(subjects, values, kind=Kind.VALUE, subject=is_b))
        history = recorder.history()
        incident = history.incidents(open=True)[0]
        held, series = history.hold(incident), history.series(incident.track, points=10)
        assert history.tracks().select("track_product", "incident").rows() == [("B", incident.id), ("A", None)]
    assert (set(held.parts["product"]), held.parts["position"][-1], held.missing) == ({"B"}, 2000, 0)
    assert series["baseline"].to_list() == pytest.approx([20] * 10, abs=0.04) and series["learning"][0]


def test_the_newest_decisions_are_found_across_many_files(site):
    site.feed(*(bores([10.0, 10.0, 11.0], 3 * n + 1) for n in range(20)))
    expected = [msgspec.json.decode(msgspec.json.encode(decision)) for decision in site.decisions]
    assert site.history.decisions(limit=None) == expected
    assert site.history.decisions(limit=15) == expected[-15:]
    assert site.history.decisions(LATHE, Period(until=at(6)), kinds=["out_of_spec"], limit=1)[0]["part"] == "SN-6"


def test_lots_are_listed_with_their_rule(site):
    site.start_group("log-1", lots={"producer_risk": 0.05, "consumer_risk": 0.1})
    site.feed(events(np.r_[np.zeros(100), np.ones(100)], 100))
    found = site.history.lots()
    assert [(lot["lot"], lot["outcome"], lot["reason"]) for lot in found] == [
        ("L-2", "reject", "evidence"),
        ("L-1", "accept", "evidence"),
    ]
    assert site.history.lots(outcome="accept") == site.history.lots(search="l-1") == found[1:]
    assert site.history.tracks().select("lots_only", "rejected").row(0) == (True, 1)
