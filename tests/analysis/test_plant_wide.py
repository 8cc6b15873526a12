"""Date ranges, the false alarms of a whole plant, and pinning what was learnt."""

import json

import numpy as np
import pytest
from pytest import approx

from monitor import config
from tests.analysis.histories import cli, write, write_events

HOURS = 240


@pytest.fixture
def history(tmp_path):
    """Ten days from 4 January: a press that makes 200 parts an hour, and two characteristics read 5 times an hour."""
    random, events = np.random.default_rng(1), []
    for step in range(5 * HOURS):
        time = f"{np.datetime64('2027-01-04T00:00:00') + 720 * step}Z"
        events.append({"time": time, "machine": "press", "inspected": 40, "defective": int(random.binomial(40, 0.02))})
        for name, mean in (("bore", 10), ("depth", 4)):
            events.append({"time": time, "machine": "lathe", "characteristic": name, "value": random.normal(mean, 0.1)})
    return write_events(tmp_path / "history.jsonl", events)


def weekly(*args):
    lines = cli("design", "--no-simulate", "--json", *args).stdout.splitlines()
    return sum(json.loads(line)["false_alarms_a_week"] or 0 for line in lines)


@pytest.mark.parametrize(
    ("options", "readings"),
    [
        (("--since", "2027-01-12"), 240),
        (("--since", "2027-01-05T01:00+01:00", "--until", "2027-01-05T23:59"), 120),
        (("--leave-out", "2027-01-05..2027-01-06T23:59", "--leave-out", "2027-01-08..2027-01-08T23:59"), 840),
    ],
)
def test_date_ranges(history, options, readings):
    text = cli("fit", history, *options).stdout
    assert f"From {readings} readings" in text
    assert config.loads(text).profiles[-1].parts_per_hour == 200


def test_a_period_that_is_left_out_takes_its_share_of_running_totals_along(tmp_path):
    rows = [f"2027-01-{day + 1:02}T12:00Z,m,{1000 * day},{10 * day + 500 * (day >= 5)}" for day in range(11)]
    file = write(tmp_path / "h.csv", "\n".join(["time,machine,inspected,defective", *rows]))
    given = write(tmp_path / "c.toml", "[input]\ntotals = true")
    assert (
        "From 9,000 parts, 90 defective"
        in cli("fit", file, "-c", given, "--leave-out", "2027-01-06..2027-01-07").stdout
    )


@pytest.mark.parametrize(
    "options",
    [
        ("--since", "then"),
        ("--leave-out", "2027-01-05"),
        ("--leave-out", "2027-01-06..2027-01-05"),
        ("--plant-false-alarm-every", "5"),
        ("--plant-false-alarm-every", "1w", "--false-alarm-every", "9"),
    ],
)
def test_a_wrong_option_is_named(history, options):
    assert options[0] in cli("fit", history, *options, status=2).stderr


def test_a_date_range_needs_times(tmp_path):
    file = write_events(tmp_path / "h.jsonl", [{"machine": "m", "result": "pass"}])
    assert "no times" in cli("fit", file, "--since", "2027-01-01", status=2).stderr
    assert "no times" in cli("design", file, status=2).stderr


def test_fit_counts_the_rows_that_it_drops(tmp_path):
    file = write_events(tmp_path / "h.jsonl", [{"machine": "m", "result": "fail", "id": "a"}] * 4)
    assert "3 events dropped for a repeated `id`" in cli("fit", file).stderr


def test_a_plants_budget_is_shared_out_and_design_adds_it_up_again(history, tmp_path):
    fitted = write(tmp_path / "plant.toml", cli("fit", history, "--plant-false-alarm-every", "2w").stdout)
    assert [profile.budget for profile in config.load(fitted).profiles] == [6 * 168 * speed for speed in (5, 5, 200)]
    assert (weekly("-c", fitted), weekly(history, "-c", fitted)) == approx((0.5, 0.5), rel=0.01)
    assert "at most 0.5 a week, on 3 tracks together" in cli("design", "--no-simulate", "-c", fitted).stdout


def test_products_take_turns_and_patterns_are_owned_up_to(tmp_path):
    rates = "good = 0.01\nbad = 0.03\nfalse_alarm_every = 16800"
    profiles = {
        "a": f'machines = ["m", "n"]\ncharacteristics = ""\nproducts = "a"\n{rates}\nparts_per_hour = 10',
        "b": f'machines = "m"\ncharacteristics = ""\nproducts = "b"\n{rates}\nparts_per_hour = 20',
        "rest": rates,
    }
    file = write(tmp_path / "c.toml", "\n".join(f'[[profile]]\nname = "{n}"\n{keys}' for n, keys in profiles.items()))
    assert weekly("-c", file) == approx(0.1 + 0.2)
    assert "This sum is incomplete" in cli("design", "--no-simulate", "-c", file).stdout


def test_with_no_configuration_design_adds_up_the_budgets_that_were_learnt(history):
    pinned = config.loads(cli("baselines", history).stdout).profiles
    expected = sum(168 * speed / profile.budget for profile, speed in zip(pinned, (5, 5, 200), strict=False))
    assert [profile.budget for profile in pinned[:2]] == [2e6, 2e6]
    assert weekly(history) == approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        (None, "Profile auto (values)"),
        ("bad = 0.03", "bad at 3 %"),
        ("lsl = 9\nusl = 11", "a mean of 10 "),
        ("usl = 3\nfalse_alarm_every = 5000", "one in 5,000 readings"),
        ('kind = "defects"\nbad = 6', "bad at 6 a unit"),
    ],
)
def test_design_shows_a_profile_that_learns_on_an_example(tmp_path, keys, shown):
    options = ("-c", write(tmp_path / "c.toml", f'[[profile]]\nname = "p"\n{keys}')) if keys else ()
    text = cli("design", "--no-simulate", *options).stdout
    assert "example machine" in text
    assert shown in text


def test_pinned_baselines_state_what_was_learnt_and_other_tracks_go_on_learning(history, tmp_path):
    pinned = write(tmp_path / "pinned.toml", cli("baselines", history).stdout)
    bore, depth, press, rest = config.load(pinned).profiles
    assert (bore.target, depth.target, bore.sigma) == approx((10, 4, 0.1), abs=0.012)
    assert press.good[0] == approx(0.02, rel=0.15)
    assert [profile.learns for profile in (bore, depth, press, rest)] == [False, False, False, True]
    assert cli("replay", history, "-c", pinned).stdout == ""
    assert "no track has a baseline" in cli("baselines", history, "-c", pinned, status=1).stderr
    assert len(config.loads(cli("baselines", history, "--machine", "press").stdout).profiles) == 2
