"""Headless Chromium, with no traffic of its own."""

import os

from selenium import webdriver

from tests.support.needs import need_program, wait_for

FLAGS = (
    *("headless", "disable-gpu", "hide-scrollbars", "disable-dev-shm-usage", "no-first-run"),
    *("disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"),
)


def start_browser():
    install = "apt-get install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium", install)
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS, *["no-sandbox"] * as_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(options, webdriver.ChromeService(need_program("chromedriver", install)))
    resize(browser, 1180, 900)
    return browser


def resize(browser, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def show(browser, path):
    """Open a report, and return once its script has run without an error."""

    def ready():
        done = browser.execute_script("return document.body.dataset.ready")
        assert [entry["message"] for entry in browser.get_log("browser")] == []
        return done

    browser.get(path.resolve().as_uri())
    wait_for(ready, "the report's script")
    return browser
