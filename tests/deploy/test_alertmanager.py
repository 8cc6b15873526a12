import json
import urllib.request

import pytest

from tests.deploy.programs import DEPLOY, alerts, load, program, run
from tests.deploy.stack import alertmanager
from tests.support.needs import wait_for
from tests.support.worker import fetch

CONFIG = DEPLOY / "alertmanager" / "alertmanager.yml"
RECEIVERS = {
    **dict.fromkeys(["HypothesisResurrected", "MachineBad", "InspectionSuspiciouslyGood"], "quality-page"),
    **dict.fromkeys(["MachineDrifting", "MachineSilent", "ReadingOutOfSpec", "LotRejected"], "quality-warning"),
    "IncidentUnacknowledged": "quality-escalation",
}


def labels(name, **more):
    return {"alertname": name, **alerts()[name]["labels"], **more}


def test_amtool_accepts_the_configuration():
    assert "SUCCESS" in run(program("amtool"), "check-config", CONFIG).stdout


@pytest.mark.parametrize("name", alerts())
def test_each_alert_reaches_its_people(name):
    pairs = [f"{key}={value}" for key, value in labels(name).items()]
    receiver = run(program("amtool"), "config", "routes", "test", f"--config.file={CONFIG}", *pairs).stdout.strip()
    assert receiver == RECEIVERS.get(name, "platform")


def test_the_waits_before_a_page_leave_room_within_30_seconds():
    every = load("prometheus/prometheus.yml")["global"]
    [page] = [route for route in load(CONFIG)["route"]["routes"] if route["receiver"] == "quality-page"]
    waits = [int(page[key].removesuffix("s")) for key in ("group_wait", "group_interval")]
    assert max(waits) + sum(int(every[f"{key}_interval"].removesuffix("s")) for key in ("scrape", "evaluation")) <= 25


def test_only_a_more_severe_alert_of_the_same_track_mutes_another(tmp_path):
    heard = [
        labels("WorkerDown"),
        labels("HypothesisResurrected", machine="a", stream="1"),
        labels("MachineBad", machine="a", stream="2"),
        labels("MachineBad", machine="b", stream="1"),
        labels("MachineDrifting", machine="c"),
    ]
    muted = [
        labels("MachineBad", machine="a", stream="1"),
        labels("MachineDrifting", machine="b", stream="1"),
        labels("WorkerUnreachable", instance="w"),
    ]
    with alertmanager(tmp_path) as manager:
        url = f"http://{manager.address}/api/v2/alerts"
        body = json.dumps([{"labels": each} for each in heard + muted]).encode()
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        assert fetch(request) == ""

        def active():
            return [alert["labels"] for alert in json.loads(fetch(f"{url}?inhibited=false"))]

        wait_for(lambda: len(active()) <= len(heard), "the inhibitions", timeout=30)
        assert all(each in active() for each in heard)
