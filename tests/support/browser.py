"""Headless Chromium, with no traffic of its own, and what tests ask of a page."""

import functools
import os
import subprocess
import tarfile
import tempfile

from selenium import webdriver

from tests.support.needs import CACHE, need_program, unavailable, wait_for

AXE_VERSION = "4.14.1"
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


def show(browser, page):
    """Open a report by its path, or a page by its address, and return once its script has run without an error."""
    browser.get(page if isinstance(page, str) else page.resolve().as_uri())
    return ready(browser)


def ready(browser):
    def done():
        finished = browser.execute_script("return document.body?.dataset.ready")
        assert errors(browser) == []
        return finished

    wait_for(done, "the page's script", every=0.03)
    return browser


def errors(browser):
    """What the page has logged since the last call, but for answers such as 404, which a page handles."""
    return [entry["message"] for entry in browser.get_log("browser") if entry["source"] != "network"]


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return [text.replace("\N{NO-BREAK SPACE}", " ") for text in browser.execute_script(script, selector)]


def wait_text(browser, selector, text, timeout=60):
    try:
        wait_for(lambda: any(text in found for found in texts(browser, selector)), timeout=timeout, every=0.02)
    except TimeoutError:
        raise AssertionError(f"no {text!r} in {selector}: {texts(browser, selector)}, {errors(browser)}") from None


def overflowing(browser):
    """The elements that reach past the side of the screen, or whose text is cut off."""
    return browser.execute_script(
        """const drawings = ".uplot *, option, input, textarea, select, .gauge, .strip";
        const isOut = node => node.getBoundingClientRect().right > document.documentElement.clientWidth + 1;
        const isCut = node => node.clientWidth && node.scrollWidth > node.clientWidth + 1;
        return [...document.querySelectorAll(`body *:not(${drawings})`)]
            .filter(node => node.checkVisibility() && (isOut(node) || isCut(node)))
            .map(node => node.outerHTML.slice(0, 120))"""
    )


def accessibility_faults(browser):
    """What axe-core finds against WCAG 2.2 AA and its own best practices."""
    browser.execute_cdp_cmd("Runtime.evaluate", {"expression": _axe()})
    found = browser.execute_async_script("axe.run({resultTypes: ['violations']}).then(arguments[0])")["violations"]
    return [(rule["id"], node["html"][:150], node["failureSummary"]) for rule in found for node in rule["nodes"][:2]]


@functools.cache
def _axe():
    """Fetched once with npm, and kept outside the repository."""
    archive = CACHE / f"axe-core-{AXE_VERSION}.tgz"
    if not archive.exists():
        npm = need_program("npm", "Debian: npm")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            done = subprocess.run([npm, "pack", f"axe-core@{AXE_VERSION}"], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                unavailable(f"npm could not fetch axe-core: {done.stderr[:500]}")
            os.replace(os.path.join(folder, archive.name), archive)
    with tarfile.open(archive) as files:
        return files.extractfile("package/axe.min.js").read().decode()
