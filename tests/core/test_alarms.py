"""What the standard hypotheses promise, in seeded simulation."""

import numpy as np
import pytest

from monitor.core.kinds import Kind
from tests.core.making import GAUGE, PRESS, action, fleet, one, only, openings, plant, readings, verdicts


@pytest.fixture
def random():
    return np.random.default_rng(11)


def results(random, rate, machines, parts):
    return random.random((machines, parts)) < rate


def correlated(random, correlation, shape):
    noise = random.normal(size=shape)
    for i in range(1, shape[1]):
        noise[:, i] = correlation * noise[:, i - 1] + np.sqrt(1 - correlation**2) * noise[:, i]
    return noise


@pytest.mark.slow
def test_a_long_good_past_does_not_delay_the_alarm(random):
    faults = results(random, 0.03, 24, 4000)
    delays = {}
    for past in (10_000, 1_000_000):
        judge = plant(**PRESS)
        for machine in range(len(faults)):
            judge.apply(one(results(random, 0.01, 1, past)[0], machine=f"m{machine}"))
        found = {d.machine: d.events - past for d in reversed(openings(judge.apply(fleet(faults)).decisions))}
        assert len(found) == len(faults)
        delays[past] = np.mean(list(found.values()))
    assert delays[1_000_000] == pytest.approx(delays[10_000], rel=0.15)


@pytest.mark.parametrize("times", [0.1, 1, 1.1, 1.25])
@pytest.mark.parametrize(("good", "bad", "budget"), [(0.01, 0.03, 30_000), (0.05, 0.1, 200_000), (1 / 3, 0.5, 30_000)])
def test_healthy_machines_keep_the_budget(random, good, bad, budget, times):
    judge = plant(good=good, bad=bad, false_alarm_every=budget)
    decisions = judge.apply(fleet(results(random, good * times, 10, 4 * budget))).decisions
    assert len(openings(decisions)) <= 40


@pytest.mark.parametrize("budget", [3000, 100_000])
def test_so_do_those_at_the_top_of_a_wide_band(random, budget):
    judge = plant(good=[0.02, 0.1], bad=0.2, false_alarm_every=budget)
    assert len(openings(judge.apply(fleet(results(random, 0.1, 20, 5 * budget))).decisions)) <= 100


@pytest.mark.parametrize("rate", [1e-6, 1e-3, 1 / 3])
def test_from_one_in_a_million_to_one_in_three(random, rate):
    """In counts that each hold one usual defect."""
    amount, judge = round(1 / rate), plant(good=rate, bad=2 * rate)
    assert len(openings(judge.apply(fleet(random.binomial(amount, rate, (20, 5000)), amount=amount)).decisions)) <= 10
    judge.apply(fleet(random.binomial(amount, 2.5 * rate, (20, 100)), amount=amount))
    assert {status.verdict for status in judge.status()} == {"bad"}


def test_a_small_shift_does_not_leak_away_under_a_tight_budget(random):
    """The best CUSUM for this very shift needs 29 usual defects at one false alarm in 1,000."""
    judge = plant(good=[0.05, 0.05], bad=0.15, false_alarm_every=20_000)
    judge.apply(fleet(results(random, 0.05, 200, 2000)))
    alarms = openings(judge.apply(fleet(results(random, 0.075, 200, 10_000))).decisions)
    first = {d.machine: d.events - 2000 for d in reversed(alarms)}
    assert len(first) == 200
    assert np.mean(list(first.values())) * 0.05 < 1.5 * 29


def test_a_thousand_new_machines_raise_no_flood(random):
    assert len(openings(plant(**PRESS).apply(fleet(results(random, 0.01, 1000, 2000))).decisions)) <= 3


@pytest.mark.parametrize("rate", [0.03, 0.06, 0.5])
def test_a_lasting_fault_is_one_incident(random, rate):
    incidents = openings(plant(**PRESS).apply(fleet(results(random, rate, 50, 100_000))).decisions)
    assert 50 <= len(incidents) <= 60


def test_never_good_on_the_way_from_all_bad_to_30_percent(random):
    outcomes = np.hstack([np.ones((100, 300)), results(random, 0.3, 100, 3000)])
    found = verdicts(plant(**PRESS).apply(fleet(outcomes)).decisions)
    assert found.count("broken") == 100
    assert "good" not in found


@pytest.mark.parametrize("rate", [0.3, 0.5])
def test_a_sudden_fault_short_of_total_is_not_called_broken(random, rate):
    outcomes = np.hstack([results(random, 0.01, 500, 1000), results(random, rate, 500, 200)])
    found = verdicts(plant(**PRESS).apply(fleet(outcomes)).decisions)
    assert found.count("bad") >= 495
    assert found.count("broken") <= 5


def test_an_incident_only_rises_and_then_ends(random):
    rates = np.repeat([0.01, 0.02, 0.1, 1.0, 0.1, 0.01], [5000, 10_000, 500, 100, 500, 10_000])
    decisions = plant(**PRESS).apply(one(random.random(len(rates)) < rates)).decisions
    assert verdicts(decisions) == ["drifting", "bad", "broken", "good"]
    assert [d.hypothesis for d in decisions if d.kind == "resurrection"] == ["broken"]
    assert len({d.incident for d in decisions}) == 1
    assert len({d.id for d in decisions}) == len(decisions)


def test_too_good_is_blind_and_yields_to_a_fault(random):
    judge = plant(**PRESS)
    assert verdicts(judge.apply(one(np.zeros(50_000))).decisions) == ["blind"]
    assert verdicts(judge.apply(one(200, amount=1000)).decisions) == ["bad"]
    again = judge.apply(one(0, amount=10**6)).decisions
    assert [(d.kind, d.verdict) for d in again] == [("verdict", "blind")]
    assert plant(**PRESS, blind=False).apply(one(np.zeros(500_000))).decisions == []


def test_defects_keep_the_budget_and_alarm_with_varying_exposure(random):
    judge, units = plant(good=1.5, bad=3, false_alarm_every=500), random.uniform(0.1, 12, (20, 400))
    healthy = judge.apply(fleet(random.poisson(1.65 * units), amount=units, kind=Kind.DEFECTS))
    assert len(openings(healthy.decisions)) <= units.sum() / 500
    faulty = judge.apply(fleet(random.poisson(4 * units[:, :10]), amount=units[:, :10], kind=Kind.DEFECTS))
    assert len({d.machine for d in faulty.decisions if d.verdict == "bad"}) == 20


@pytest.mark.parametrize("kind", [Kind.COUNT, Kind.DEFECTS])
def test_stated_scatter_keeps_the_budget(random, kind):
    rates = 0.01 * random.gamma(1 / 0.6**2, 0.6**2, (20, 2000))
    events = fleet(random.binomial(2000, rates), amount=2000, kind=kind)
    naive, aware = plant(**PRESS), plant(**PRESS, scatter=0.6)
    allowed = rates.size * 2000 / 1e6
    assert len(openings(aware.apply(events).decisions)) <= allowed < len(openings(naive.apply(events).decisions))
    assert np.mean([s.surprise_db for s in naive.status()]) > 5 > 1 > np.mean([s.surprise_db for s in aware.status()])


@pytest.mark.parametrize("cavities", [4, 16, 64])
def test_one_spoiled_shot_pages_nobody_and_a_run_of_them_does(random, cavities):
    shots = random.binomial(cavities, 0.01, (50, 600))
    shots[:, 500] = cavities
    judge = plant(**PRESS, scatter=0.5)
    assert [d for d in openings(judge.apply(fleet(shots, amount=cavities)).decisions) if d.events > 500] == []
    judge.apply(fleet(np.full((50, 6), cavities), amount=cavities))
    assert {status.verdict for status in judge.status()} == {"broken"}


@pytest.mark.parametrize(("kind", "top"), [(Kind.COUNT, 1), (Kind.DEFECTS, 1e5)])
@pytest.mark.parametrize("budget", [1e5, 3e6, 1e9])
def test_large_counts_with_little_scatter_are_judged_at_every_rate(kind, top, budget):
    rates = np.append(np.geomspace(0.006, 0.06, 30), np.geomspace(0.1, top, 100))
    counts = np.hstack([np.full((130, 20), 10_000), np.outer(rates * 200_000, np.ones(6)).round()])
    judge = plant(good=0.05, bad=0.14, scatter=0.02, false_alarm_every=budget)
    alarmed = {d.machine for d in openings(judge.apply(fleet(counts, amount=200_000, kind=kind)).decisions)}
    assert alarmed == {f"m{i}" for i in range(30, 130)}


def test_surprise_shows_when_every_hypothesis_is_wrong(random):
    keys = {"hypotheses": {"good": {"rate": 0.05}, "bad": {"rate": 0.6}}}
    surprise = {}
    for rate in (0.05, 0.6, 0.25):
        judge = plant(**keys)
        judge.apply(one(random.random(20_000) < rate))
        surprise[rate] = only(judge).surprise_db
    assert max(surprise[0.05], surprise[0.6]) < 2
    assert surprise[0.25] > 20


HEALTHY_READINGS = {
    "on target": ({}, lambda r, shape: r.normal(size=shape)),
    "at the edge of the band": ({}, lambda r, shape: r.normal(0.5, 1, shape)),
    "sigma a tenth too small": ({}, lambda r, shape: r.normal(0, 1.1, shape)),
    "wild ones": ({}, lambda r, shape: r.normal(size=shape) + (r.random(shape) < 1e-3) * r.normal(0, 30, shape)),
    "gauge of one sigma": ({}, lambda r, shape: np.round(r.normal(0, 0.96, shape))),
    "gauge of three sigmas": ({}, lambda r, shape: 3 * np.round(r.normal(0, 0.3, shape))),
    "gauge of four sigmas": ({}, lambda r, shape: 4 * np.round(r.normal(0, 1 / 4, shape))),
    "gauge of four sigmas, between steps": ({}, lambda r, shape: 4 * np.round(r.normal(0.4, 1 / 4, shape)) - 1.6),
    "gauge of six sigmas": ({"resolution": 0.6}, lambda r, shape: 6 * np.round(r.normal(0, 1 / 6, shape))),
    "autoregressive": ({"correlation": 0.7}, lambda r, shape: correlated(r, 0.7, shape)),
    "samples of five": (
        {"correlation": 0.6, "sample": 5},
        lambda r, shape: r.normal(0, 0.4**0.5, shape) + r.normal(0, 0.6**0.5, shape).repeat(5, axis=1)[:, : shape[1]],
    ),
    "tool wear": (
        {"good_shift": 0.8, "bad_shift": 1.2},
        lambda r, shape: r.normal(size=shape) + np.arange(shape[1]) % 400 / 25 - 8,
    ),
    "away from the only limit": ({"bad_shift": None, "usl": 10.5}, lambda r, shape: r.normal(-4, 1, shape)),
}


@pytest.mark.parametrize("case", HEALTHY_READINGS)
def test_healthy_readings_keep_the_budget(random, case):
    keys, noise = HEALTHY_READINGS[case]
    decisions = plant(**GAUGE | keys).apply(fleet(10 + 0.1 * noise(random, (20, 20_000)), kind=Kind.VALUE)).decisions
    assert len(openings(decisions)) <= 40


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [
        (lambda z: z + 3, "bad"),
        (lambda z: z - 3, "bad"),
        (lambda z: z - np.arange(200) / 150, "drifting"),
        (lambda z: z * 2.5, "bad"),
        (lambda z: z + 500, "broken"),
        (lambda z: z * 0 + 0.3, "blind"),
    ],
)
def test_each_fault_of_a_measurement_gets_its_verdict(random, fault, verdict):
    noise = np.hstack([random.normal(size=(20, 300)), fault(random.normal(size=(20, 200)))])
    judge = plant(**GAUGE)
    judge.apply(fleet(10 + 0.1 * noise, kind=Kind.VALUE))
    assert [status.verdict for status in judge.status()].count(verdict) >= 19


@pytest.mark.parametrize("sigmas", [6, 8, 14, 40, 1e9])
@pytest.mark.parametrize("budget", [1000, 10_000, 1e7])
@pytest.mark.parametrize("place", [0, 100])
def test_one_wild_reading_is_no_verdict(random, sigmas, budget, place):
    noise = random.normal(size=(50, place + 20))
    noise[:, place] = sigmas
    alarms = openings(
        plant(**GAUGE, false_alarm_every=budget).apply(fleet(10 + 0.1 * noise, kind=Kind.VALUE)).decisions
    )
    assert place + 1 not in [d.events for d in alarms]
    assert len(alarms) <= 1  # by chance the next reading can be far out as well


@pytest.mark.parametrize("value", [10.0, 10.12])
def test_identical_readings_become_blind_and_stay_so(value):
    assert verdicts(plant(**GAUGE).apply(readings(np.full(50_000, value))).decisions) == ["blind"]


@pytest.mark.parametrize(("step", "keys"), [(2, {}), (3.3, {}), (4, {"blind": False}), (5, {"resolution": 0.5})])
def test_a_coarse_gauge_starts_quietly_and_still_shows_a_fault(random, step, keys):
    def rounded(mean, length):
        return fleet(10 + 0.1 * step * np.round(random.normal(mean, 1, (100, length)) / step), kind=Kind.VALUE)

    judge = plant(**GAUGE | keys)
    assert len(openings(judge.apply(rounded(0, 300)).decisions)) <= 3
    judge.apply(rounded(3, 30))
    assert [status.verdict for status in judge.status()].count("bad") >= 97


def test_out_of_spec_is_decided_whatever_the_verdict():
    judge = plant(sigma=0.1, lsl=9.5, usl=10.5)
    decisions = judge.apply(readings([10.0, 10.05, 10.01, 9.4, 10.02], part=list("abcde"))).decisions
    assert [(d.kind, d.verdict, d.part, d.value) for d in decisions] == [("out_of_spec", "good", "d", 9.4)]
    judge.apply(readings([9.5, 10.5]))
    assert only(judge).out_of_spec == 1
    assert only(judge).limits == pytest.approx((9.8, 10.2))


def test_a_reset_is_confirmed_by_new_data_only(random):
    confirmed = {}
    for rate in (0.01, 0.03):
        judge = plant(**PRESS)
        judge.apply(fleet(np.ones((200, 20))))
        for machine in range(200):
            judge.apply(action(Kind.RESET, machine=f"m{machine}"))
        decisions = judge.apply(fleet(results(random, rate, 200, 3000))).decisions
        confirmed[rate] = [d.events - 20 for d in decisions if d.kind == "confirmed"]
    assert len(confirmed[0.01]) == 200
    assert min(confirmed[0.01]) > 100  # fewer parts than that cannot tell 1 % from 3 %
    assert len(confirmed[0.03]) <= 0.12 * 200
