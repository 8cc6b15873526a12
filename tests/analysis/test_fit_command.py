import json
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from monitor import config
from monitor.core.events import Events, Subject, plain_name
from monitor.core.kinds import Kind
from monitor.core.profiles import select
from tests.analysis.histories import cli, profiles_of, write, write_events

NAMES = st.text(st.sampled_from("ab*?[]!\"'\\#= \u2028é機"), min_size=1, max_size=6).map(plain_name).filter(bool)
GIVEN = """
[kafka]
topics = ["line-4"]  # ask the platform team

[[profile]]
name = "incoming"
machines = "goods-in"
good = 0.01
bad = 0.1
lots = { producer_risk = 0.05, consumer_risk = 0.1 }

[[profile]]
name = "press"
good = 0.001
bad = "9%"
silent_after = "10m"

[[profile]]
name = "rings"
sigma = 1
lsl = 73.9
usl = 74.1
"""


@pytest.fixture
def history(tmp_path):
    random = np.random.default_rng(1)
    times = np.datetime_as_string(np.datetime64("2027-01-04T06:00:00") + 36 * np.arange(3000), timezone="UTC")
    events = [
        {"time": time, **event}
        for time in times.tolist()
        for event in (
            {"machine": "press", "result": "fail" if random.random() < 0.03 else "pass"},
            {"machine": "lathe", "value": random.normal(74, 0.01)},
            {"machine": "goods-in", "result": "pass", "lot": time[:13]},
        )
    ]
    return write_events(tmp_path / "history.jsonl", events)


def by_name(text):
    return {profile.name: profile for profile in config.loads(text).profiles}


def test_it_needs_no_configuration_and_marks_what_is_the_engineers_call(history):
    result = cli("fit", history)
    marked = [line.split()[0] for line in result.stdout.splitlines() if "YOUR CALL" in line]
    assert marked == ["bad", "bad_shift", "bad"]
    assert "goods-in: too little data: 0 defects" in result.stderr
    assert by_name(result.stdout)["press"].parts_per_hour == 100


def test_options_settle_the_engineers_calls(history):
    text = cli("fit", history, "--bad", "8%", "--bad-shift", "0.03", "--false-alarm-every", "10d").stdout
    press, lathe = (by_name(text)[name] for name in ("press", "lathe"))
    assert (press.bad, press.budget, lathe.bad_shift) == ("8%", 24_000, 0.03)
    assert "YOUR CALL" not in text


def test_what_the_given_configuration_settled_is_kept(history, tmp_path):
    text = cli("fit", history, "--config", write(tmp_path / "given.toml", GIVEN)).stdout
    profiles = config.loads(text).profiles
    press, lathe = select(profiles, Subject("press"), Kind.COUNT), select(profiles, Subject("lathe"), Kind.VALUE)
    assert (press.bad, press.silent_after, np.mean(press.good)) == ("9%", "10m", approx(0.03, rel=0.25))
    assert (lathe.lsl, lathe.usl, lathe.bad_shift, lathe.sigma) == (73.9, 74.1, None, approx(0.01, rel=0.05))
    assert select(profiles, Subject("goods-in"), Kind.COUNT).name == "incoming"
    assert select(profiles, Subject("another press"), Kind.COUNT).good == 0.001
    assert 'topics = ["line-4"]  # ask the platform team' in text


def test_fitting_again_changes_nothing(history, tmp_path):
    once = cli("fit", history, "--config", write(tmp_path / "given.toml", GIVEN)).stdout
    twice = cli("fit", history, "--config", write(tmp_path / "once.toml", once)).stdout
    assert tomllib.loads(twice) == tomllib.loads(once)


def test_a_limit_below_the_usual_level_is_warned_of(history):
    result = cli("fit", history, "--bad", "0.01")
    assert "press: its usual level" in result.stderr
    assert "NOT FITTED" in result.stdout


@pytest.mark.parametrize(("rows", "parts"), [("4:9", 2), (":3", 1), ("8998:", 1), ("1-6", 2)])
def test_rows(history, rows, parts):
    assert f"# From {parts} part" in cli("fit", history, "--rows", rows).stdout.split("[[profile]]")[-1]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("--bad", value) for value in ("3", "0", "nan", "inf", "lots", "-0.1")),
        *(("--rows", value) for value in ("0:5", "9:3", "x")),
        ("--false-alarm-every", "soon"),
        ("--false-alarm-every", "0"),
        ("--bad-shift", "-1"),
    ],
)
def test_a_wrong_option_is_named(history, option, value):
    result = cli("fit", history, option, value, status=2)
    assert (option in result.stderr, result.stdout) == (True, "")


def test_a_budget_in_time_needs_a_speed(tmp_path):
    file = write_events(tmp_path / "h.jsonl", [{"machine": "m", "inspected": 100, "defective": 3}] * 50)
    assert "parts_per_hour" in cli("fit", file, "--false-alarm-every", "90d", status=1).stderr
    assert by_name(cli("fit", file, "--false-alarm-every", "1d", "--parts-per-hour", "50").stdout)["m"].budget == 1200


def test_an_invalid_row_is_reported_and_the_rest_is_fitted(tmp_path):
    file = write(tmp_path / "h.csv", "machine,result\nm,pass\nm,perhaps\nm,fail\n")
    result = cli("fit", file, status=1)
    assert "line 3" in result.stderr
    assert "From 2 parts, 1 defective" in result.stdout


def test_nothing_to_fit(history):
    assert "no result, count or reading" in cli("fit", history, "--rows", "99999:", status=1).stderr


@given(st.lists(st.tuples(NAMES, NAMES).map(lambda names: Subject(*names)), min_size=1, max_size=6, unique=True))
def test_each_name_matches_its_own_profile_and_no_other(subjects):
    events = Events.of([subject.key for subject in subjects], np.zeros(len(subjects)), subject=range(len(subjects)))
    profiles = profiles_of(events)
    assert (
        sorted([profile.matches(s) for s in subjects] for profile in profiles) == np.eye(len(subjects))[::-1].tolist()
    )


def test_long_names_that_start_alike_get_profiles_of_their_own(tmp_path):
    file = write_events(tmp_path / "h.jsonl", [{"machine": "x" * 150 + end, "result": "pass"} for end in "ab"])
    fitted = write(tmp_path / "c.toml", cli("fit", file).stdout)
    traced = cli("replay", file, "--config", fitted, "--trace").stdout.splitlines()
    assert len({json.loads(line)["machine"] for line in traced}) == len(by_name(fitted.read_text())) == 2
