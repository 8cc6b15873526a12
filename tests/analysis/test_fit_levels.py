"""Histories with several levels, real shapes and limits of their own: what `fit` must take as the baseline."""

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.models import good_band
from monitor.core.plant import Plant
from tests.analysis.histories import alarms, cli, fitted, profiles_of, readings, results, values, write, write_events

SHAPES = {
    "exponential": lambda random, size: random.exponential(0.2, size),
    "lognormal": lambda random, size: random.lognormal(1, 0.5, size),
    "Rayleigh": lambda random, size: random.rayleigh(3, size),
    "heavy tails": lambda random, size: 8 + random.standard_t(4, size),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "levels",
    [
        [(700, 0.3), (900, 0.01), (600, 0.1), (400, 0.5), (700, 0.01), (900, 0.2), (500, 0.12), (600, 0.01)],
        [(14_000, 0.04), (6000, 0.01)],
        [(8000, 0.15), (3000, 0.01), (9000, 0.08)],
    ],
)
def test_the_best_lasting_rate_is_the_baseline(levels, seed):
    lengths, rates = zip(*levels, strict=True)
    random = np.random.default_rng(seed)
    profiles = profiles_of(Events.of(["m"], random.random(sum(lengths)) < np.repeat(rates, lengths)))
    assert good_band(profiles[0])[1] < 0.025
    assert alarms(profiles, Events.of(["m"], random.random(1400) < np.repeat([0.01, 0.12], [1000, 400])))[0] >= 1000


def test_a_history_with_no_failure_outside_its_fault_keeps_all_its_clean_parts():
    assert "Left out as faults: 25 %" in fitted(Events.of(["m"], np.repeat([0, 1, 0, 1], [900, 300, 900, 300]))).text


def test_a_short_lucky_run_is_not_the_baseline():
    rate = np.repeat([0.05, 0.005, 0.05], [20_000, 1500, 20_000])
    (profile,) = profiles_of(Events.of(["m"], np.random.default_rng(1).random(len(rate)) < rate))
    assert profile.good[0] == approx(0.05, rel=0.15)


@pytest.mark.parametrize(("limits", "target"), [("", 10.06), ("lsl = 9.9\nusl = 10.1", 10)])
def test_the_best_mean_is_the_one_nearest_the_nominal_or_else_the_longest(limits, target):
    events = values(np.random.default_rng(1).normal(np.repeat([10.06, 10], [1400, 600]), 0.01))
    assert profiles_of(events, given=f'[[profile]]\nname = "p"\n{limits}')[0].target == approx(target, abs=0.002)


@pytest.mark.parametrize("wander", [0, 0.4])
def test_nothing_near_bad_is_good(wander):
    for seed in range(5):
        (profile,) = profiles_of(results(np.random.default_rng(seed), 30_000, 0.02, wander, 2000), bad=0.03)
        assert good_band(profile)[1] <= 0.025


@pytest.mark.slow
@pytest.mark.parametrize("size", [40, 120, 1000])
def test_a_stable_history_has_nothing_left_out(size):
    for seed in range(40):
        random = np.random.default_rng(seed)
        for events in (readings(random, size), results(random, 20 * size, 0.03)):
            assert "Left out" not in fitted(events).text


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_readings_that_are_not_normal_keep_the_budget_as_it_was_stated(shape):
    raised = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        profiles = profiles_of(values(SHAPES[shape](random, 500)), false_alarm_every=10_000)
        assert profiles[0].budget == 10_000
        raised += len(alarms(profiles, values(SHAPES[shape](random, 10_000))))
    assert raised <= 1.5 * 20


def test_readings_below_a_detection_limit_count(tmp_path):
    true = np.random.default_rng(1).lognormal(0, 0.5, 800)
    events = [{"machine": "m", "value": x if x >= 1 else "<1"} for x in true.tolist()]
    text = cli("fit", write_events(tmp_path / "h.jsonl", events)).stdout
    assert f"From 800 readings, {(true < 1).sum()} of them below a detection limit" in text
    assert config.loads(text).profiles[0].target == approx(true.mean(), rel=0.04)


def test_a_lower_limit_of_zero_is_a_boundary():
    random = np.random.default_rng(1)
    result = fitted(values(random.rayleigh(1, 1500)), given='[[profile]]\nname = "runout"\nlsl = 0\nusl = 7')
    assert result.warnings == []
    assert alarms(config.loads(result.text).profiles, values(random.rayleigh(0.4, 1000))) == []


def test_a_gauge_that_usually_repeats_is_not_stuck():
    random = np.random.default_rng(1)
    events = values(random.normal(2.5, np.repeat([0.004, 0.001, 0.004], 300)).round(2))
    assert alarms(profiles_of(events), events) == []


@pytest.mark.parametrize("share", [0.05, 0.6])
def test_dropouts_are_named_and_the_other_readings_are_the_process(share):
    random = np.random.default_rng(1)
    events = values(random.normal(7, 0.2, 1200) * (random.random(1200) > share))
    result = fitted(events)
    profiles = config.loads(result.text).profiles
    assert (profiles[0].target, profiles[0].sigma) == approx((7, 0.2), abs=0.03)
    assert "two populations" in result.warnings[0]
    assert alarms(profiles, events) == []


@pytest.mark.parametrize("given", ["", '[[profile]]\nname = "old"\ntarget = 20\nsigma = 0.1\nbad_shift = 0.3'])
def test_a_new_product_learns_its_own_level(given):
    random = np.random.default_rng(1)
    a, b = (
        Events.of([Subject("m", product=name).key], random.normal(mean, 0.1, 300), kind=Kind.VALUE)
        for name, mean in (("A", 20), ("B", 35))
    )
    text = fitted(a, given=given).text
    plant = Plant(config.loads(text).profiles)
    judged = plant.apply(Events.join([a, b]))
    assert not judged.refused
    assert [decision.kind for decision in judged.decisions] == ["baseline"]
    assert judged.decisions[0].baseline.level == approx(35, abs=0.1)
    assert config.loads(fitted(a, given=text).text).profiles == plant.profiles


def test_a_given_profile_for_a_product_that_the_history_lacks_still_judges_it():
    given = '[[profile]]\nname = "B"\nproducts = "B"\ntarget = 35\nsigma = 0.1\nbad_shift = 0.3'
    a = Events.of([Subject("m", product="A").key], np.random.default_rng(1).normal(20, 0.1, 300), kind=Kind.VALUE)
    assert Plant(profiles_of(a, given=given)).rules.select(Subject("m", product="B"), Kind.VALUE).name == "B"


def test_limits_in_columns_give_the_specification_of_each_product(tmp_path):
    readings = np.random.default_rng(1).normal(5, 0.1, 600).tolist()
    rows = [f"m,{'ab'[i % 2]},{x},4,{(5.2, 6)[i % 2]}" for i, x in enumerate(readings)]
    result = cli("fit", write(tmp_path / "h.csv", "\n".join(["machine,product,value,LSL,USL", *rows])))
    assert [(p.lsl, p.usl) for p in config.loads(result.stdout).profiles[:2]] == [(4, 5.2), (4, 6)]
    assert result.stderr.count("not capable") == 1
    assert "m / a: the process is not capable: Cpk is 0.7" in result.stderr


def test_subgroups_give_the_sigma_of_single_readings_and_a_fault_among_them_is_left_out():
    samples = np.random.default_rng(1).normal(3, 0.2, (500, 5))
    samples[300:380] += 0.5
    events = Events.of(["m"], samples.mean(1), kind=Kind.SUBGROUP, amount=5, sample_sd=samples.std(1, ddof=1))
    result = fitted(events)
    profiles = config.loads(result.text).profiles
    assert (profiles[0].target, profiles[0].sigma) == approx((3, 0.2), abs=0.02)
    assert "From 2,500 readings" in result.text
    assert 300 <= alarms(profiles, events)[0] <= 305


def test_a_placeholder_stays_one_until_someone_changes_it():
    random = np.random.default_rng(1)
    old, better = fitted(results(random, 20_000, 0.05)).text, results(random, 50_000, 0.005)
    again = fitted(better, given=old).text
    assert "YOUR CALL" in again
    assert config.loads(again).profiles[0].bad < 0.02
    placeholder = config.loads(old).profiles[0].bad
    edited = fitted(better, given=old.replace(f"bad = {placeholder}", "bad = 0.1")).text
    assert "YOUR CALL" not in edited
    assert config.loads(edited).profiles[0].bad == 0.1
