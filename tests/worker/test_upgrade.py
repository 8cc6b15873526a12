"""The released worker runs first, and this one goes on from what it stored."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.worker import PROFILE
from tests.worker.site import part, series, verdicts

RELEASED = "704f45d"
LOTS = """[[profile]]
name = "incoming"
machines = "goods-in"
good = 0.01
bad = 0.10
lots = { producer_risk = 0.05, consumer_risk = 0.10 }
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The command that runs the released commit."""
    folder, root = tmp_path_factory.mktemp("released"), Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", RELEASED, "monitor"], cwd=root, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(folder)!r}); import monitor.__main__"]


def parts(machine, first, count, every, **more):
    """Every so many fails."""
    results = {n: "fail" if n % every == every - 1 else "pass" for n in range(first, first + count)}
    return [(machine, part(machine, result, id=f"e{n}", **more)) for n, result in results.items()]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_open_incidents_and_lots_go_on_after_an_upgrade(site, released, how):
    config = site.config(LOTS + PROFILE, session_timeout=6)
    site.produce(parts("early", 0, 300, 8) + parts("healthy", 0, 300, 200) + parts("goods-in", 0, 5, 99, lot="L1"))
    old = site.launch(config, command=released)
    old.wait_events(605)
    assert old.stop() == 0
    # What follows is in a snapshot after a clean stop, and only in the log after a kill.
    old = site.launch(config, command=released)
    site.produce(parts("late", 0, 300, 8) + parts("early", 300, 100, 8))
    old.wait_events(400)
    old.stop(how)
    before = site.read("decisions")
    incidents = {each["machine"]: each["incident"] for each in before if each["incident"]}
    assert incidents.keys() == {"early", "late"} and "received" not in before[0]

    site.produce(parts("early", 400, 50, 8) + parts("healthy", 290, 20, 200) + parts("goods-in", 5, 20, 2, lot="L1"))
    new = site.launch(config)
    new.wait_until(lambda: {"early": 450, "late": 300, "healthy": 310}.items() <= series(new, "parts").items())
    assert {"early": "bad", "late": "bad", "healthy": "good"}.items() <= verdicts(new).items()
    site.broker.produce(
        f"{site.group}.actions", [json.dumps({"machine": name, "action": "reset"}) for name in incidents]
    )
    new.wait_until(lambda: new.metric("monitor_decisions_total", kind="reset") == 2)

    seen = {each["id"] for each in before}
    news = [each for each in site.read("decisions") if each["id"] not in seen]
    assert {each["machine"]: each["incident"] for each in news if each["kind"] == "reset"} == incidents
    (lot,) = [each for each in news if each["kind"] != "reset"]
    assert (lot["lot"], lot["outcome"], lot["backfill"]) == ("L1", "reject", False)
    assert lot["inspected"] - 2 * lot["defective"] == 4  # the five parts from before the upgrade count
    assert site.read("invalid") == [] and new.stop() == 0
