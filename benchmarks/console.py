"""How soon the console shows things, in Chromium. Run it from the repository's root.

python -m benchmarks.console alarms [COUNT]    from a failing part to its tile, through a real broker and worker
python -m benchmarks.console pages FOLDER      each page on a stored history, such as benchmarks.history makes
"""

import json
import random
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

from monitor import config
from monitor.console.site import Site
from monitor.history import History
from tests.console.sites import running_console, serving
from tests.support.browser import show, start_browser, texts
from tests.support.kafka import Cluster
from tests.support.needs import wait_for
from tests.support.worker import PROFILE, Worker, write_config

READY_AT = "return performance.getEntriesByName('ready')[0].startTime / 1000"
ALL_BUT_CAUSES_AT = """const answers = performance.getEntriesByType("resource");
return Math.max(...answers.filter(({name}) => !/(causes|status)$/.test(name)).map(each => each.responseEnd)) / 1000"""
VISITS = 3
NOTE_ALARMS = """window.seen = {};
new MutationObserver(() => {
    for (const tile of document.querySelectorAll(".tile.alarm b")) seen[tile.textContent] ??= Date.now() / 1000;
}).observe(document.body, {subtree: true, childList: true, attributes: true});"""


def say(name, seconds, more=""):
    print(f"{name:28} median {statistics.median(seconds):5.2f} s, most {max(seconds):5.2f} s, of {len(seconds)}{more}")


def alarms(count="20"):
    with tempfile.TemporaryDirectory() as name, Cluster(Path(name, "kafka")) as broker, start_browser() as browser:
        topic, tables = broker.create_topic(), f'[history]\npath = "{name}/history"\n{PROFILE}'
        file = write_config(Path(name, "c.toml"), tables, bootstrap=broker.kafka.bootstrap, topics=[topic], group="g")
        with Worker(file) as worker, running_console("--config", file) as console:
            worker.wait_healthy()
            show(browser, console.url).execute_script(NOTE_ALARMS)
            sent, pauses = {}, random.Random(1)
            for machine in ["warm-up", *(f"m{n}" for n in range(int(count)))]:
                sent[machine] = time.time()
                broker.produce(topic, [json.dumps({"machine": machine, "inspected": 100, "defective": 50})] * 3)
                wait_for(lambda: len(browser.execute_script("return seen")) == len(sent), "the tile", every=0.2)
                time.sleep(pauses.random())  # out of step with every poll
            seen = browser.execute_script("return seen")
        decided = {one.key().decode(): one.timestamp()[1] / 1000 for one in reversed(broker.read("g.decisions"))}
    del sent["warm-up"]
    say("decision to screen", [seen[machine] - decided[machine] for machine in sent])
    say("event to screen", [seen[machine] - sent[machine] for machine in sent])


def pages(folder):
    """From the click until everything on the page is drawn. The first visit also starts the caches."""
    history = History(folder)
    tracks, incident = history.tracks(), history.incidents()[0]
    track = tracks.sort(tracks["kind"] == "values", "events").row(-1, named=True)
    print(f"{len(tracks):,} tracks, {tracks['events'].sum():,} events")
    paths = {
        "plant": "/",
        "track": f"/tracks/{track['track']}",
        "incident": f"/incidents/{incident.id}",
        "incidents": "/incidents",
        "lots": "/lots",
        "part": f"/parts?serial={quote(track['part'] or 'none')}",
    }
    with serving(Site(history, config.Config(), folder, ZoneInfo("UTC"))) as console, start_browser() as browser:
        for name, path in paths.items():
            started, whole, sooner = time.process_time(), [], []
            for _ in range(VISITS):
                whole.append(show(browser, console.url + path).execute_script(READY_AT))
                sooner.append(browser.execute_script(ALL_BUT_CAUSES_AT))
            assert texts(browser, "#trouble p") == []
            say(name, whole, f"; {(time.process_time() - started) / VISITS:.2f} s of the console's CPU")
            if name == "incident":
                say("  its data, but for causes", sooner)
    print(f"most memory of the console: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    {"alarms": alarms, "pages": pages}[sys.argv[1]](*sys.argv[2:])
