"""What the report holds, however much it is given."""

import base64
import gzip
import json
import re

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.cli.history import time_zone
from monitor.console.report import page
from monitor.console.site import Site
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.history.recorder import Recorder
from tests.analysis.histories import cli, readings, results, write, write_events
from tests.console.sites import PLANT

CONFIG = config.loads(PLANT)


def report(batches, max_tracks=200_000):
    with Recorder(Plant(CONFIG.profiles, max_tracks)) as recorder:
        applied = sum(recorder.apply(events).applied for events in batches)
        return page.render(Site(recorder.history(), CONFIG, "file", time_zone(CONFIG)), page.Totals(applied))


def unpacked(html):
    return json.loads(gzip.decompress(base64.b64decode(re.search(rb'octet-stream">([^<]*)</script>\n<', html)[1])))


def layers_of(html):
    return {entry["track"]["machine"]: entry["layers"] for entry in unpacked(html)["tracks"]}


@pytest.mark.slow
def test_ten_million_events_hide_no_burst_and_keep_its_single_parts():
    random, plant, peaks = np.random.default_rng(1), Plant(CONFIG.profiles), []

    def chunks():
        for chunk in range(40):
            events = results(random, 250_000, 0.01)
            events.outcome[777 : 777 + 20 * (chunk == 23)] = 1
            peaks.append(plant.apply(events, trace=True).trace.evidence_db[:, 0].min())
            yield events

    html = report(chunks())
    whole, *closer = layers_of(html)["m"]
    first = 23 * 250_000 + 778
    burst = np.searchsorted(whole["buckets"]["parts"], first + 19)
    assert (len(html) < page.LARGEST_PAGE, sum(whole["buckets"]["amount"])) == (True, 10_000_000)
    assert whole["evidence"]["good"][burst] == approx(min(peaks), abs=0.051)
    assert (whole["buckets"]["verdict"][burst], whole["buckets"]["estimate_high"][burst] > 0.5) == ("broken", True)
    assert any(mark["mark"] == "alarm" and first <= mark["parts"] < first + 20 for mark in whole["marks"])
    single = [layer["buckets"] for layer in closer if max(layer["buckets"]["count"]) == 1]
    failed = {part for each in single for part, bad in zip(each["parts"], each["outcome"], strict=True) if bad}
    assert set(range(first, first + 20)) <= failed


@pytest.mark.parametrize("size", [1, 2, 1999, 2000, 2001, 5000])
def test_each_bucket_holds_the_sums_and_extremes_of_its_events(size):
    events = readings(np.random.default_rng(size), size)
    evidence = Plant(CONFIG.profiles).apply(events, trace=True).trace.evidence_db
    whole = layers_of(report(events.take(slice(at, at + 1301)) for at in range(0, size, 1301)))["m"][0]
    buckets, starts = whole["buckets"], np.array(whole["buckets"]["first_part"], int) - 1
    assert buckets["high"] == approx(np.maximum.reduceat(events.outcome, starts), abs=6e-5, rel=0)
    assert buckets["low"] == approx(np.minimum.reduceat(events.outcome, starts), abs=6e-5, rel=0)
    assert buckets["value"] == approx(np.add.reduceat(events.outcome, starts) / buckets["amount"], abs=6e-5, rel=0)
    assert whole["evidence"]["good"] == approx(np.minimum.reduceat(evidence[:, 0], starts), abs=0.051)
    assert whole["evidence"]["bad"] == approx(np.maximum.reduceat(evidence[:, 2], starts), abs=0.051)
    assert buckets["estimate"].count(None) <= len(starts) / 20


@pytest.mark.slow
def test_thousands_of_machines_fit_and_keep_their_peaks():
    random, machines = np.random.default_rng(1), 3000
    early = readings(random, 2000)
    early.outcome[1234] = 99.0
    subject = np.arange(100 * machines) % machines
    values = random.normal(74, 0.01, len(subject)) + 0.04 * (subject == 2999)
    html = report([early, Events.of([f"m{i}" for i in range(machines)], values, subject=subject, kind=Kind.VALUE)])
    layers = layers_of(html)
    assert (len(html) < 5_000_000, len(layers), next(iter(layers))) == (True, machines + 1, "m2999")
    buckets = layers["m"][0]["buckets"]
    assert buckets["high"][np.searchsorted(buckets["parts"], 1235)] == 99.0


@pytest.mark.slow
def test_what_does_not_fit_is_the_least_severe_and_is_owned_up_to(monkeypatch):
    monkeypatch.setattr(page, "LARGEST_PAGE", 1_000_000)
    random, machines = np.random.default_rng(1), 4000
    subject = np.arange(12 * machines) % machines
    names = [random.bytes(50).hex() for _ in range(machines)]
    html = report([Events.of(names, subject >= 3400, subject=subject)])
    shown = list(layers_of(html))
    assert len(html) <= 1_000_000
    assert set(shown[:600]) == set(names[3400:])
    assert f"{machines - len(shown):,} tracks did not fit".encode() in html
    assert b"600 incidents" in html
    assert b"These are the 500 most severe" in html


def test_serial_numbers_in_place_of_machines_take_bounded_room(monkeypatch):
    monkeypatch.setattr(page, "MOST_TRACKS", 100)
    html = report([Events.of(list(map(str, range(500))), np.zeros(500), subject=range(500))], max_tracks=100)
    assert (len(layers_of(html)), b"400 tracks did not fit" in html) == (100, True)


def test_actions_are_marked_where_they_happened_even_on_a_track_that_was_retired():
    kinds = [*[Kind.COUNT] * 20, Kind.RETIRE, *[Kind.COUNT] * 30, Kind.RESET, *[Kind.COUNT] * 5]
    html = report([Events.of(["m"], np.ones(len(kinds)), kind=kinds, time=np.arange(len(kinds)) * 10**6)])
    runs = [entry["layers"][0] for entry in unpacked(html)["tracks"]]
    actions = [[(mark["mark"], mark["parts"]) for mark in run["marks"] if mark["mark"] != "alarm"] for run in runs]
    assert (actions, [len(run["incidents"]) for run in runs]) == ([[("reset", 30)], [("retired", 20)]], [2, 1])
    assert re.findall(rb">(retired at|reset at|still open)", html) == [b"retired at", b"reset at", b"still open"]


def test_running_totals_are_drawn_as_what_was_made():
    totals = Events.of(["m"], [7, 8, 11], amount=[1000, 1100, 1300], kind=Kind.TOTALS)
    buckets = layers_of(report([totals]))["m"][0]["buckets"]
    assert (buckets["amount"], buckets["outcome"]) == ([0, 100, 200], [0, 1, 3])


def test_readings_out_of_specification_push_no_rejected_lot_off_the_page():
    outside = Events.of(["m"], np.full(300, 75.0), kind=Kind.VALUE)
    html = report([outside, Events.of(["goods-in"], np.ones(9), lot="LAST"), outside]).decode()
    assert "LAST" in re.search(r'id="rejected".*?</section>', html, re.DOTALL)[0]
    assert "These are the last 100 of 600." in html


def test_a_drift_may_be_older_and_times_are_in_the_plants_zone():
    values = np.random.default_rng(2).normal(74, 0.01, 3000) + np.linspace(0, 0.02, 3000)
    html = report([Events.of(["m"], values, kind=Kind.VALUE, time=np.arange(3000))]).decode()
    row = re.search(r'id="incidents".*?</section>', html, re.DOTALL)[0]
    assert "the fault may be older" in row and "1970-01-01 09:00:00" in row


@pytest.fixture
def replay(tmp_path):
    file = write_events(tmp_path / "h.jsonl", [{"machine": "m", "result": r} for r in ["pass"] * 50 + ["fail"] * 9])
    return lambda *args, **status: cli("replay", file, "-c", write(tmp_path / "c.toml", PLANT), *args, **status)


@pytest.mark.parametrize("options", [(), ("--trace",)])
def test_a_report_changes_no_output(replay, tmp_path, options):
    assert replay(*options, "--report", tmp_path / "r.html").stdout == replay(*options).stdout != ""


@pytest.mark.parametrize("name", ["h.jsonl", "c.toml", "nowhere/r.html", "."])
def test_a_report_that_cannot_or_must_not_be_written_is_refused_first(replay, tmp_path, name):
    result = replay("--report", tmp_path / name, status=2)
    assert ("--report" in result.stderr, result.stdout) == (True, "")
