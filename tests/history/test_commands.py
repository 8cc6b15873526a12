"""`monitor incidents`, `hold` and `capability`, on a file and on a stored history."""

import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor import config
from monitor.cli import app
from tests.history.site import at, events, results

PROFILES = """
[[profile]]
name = "parts"
good = 0.01
bad = 0.05
[[profile]]
name = "bores"
target = 10.0
sigma = 0.1
usl = 10.5
"""


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture
def configured(site):
    path = site.path.with_name("monitor.toml")
    path.write_text(f'[history]\npath = "{site.path.name}"\n[console]\ntimezone = "Asia/Tokyo"\n{PROFILES}')
    return "--config", path


@pytest.fixture
def file(tmp_path):
    """The events of `events(results(500, 60))` from two cavities, and then a gauge's."""
    lines = [
        {"machine": "press", "result": "fail" if failed else "pass", "part": f"SN-{n}", "lot": f"L-{n // 100}"}
        | {"time": at(n).isoformat(), "factors": {"cavity": n % 2}}
        for n, failed in enumerate(results(500, 60), 1)
    ]
    lines += [{"machine": "lathe", "value": x} for x in np.random.default_rng(1).normal(10, 0.1, 100).tolist()]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return tmp_path / "events.jsonl"


def test_a_file_and_the_history_give_the_same_lists(site, configured, file):
    alarm = site.feed(events(results(500, 60))).decisions[0]
    held = rows(run("hold", file, *configured))
    assert held == rows(run("hold", *configured, "--incident", alarm.id[:6]))
    assert [row["part"] for row in held] == [f"SN-{n}" for n in range(alarm.suspect.since_part, 561)]
    assert list(held[-1].values())[:5] == [alarm.id, "press", "SN-560", "L-5", "2027-01-01T00:09:20Z"]
    assert run("incidents", file, *configured).stdout == run("incidents", *configured).stdout
    assert "opened at 2027-01-01 09:08:" in run("incidents", *configured).stdout
    assert json.loads(run("incidents", *configured, "--json").stdout)["id"] == alarm.id
    assert rows(run("incidents", *configured, "--csv"))[0]["id"] == alarm.id


def test_filters_take_times_in_the_plants_zone(site, configured):
    site.feed(events(results(500, 60)))
    assert "1 incident, 1 open" in run("incidents", *configured, "--until", "2027-01-01T09:10", "--open").stdout
    assert "0 incidents" in run("incidents", *configured, "--until", "2027-01-01T08:59").stdout
    assert rows(run("hold", *configured, "--machine", "oven")) == []


def test_hold_by_cause_and_by_lot(configured, file):
    whole = rows(run("hold", file, *configured))
    narrowed = rows(run("hold", file, *configured, "--cause", "cavity=1"))
    assert narrowed == [row for row in whole if int(row["part"][3:]) % 2]
    assert len(rows(run("hold", file, *configured, "--cause", "cavity=1", "--everywhere"))) == 280
    assert sum(int(row["quantity"]) for row in rows(run("hold", file, *configured, "--lots"))) == len(whole)


def test_a_hold_list_with_a_gap_fails_and_says_so(site, configured):
    site.feed(events(results(500, 60))).judge(events(results(0, 7), 561))
    site.feed(events([1], 568))
    done = run("hold", *configured)
    assert (done.exit_code, rows(done)[-1]["part"]) == (1, "SN-568")
    assert "lacks 7 suspect parts" in done.stderr and "7 events of shard 0 are missing" in done.stderr


def test_a_history_that_nobody_writes_says_where_it_ends(site, configured):
    site.time = datetime(2020, 1, 1, tzinfo=UTC)
    site.feed(events(results(500, 60)))
    assert "the history ends at 2020-01-01 09:00 JST" in run("hold", *configured).stderr
    site.time = datetime.now(UTC)
    site.feed(events([1], 561))
    assert "ends at" not in run("hold", *configured).stderr


def test_capability_of_a_one_sided_characteristic(configured, file):
    values = np.random.default_rng(1).normal(10, 0.1, 100)
    found = json.loads(run("capability", file, *configured, "--json").stdout)
    assert (found["machine"], found["cp"], found["pp"]) == ("lathe", None, None)
    assert found["ppk"]["value"] == pytest.approx((10.5 - values.mean()) / 3 / values.std(ddof=1))
    assert f"Ppk {found['ppk']['value']:.3f}" in run("capability", file, *configured).stdout


def test_a_file_needs_no_configuration(file):
    assert [row["part"] for row in rows(run("hold", file))][-50:] == [f"SN-{n}" for n in range(511, 561)]


def test_an_invalid_row_is_reported_after_the_list(configured, file):
    file.write_text(file.read_text() + '\n{"machine": "press", "result": "maybe"}')
    done = run("hold", file, *configured)
    assert done.exit_code == 1 and rows(done) and "line 661" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["hold", "--incident", "zz"], 2, "no incidents have an id"),
        (["hold", "--everywhere"], 2, "needs --cause"),
        (["hold", "--cause", "cavity"], 2, "FACTOR=VALUE"),
        (["hold", "--cause", "moon=full"], 2, "moon"),
        (["incidents", "--since", "yesterday"], 2, "write a time"),
        (["capability"], 1, "no such measurements"),
    ],
)
def test_wrong_calls_are_explained(configured, arguments, status, said):
    done = run(*arguments, *configured)
    assert done.exit_code == status and said in done.stderr


def test_with_no_history_the_way_to_one_is_named(tmp_path, monkeypatch):
    assert "name a FILE" in run("incidents").stderr
    monkeypatch.setenv("MONITOR_HISTORY", str(tmp_path))
    assert "start `monitor console`" in run("incidents").stderr


@pytest.mark.parametrize("table", ['keep = "for ever"', 'keep = "0d"', 'path = ""', "folder = 1"])
def test_a_wrong_history_table_is_refused(table):
    with pytest.raises(config.ConfigError, match=r"^history"):
        config.loads(f"[history]\n{table}")
