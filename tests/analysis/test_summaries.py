"""What the summary of a replay and the head of its report must not leave out."""

import json
import re
import sys

import numpy as np
import pytest

from tests.analysis.histories import PLANT, cli, write, write_events
from tests.support.browser import show

NEAR_THE_LIMIT = '[[profile]]\nname = "a"\ntarget = 10.045\nsigma = 0.02\nlsl = 9.9\nusl = 10.05'
VALUES = np.random.default_rng(1).normal(10.045, 0.02, 300)
READINGS = [{"machine": "m", "value": value} for value in VALUES.tolist()]
OUTSIDE = int((VALUES > 10.05).sum())


@pytest.fixture
def run(tmp_path):
    def run(events, config=PLANT):
        file, report = write_events(tmp_path / "h.jsonl", events), tmp_path / "report.html"
        result = cli("replay", file, "-c", write(tmp_path / "c.toml", config), "--report", report)
        return result, re.search("(?s)<header>.*</header>", report.read_text())[0]

    return run


def test_undecided_lots_are_counted_and_not_forced(run):
    lots = [
        {"machine": "goods-in", "lot": f"L{at}", "inspected": 50, "defective": defective}
        for at, defective in enumerate([0, 0, 0, 9, 2, 2])
    ]
    result, head = run(lots)
    assert len(result.stdout.splitlines()) == 4
    for text in (result.stderr, head):
        assert "6 lots: 3 accepted, 1 rejected, 2 still open at the end" in text
    assert "2 lots: 0 accepted, 0 rejected, 2 still open" in run(lots[4:])[1]


def test_the_report_owns_up_to_repeats(run):
    assert "2 events dropped as repeats" in run([{"machine": "m", "result": "pass", "id": "a"}] * 3)[1]


def test_readings_out_of_specification_are_the_headline(run, browser, tmp_path):
    result, _ = run(READINGS, NEAR_THE_LIMIT)
    assert f"{OUTSIDE} decisions ({OUTSIDE} readings out of specification)" in result.stderr
    page = show(browser, tmp_path / "report.html")
    assert page.find_element("css selector", "h1").text == f"{OUTSIDE} readings out of specification"
    assert page.find_element("css selector", "summary .badge.g2").text == f"{OUTSIDE} out of spec"


def test_a_terminal_gets_sentences_and_a_pipe_json(run, monkeypatch):
    piped = [json.loads(line)["summary"] for line in run(READINGS, NEAR_THE_LIMIT)[0].stdout.splitlines()]
    monkeypatch.setattr(sys.modules["monitor.cli.replay"], "_on_terminal", lambda: True)
    assert run(READINGS, NEAR_THE_LIMIT)[0].stdout.splitlines() == piped != []
