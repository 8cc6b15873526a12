"""Make docs/report.png and docs/console.png from simulated data. Needs Chromium."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from tests.console.sites import running_console
from tests.support.browser import resize, show, start_browser
from tests.support.worker import MONITOR

START, WEEK = np.datetime64("2027-01-04T06:00:00"), 5 * 86400
WIDTH = 1280


def machine(name, **columns):
    size = max(map(np.size, columns.values()))
    times = np.datetime_as_string(START + np.arange(size) * WEEK // size, timezone="UTC")
    return pl.DataFrame({"time": times, **columns}).with_columns(machine=pl.lit(name))


def press(name, random, worn):
    """One of its four cavities fails often during the slice `worn` of its parts."""
    number = np.arange(30_000)
    cavity, rate = number % 4 + 1, np.full(len(number), 0.01)
    rate[worn] = np.where(cavity[worn] == 3, 0.22, 0.01)
    result = np.where(random.random(len(rate)) < rate, "fail", "pass")
    serials, lots = [f"{name[-1]}-{n:06}" for n in number], [f"L{400 + n // 1000}" for n in number]
    shift = np.array(["early", "late", "night"])[number // 2000 % 3]
    return machine(name, result=result, part=serials, lot=lots, cavity=cavity, shift=shift)


def week():
    """A press with a bad cavity for most of a shift, a lathe whose tool wears, and a healthy press."""
    random = np.random.default_rng(3)
    wear = np.zeros(1500)
    wear[1200:1400] = np.linspace(0, 0.04, 200)
    machines = [
        press("press-7", random, slice(11_000, 12_500)),
        press("press-8", random, slice(0)),
        machine("lathe-3", value=random.normal(74 + wear, 0.01).round(4)),
    ]
    return pl.concat(machines, how="diagonal").sort("time", maintain_order=True)


def photograph(browser, last, name):
    """The page down to the end of an element."""
    resize(browser, WIDTH, round(last.rect["y"] + last.rect["height"]) + 8)
    picture = Image.open(io.BytesIO(browser.get_screenshot_as_png()))
    picture.convert("RGB").quantize(256, kmeans=3).save(Path(__file__).with_name(name), optimize=True)


def main():
    with tempfile.TemporaryDirectory() as folder, start_browser() as browser:
        history, config, page = (Path(folder, name) for name in ("week.csv", "plant.toml", "report.html"))
        week().write_csv(history)
        config.write_text('[input]\nfactors = ["cavity", "shift"]\n')
        subprocess.run(
            [*MONITOR, "replay", history, "-c", config, "--report", page], check=True, stdout=subprocess.PIPE
        )
        resize(browser, WIDTH, 900)
        photograph(browser, show(browser, page).find_element("css selector", "details .chart"), "report.png")
        with running_console(history, "--config", config) as console:
            incident = console.get("/api/incidents?machine=press-7")[-1]
            show(browser, f"{console.url}/incidents/{incident['id']}")
            photograph(browser, browser.find_element("id", "why"), "console.png")


if __name__ == "__main__":
    main()
