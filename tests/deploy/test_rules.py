"""Each story states every alert that fires at the minutes it names, so each is also a silent case for the others."""

import re

import pytest

from monitor.metrics.admission import SUDDEN_TRACKS
from tests.deploy.programs import ROOT, alerts
from tests.deploy.scenes import play

pytestmark = pytest.mark.slow

STORIES = {}
BAD, DRIFTING = {"verdict": "bad", "gravity": 2}, {"verdict": "drifting", "gravity": 1}
RESURRECTED = ("HypothesisResurrected", {"machine": "press-7", "hypothesis": "broken"})
BLIND = ("InspectionSuspiciouslyGood", {"machine": "press-7", "hypothesis": "blind"})
DAY = 86400


def story(expected):
    return lambda function: STORIES.setdefault(function.__name__, (function, expected))


def risen(at, name="broken"):
    return {"verdict": name, "gravity": 3, "resurrected_at": {name: at}, "resurrected_now": (name,)}


@story({0: [], 10: [], 70: []})
def a_healthy_plant_is_quiet(scene):
    metrics = scene.worker(scene.track(silent_after=60), scene.track(machine="press-8"))
    metrics.records.labels("route").inc(30_000)
    metrics.lag.labels("route").set(5_000)


@story({1.5: [], 2: [RESURRECTED], 29: [RESURRECTED], 33: []})
def a_resurrection_is_one_alert_for_as_long_as_its_incident(scene):
    past = {"resurrected_at": {"broken": 120}} if scene.minute >= 30 else {}
    scene.worker(scene.track(**(risen(120) if 2 <= scene.minute < 30 else past)))


@story({1.5: [], 2: [RESURRECTED], 11: [RESURRECTED], 15: []})
def a_hypothesis_rises_and_falls_between_two_scrapes(scene):
    scene.worker(scene.track(resurrected_at={"broken": 100} if scene.minute >= 2 else {}))


@story({1.5: [], 2: [RESURRECTED]})
def a_machine_is_broken_from_its_first_events(scene):
    scene.worker(*[scene.track(**risen(110))] * (scene.minute >= 2))


@story({1: [], 2.5: [RESURRECTED]})
def a_resurrection_comes_and_goes_just_before_a_restart(scene):
    if scene.minute <= 1:
        scene.worker(scene.track())
    elif scene.minute >= 2.5:
        scene.worker(scene.track(resurrected_at={"broken": 70}), name="b")


@story({0: [RESURRECTED], 55: [RESURRECTED], 64: []})
def a_resurrection_found_in_a_backlog_pages_though_the_machine_has_since_stopped(scene):
    scene.worker(scene.track(**risen(-DAY), last_event=-DAY))


@story({0: [], 5: []})
def old_history_pages_nobody(scene):
    closed = scene.track(resurrected_at={"broken": -90 * DAY})
    scene.worker(closed, scene.track(machine="scrapped", **risen(-90 * DAY), last_event=-90 * DAY))


@story({minute / 2: [RESURRECTED, "MachineBad"] for minute in range(16)})
def alerts_stay_while_their_machines_move(scene):
    tracks = scene.track(**risen(0)), scene.track(machine="press-8", **BAD)
    if scene.minute <= 2 or scene.minute == 4:
        scene.worker(*tracks)
    if scene.minute >= 3.5:
        scene.worker(*tracks, name="b")


HELD = [RESURRECTED, "MachineBad", "MachineDrifting", "InspectionSuspiciouslyGood", "MachineSilent"]


@story({2: HELD, 4: HELD, 4.5: [*HELD, "WorkerDown"], 29: [*HELD, "WorkerDown"], 33: []})
def a_dead_worker_mutes_no_machine(scene):
    faults = {"press-7": risen(0), "b": BAD, "c": DRIFTING, "d": risen(0, "blind")}
    faults["e"] = {"last_event": -100, "silent_after": 60}
    if scene.minute <= 2:
        scene.worker(*[scene.track(machine=name, **fault) for name, fault in faults.items()])
    elif scene.minute >= 30:
        scene.worker(*[scene.track(machine=name) for name in faults], name="b")


@story({3.5: [], 4: ["WorkerDown"], 7: ["WorkerDown", ("WorkerUnreachable", {"instance": "b"})]})
def nobody_takes_over_the_shards_of_a_frozen_worker(scene):
    scene.worker(owned=4)
    if scene.minute < 2:
        scene.worker(name="b", owned=4)
    else:
        scene.unreachable("b")


@story({0.5: [], 1: ["MachineDrifting"], 8: [("MachineBad", {"verdict": "bad"})], 13: [RESURRECTED]})
def an_incident_grows_more_severe(scene):
    stages = {0: {}, 1: DRIFTING, 5: BAD, 10: risen(600)}
    scene.worker(scene.track(**stages[max(start for start in stages if start <= scene.minute)]))


@story({0: [("MachineBad", {"verdict": "worn", "machine": "press-7"})]})
def hypotheses_may_have_any_names(scene):
    scene.worker(scene.track(verdict="worn", gravity=1), scene.track(machine="b", verdict="fine", healthy="fine"))


@story({0.5: [], 1: [BLIND], 20: [BLIND], 24: ["MachineBad"]})
def a_blind_inspection_is_one_alert_and_yields_to_a_fault(scene):
    fault = {**risen(60, "blind"), **(BAD if scene.minute > 20 else {})}
    scene.worker(scene.track(**(fault if scene.minute >= 1 else {})))


@story({0: [BLIND], 13: []})
def a_blind_spell_ends_between_two_scrapes(scene):
    scene.worker(scene.track(resurrected_at={"blind": 0}))


@story({64: ["MachineBad"], 69: [], 135: [], 140: ["MachineBad"]})
def a_pulled_mould_stops_alerting_until_it_runs_again(scene):
    last = scene.now if scene.minute >= 140 else min(scene.now, 300)
    scene.worker(scene.track(**BAD, last_event=last), scene.track(profile="next-mould"))


@story({70: ["MachineBad"]})
def a_machine_that_reports_once_a_shift_has_not_stopped(scene):
    scene.worker(scene.track(**BAD, last_event=0, silent_after=9 * 3600))


@story({1: ["MachineBad"], 5: [], 19: [], 31: [], 31.5: [("MachineSilent", {"machine": "press-7"})]})
def a_pause_is_quiet_and_silence_is_not(scene):
    paused, fault = 2 <= scene.minute < 20, BAD if scene.minute < 20 else {}
    scene.worker(
        scene.track(**fault, last_event=min(scene.now, 120 if paused else 1200), paused=paused, silent_after=600)
    )


@story({20: []})
def a_changeover_is_not_silence(scene):
    scene.worker(scene.track(last_event=0, silent_after=300), scene.track(profile="next", silent_after=300))


@story({5: [], 5.5: [("WorkerFallingBehind", {"stage": "route"})], 13: []})
def a_backlog_is_not_silence(scene):
    behind = scene.minute < 10
    metrics = scene.worker(scene.track(last_event=-DAY if behind else scene.now, silent_after=300))
    metrics.records.labels("route").inc(30_000)
    metrics.lag.labels("route").set(1_000_000 * behind)


@story({6: [("WorkerFallingBehind", {"stage": "judge"})]})
def a_stage_is_stuck(scene):
    scene.worker().lag.labels("judge").set(200)


PROBLEMS = [("MachineWithoutProfile", {"machine": "new-1"}), "InputLost", "TracksEvicted"]


@story({0.5: [], 1: [("InvalidInput", {"reason": "not_json"}), *PROBLEMS], 17: PROBLEMS, 62: []})
def problems_come_before_a_workers_first_scrape(scene):
    metrics = scene.worker(name="a" if scene.minute < 1 else "b")
    if scene.minute == 1:
        metrics.count_invalid("not_json")
        metrics.count_invalid("no_profile", machine="new-1")
        metrics.count_lost(7)
        metrics.count_evicted(1)


@story({30: ["InputLost"]})
def a_loss_outlives_the_worker_that_found_it(scene):
    scene.worker(name="a" if scene.minute < 2 else "b").count_lost(7 * (scene.minute == 1))


@story({4.5: [], 5: ["ExportTruncated"]})
def the_export_is_truncated(scene):
    scene.worker(scene.track(), held=30_000)


@story({0: [RESURRECTED, "MachineBad"]})
def trouble_alerts_past_the_limit_of_the_export(scene):
    scene.exported = 1
    scene.worker(scene.track(machine="busy", events=10**6), scene.track(**risen(0)), scene.track(machine="b", **BAD))


@story({0: [], 0.5: ["ExportOverflow", ("MachineBad", {"machine": "press-7"})]})
def a_flood_of_serial_numbers_in_trouble_is_counted_and_hides_no_real_machine(scene):
    scene.exported = 1
    serials = [
        scene.track(machine=f"SN{n}", events=1, resurrected_at={"broken": -DAY}) for n in range(SUDDEN_TRACKS + 1)
    ]
    scene.worker(scene.track(machine="busy"), *[*serials, scene.track(**BAD, events=4)] * (scene.now > 0))


def ended(at, verdict="bad"):
    return {"opened_at": at, "last_incident": "i-1", "last_incident_verdict": verdict}


def opened(at, **more):
    return {**BAD, **ended(at), "incident": "i-1", "incident_since": at, **more}


@story({1.5: [], **{minute: [("MachineBad", {"verdict": "bad"})] for minute in range(2, 12)}, 14: []})
def an_incident_opens_and_ends_inside_a_late_flush(scene):
    scene.worker(scene.track(**(ended(110) if scene.minute >= 2 else {})))


@story({1.5: [], 2: [RESURRECTED], 11: [RESURRECTED], 14: []})
def a_resurrection_inside_a_late_flush_pages_once(scene):
    flushed = {**ended(110, "broken"), "resurrected_at": {"broken": 110}}
    scene.worker(scene.track(**(flushed if scene.minute >= 2 else {})))


@story({1: ["MachineBad"], 4.5: [], 5.5: [], 6: ["MachineBad"]})
def an_incident_that_was_seen_open_ends_with_its_reset_and_hides_no_later_one(scene):
    scene.worker(scene.track(**(opened(0) if scene.minute < 2 else ended(0 if scene.minute < 6 else 350))))


@story({0: [], 5: []})
def an_incident_that_was_over_in_a_new_groups_backfill_pages_nobody(scene):
    scene.worker(scene.track(**ended(0), out_of_spec=3, lots_rejected=1))


@story({4.5: ["MachineBad"], 5: ["MachineBad", ("IncidentUnacknowledged", {"machine": "press-7"})], 10: ["MachineBad"]})
def an_incident_waits_for_its_acknowledgement(scene):
    scene.worker(scene.track(**opened(0, acknowledge_within=300, acknowledged=scene.minute >= 7)))


@story(
    {
        0.5: [],
        1: ["ReadingOutOfSpec"],
        1.5: ["ReadingOutOfSpec"],
        2: ["ReadingOutOfSpec", ("LotRejected", {"lot": "L-9"})],
        14: [],
    }
)
def a_reading_is_out_of_specification_and_a_lot_is_rejected_past_the_limit_of_the_export(scene):
    scene.exported = 1
    lathe = scene.track(machine="lathe", out_of_spec_at=50 if scene.minute >= 1 else 0)
    goods = scene.track(machine="goods-in", last_rejected_lot="L-9", rejected_at=110 if scene.minute >= 2 else 0)
    scene.worker(scene.track(events=10**6), lathe, goods, held=1)


@story({1: [], 1.5: [("InputStalled", {"problem": "missing_topic"})], 4.5: []})
def a_topic_is_mistyped(scene):
    scene.worker().set_problems(["missing_topic"] if 1 <= scene.minute < 3 else [])


@story({0: [], 0.5: [("InputStalled", {"problem": "registry"})]})
def the_schema_registry_is_away(scene):
    scene.worker().set_problems(["registry"])


@story({0.5: [], 1: [("EventsDropped", {"reason": "retest"})], 60: ["EventsDropped"], 64: []})
def a_new_track_drops_most_of_its_events_at_once(scene):
    scene.worker(scene.track(events=79, dropped_retests=19 if scene.minute < 1 else 20) if scene.now else scene.track())


@story({5.5: [], 6: [("EventsDropped", {"reason": "repeat"})]})
def the_ids_of_an_old_track_get_stuck(scene):
    scene.worker(scene.track(events=10**6, dropped_repeats=max(0, scene.now - 300) // 3 + 1))


@story({2: [("EventsDropped", {"reason": "interval", "machine": "press-8"})], 70: ["EventsDropped"]})
def a_usual_share_of_retests_is_quiet_and_a_counter_that_keeps_jumping_is_not(scene):
    jumping = scene.track(machine="press-8", events=scene.now, skipped_intervals=scene.now)
    scene.worker(scene.track(events=40 * scene.now, dropped_retests=10 * scene.now), jumping)


@story({16.5: [], 17: ["IdWindowShort"]})
def the_id_window_is_short(scene):
    scene.worker(name="b", owned=0)  # its events have no id
    scene.worker().id_window_age.set(60 if scene.minute < 2 else 59)


@story({14.5: ["MachineBad"], 15: ["MachineBad", ("ClockSkewed", {"machine": "press-7"})]})
def a_slow_clock_is_reported_and_mutes_nothing_and_a_late_flush_is_no_slow_clock(scene):
    flushed = scene.track(machine="flushed", last_event=1, last_event_time=-3600)
    nearly = scene.track(machine="nearly", last_event_time=scene.now + 300)
    scene.worker(scene.track(**opened(1), last_event_time=scene.now - 4 * DAY), flushed, nearly)


@pytest.mark.parametrize("name", STORIES)
def test_story(name, tmp_path):
    play(*STORIES[name], tmp_path)


def test_a_wrong_expectation_fails(tmp_path):
    with pytest.raises(AssertionError, match="got:"):
        play(lambda scene: scene.worker(scene.track(**BAD)), {1: []}, tmp_path)


def test_every_alert_fires_in_some_story():
    fired = [alert for _, expected in STORIES.values() for firing in expected.values() for alert in firing]
    assert {alert if isinstance(alert, str) else alert[0] for alert in fired} == alerts().keys()


@pytest.mark.parametrize("name", alerts())
def test_an_alert_says_what_to_do(name):
    rule = alerts()[name]
    assert rule["labels"]["severity"] in ("critical", "warning") and "{{" not in str(rule["labels"])
    links = {"dashboard_url", "console_url"} if rule["labels"]["team"] == "quality" else {"dashboard_url"}
    assert rule["annotations"].keys() == {"summary", "description", "runbook", *links}
    assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
    assert re.search(rf"^### {name}$", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)
