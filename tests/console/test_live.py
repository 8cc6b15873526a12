"""From an alarm to the proof of its repair: a real browser, console, worker and broker."""

import json

import pytest
from selenium.webdriver.support.select import Select

from tests.console.sites import HOSTILE, running_console
from tests.support.browser import accessibility_faults, overflowing, ready, resize, show, texts, wait_text
from tests.support.kafka import fresh
from tests.support.worker import write_config

pytestmark = pytest.mark.slow
PROFILE = '[[profile]]\nname = "all"\ngood = 0.01\nbad = 0.05\n'


def results(machine, numbers, every):
    """Every so many parts, one fails."""
    for n in numbers:
        event = {"machine": machine, "result": "pass" if n % every else "fail", "part": f"S{n}", "lot": f"L{n // 100}"}
        yield machine, json.dumps(event)


def press(page, action):
    page.find_element("css selector", f"button[value={action}]").click()


def test_an_alarm_is_seen_acknowledged_repaired_and_kept(browser, broker, start_worker, tmp_path):
    topic, tables = broker.create_topic(partitions=1), f'[history]\npath = "{tmp_path / "history"}"\n{PROFILE}'
    config = write_config(
        tmp_path / "c.toml", tables, bootstrap=broker.kafka.bootstrap, topics=[topic], group=fresh(), shards=1
    )
    worker = start_worker(config)
    with running_console("--config", config) as console:
        worker.wait_healthy()
        show(browser, console.url)
        broker.produce(topic, [*results("press", range(1, 501), 100), *results("other", range(1, 501), 100)])
        wait_text(browser, "h1", "No alarm on 2 machines")
        wait_text(browser, "#state", "Live1 worker")
        broker.produce(topic, results("press", range(501, 601), 5))
        wait_text(browser, ".tile.loud", "not acknowledged")

        resize(browser, 390, 850)
        browser.find_element("css selector", ".tile.loud").click()
        wait_text(browser, "td", "L5")
        assert (overflowing(ready(browser)), accessibility_faults(browser)) == ([], [])
        browser.find_element("name", "by").send_keys("<b>ann")
        browser.find_element("name", "reason").send_keys(HOSTILE)
        broker.produce(topic, results("press", range(601, 651), 5))
        wait_text(browser, ".caption", "of 650")  # the page has moved on, and what was typed must have stayed
        press(browser, "acknowledge")
        wait_text(browser, ".facts.wide", "Acknowledged<b>ann")
        wait_text(browser, ".story", HOSTILE)

        resize(browser, 1280, 900)
        browser.find_element("name", "reason").send_keys("new die")
        press(browser, "reset")
        browser.switch_to.alert.accept()
        wait_text(browser, ".facts.wide", "Repairnot confirmed")
        broker.produce(topic, results("press", range(651, 1651), 1000))
        wait_text(browser, ".facts.wide", "confirmed by the data")
        Select(browser.find_element("name", "cause")).select_by_visible_text("tool wear")
        press(browser, "note")
        wait_text(browser, ".facts.wide", "Causetool wear")
        assert texts(browser, "main img, bdi *") == []

        assert worker.stop() == 0
        wait_text(browser, "#trouble", "No worker is running")
    with running_console("--config", config) as console:
        (kept,) = console.get("/api/incidents")
        assert (kept["closed_by"], kept["action"], kept["cause"], kept["confirmed"]) == (
            "<b>ann",
            "new die",
            "tool wear",
            True,
        )
        assert texts(show(browser, console.url + "/incidents"), ".bars li") == ["tool wear1 (100 %)"]
