import csv
import json
from itertools import islice

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.analysis.design import acceptance
from monitor.analysis.design.trials import Trials
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.lots import LotPlan
from tests.analysis.histories import alarms, cli, readings, results, write

WIDGETS = """
hypotheses.good = { rate = "1/6", prior = 10 }
hypotheses.bad = { rate = "1/3", prior = 1 }
hypotheses.broken = { rate = 0.99, prior = 1.1e-5 }
"""
RISKS = "producer_risk = 0.05, consumer_risk = 0.10"
PRESS = "good = 0.02\nbad = 0.06\nfalse_alarm_every = 5000\n"


def toml(keys):
    return f'[[profile]]\nname = "p"\n{keys}\n'


def profile(keys):
    return config.loads(toml(keys)).profiles[0]


def wald(good, bad, more=""):
    return f"good = {good}\nbad = {bad}\nlots = {{ {RISKS}{more} }}"


@pytest.fixture
def design(tmp_path):
    def run(keys, *args, status=0):
        result = cli("design", "--config", write(tmp_path / "c.toml", toml(keys)), *args, status=status)
        return result.stderr if status else json.loads(result.stdout) if "--json" in args else result.stdout

    return run


def test_jaynes_flow_diagram(design):
    machine = design(WIDGETS, "--json")["machine"]
    flows = {(flow["rival"], flow["other"]): flow for flow in machine["flows"]}
    worth = {pair: (flow["pass_db"], flow["failure_db"]) for pair, flow in flows.items()}
    assert worth == {
        ("bad", "good"): approx((-0.97, 3.01), abs=0.005),
        ("broken", "good"): approx((-19.21, 7.74), abs=0.005),
        ("broken", "bad"): approx((-18.24, 4.73), abs=0.005),
    }
    assert flows["bad", "good"]["neutral"] == approx(0.2435292, abs=5e-8)
    assert machine["scepticism"] == [{"hypothesis": "broken", "above": approx(0.794155, abs=5e-7), "below": None}]
    assert machine["failures_in_a_row"] == {"new": {"bad": 7, "broken": 11}}


def test_the_text_shows_the_same_figures(design):
    text = design(WIDGETS)
    assert all(shown in text for shown in ("0.2435292", "0.794155", "-19.21", "+7.74", "bad at 7, broken at 11"))


@pytest.mark.parametrize(
    ("bad", "first", "accepted", "samples"),
    [(0.10, 24, (0.97795, 0.09958), (30.21, 22.37)), (0.06, 44, (0.97142, 0.09892), (63.58, 50.51))],
)
def test_wald_plans(design, bad, first, accepted, samples):
    lots = design(wald(0.01, bad), "--json")["lots"]
    points = [point for point in lots["curve"] if point["rate"] in (0.01, bad)]
    assert (lots["accept_db"], lots["reject_db"]) == approx((-9.7772, 12.5527), abs=5e-5)
    assert [point["accepted"] for point in points] == approx(accepted, abs=5e-6)
    assert [point["mean_sample"] for point in points] == approx(samples, abs=5e-3)
    assert next(row["first"] for row in lots["table"] if row["accept"] == 0) == first


def test_the_published_table(shared_data):
    ours = {
        n: (row.accept, row.reject)
        for row in islice(acceptance.stretches(LotPlan(profile(wald(0.01, 0.1)))), 20)
        for n in range(row.first, row.last + 1)
    }
    rows = list(csv.DictReader((shared_data / "sprt_table_p01_p10.csv").read_text().splitlines()))[2:101]
    assert [ours[n] for n in range(2, 101)] == [(int(r["accept_number"] or -1), int(r["reject_number"])) for r in rows]


def part_by_part(plan, rate, size):
    """The same curve the slow way: every pair of totals is put to the plan."""
    still_open, accepted, sample, tested = {0: 1.0}, 0.0, 0.0, 0
    while sum(still_open.values()) > 1e-11:
        sample += sum(still_open.values())
        after = {}
        for found, chance in still_open.items():
            fails = (round(rate * size) - found) / (size - tested) if size else rate
            after[found] = after.get(found, 0) + chance * (1 - fails)
            after[found + 1] = after.get(found + 1, 0) + chance * fails
        tested += 1
        said = {found: plan.outcome(tested, found, size) for found in after}
        accepted += sum(after[found] for found in after if said[found] and said[found][0] == "accept")
        still_open = {found: after[found] for found in after if not said[found]}
    return accepted, sample


@pytest.mark.parametrize("size", [None, 30, 200])
@pytest.mark.parametrize(
    "keys",
    [
        wald(0.02, 0.15),
        wald(0.3, 0.6),
        wald(0.02, 0.15, ", largest_sample = 37"),
        wald(0.02, 0.15, ", largest_sample = 1"),
        "good = 0.02\nbad = 0.15\nlots = { costs = { accept_bad = 500, reject_good = 200, test = 1 } }",
        f"{WIDGETS}lots = {{ accept_db = -20, reject_db = 10 }}",
        "hypotheses.ok = { rate = [0, 0.05] }\nhypotheses.poor = { rate = [0.05, 1] }\n"
        "lots = { accept_db = -15, reject_db = 15, largest_sample = 150 }",
    ],
)
def test_the_curve_equals_a_part_by_part_calculation(keys, size):
    plan = LotPlan(profile(keys))
    for point in acceptance.curve(plan, [0.01, 0.1, 0.4], size):
        assert (point.accepted, point.mean_sample) == approx(part_by_part(plan, point.rate, size), abs=1e-5)


def test_a_plan_for_parts_per_million_scales_like_one_for_parts_per_ten_thousand():
    (rare,), (common,) = (acceptance.curve(LotPlan(profile(wald(p, 5 * p))), [2 * p]) for p in (1e-6, 1e-4))
    assert (rare.accepted, rare.mean_sample) == approx((common.accepted, 100 * common.mean_sample), rel=0.002)


def test_a_two_sided_plan_gets_no_table(design):
    keys = "hypotheses = { a = { rate = 0.1 }, b = { rate = 0.01 }, c = { rate = 0.3 } }\n"
    assert "no accept and reject numbers" in design(f"{keys}lots = {{ {RISKS} }}")


def test_failures_in_a_row_are_those_that_a_replay_needs():
    press = profile("good = 0.001\nbad = 0.003")
    needed = min(Trials(press, Kind.COUNT).failures_in_a_row(settled=False).values())
    assert alarms([press], Events.of(["m"], np.ones(50))) == [needed - 1]


def test_false_alarms_and_delays_agree_with_a_plain_simulation(design):
    machine, press, random = design(PRESS, "--json")["machine"], profile(PRESS), np.random.default_rng(7)
    usual = machine["false_alarms"][0]
    assert machine["false_alarm_bound"] == approx(5000)
    assert usual["parts"] / usual["alarms"] == approx(
        1e7 / len(alarms([press], results(random, 10**7, 0.02))), rel=0.35
    )
    rate = np.repeat([0.02, 0.06], [5000, 3000])
    raised = [alarms([press], Events.of(["m"], random.random(8000) < rate)) for _ in range(200)]
    delays = [min(at for at in run if at >= 5000) - 4999 for run in raised if run and run[-1] >= 5000]
    assert next(d["mean"] for d in machine["delays"] if d["level"] == 0.06) == approx(np.mean(delays), rel=0.2)


def test_counts_that_stand_in_for_rare_results_give_the_same_delay():
    rare, common = (Trials(profile(f"good = {p}\nbad = {3 * p}"), Kind.COUNT).delay(3 * p) for p in (1e-6, 4e-3))
    assert rare.mean == approx(4000 * common.mean, rel=0.15)


def test_correlation_is_simulated():
    keys = "target = 74\nsigma = 0.01\nbad_shift = 0.02\ncorrelation = 0.6\nsample = 5"
    random, runs = np.random.default_rng(1), [readings(np.random.default_rng(s), 600, 0.6, 5) for s in range(100)]
    onsets = random.integers(200, 205, len(runs))
    for run, onset in zip(runs, onsets, strict=True):
        run.outcome[onset:] += 0.02
    delays = [alarms([profile(keys)], run)[-1] - onset + 1 for run, onset in zip(runs, onsets, strict=True)]
    assert Trials(profile(keys), Kind.VALUE).delay(74.02).median == approx(np.median(delays), rel=0.25)


def test_a_budget_in_time_is_shown_in_alarms_a_week(design):
    text = design('good = 0.01\nbad = 0.03\nfalse_alarm_every = "70d"\nparts_per_hour = 100')
    assert "at most one in 168,000 parts, which is 0.1 a week" in text


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ("good = 1.5\nbad = 4\nscatter = 0.3", "a defect"),
        ("target = 5\nsigma = 0.1\nlsl = 4.5", "bad (4.8)"),
        ("good = 0.6\nbad = 0.9\nscatter = 0.1", "in counts of 20 parts"),
        (wald(0.01, 0.1, ", judge_machine = true"), "Acceptance curve"),
        ("hypotheses.a = { rate = [0, 0.1] }\nhypotheses.b = { rates = [0.2, 0.3], onset = 1e-4 }", "False alarms"),
    ],
)
@pytest.mark.slow
def test_every_kind_of_profile(design, keys, shown):
    assert shown in design(keys)


def test_wrong_calls(design):
    assert "its first names are p" in design(PRESS, "--profile", "q", status=2)
    assert "--count-size" in design(PRESS, "--count-size", "0", status=2)
    assert "improper" in design("hypotheses = { a = { rate = 0.1 }, b = { rate = [0.1, inf] } }", status=2)


def test_without_simulation_the_exact_figures_are_the_same(tmp_path):
    one = write(tmp_path / "c.toml", '[[profile]]\nname = "p"\ngood = 0.1\nbad = 0.3')
    quick = cli("design", "-c", one, "--no-simulate").stdout
    assert "False alarms: on average at most one in 100,000 parts." in quick
    assert "imulated" not in quick
    assert cli("design", "-c", one).stdout.startswith(quick.partition("The plant")[0].strip())
