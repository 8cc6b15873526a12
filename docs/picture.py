"""Make plant.png, console.png and report.png in docs/ from simulated data. Needs Chromium and Java."""

import io
import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from tests.console.sites import running_console
from tests.support.browser import resize, show, start_browser, wait_text
from tests.support.kafka import Cluster
from tests.support.worker import Worker, monitor, write_config

START, WEEK = np.datetime64("2027-01-04T06:00:00"), 5 * 86400
WIDTH = 1360
MINUTES_SHOWN = timedelta(minutes=7.5)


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


def simulated_plant():
    """The profiles and the first minutes of `monitor simulate`, moved in time so that they end now."""
    events = [json.loads(line) for line in monitor("simulate", "--print").stdout.splitlines()]
    times = [datetime.fromisoformat(event["time"]) for event in events]
    end = times[0] + MINUTES_SHOWN
    delay = datetime.now(UTC) - end
    moved = [
        event | {"time": (time + delay).isoformat()} for event, time in zip(events, times, strict=True) if time < end
    ]
    return monitor("simulate", "--profiles").stdout, [(event["machine"], json.dumps(event)) for event in moved]


def photograph(browser, selector, name):
    """The page down to the end of an element."""
    box = browser.find_element("css selector", selector).rect
    resize(browser, WIDTH, round(box["y"] + box["height"]) + 8)
    picture = Image.open(io.BytesIO(browser.get_screenshot_as_png()))
    picture.convert("RGB").quantize(256, kmeans=3).save(Path(__file__).with_name(name), optimize=True)


def photograph_report(browser, folder):
    week().write_csv(folder / "week.csv")
    (folder / "week.toml").write_text('[input]\nfactors = ["cavity", "shift"]\n')
    monitor("replay", folder / "week.csv", "-c", folder / "week.toml", "--report", folder / "report.html", check=True)
    photograph(show(browser, folder / "report.html"), "details .chart", "report.png")


def photograph_console(browser, folder, broker):
    profiles, messages = simulated_plant()
    topic, tables = broker.create_topic(), f'[history]\npath = "{folder / "history"}"\n{profiles}'
    config = write_config(folder / "plant.toml", tables, bootstrap=broker.kafka.bootstrap, topics=[topic])
    with Worker(config) as worker, running_console("--config", config) as console:
        worker.wait_healthy()
        broker.produce(topic, messages)
        worker.wait_events(len(messages))
        wait_text(show(browser, console.url), "#state", "Live1 worker")
        for incident in console.get("/api/incidents?state=open&search=press-4"):
            taken = {"action": "acknowledge", "incident": incident["id"], "by": "maintenance"}
            console.ask("/api/actions", taken)
        wait_text(browser, ".tile.alarm:not(.loud)", "acknowledged")
        photograph(browser, ".tiles", "plant.png")
        (incident,) = console.get("/api/incidents?machine=press-6")
        photograph(show(browser, f"{console.url}/incidents/{incident['id']}"), "#why .columns", "console.png")


def main():
    with tempfile.TemporaryDirectory() as folder, start_browser() as browser:
        resize(browser, WIDTH, 900)
        with Cluster(Path(folder, "kafka")) as broker:
            photograph_console(browser, Path(folder), broker)
        photograph_report(browser, Path(folder))


if __name__ == "__main__":
    main()
