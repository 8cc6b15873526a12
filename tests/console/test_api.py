"""The API's answers, against the events that went in."""

import csv
import io
import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from pytest import approx

from monitor.console import routes
from tests.console.sites import HOSTILE, shift

EVENTS = list(shift())
PRESS = [event for event in EVENTS if event["machine"] == "press" and "result" in event]
READINGS = np.array([event["value"] for event in EVENTS if "value" in event])


def track(console, machine):
    (found,) = console.get(f"/api/tracks?machine={machine}")
    return f"/api/tracks/{found['id']}"


def incident(console, machine):
    return console.get(f"/api/incidents?machine={quote(machine, safe='')}")[0]


def test_machines_come_by_severity_and_can_be_searched(console):
    plant = console.get("/api/machines")
    states = [(one["machine"], one["worst"]["state"]) for one in plant["machines"]]
    assert states == [(HOSTILE, "alarm"), ("lathe", "alarm"), ("goods-in", "rejecting"), ("press", "good")]
    assert (plant["counts"]["alarm"], plant["total"]) == (2, 4)
    for query, found in (
        ("search=DIAM", ["lathe"]),
        ("search=.*", []),
        ("state=good", ["press"]),
        ("offset=3", ["press"]),
    ):
        assert [one["machine"] for one in console.get(f"/api/machines?{query}")["machines"]] == found


def test_incidents_are_filtered_and_counted_alike(console):
    for query, found in (("", {"press", "lathe", HOSTILE}), ("state=ended", {"press"}), ("search=lat", {"lathe"})):
        incidents = console.get(f"/api/incidents?{query}")
        assert {one["machine"] for one in incidents} == found
        assert console.get(f"/api/statistics?{query}")["incidents"] == len(incidents)


def test_an_incident_tells_who_ended_it(console):
    found = console.get(f"/api/incidents/{incident(console, 'press')['id']}")
    assert (found["closed_by"], found["action"], found["closed_part"]) == ("ann", "new insert", 2400)
    assert [decision["kind"] for decision in found["story"]][-2:] == ["reset", "confirmed"]


def test_a_series_zooms_down_to_single_readings(console):
    whole = console.get(f"{track(console, 'lathe')}/series?points=50")["buckets"]
    assert (len(whole["parts"]) <= 50, sum(whole["count"]), max(whole["high"])) == (True, 3000, READINGS.max())
    close = console.get(f"{track(console, 'lathe')}/series?first_part=2690&last_part=2720")["buckets"]
    assert (close["value"], close["part"][0]) == (READINGS[2689:2720].tolist(), "S2690")


def test_a_time_without_an_offset_is_in_the_plants_zone(console):
    series = console.get(f"{track(console, 'lathe')}/series?since=2027-01-04T15:01:00&until=2027-01-04T06:02:00Z")
    assert series["buckets"]["parts"] == list(range(6, 13))


def test_a_period_with_no_events_is_empty(console):
    series = console.get(f"{track(console, 'lathe')}/series?first_part=9000")
    assert (series["buckets"]["parts"], series["marks"], series["incidents"]) == ([], [], [])


def test_the_estimate_at_an_alarm_is_the_decisions_however_coarse_the_chart(console):
    story = console.get(f"/api/incidents/{incident(console, 'press')['id']}")["story"]
    alarm = [decision for decision in story if decision["kind"] == "verdict"][-1]
    buckets = console.get(f"{track(console, 'press')}/series?points=3")["buckets"]
    assert buckets["estimate"][np.searchsorted(buckets["parts"], alarm["parts"])] == alarm["estimate"]["mean"]


def test_capability_is_of_the_period_asked_for(console):
    found, calm = console.get(f"{track(console, 'lathe')}/capability?last_part=2700"), READINGS[:2700]
    assert found["capability"]["pp"]["value"] == approx(0.12 / (6 * calm.std(ddof=1)), rel=1e-3)
    assert sum(found["histogram"]["counts"]) == 2700


def test_the_hold_list_is_the_suspect_range(console):
    found = incident(console, "press")
    suspect = PRESS[found["since_part"] - 1 : 2400]
    rows = list(
        csv.DictReader(io.StringIO(console.ask(f"/api/incidents/{found['id']}/hold.csv").body.decode("utf-8-sig")))
    )
    assert [(row["part"], row["lot"]) for row in rows] == [(event["part"], event["lot"]) for event in suspect]
    hold = console.get(f"/api/incidents/{found['id']}/hold")
    assert (hold["parts"], [lot["lot"] for lot in hold["lots"]]) == (len(suspect), sorted({e["lot"] for e in suspect}))


def test_a_serial_number_is_no_formula_in_a_spreadsheet(console):
    text = console.ask(f"/api/incidents/{incident(console, HOSTILE)['id']}/hold.csv").body.decode("utf-8-sig")
    serials = [row["part"] for row in csv.DictReader(io.StringIO(text))]
    assert serials and all("+<b>" in serial and not serial.startswith("=") for serial in serials)


def test_a_part_is_found_at_every_station_with_the_incident_that_suspects_it(console):
    found = {result["machine"]: result for result in console.get("/api/parts?serial=S2300")}
    assert (found["press"]["incident"], found["press"]["factors"]) == (
        incident(console, "press")["id"],
        {"cavity": "0"},
    )
    assert (found["lathe"]["incident"], found["lathe"]["outcome"]) == (None, READINGS[2299])
    assert console.get("/api/parts?serial=S23") == []


def test_a_lot_has_its_rule_and_sample(console):
    (lot,) = console.get("/api/lots?outcome=reject")
    sample = console.get(f"/api/tracks/{lot['track']}/events?lot=D1")[: lot["inspected"]]
    assert (lot["lot"], lot["reason"], sum(event["outcome"] for event in sample)) == (
        "D1",
        "evidence",
        lot["defective"],
    )


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/incidents?limit=99999", 400, "limit"),
        ("/api/incidents?since=yesterday", 400, "since"),
        ("/api/incidents?since=0001-01-01T00:00:00", 400, "years"),
        ("/api/incidents?state=gone", 400, "unacknowledged"),
        ("/api/incidents?machin=a", 400, "machin"),
        ("/api/incidents?first_part=nan", 400, "first_part"),
        ("/api/incidents/none", 404, "no such incident"),
        ("/api/tracks/none/series", 404, "no such track"),
        ("/api/parts", 400, "serial"),
    ],
)
def test_a_wrong_request_is_explained(console, path, status, words):
    answer = console.ask(path)
    assert (answer.status, words in answer.json["error"]) == (status, True)


def test_the_manual_lists_exactly_the_addresses_that_exist():
    manual = (Path(__file__).parents[2] / "docs" / "console.md").read_text()
    listed = set(re.findall(r"^\| `(/api/[^`]*)`", manual, re.MULTILINE))
    assert listed == {
        path.replace("{id}", "ID") for path in (*routes.LOOKUPS, *routes.SCANS, *routes.ANALYSES, "/api/status")
    }


def test_the_hold_list_narrows_to_the_best_cause_and_widens_to_the_plant(console):
    found = incident(console, "press")
    path = f"/api/incidents/{found['id']}"
    best = console.get(f"{path}/causes")["causes"][0]
    assert (best["factor"], best["value"]) == ("cavity", "3")
    for more, events in (("", PRESS[found["since_part"] - 1 : 2400]), ("&widen=true", PRESS)):
        serials = [event["part"] for event in events if event["factors"]["cavity"] == 3]
        text = console.ask(f"{path}/hold.csv?factor=cavity&value=3{more}").body.decode("utf-8-sig")
        assert [row["part"] for row in csv.DictReader(io.StringIO(text))] == serials
        assert console.get(f"{path}/hold?factor=cavity&value=3{more}")["parts"] == len(serials)
    assert [console.ask(f"{path}/hold.csv?{query}").status for query in ("widen=true", "factor=x&value=1")] == [400] * 2
