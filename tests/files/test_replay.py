"""`monitor replay` and `monitor check`, with the faults that users of other tools have met."""

import gzip
import json
import random
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from monitor.cli import app
from tests.files.test_forms import as_csv, as_parquet

CONFIG = """
[[profile]]
name = "widgets"
machines = "widgets"
hypotheses.good = { rate = "1/6", prior = 10 }
hypotheses.bad = { rate = "1/3", prior = 1 }
hypotheses.broken = { rate = 0.99, prior = 1.1e-5 }

[[profile]]
name = "presses"
machines = ["m*", "7", "007"]
good = 0.01
bad = 0.05

[[profile]]
name = "rings"
target = 10.0
sigma = 0.1
bad_shift = 0.2
"""


@pytest.fixture
def run(save):
    def run(command, rows, *options, config=CONFIG):
        path = save(rows if isinstance(rows, str) else as_csv(rows))
        result = CliRunner().invoke(app, [command, str(path), "-c", str(save(config, "c.toml")), *options])
        assert result.exception is None or isinstance(result.exception, SystemExit), result.exception
        return result

    return run


@pytest.fixture
def replay(run):
    def replay(rows, *options, status=0, **more):
        result = run("replay", rows, *options, **more)
        assert result.exit_code == status, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return replay


def parts(count, one_in, **fields):
    return [{"machine": "m", "result": "pass" if at % one_in else "fail", **fields} for at in range(1, count + 1)]


def readings(count, mean, seed=1):
    noise = random.Random(seed)
    return [{"machine": "m", "value": round(noise.gauss(mean, 0.1), 4)} for _ in range(count)]


def verdicts(decisions):
    return [decision["verdict"] for decision in decisions if decision["kind"] == "verdict"]


def test_the_trace_gives_jaynes_widget_table(replay):
    rows = parts(50, 1, machine="widgets")
    trace = replay(rows, "--trace")
    table = {7: (-11.1684, 9.9763, -16.8198), 11: (-27.4982, -2.4293, 2.3960), 50: (-327.3072, -186.7922, 186.7922)}
    assert [(line["events"], line["line"]) for line in trace] == [(m, m + 1) for m in range(1, 51)]
    for m, levels in table.items():
        expected = dict(zip(("good", "bad", "broken"), levels, strict=True))
        assert trace[m - 1]["evidence_db"] == pytest.approx(expected, abs=1e-3)
    assert [(d["hypothesis"], d["events"]) for d in replay(rows) if d["kind"] == "resurrection"] == [("broken", 11)]


@pytest.mark.parametrize(
    "rows", [parts(30_000, 10**9), [{"machine": "m", "value": 10.0}] * 3000], ids=["passes", "values"]
)
def test_a_long_run_of_one_result_ends_as_blind_and_never_drifts(replay, rows):
    assert verdicts(replay(rows)) == ["blind"]


def test_three_flat_stretches_report_each_step_once(replay):
    decisions = replay(parts(3000, 100) + parts(3000, 8) + parts(300, 1))
    assert [(d["verdict"], d["events"] // 3000) for d in decisions if d["kind"] == "verdict"] == [
        ("bad", 1),
        ("broken", 2),
    ]


def test_a_rate_that_steps_up_and_back(replay):
    assert verdicts(replay(parts(3000, 100) + parts(500, 8) + parts(5000, 100))) == ["bad", "good"]


def test_a_blank_count_is_invalid_with_its_line(run):
    result = run("replay", "machine,inspected,defective\nm,100,1\nm,100,\nm,100,2\n", "--trace")
    assert result.exit_code == 1
    assert "line 3: missing_field: `defective`" in result.stderr
    assert [json.loads(line)["parts"] for line in result.stdout.splitlines()] == [100, 200]


def test_a_nan_leaves_the_track_as_if_it_had_not_come(replay):
    first, second = readings(2, 10)
    spoiled = replay([first, {"machine": "m", "value": "NaN"}, second], "--trace", status=1)
    assert [line["evidence_db"] for line in spoiled] == [x["evidence_db"] for x in replay([first, second], "--trace")]


def test_later_rows_change_no_earlier_decision(replay):
    history = parts(1000, 100) + parts(300, 5) + readings(200, 10.4)
    alone, longer = replay(history), replay(history + parts(5000, 100))
    assert 0 < len(alone) < len(longer)
    assert longer[: len(alone)] == alone


def test_a_machine_with_one_event(run, replay, tmp_path):
    assert replay(parts(1, 1), "--report", str(tmp_path / "r.html")) == []
    assert "1 machine" in (tmp_path / "r.html").read_text()
    assert [line["verdict"] for line in replay(parts(1, 1), "--trace")] == ["good"]
    assert "1 event on 1 track: 0 decisions" in run("replay", parts(1, 1)).stderr


def test_no_verdict_lingers_after_a_reset(replay):
    rows = [*parts(200, 3), {"machine": "m", "action": "reset"}, *parts(200, 100)]
    trace = replay(rows, "--trace")
    assert trace[199]["verdict"] == "bad"
    assert {line["verdict"] for line in trace[200:]} == {"good"}


def test_events_count_whatever_their_clocks_say(replay):
    rows = parts(1, 9, time="2028-06-01T00:00:00Z")
    for hour in range(10, 20):
        rows += parts(1, 9, time=f"2027-01-02T{hour}:00:00Z") + parts(
            1, 9, time=f"2027-01-01T{hour}:00:00Z", machine="m2"
        )
    assert {line["machine"]: line["events"] for line in replay(rows, "--trace")} == {"m": 11, "m2": 10}


def test_a_retired_machine_is_gone(run):
    result = run("replay", [*parts(1, 9), {"machine": "m", "action": "retire"}])
    assert "1 event on 0 tracks" in result.stderr


def test_seven_as_text_and_as_a_number_is_one_machine_and_007_another(replay):
    rows = "".join(json.dumps({"machine": name, "result": "ok"}) + "\n" for name in ("7", 7, "007"))
    assert [(line["machine"], line["events"]) for line in replay(rows, "--trace")] == [("7", 1), ("7", 2), ("007", 1)]


def test_counters_that_reset_count_each_part_once(replay):
    rows = [{"machine": "m", "ok": ok, "scrap": scrap} for ok, scrap in ((5000, 50), (5099, 51), (5198, 52), (49, 1))]
    trace = replay(rows, "--trace", config=CONFIG + "[input]\ngood = 'ok'\ndefective = 'scrap'\ntotals = true")
    assert trace[-1]["parts"] == 250


def test_dropped_repeats_are_said_with_the_way_to_count_them(run):
    assert "2 events dropped for a repeated `id`" in run("replay", parts(3, 9, id="same")).stderr


def test_an_action_that_names_no_track_is_said(run):
    done = run("replay", [{"machine": "m", "result": "pass"}, *({"machine": m, "action": "reset"} for m in "mn")])
    assert (done.exit_code, "1 action named no track" in done.stderr) == (0, True)


def test_many_invalid_rows_are_summed_up_or_all_listed(run):
    rows = parts(30, 9, machine="unknown")
    short, long = run("replay", rows), run("replay", rows, "--all-invalid")
    assert (short.exit_code, short.stderr.count(": no_profile:"), long.stderr.count(": no_profile:")) == (1, 20, 30)
    assert "30 invalid: 30 no_profile" in short.stderr


def test_a_files_text_cannot_drive_the_terminal(run):
    for text in ("machine,result\n\x1b[2Jm,ok\n", "\x1b[2Jm,result\nm,ok\n"):
        result = run("replay", text)
        assert "[2J" in result.stderr
        assert "\x1b" not in result.stderr


def test_exit_statuses(run, save):
    assert run("replay", "machine,result\nm,1\n").exit_code == 2
    assert run("replay", "").exit_code == 1
    assert run("replay", parts(1, 9), config="[input]\nmachin = 'x'").exit_code == 2
    missing = CliRunner().invoke(app, ["replay", "absent.csv", "-c", str(save(CONFIG, "c.toml"))])
    assert (missing.exit_code, "absent.csv" in missing.stderr) == (2, True)


@pytest.mark.parametrize("form", [lambda rows: gzip.compress(as_csv(rows)), as_parquet], ids=["csv.gz", "parquet"])
def test_standard_input(save, form):
    command = [sys.executable, "-m", "monitor", "replay", "-", "-c", save(CONFIG, "c.toml")]
    done = subprocess.run(command, input=form(parts(50, 1)), capture_output=True, timeout=300, check=True)
    assert verdicts(map(json.loads, done.stdout.splitlines()))[-1] == "broken"


def test_check_shows_each_tracks_profile(run):
    result = run("check", [*parts(2, 9), *parts(1, 9, machine="other"), *readings(3, 10), {"machine": "m"}])
    table = [line.split() for line in result.stdout.splitlines()]
    assert ["m", "parts", "2", "presses"] in table
    assert ["m", "values", "3", "rings"] in table
    assert ["other", "parts", "1", "NO", "PROFILE"] in table
    assert "Not used by this file: widgets" in result.stdout
    assert (result.exit_code, "line 8: missing_field" in result.stderr) == (1, True)


def test_check_without_a_file(save):
    sound = CliRunner().invoke(app, ["check", "-c", str(save(CONFIG, "c.toml"))])
    assert (sound.exit_code, "3 profiles: widgets, presses, rings" in sound.stdout) == (0, True)
    unsound = CliRunner().invoke(app, ["check", "-c", str(save("[input]\ntime.zone = 'CEST'", "c.toml"))])
    assert (unsound.exit_code, "input.time" in unsound.stderr) == (2, True)


@pytest.mark.parametrize("command", ["replay", "check", "fit"])
def test_a_column_that_is_only_called_id_does_not_silently_drop_most_rows(run, command):
    result = run(command, parts(300, 2, ID="BRK-200"))
    assert result.exit_code == 2
    assert "299 of the first 300" in result.stderr


def test_each_offered_line_settles_such_a_column(run):
    rows = parts(300, 2, ID="BRK-200")
    offered = [line.strip("# ") for line in run("replay", rows).stderr.split("[input]\n")[1].splitlines()]
    said = [run("replay", rows, config=f"{CONFIG}[input]\n{line}").stderr.split(" on ")[0] for line in offered]
    assert said == ["300 events", "1 event"]


def test_rows_that_would_not_be_dropped_raise_no_question(run):
    long = [{"machine": "m", "id": at, "characteristic": name, "value": 10} for at in range(1, 9) for name in "abcde"]
    assert "40 events" in run("replay", long).stderr


def test_a_column_of_part_numbers_costs_no_row(run):
    assert "300 events" in run("replay", parts(300, 2, Part="BRK-200")).stderr


def test_check_remarks_on_a_specification_within_three_sigmas(run):
    config = '[[profile]]\nname = "a"\nlsl = 9.7\nusl = 10.3\nsigma = {}'
    rows = [{"machine": "m", "value": 10}]
    assert "Cpk is 0.66, so about 4.6 %" in run("check", rows, config=config.format(0.15)).stdout
    assert "Cpk" not in run("check", rows, config=config.format(0.1)).stdout


def test_retests_that_are_dropped_are_said_by_check_too(run):
    rows = [{"machine": "m", "part": "SN1", "result": result} for result in ("fail", "fail", "pass")]
    assert "2 events dropped as retests" in run("check", rows).stderr


def test_check_needs_no_configuration(save):
    result = CliRunner().invoke(app, ["check", str(save(as_csv(parts(2, 9, machine="a") + readings(3, 10))))])
    assert result.exit_code == 0, result.stderr
    assert [line.split() for line in result.stdout.splitlines()[-2:]] == [
        ["a", "parts", "2", "auto"],
        ["m", "values", "3", "auto"],
    ]
