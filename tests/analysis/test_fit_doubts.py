"""Histories that `fit` must not take at face value: trends, wide wander, incapable processes and coarse gauges."""

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.analysis.design.trials import Trials
from monitor.core.events import Events
from monitor.core.kinds import Kind
from tests.analysis.histories import alarms, cli, counts, fitted, profiles_of, readings, values, write, write_events
from tests.analysis.test_fit import HEALTHY


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("ends", [(0.01, 0.05), (0.05, 0.01)])
def test_a_rate_with_a_trend_is_fitted_at_its_better_end(ends, seed):
    events = Events.of(["m"], np.random.default_rng(seed).binomial(1000, np.linspace(*ends, 200)), amount=1000)
    result = fitted(events)
    profiles = config.loads(result.text).profiles
    assert "it has a trend" in result.warnings[0]
    assert profiles[0].good[0] <= 0.015
    assert np.max(profiles[0].good) < 0.02 or "very wide" in result.text
    assert alarms(profiles, events)[0] < 100


@pytest.mark.parametrize("ramp", [6, -6])
def test_a_mean_with_a_trend_is_fitted_at_its_start(ramp):
    events = values(np.random.default_rng(1).normal(np.linspace(0, ramp, 3000)))
    result = fitted(events)
    profiles = config.loads(result.text).profiles
    assert "it has a trend" in result.warnings[0]
    assert abs(profiles[0].target) < 0.7
    assert 500 < alarms(profiles, events)[0] < 1500


@pytest.mark.parametrize("at", [0, 0.3, 0.85])
@pytest.mark.parametrize("kind", [Kind.COUNT, Kind.VALUE])
def test_a_large_fault_does_not_hide_a_trend(kind, at):
    random, level = np.random.default_rng(1), np.linspace(1, 5, 1000)
    level[int(1000 * at) :][:100] = 15
    events = (
        values(random.normal(level))
        if kind == Kind.VALUE
        else Events.of(["m"], random.binomial(500, level / 100), amount=500)
    )
    result = fitted(events)
    (profile,) = config.loads(result.text).profiles
    assert "it has a trend" in result.warnings[0]
    assert (profile.target or 100 * profile.good[0]) < 2.3


@pytest.mark.parametrize("at", [0.2, 0.35, 0.5, 0.65, 0.8])
def test_a_step_is_not_a_trend(at):
    assert "a trend" not in fitted(values(np.random.default_rng(1).normal(4.0 * (np.arange(3000) > 3000 * at)))).text


@pytest.mark.parametrize("name", HEALTHY)
def test_wander_is_not_a_trend(name):
    for seed in range(5):
        assert "a trend" not in fitted(HEALTHY[name](np.random.default_rng(seed))).text


def test_a_very_wide_band_is_warned_of():
    random = np.random.default_rng(1)
    for events in (counts(random, 1000, 0.2, 50, wander=0.35, time=60), readings(random, 6000, wander=1.5, time=100)):
        assert "its band is very wide" in fitted(events).text
    assert fitted(counts(random, 1000, 0.2, 50)).warnings == fitted(readings(random, 6000)).warnings == []


@pytest.fixture
def fit(tmp_path):
    events = [{"machine": "m", "value": x} for x in np.random.default_rng(1).normal(10.04, 0.02, 1000).tolist()]

    def fit(keys, status=0):
        given = write(tmp_path / "given.toml", f'[[profile]]\nname = "m"\n{keys}')
        return cli("fit", write_events(tmp_path / "h.jsonl", events), "-c", given, status=status)

    return fit


@pytest.mark.parametrize(
    "keys", ["lsl = 9.9\nusl = 10.2", "usl = 10.2", "lsl = 0", "bad_shift = 0.05", "usl = 10.2\nsigma = 1"]
)
def test_limits_alone_are_handed_on_and_still_serve_other_machines(fit, keys):
    result = fit(keys)
    profile, given = config.loads(result.stdout).profiles
    assert given.name == "m"
    assert (profile.machines, profile.target, profile.sigma) == ("m", approx(10.04, abs=0.003), approx(0.02, rel=0.05))
    assert keys.splitlines()[0] in result.stdout.partition("# Your own")[0]
    assert "WARNING" not in result.stdout


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        ("usl = 10.08", 0, "not capable: Cpk is 0.6"),
        ("lsl = 9.9\nusl = 10.0", 1, "is outside the specification (usl = 10.0)"),
        ("lsl = 11\nusl = 9", 2, "must rise in this order"),
        ('usl = "high"', 2, "usl"),
    ],
)
def test_what_is_wrong_with_a_specification_is_said(fit, keys, status, said):
    assert said in fit(keys, status).stderr


@pytest.mark.parametrize(("mean", "sigma"), [(10, 0.0025), (10.002, 0.003), (10.005, 0.003), (10.003, 0.008)])
def test_a_coarse_gauge_is_quiet_until_the_mean_moves(mean, sigma):
    random = np.random.default_rng(1)
    profiles = profiles_of(values(random.normal(mean, sigma, 5000).round(2)))
    assert profiles[0].target == approx(mean, abs=0.001)
    assert alarms(profiles, values(random.normal(np.repeat([mean, mean + 0.02], 100), sigma).round(2)))[0] < 120
    assert len(alarms(profiles, values(random.normal(mean, sigma, 20_000).round(2)))) <= 2


def test_a_fine_gauge_has_no_resolution_unless_it_is_given(fit):
    assert profiles_of(values(np.random.default_rng(1).normal(10, 0.03, 3000).round(2)))[0].resolution is None
    assert config.loads(fit("usl = 11\nresolution = 0.001").stdout).profiles[0].resolution == 0.001


def test_design_reads_through_the_gauge():
    keys = "target = 10\nsigma = 0.004\nbad_shift = 0.01\nresolution = 0.01"
    (profile,) = config.loads(f'[[profile]]\nname = "p"\n{keys}').profiles
    assert np.unique(Trials(profile, Kind.VALUE)._draw(10, 1, (1, 200))) == approx([9.99, 10, 10.01])


@pytest.mark.slow
def test_design_says_why_a_larger_fault_can_take_longer(tmp_path):
    given = write(tmp_path / "c.toml", '[[profile]]\nname = "p"\ngood = 0.02\nbad = 0.06\nscatter = 0.3')
    assert "may be a spoiled shot" in cli("design", "-c", given).stdout
