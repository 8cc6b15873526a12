"""`monitor explain`, on files that the method's own simulations did not make."""

import json

import pytest
from typer.testing import CliRunner

from monitor.cli import app
from tests.history.site import Site, events, results

PROFILE = '[[profile]]\nname = "all"\ngood = 0.02\nbad = 0.08\n'


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == status, result.output or result.exception
    return result


def lines(*arguments):
    return [json.loads(line) for line in run("explain", *arguments, "--json").stdout.splitlines()]


@pytest.fixture
def moulding(tmp_path):
    """From row 1,200 on, every second part of one tool fails."""
    found = ["fail" if row % 101 == 7 or (row >= 1200 and row % 6 == 1) else "pass" for row in range(1600)]
    rows = [f"press,{result},{['A', 'Bü [b]', 'C'][row % 3]}" for row, result in enumerate(found)]
    (tmp_path / "parts.csv").write_text("\n".join(["machine,result,tool", *rows]), "utf-8")
    (tmp_path / "monitor.toml").write_text('[input]\nfactors = ["tool"]\n' + PROFILE)
    return tmp_path / "parts.csv", "--config", tmp_path / "monitor.toml"


def test_json_has_a_line_for_each_incident_with_the_causes_best_first(moulding):
    (line,) = lines(*moulding)
    assert line["machine"] == "press"
    assert [(cause["factor"], cause["value"]) for cause in line["causes"]] == [("tool", "Bü [b]"), (None, None)]
    assert line["causes"][0]["evidence_db"] > 10 > line["causes"][1]["evidence_db"]
    assert lines(*moulding, "--incident", line["incident"][:6]) == [line]


def test_the_text_claims_association_and_no_proof(moulding):
    said = run("explain", *moulding).stdout
    assert "The change goes with tool Bü [b]" in said
    assert "no proof of cause" in said
    assert "The level differs with tool Bü [b]" in run("explain", *moulding, "--differences").stdout


def test_wrong_calls_and_empty_answers_say_what_to_do(moulding):
    assert "--differences asks" in run("explain", *moulding, "--machine", "other").stderr
    assert "no events to compare" in run("explain", *moulding, "--machine", "other", "--differences", status=1).stderr
    assert "give one of them" in run("explain", *moulding, "--incident", "a", "--differences", status=2).stderr


def test_without_a_file_it_reads_the_history_of_a_running_monitor(tmp_path):
    site = Site(tmp_path / "history")
    cavities = [str(row % 3) for row in range(3000)]
    site.feed(events(results(3000), **{"factor:cavity": cavities}))
    site.feed(events(results(0, 300), 3001, **{"factor:cavity": cavities[:300]}))
    site.store.close()
    (tmp_path / "monitor.toml").write_text(f"[history]\npath = {json.dumps(str(site.path))}\n" + PROFILE)
    best = lines("--config", tmp_path / "monitor.toml")[0]["causes"][0]
    assert (best["label"], best["with_value"]["level"] > 0.95) == ("cavity 0", True)


@pytest.mark.slow
def test_the_demos_resin_lot_and_nozzle_are_named_and_nothing_else(tmp_path):
    (tmp_path / "plant.jsonl").write_text(run("simulate", "--print").stdout)
    (tmp_path / "plant.toml").write_text(run("simulate", "--profiles").stdout)
    found = lines(tmp_path / "plant.jsonl", "--config", tmp_path / "plant.toml")
    best = [(line["machine"], line["causes"][0]) for line in found]
    assert {machine: cause["label"] for machine, cause in best if cause["factor"] and cause["evidence_db"] > 0} == {
        "filler-1": "nozzle 5",
        **dict.fromkeys(["press-5", "press-6", "press-7"], "resin_lot R2-17"),
    }


@pytest.mark.slow
def test_the_induced_faults_of_a_real_screwing_station(tmp_path, shared_data):
    rivals = ["class_value", "workpiece_id", "workpiece_usage", "workpiece_location", "scenario_exception"]
    (tmp_path / "monitor.toml").write_text(
        f"[input]\nmachine = {{ const = 'station' }}\nresult = 'workpiece_result'\nfactors = {rivals}\n" + PROFILE
    )
    found = [line["causes"] for line in lines(shared_data / "pyscrew_s03.csv", "--config", tmp_path / "monitor.toml")]
    assert {causes[0]["factor"] for causes in found} <= {"class_value", None}
    assert found[-1][0]["value"] == "603_surface-lubricant"
    assert found[-1][0]["evidence_db"] > 10
