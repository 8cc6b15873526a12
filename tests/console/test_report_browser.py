"""The report as a real browser shows it."""

import json
import re

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from tests.analysis.histories import cli, write, write_events
from tests.console.sites import PLANT, shift
from tests.support.browser import accessibility_faults, overflowing, resize, show, texts, wait_text

pytestmark = pytest.mark.slow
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


def drawn(page):
    """What each plot draws when it is drawn again: its texts, and the heights of its dots, in pixels from the top."""
    return page.execute_async_script(
        """const plots = new Map(), canvas = CanvasRenderingContext2D.prototype;
        for (const [name, list, at] of [["fillText", "texts", 0], ["arc", "dots", 1]]) {
            const draw = canvas[name];
            canvas[name] = function (...given) {
                if (!plots.has(this.canvas)) plots.set(this.canvas, {texts: [], dots: []});
                plots.get(this.canvas)[list].push(given[at]);
                draw.apply(this, given);
            };
        }
        for (const all of document.querySelectorAll(".tools button:last-child")) all.click();
        setTimeout(() => arguments[0]([...document.querySelectorAll(".chart canvas")].map(each => plots.get(each))));"""
    )


def assert_drawn(page, tracks):
    """Every chart is there, and has a scale."""
    plots = drawn(page)
    assert len(plots) == 2 * tracks
    assert all(len({text for text in plot["texts"] if re.match(r"[-+\N{MINUS SIGN}]?\d", text)}) >= 2 for plot in plots)
    assert not re.search("NaN|Infinity|undefined|null", str([plots, texts(page, "#tracks")]))
    return plots


def test_the_simulated_plant_shows_its_incidents_first_and_every_track(report):
    page = report(map(json.loads, cli("simulate", "--print").stdout.splitlines()), cli("simulate", "--profiles").stdout)
    assert texts(page, "h2")[0] == "Incidents"
    assert {"bad", "broken", "blind"} <= set(texts(page, "#incidents .badge"))
    page.execute_script(
        "for (const each of document.querySelectorAll('details')) { each.open = true; each.ontoggle(); }"
    )
    plots = assert_drawn(page, len(texts(page, "details")))
    assert {"▼", "◆", "□", "✕"} <= {text for plot in plots for text in plot["texts"]}
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_machines_with_one_event(report):
    assert_drawn(report(ONE_OF_EACH), len(ONE_OF_EACH))


def test_many_spelled_out_hypotheses(report):
    stated = "\n".join(f'hypotheses."<u>{i}" = {{ rate = {i / 20} }}' for i in range(1, 13))
    events = [{"machine": "m", "inspected": 10**9, "defective": 6 * 10**8}] * 3
    page = report(events, f'[[profile]]\nname="p"\n{stated}')
    assert texts(page, "summary .badge") == ["ends <u>12"]
    assert_drawn(page, 1)


def test_names_are_shown_as_text(report):
    page = report([{"machine": name, "result": "fail"} for name in ODD_NAMES for _ in range(9)])
    assert sorted(texts(page, "summary b")) == sorted(texts(page, "td.name bdi")) == sorted(ODD_NAMES)
    assert page.title.startswith("<i>.jsonl")
    assert texts(page, "img, td b, header i") == []


def test_a_file_with_nothing_valid_says_so(report):
    page = report([{"machine": "m", "result": "perhaps"}], status=1)
    assert "No event was judged" in texts(page, "h1")[0]
    assert "1 invalid row not judged" in texts(page, ".totals")[0]


def test_a_single_wild_reading_reaches_the_top_of_its_chart_and_flattens_nothing(report):
    values = np.random.default_rng(1).normal(74, 0.01, 20_000)
    values[12_345] = 740
    page = report({"machine": "lathe", "value": value} for value in values.tolist())
    dots = assert_drawn(page, 1)[0]["dots"]
    assert 18 < min(dots) < 30 and np.ptp(np.quantile(dots, [0.01, 0.99])) > 5


def test_pointing_at_a_chart_tells_the_numbers(report):
    page = report([{"machine": "m", "inspected": 100, "defective": k} for k in (0, 7, 1)])
    ActionChains(page).move_to_element(page.find_element("css selector", ".u-over")).perform()
    wait_text(page, ".readout", "parts101 to 200observed7 failures in 100 parts")


def test_a_link_leads_to_the_single_parts_of_an_incident_every_time(report):
    page = report(shift())
    chart = "details:has(.plots:focus)"
    for _ in range(2):
        page.find_element("link text", "press").click()
        wait_text(page, f"{chart} .caption", " to 2,")
        assert "cavity 3" in texts(page, f"{chart} .causes .lead")[0]
        page.switch_to.active_element.send_keys(Keys.END)
        assert re.search(r"serialS2\d\d\d", texts(page, f"{chart} .readout")[0])
        page.switch_to.active_element.send_keys("0")
        wait_text(page, f"{chart} .caption", "parts 1 to 3,000")
    for width in (1280, 390):
        resize(page, width, 850)
        assert (accessibility_faults(page), overflowing(page)) == ([], [])


def test_among_many_machines_any_can_be_found_and_all_are_printed(report):
    page = report({"machine": f"m{i:03}", "inspected": 9, "defective": 9 * (i < 150)} for i in range(400))
    assert (len(texts(page, "details")), len(texts(page, "canvas"))) == (100, 24)
    page.find_element("id", "more").click()
    assert len(texts(page, "details")) == 200
    page.find_element("id", "find").send_keys("M14", "0")
    assert texts(page, "summary b") == texts(page, "#incidents tr:not([hidden]) .name bdi") == ["m140"]
    page.find_element("id", "find").send_keys(Keys.BACKSPACE * 4)
    page.print_page()
    assert len(texts(page, "details")) == 400
