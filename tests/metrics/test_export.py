import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from monitor.core.kinds import Kind
from monitor.metrics.admission import SUDDEN_TRACKS
from monitor.metrics.export import render
from monitor.metrics.worker import NAMED_MACHINES, WorkerMetrics
from tests.core.making import PRESS, fleet, one, plant
from tests.deploy.programs import program
from tests.metrics.statuses import HEALTHY, status

TRACK = {"machine": "press-7", "characteristic": "", "stream": "", "profile": "presses"}
BUSY = status(
    machine="lathe-3",
    profile="rings",
    kind="values",
    limits=(73.98, 74.02),
    verdict="broken",
    gravity=3,
    resurrected_at={"broken": 5.0},
    resurrected_now=("broken",),
    suspect_parts=12,
    out_of_spec=2,
    startup_parts=30,
    startup_defective=4,
    lots_rejected=1,
    silent_after=60.0,
    incident="i-1",
    last_incident="i-1",
    last_incident_verdict="broken",
    incident_since=4.0,
    opened_at=5.0,
    acknowledge_within=900.0,
    out_of_spec_at=5.0,
    rejected_at=5.0,
    last_rejected_lot="L-1",
    last_event_time=1.0,
    dropped_retests=3,
    names_reused=True,
)


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


def scrape(tracks, metrics=None):
    body = render(metrics or WorkerMetrics(), iter(tracks), len(tracks)).decode()
    return [sample for family in text_string_to_metric_families(body) for sample in family.samples]


def values(samples, name, by="machine"):
    return {sample.labels.get(by): sample.value for sample in samples if sample.name == f"monitor_{name}"}


def everything():
    metrics = WorkerMetrics()
    metrics.count_invalid("no_profile", machine="stranger")
    metrics.decisions.labels("verdict").inc()
    return render(metrics, [HEALTHY, BUSY, status(machine="resting", paused=True)], 3)


def test_a_track_shows_its_evidence_verdict_and_estimate():
    samples = scrape([HEALTHY])
    assert values(samples, "evidence_decibels", "hypothesis") == HEALTHY.evidence_db
    assert values(samples, "estimate", "statistic") == {"mean": 0.0101, "low": 0.008, "high": 0.0125}
    assert values(samples, "limit", "side") == {"upper": 0.03}
    assert values(samples, "last_event_timestamp_seconds") == {"press-7": HEALTHY.last_event}
    assert [each.labels for each in samples if each.name == "monitor_verdict"] == [{**TRACK, "verdict": "good"}]


def test_a_healthy_track_costs_sixteen_series():
    assert len(scrape([HEALTHY, status(machine="other")])) - len(scrape([HEALTHY])) == 16


def test_counts_of_every_kind_of_inspection_show_once_there_are_any():
    samples = scrape([HEALTHY, BUSY])
    for name, value in {"suspect_parts": 12, "out_of_spec_readings": 2, "startup_defective_parts": 4}.items():
        assert values(samples, name) == {"lathe-3": value}
    assert values(samples, "lots", "state") == {"accepted": 0, "rejected": 1, "open": 0}


def test_a_track_that_only_tests_lots_has_no_estimate():
    samples = scrape([status(estimate=None, evidence_db={}, limits=(None, None), lots_accepted=3)])
    assert values(samples, "lots", "state")["accepted"] == 3
    assert not values(samples, "estimate") and not values(samples, "surprise_decibels")


def test_a_machine_is_as_bad_as_its_worst_track():
    judge = plant(**PRESS)
    for stream, defective in (("1", 1000), ("2", 400), ("3", 200)):
        judge.apply(one(defective, amount=20_000, stream=stream))
    tracks = list(judge.status())
    assert [track.verdict for track in tracks] == ["bad", "drifting", "good"]
    assert values(scrape(tracks), "machine_verdict", "verdict") == {"bad": 1}


def test_tracks_that_learn_have_their_own_limits_and_differ_by_product():
    lid = status(profile="auto", product="lid", learnt=True, limits=(None, 0.02), alarm_db=14.0)
    cup = status(profile="auto", product="cup", learnt=True, learning=True, limits=(None, 0.07), alarm_db=12.0)
    samples = scrape([HEALTHY, lid, cup])
    assert values(samples, "limit", "product") == {None: 0.03, "lid": 0.02, "cup": 0.07}
    assert values(samples, "alarm_decibels", "product") == {None: 10, "lid": 14, "cup": 12}
    assert values(samples, "learning", "product") == {"cup": 1}


def test_a_plants_learnt_limits_are_exported_for_each_machine():
    judge, noise = plant(), np.random.default_rng(0).standard_normal((2, 100))
    judge.apply(fleet(noise + np.array([[10], [50]]), kind=Kind.VALUE))
    limits = [sample for sample in scrape(list(judge.status())) if sample.name == "monitor_limit"]
    assert sorted(sample.value for sample in limits) == pytest.approx([8, 12, 48, 52], abs=1)
    assert len({sample.labels["machine"] for sample in limits}) == 2


def test_a_machines_skew_is_that_of_its_latest_event():
    now = HEALTHY.last_event
    before = status(stream="old", last_event=now - 900, last_event_time=now - 9000)
    assert values(scrape([status(last_event_time=now - 59), before]), "clock_skew_seconds") == {}
    assert values(scrape([status(last_event_time=now + 3600), before]), "clock_skew_seconds") == {"press-7": 3600}
    assert values(scrape([HEALTHY]), "clock_skew_seconds") == {}


def test_the_text_of_tracks_is_what_prometheus_client_would_write():
    odd = status(machine='a\\n"b"\n\\', product="lid", learnt=True, evidence_db={'"c"': -1e-300, "d": 123456789.25})
    body = render(WorkerMetrics(), [HEALTHY, BUSY, odd], 3).decode()
    families = list(text_string_to_metric_families(body))
    reference = generate_latest(SimpleNamespace(collect=lambda: families)).decode()

    def samples(text):
        lines = [line.rpartition(" ") for line in text.split("\n") if "machine=" in line]
        return [(series, float(value)) for series, _, value in lines]

    assert samples(body) == samples(reference)
    assert values(scrape([odd]), "evidence_decibels", "hypothesis") == odd.evidence_db
    assert values(scrape([odd]), "gravity") == {odd.machine: 0}


def test_any_name_stays_one_label():
    name = '12" saw \\ {a="b"} 1 # Größe'
    assert values(scrape([status(machine=name)]), "gravity") == {name: 0}


def test_a_track_that_has_moved_away_is_gone_from_the_next_scrape():
    metrics = WorkerMetrics()
    scrape([HEALTHY, BUSY], metrics)
    assert values(scrape([HEALTHY], metrics), "gravity") == {"press-7": 0}


def test_serial_numbers_make_a_bounded_number_of_series_and_hide_no_real_machine():
    clock, seen = Clock(), set()
    metrics = WorkerMetrics(100, clock)
    for minute in range(0, 120, 5):
        clock.now = 60.0 * minute
        serials = [status(machine=f"{minute}-{n}", events=1) for n in range(98)]
        latecomers = [status(machine="new", events=50)] if minute >= 60 else []
        shown = values(scrape([*serials, HEALTHY, *latecomers], metrics), "gravity")
        seen |= shown.keys()
        assert "press-7" in shown
    assert "new" in shown
    assert 100 <= len(seen) <= 100 + 100 * 2 / 24


@pytest.mark.parametrize("trouble", [{"verdict": "drifting", "gravity": 1}, {"resurrected_at": {"broken": 1.0}}])
def test_trouble_is_shown_past_the_limit(trouble):
    tracks = [status(machine=f"ok-{n}") for n in range(5)] + [status(machine=f"t{n}", **trouble) for n in range(5)]
    samples = scrape(tracks, WorkerMetrics(2))
    assert {f"t{n}" for n in range(5)} < values(samples, "gravity").keys()
    assert (values(samples, "exported_tracks"), values(samples, "tracks")) == ({None: 7}, {None: 10})
    assert values(samples, "machine_verdict").keys() == values(samples, "last_event_timestamp_seconds").keys()
    assert values(samples, "evidence_decibels").keys() == {"ok-0", "ok-1"}


def test_serial_numbers_that_are_unhealthy_at_once_are_all_shown_but_few_are_for_keeping():
    clock, kept = Clock(), set()
    metrics, bad = WorkerMetrics(100, clock), {"verdict": "bad", "gravity": 2}
    for minute in range(0, 120, 10):
        clock.now = 60.0 * minute
        tracks = [status(machine=f"{minute}-{n}", events=1, **bad) for n in range(1500)]
        tracks += [HEALTHY, status(machine=f"new-{minute}", events=4, **bad)]
        samples = scrape(tracks, metrics)
        assert values(samples, "verdict").keys() == {track.machine for track in tracks}
        overflow = {each.labels["machine"] for each in samples if "overflow" in each.labels}
        assert values(samples, "overflow_tracks") == {None: len(overflow)}
        named = {
            each.labels["machine"] for each in samples if "machine" in each.labels and "overflow" not in each.labels
        }
        assert {"press-7", f"new-{minute}"} <= named and not named & overflow
        kept |= named
    assert SUDDEN_TRACKS <= len(kept) <= SUDDEN_TRACKS * (1 + 2 / 24) + 13


def test_a_track_that_was_shown_while_healthy_is_never_overflow():
    metrics, bad = WorkerMetrics(), {"verdict": "bad", "gravity": 2}
    flood = [status(machine=f"SN{n}", events=3, **bad) for n in range(SUDDEN_TRACKS + 10)]
    scrape([*flood, status(events=1)], metrics)
    assert values(scrape([*flood, status(events=2, **bad)], metrics), "gravity")["press-7"] == 2


def test_tracks_that_return_after_a_rebalance_or_an_outage_need_no_new_quota():
    clock = Clock()
    metrics, tracks = WorkerMetrics(10, clock), [status(machine=f"m{n}") for n in range(10)]
    for pause, held in [(0, tracks), (10, []), (600, tracks), (3 * 3600, tracks), (10, tracks)]:
        clock.now += pause
        assert len(values(scrape(held, metrics), "gravity")) == len(held)


def test_only_a_few_machines_without_a_profile_are_named():
    clock = Clock()
    metrics = WorkerMetrics(clock=clock)
    for serial in range(500):
        metrics.count_invalid("no_profile", machine=f"s{serial}")
    samples = scrape([], metrics)
    assert values(samples, "invalid_total", "reason") == {"no_profile": 500}
    assert len(values(samples, "last_no_profile_timestamp_seconds")) == NAMED_MACHINES + 1
    clock.now += 4000
    metrics.count_invalid("no_profile", machine="later")
    named = values(scrape([], metrics), "last_no_profile_timestamp_seconds")
    assert "later" in named and len(named) == NAMED_MACHINES + 1


def test_promtool_accepts_every_metric():
    done = subprocess.run([program("promtool"), "check", "metrics"], input=everything(), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_every_metric_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    names = [line.split()[2] for line in everything().decode().splitlines() if line.startswith("# TYPE monitor_")]
    assert len(names) > 30
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_a_large_family_stays_in_one_place_under_one_header():
    tracks = [status(machine=f"m{i}") for i in range(1200)]
    lines = render(WorkerMetrics(), iter(tracks), len(tracks)).decode().splitlines()
    at = lines.index("# TYPE monitor_evidence_decibels gauge")
    assert [line for line in lines if line.startswith("monitor_evidence_decibels")] == lines[at + 1 : at + 6001]
    assert len(set(lines)) == len(lines)
