"""The report as a real browser shows it."""

import json
import re

import numpy as np
import pytest
from selenium.webdriver import ActionChains

from tests.analysis.histories import PLANT, cli, write, write_events
from tests.support.browser import show
from tests.support.needs import wait_for

ODD_NAMES = ['</script><img src=x onerror="document.title=1">', "{{ 7*7 }} &amp; <b>機械</b>", "<!-- a"]
ONE_OF_EACH = [
    {"machine": "press", "result": "pass"},
    {"machine": "counter", "inspected": 500, "defective": 6, "time": "2027-01-04T06:00:00Z"},
    {"machine": "idle", "inspected": 0, "defective": 0},
    {"machine": "loom", "defects": 0, "units": 9.5},
    {"machine": "lathe", "value": 74.003},
    {"machine": "wild", "value": -1e29},
    {"machine": "goods-in", "result": "fail", "lot": "L1"},
]


@pytest.fixture
def report(browser, tmp_path):
    def run(events, profiles=PLANT, status=0):
        file, config = write_events(tmp_path / "<i>.jsonl", events), write(tmp_path / "c.toml", profiles)
        cli("replay", file, "--config", config, "--report", tmp_path / "r.html", status=status)
        return show(browser, tmp_path / "r.html")

    return run


def texts(page, selector):
    return page.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)


def assert_drawn(page, tracks):
    """Every chart is there, has a scale, and keeps all that it draws within its frame."""
    assert len(texts(page, "svg.chart")) == 2 * tracks
    assert not re.search("NaN|Infinity|undefined|null", page.find_element("id", "tracks").get_attribute("innerHTML"))
    assert (
        page.execute_script(
            """return [...document.querySelectorAll("svg.chart")].filter(chart => {
            const drawn = chart.getBBox(), frame = chart.viewBox.baseVal;
            return chart.querySelectorAll(".grid").length < 2 || drawn.x < 0 || drawn.y < 0
                || drawn.x + drawn.width > frame.width || drawn.y + drawn.height > frame.height;
        }).map(chart => chart.parentNode.querySelector("b").textContent)"""
        )
        == []
    )


def test_the_simulated_plant_shows_its_incidents_first_and_every_track(report):
    page = report(map(json.loads, cli("simulate", "--print").stdout.splitlines()), cli("simulate", "--profiles").stdout)
    assert texts(page, "h2")[0] == "Incidents"
    assert {"bad", "broken", "blind"} <= set(texts(page, "#incidents .badge"))
    assert {"▼", "◆", "✓", "✕", "!"} <= set(texts(page, ".mark"))
    assert_drawn(page, 12)
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_machines_with_one_event(report):
    assert_drawn(report(ONE_OF_EACH), len(ONE_OF_EACH))


def test_many_spelled_out_hypotheses(report):
    stated = "\n".join(f'hypotheses."<u>{i}" = {{ rate = {i / 20} }}' for i in range(1, 13))
    page = report(
        [{"machine": "m", "inspected": 10**9, "defective": 6 * 10**8}] * 3, f'[[profile]]\nname="p"\n{stated}'
    )
    assert texts(page, "summary .badge") == ["ends <u>12"]
    assert_drawn(page, 1)


def test_names_are_shown_as_text(report):
    page = report([{"machine": name, "result": "fail"} for name in ODD_NAMES for _ in range(9)])
    assert sorted(texts(page, "summary b")) == sorted(texts(page, "td.name bdi")) == sorted(ODD_NAMES)
    assert page.title.startswith("<i>.jsonl")
    assert texts(page, "img, td b, header i") == []


def test_a_file_with_nothing_valid_says_so(report):
    page = report([{"machine": "m", "defects": 1, "units": 1}], profiles="", status=1)
    assert "No event was judged" in texts(page, "h1")[0]
    assert "1 invalid row not judged" in texts(page, ".facts")[0]


def test_a_single_wild_reading_reaches_the_top_of_its_chart(report):
    values = np.random.default_rng(1).normal(74, 0.01, 20_000)
    values[12_345] = 740
    page = report({"machine": "lathe", "value": value} for value in values.tolist())
    top = page.execute_script("return document.querySelector('.range').getBBox().y")
    limit = page.execute_script("return document.querySelector('.rule.ink:last-of-type, .rule.g2').getBBox().y")
    assert top < 25 < limit - 40
    assert_drawn(page, 1)


def test_pointing_at_a_chart_tells_the_numbers(report):
    page = report([{"machine": "m", "inspected": 100, "defective": k} for k in (0, 7, 1)])
    ActionChains(page).move_to_element(page.find_element("css selector", "svg.chart")).perform()
    assert "count 2" in texts(page, "#tip")[0]
    assert "7 failures in 100 parts" in texts(page, "#tip")[0]


def test_among_many_machines_any_can_be_found(report):
    page = report({"machine": f"m{i:03}", "inspected": 9, "defective": 9 * (i < 150)} for i in range(400))
    assert (len(texts(page, "details")), len(texts(page, "svg.chart"))) == (100, 24)
    page.find_element("id", "more").click()
    assert len(texts(page, "details")) == 200
    page.find_element("id", "find").send_keys("M399")
    assert texts(page, "summary b") == ["m399"]
    page.find_element("link text", "m140").click()
    wait_for(lambda: texts(page, "[open] > summary b") == ["m140"], "the incident's chart")
    assert_drawn(page, 1)
