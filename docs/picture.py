"""Make docs/report.png: simulate a week, fit it, replay it, and photograph the report. Needs Chromium."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from tests.support.browser import resize, show, start_browser

START, WEEK = np.datetime64("2027-01-04T06:00:00"), 5 * 86400


def machine(name, **columns):
    size = max(map(np.size, columns.values()))
    times = np.datetime_as_string(START + np.arange(size) * WEEK // size, timezone="UTC")
    return pl.DataFrame({"time": times, **columns}).with_columns(machine=pl.lit(name))


def week():
    """A press that jams for most of a shift, a lathe whose tool wears until it is changed, and a healthy press."""
    random = np.random.default_rng(3)
    rate, wear = np.full(30_000, 0.01), np.zeros(500)
    rate[11_000:14_000] = 0.06
    wear[300:420] = np.linspace(0, 0.04, 120)
    return pl.concat(
        [
            machine("press-7", result=np.where(random.random(len(rate)) < rate, "fail", "pass")),
            machine("press-8", result=np.where(random.random(len(rate)) < 0.01, "fail", "pass")),
            machine("lathe-3", value=random.normal(74 + wear, 0.01).round(4)),
        ],
        how="diagonal",
    ).sort("time", maintain_order=True)


def monitor(*args):
    return subprocess.run([sys.executable, "-m", "monitor", *args], check=True, stdout=subprocess.PIPE).stdout


def main():
    with tempfile.TemporaryDirectory() as folder, start_browser() as browser:
        history, config, page = (Path(folder, name) for name in ("week.csv", "plant.toml", "report.html"))
        week().write_csv(history)
        config.write_bytes(monitor("fit", history))
        monitor("replay", history, "--config", config, "--report", page)
        second = show(browser, page).find_elements("css selector", "details")[1].rect
        resize(browser, 1180, round(second["y"] + second["height"]) + 6)
        picture = Image.open(io.BytesIO(browser.get_screenshot_as_png()))
    picture.convert("RGB").quantize(256, kmeans=3).save(Path(__file__).with_name("report.png"), optimize=True)


if __name__ == "__main__":
    main()
