"""Machines with short spikes or very slow wander, and histories whose faults must not pass for either."""

from functools import partial

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.core.events import Events
from monitor.core.models import good_band
from tests.analysis.histories import alarms, fitted, profiles_of, readings, results
from tests.analysis.test_fit import halves

SPIKY = partial(results, size=100_000, rate=0.02, wander=0.8, time=30)


@pytest.mark.slow
def test_short_spikes_keep_within_twice_the_budget():
    raised = [alarms(profiles_of(first, false_alarm_every=50_000), second) for first, second in halves(SPIKY, 30)]
    assert sum(map(len, raised)) <= 2 * 30


@pytest.mark.slow
def test_very_slow_wander_keeps_within_twice_a_long_budget_or_is_warned_of_as_a_trend():
    raised = []
    for first, second in halves(partial(readings, size=4000, wander=0.6, time=600), 200):
        result = fitted(first, false_alarm_every=20 * len(first))
        if "it has a trend" not in result.text:
            raised.append(len(alarms(config.loads(result.text).profiles, second)))
    assert len(raised) > 180
    assert sum(raised) <= 2 * len(raised) / 20


def test_a_spiky_machine_keeps_its_budget_as_stated_and_is_still_caught_when_its_rate_stays_up():
    for seed in range(3):
        random = np.random.default_rng(seed)
        result = fitted(SPIKY(random), false_alarm_every=1e6)
        profiles = config.loads(result.text).profiles
        assert profiles[0].budget == 1e6
        assert (
            3000
            < alarms(profiles, Events.of(["m"], random.random(9000) < np.repeat([0.027, 0.1, 0.1], 3000)))[0]
            < 4500
        )


@pytest.mark.parametrize(
    ("faults", "length", "times"),
    [(0, 0, 1), (1, 5000, 2), (1, 10_000, "drift"), (5, 1000, 3), (2, 200, 10), (4, 30, 45)],
)
def test_faults_in_a_history_pass_for_neither_spikes_nor_wander(faults, length, times):
    rate = np.full(50_000, 0.02)
    for at in range(faults):
        rate[6000 + 9000 * at :][:length] *= np.linspace(1, 3, length) if times == "drift" else times
    histories = [Events.of(["m"], np.random.default_rng(seed).random(len(rate)) < rate) for seed in range(9)]
    found = [profiles_of(events, false_alarm_every=1e6)[0] for events in histories]
    assert np.median([profile.budget for profile in found]) == 1e6
    assert np.median([good_band(profile)[1] for profile in found]) < 0.03


@pytest.mark.parametrize(("faults", "length", "times"), [(2, 300, 4), (3, 500, 3), (3, 100, 5), (5, 200, 4)])
def test_a_few_short_faults_do_not_make_the_monitor_slower(faults, length, times):
    rate = np.full(50_000, 0.02)
    for at in range(faults):
        rate[6000 + 9000 * at :][:length] *= times
    histories = [Events.of(["m"], np.random.default_rng(seed).random(len(rate)) < rate) for seed in range(50, 62)]
    assert sum(profiles_of(events, false_alarm_every=1e6)[0].budget == 1e6 for events in histories) >= 10


@pytest.mark.parametrize("faults", [1, 3, 5])
@pytest.mark.parametrize(("length", "height"), [(100, 0.2), (60, 0.4), (15, 1.0)])
def test_short_severe_faults_do_not_pass_for_wander(faults, length, height):
    rate = np.full(20_000, 0.01)
    for at in np.linspace(0, len(rate), faults + 2)[1:-1].astype(int):
        rate[at : at + length] = height
    histories = [Events.of(["m"], np.random.default_rng(seed).random(len(rate)) < rate) for seed in range(12)]
    tops = [good_band(profiles_of(events)[0])[1] for events in histories]
    assert np.median(tops) < 0.014
    assert max(tops) < 0.03


def test_a_short_steady_history_is_not_given_wander_by_the_prior():
    tops = [good_band(profiles_of(results(np.random.default_rng(seed), 5000, 0.02))[0])[1] for seed in range(15)]
    assert np.median(tops) == approx(0.025, rel=0.08)
