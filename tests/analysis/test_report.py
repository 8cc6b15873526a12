"""What the report holds, however much it is given."""

import base64
import gzip
import json
import re

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.analysis.report import curves, page
from monitor.analysis.report.recorder import Recorder
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from tests.analysis.histories import PLANT, cli, readings, results, write, write_events

PROFILES = config.loads(PLANT).profiles


def recorded(*batches, max_tracks=200_000):
    recorder = Recorder(Plant(PROFILES, max_tracks))
    for events in batches:
        recorder.apply(events)
    return recorder


def charts_of(html):
    return json.loads(gzip.decompress(base64.b64decode(re.search(rb'octet-stream">(.*?)<', html)[1])))


def test_ten_million_events_hide_no_burst_and_take_no_more_memory():
    random, recorder, sizes, peak = np.random.default_rng(1), recorded(), set(), -np.inf
    for chunk in range(40):
        events = results(random, 250_000, 0.01)
        events.outcome[777 : 777 + 20 * (chunk == 23)] = 1
        peak = max(peak, -recorder.apply(events).trace.evidence_db[:, 0].min())
        sizes.add(recorder.curves.buckets.nbytes)
    html = page.render(recorder, "long")
    (chart,) = charts_of(html)
    burst = (23 * 250_000 + 796) // chart["span"]
    assert (len(sizes), len(html) < 200_000, sum(chart["amount"])) == (1, True, 10_000_000)
    assert chart["evidence"][0][burst] == approx(peak, abs=0.051)
    assert chart["hypotheses"][chart["verdict"][burst]] == "broken"
    assert chart["marks"][burst] & curves.Mark.ALARM
    assert chart["high"][burst] > 0.5


@pytest.mark.parametrize("size", [1, 2, 511, 512, 513, 5000])
def test_each_bucket_holds_the_sums_and_extremes_of_its_events(size):
    events = readings(np.random.default_rng(size), size)
    trace = Plant(PROFILES).apply(events, trace=True).trace
    recorder = recorded(*(events.take(slice(at, at + 301)) for at in range(0, size, 301)))
    (chart,) = charts_of(page.render(recorder, ""))
    starts = np.arange(0, size, chart["span"])
    assert chart["highest"] == approx(np.maximum.reduceat(events.outcome, starts), abs=6e-5, rel=0)
    assert chart["lowest"] == approx(np.minimum.reduceat(events.outcome, starts), abs=6e-5, rel=0)
    assert chart["mean"] == approx(np.add.reduceat(events.outcome, starts) / chart["amount"], abs=6e-5, rel=0)
    assert chart["evidence"][0] == approx(-np.minimum.reduceat(trace.evidence_db[:, 0], starts), abs=0.051)
    assert chart["evidence"][2] == approx(np.maximum.reduceat(trace.evidence_db[:, 2], starts), abs=0.051)
    assert sum(estimate is None for estimate in chart["estimate"]) <= len(starts) / 20


def test_thousands_of_machines_fit_and_keep_their_peaks():
    random, machines = np.random.default_rng(1), 3000
    early = readings(random, 2000)
    early.outcome[1234] = 99.0
    subject = np.arange(100 * machines) % machines
    values = random.normal(74, 0.01, len(subject)) + 0.04 * (subject == 2999)
    late = Events.of([f"m{i}" for i in range(machines)], values, subject=subject, kind=Kind.VALUE)
    recorder = recorded(early, late)
    html = page.render(recorder, "wide")
    charts = {chart["name"]: chart for chart in charts_of(html)}
    assert (len(html) < 5_000_000, len(charts), next(iter(charts))) == (True, machines + 1, "m2999")
    assert charts["m"]["highest"][1234 // charts["m"]["span"]] == 99.0
    assert recorder.curves.buckets[..., 0].size <= 1.5 * curves.ALL_BUCKETS


def test_what_does_not_fit_is_the_least_grave_and_is_owned_up_to(monkeypatch):
    monkeypatch.setattr(page, "LARGEST_PAGE", 400_000)
    random, machines = np.random.default_rng(1), 4000
    subject = np.arange(12 * machines) % machines
    names = [random.bytes(50).hex() for _ in range(machines)]
    html = page.render(recorded(Events.of(names, subject >= 3400, subject=subject)), "wide")
    charts = charts_of(html)
    assert len(html) <= 400_000
    assert {chart["name"] for chart in charts[:600]} == set(names[3400:])
    assert f"{machines - len(charts):,} tracks did not fit".encode() in html
    assert b"600 incidents" in html
    assert b"These are the 500 gravest" in html


def test_serial_numbers_in_place_of_machines_take_bounded_room():
    recorder = recorded(Events.of(list(map(str, range(500))), np.zeros(500), subject=range(500)), max_tracks=100)
    assert len(recorder.tracks) == 100
    assert b"400 events on tracks past" in page.render(recorder, "")


def test_actions_are_marked_where_they_happened_even_on_a_track_that_was_retired():
    kinds = [*[Kind.COUNT] * 20, Kind.RETIRE, *[Kind.COUNT] * 30, Kind.RESET, *[Kind.COUNT] * 5]
    html = page.render(recorded(Events.of(["m"], np.ones(len(kinds)), kind=kinds)), "")
    (chart,) = charts_of(html)
    assert [at + 1 for at, marks in enumerate(chart["marks"]) if marks & curves.Mark.RESET] == [50]
    assert re.findall(rb"retired at|reset at|still open\n", html) == [b"retired at", b"reset at", b"still open\n"]


def test_running_totals_are_drawn_as_what_was_made():
    totals = Events.of(["m"], [7, 8, 11], amount=[1000, 1100, 1300], kind=Kind.TOTALS)
    (chart,) = charts_of(page.render(recorded(totals), ""))
    assert (chart["amount"], chart["outcome"]) == ([0, 100, 200], [0, 1, 3])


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
