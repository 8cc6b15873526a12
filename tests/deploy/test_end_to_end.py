"""Events into Kafka, the worker, Prometheus with the shipped rules, Alertmanager with the shipped routes, a webhook."""

import json
import math
import re
import subprocess
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.deploy.grafana import BOARDS, fill, panels
from tests.deploy.programs import program
from tests.deploy.stack import Stack
from tests.support.kafka import fresh
from tests.support.needs import wait_for
from tests.support.worker import Worker, fetch, write_config

pytestmark = pytest.mark.slow

PROFILES = """
[[profile]]
name = "incoming"
machines = "goods-in"
good = 0.01
bad = 0.10
lots = { producer_risk = 0.05, consumer_risk = 0.10 }

[[profile]]
name = "looms"
machines = "loom"
kind = "defects"
good = 1.5
bad = 3.0
silent_after = "1s"

[[profile]]
name = "rings"
characteristics = "diameter"
target = 74.0
sigma = 0.01
lsl = 73.95
usl = 74.05

[[profile]]
name = "presses"
machines = ["press*", "healthy-*"]
good = 0.01
bad = 0.05
startup_parts = 10
acknowledge_within = "1h"

[[profile]]
name = "new"
machines = "newcomer"
"""
VICTIM = 'press 12" & <Söhne>'
HEALTHY = [f"healthy-{number}" for number in range(20)]
FAULTS = {"press-bad": "MachineBad", "press-worn": "MachineDrifting", "press-blind": "InspectionSuspiciouslyGood"}


def count(machine, inspected, defective, **more):
    return {"machine": machine, "inspected": inspected, "defective": defective, **more}


def ordinary_day():
    yield from (count(machine, 100, 1) for machine in [VICTIM, *HEALTHY, *FAULTS] for _ in range(5))
    yield from (count("press-bad", 100, 12) for _ in range(5))
    yield from (count("press-worn", 1000, 22) for _ in range(4))
    yield from (count("press-blind", 1000, 0) for _ in range(50))
    yield from ({"machine": "healthy-0", "action": "reset"}, count("healthy-0", 10, 4))
    yield from ({"machine": "lathe", "characteristic": "diameter", "value": x} for x in (74.0, 74.01, 74.06, 73.99))
    yield from (count("goods-in", 40, 0, lot="sound"), count("goods-in", 20, 6, lot="spoilt"))
    yield from ({"machine": "loom", "defects": 14, "units": 9.5}, count("stranger", 1, 0), {"result": "pass"})
    yield {"machine": "press-to-come", "action": "pause"}
    yield from (count("newcomer", 100, 2, product="lid") for _ in range(5))
    yield from (count("healthy-2", 100, 1, id="resent") for _ in range(3))


def came_and_went(machine, defective):
    """A fault that is over by the end, in events whose clock is a day slow."""
    time = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    yield from (count(machine, 100, failed, time=time) for failed in [1] * 5 + [defective] * 5 + [1] * 40)


@pytest.fixture(scope="module")
def day(broker, tmp_path_factory):
    """One machine breaks. Then a second worker joins, the first is killed, and for a while Prometheus sees neither."""
    folder, topic = tmp_path_factory.mktemp("stack"), broker.create_topic()
    kafka = {"bootstrap": broker.bootstrap, "topics": [topic], "group": fresh(), "session_timeout": 6}
    config = write_config(folder / "monitor.toml", PROFILES, **kafka, snapshot_every=2)

    def send(events):
        broker.produce(topic, [(event.get("machine"), json.dumps(event)) for event in events])

    def see(query):
        return wait_for(lambda: stack.query(query), query, every=0.3)

    with Stack(folder) as stack:
        send(came_and_went("press-long-ago", 100))
        began, first = time.time(), stack.enter_context(Worker(config)).wait_healthy()
        first.wait_events(50)
        send([*ordinary_day(), *came_and_went("press-flushed", 12)])
        stack.discover(first.url)
        stack.start()
        see('monitor_verdict{verdict="blind"} and on () count(monitor_machine_verdict) == 30')

        broke = time.time()
        send({"machine": VICTIM, "result": "fail"} for _ in range(20))
        wait_for(lambda: about(stack.received, VICTIM), "the page")
        scrape = fetch(f"{first.url}/metrics")

        second = stack.enter_context(Worker(config)).wait_healthy()
        first.kill()
        stack.discover()
        see('monitor:held_alerts{alertname="HypothesisResurrected"}')
        stack.discover(second.url)
        see(f'monitor_resurrected{{instance="{urlsplit(second.url).netloc}"}} unless on () monitor:unwatched')
        # Long enough for Alertmanager to send whatever the move may have caused.
        for _ in range(12):
            send([count("healthy-1", 100, 1)])
            time.sleep(1)
        decisions = [json.loads(message.value()) for message in broker.read(f"{kafka['group']}.decisions")]
        yield SimpleNamespace(decisions=decisions, stack=stack, began=began, broke=broke, scrape=scrape)


def about(received, machine):
    return [each for each in received if any(alert["labels"].get("machine") == machine for alert in each["alerts"])]


def test_a_resurrection_pages_within_30_seconds_and_names_machine_and_hypothesis(day):
    page = about(day.stack.received, VICTIM)[0]
    [alert] = page["alerts"]
    print(f"paged after {page['at'] - day.broke:.1f} s")
    assert page["at"] - day.broke < 30
    assert (page["receiver"], page["status"]) == ("quality-page", "firing")
    assert {"alertname": "HypothesisResurrected", "hypothesis": "broken"}.items() < alert["labels"].items()
    assert VICTIM in alert["annotations"]["summary"] and "broken" in alert["annotations"]["summary"]
    link = urlsplit(alert["annotations"]["dashboard_url"])
    assert (link.netloc, parse_qs(link.query)) == ("localhost:3000", {"var-machine": [VICTIM]})


def test_a_page_links_to_its_incident_even_if_that_has_ended(day):
    for machine in (VICTIM, "press-flushed"):
        [alert] = wait_for(lambda machine=machine: about(day.stack.received, machine), "the page")[0]["alerts"]
        [incident] = {each["incident"] for each in day.decisions if each["machine"] == machine} - {None}
        assert unquote(alert["annotations"]["console_url"]) == f"http://localhost:8070/incidents/{incident}"


def test_each_incident_is_sent_once_and_does_not_resolve_while_its_machine_moves(day):
    for machine, name in {VICTIM: "HypothesisResurrected", "press-flushed": "MachineBad", **FAULTS}.items():
        sent = wait_for(lambda machine=machine: about(day.stack.received, machine), name)
        assert [(alert["labels"]["alertname"], alert["status"]) for each in sent for alert in each["alerts"]] == [
            (name, "firing")
        ]


def test_nothing_else_is_raised(day):
    raised = day.stack.query('last_over_time(ALERTS{alertstate="firing", alertname!="MachineSilent"}[1h])')
    assert {(each["metric"]["alertname"], each["metric"].get("machine")) for each in raised} == {
        ("HypothesisResurrected", VICTIM),
        ("MachineWithoutProfile", "stranger"),
        ("InvalidInput", None),
        ("MachineBad", "press-flushed"),
        ("ReadingOutOfSpec", "lathe"),
        ("LotRejected", "goods-in"),
        *((name, machine) for machine, name in FAULTS.items()),
    }
    refused = [each["metric"]["reason"] for each in raised if each["metric"]["alertname"] == "InvalidInput"]
    assert refused == ["missing_field"] and day.stack.query("max_over_time(monitor_unmatched_actions_total[1h]) == 1")
    assert not [machine for machine in HEALTHY if about(day.stack.received, machine)]


def test_every_rule_evaluates_and_its_text_expands(day):
    for rule in [rule for group in day.stack.api("rules")["groups"] for rule in group["rules"]]:
        assert rule["health"] == "ok", rule
    sent = [alert["annotations"] for each in day.stack.received for alert in each["alerts"]]
    assert sent and not re.search(r"error expanding|no value|\{\{", json.dumps(sent))


def test_promtool_accepts_a_real_scrape(day):
    done = subprocess.run([program("promtool"), "check", "metrics"], input=day.scrape.encode(), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def answer(day, board, target, **chosen):
    """The series of a query that hold at least one number."""
    query = fill(target["expr"], board, **chosen)
    if target["instant"]:
        return [each for each in day.stack.query(query) if math.isfinite(float(each["value"][1]))]
    series = day.stack.api("query_range", query=query, start=day.began, end=time.time(), step=5)["result"]
    return [each for each in series if any(math.isfinite(float(value)) for _, value in each["values"])]


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_every_query_of_every_panel_returns_data(day, board):
    machines = [VICTIM, "healthy-0", "lathe", "loom", "goods-in", "newcomer", "healthy-2", "press-flushed"]
    empty = [
        (panel["title"], target["refId"])
        for panel in panels(board)
        for target in panel["targets"]
        if not any(answer(day, board, target, machine=machine) for machine in machines)
    ]
    assert empty == []


def test_every_variable_has_its_values(day):
    found = {}
    for board in BOARDS.values():
        for variable in board["templating"]["list"][1:]:
            among, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            found[label] = day.stack.api(f"label/{label}/values", **{"match[]": fill(among, board, machine="lathe")})
    assert VICTIM in found["machine"] and found["characteristic"] == ["diameter"] and "rings" in found["profile"]


def test_the_plant_view_shows_the_right_machines(day):
    board = BOARDS["plant"]
    shown = {panel["title"]: answer(day, board, panel["targets"][0]) for panel in panels(board)}
    counts = {"Machines": 30, "Need attention": 4, "Drifting": 1, "Resurrected": 2, "Silent": 1, "Shards unwatched": 0}
    assert {title: int(shown[title][0]["value"][1]) for title in counts} == counts
    attention = {each["metric"]["machine"]: int(each["value"][1]) for each in shown["Needs attention"]}
    assert attention == {VICTIM: 3, "press-blind": 3, "press-bad": 2, "press-worn": 1}
    [states] = next(each for each in panels(board) if each["title"] == "Verdicts")["fieldConfig"]["defaults"][
        "mappings"
    ]
    last = {each["metric"]["machine"]: states["options"][each["values"][-1][1]]["text"] for each in shown["Verdicts"]}
    assert len(last) == 20
    assert [last[machine] for machine in (VICTIM, *FAULTS)] == ["broken", "bad", "drifting", "blind"]
