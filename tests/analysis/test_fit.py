"""What `fit` finds in simulated histories whose truth is known."""

import dataclasses
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from monitor import config
from monitor.analysis.fit.learnt import pinned
from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.models import good_band
from monitor.core.plant import Plant
from monitor.core.profiles import AUTO, select
from tests.analysis.histories import alarms, counts, fitted, profiles_of, readings, results

HEALTHY = {
    "steady": partial(results, size=60_000, rate=0.02),
    "slow wander": partial(results, size=200_000, rate=0.02, wander=0.2, time=5000),
    "wide wander": partial(results, size=200_000, rate=0.02, wander=0.35, time=1000),
    "scatter": partial(counts, size=1000, rate=0.02, amount=500, scatter=0.4),
    "wide scatter": partial(counts, size=1000, rate=0.02, amount=500, scatter=0.8),
    "huge counts": partial(counts, size=200, rate=0.05, amount=200_000, scatter=0.15),
    "scatter and wander": partial(counts, size=1000, rate=0.02, amount=500, scatter=0.3, wander=0.2, time=30),
    "defects": partial(counts, size=1000, rate=1.5, amount=10, scatter=0.4, wander=0.15, time=30, kind=Kind.DEFECTS),
    "correlation": partial(readings, size=4000, correlation=0.5),
    "strong correlation": partial(readings, size=4000, correlation=0.9),
    "samples": partial(readings, size=4000, correlation=0.6, sample=5),
    "wandering mean": partial(readings, size=6000, wander=0.6, time=100),
    "correlation and wander": partial(readings, size=6000, correlation=0.6, wander=0.6, time=200),
}


def halves(make, machines):
    for seed in range(machines):
        events = make(np.random.default_rng(seed))
        yield events.take(slice(len(events) // 2)), events.take(slice(len(events) // 2, None))


@pytest.mark.parametrize("halves_a_budget", [1, 5])
@pytest.mark.parametrize("name", HEALTHY)
@pytest.mark.slow
def test_fitted_on_one_half_it_keeps_within_twice_its_budget_on_the_other(name, halves_a_budget):
    raised = allowed = 0
    for first, second in halves(HEALTHY[name], 40):
        budget = halves_a_budget * first.amount.sum()
        raised += len(alarms(profiles_of(first, false_alarm_every=float(budget)), second))
        allowed += second.amount.sum() / budget
    assert raised <= 2 * allowed


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in HEALTHY if name != "steady"])
def test_the_mean_alone_would_not_have_kept_that_budget(name):
    raised = 0
    for first, second in halves(HEALTHY[name], 40):
        mean = first.outcome.sum() / first.amount.sum()
        keys = f"good = {mean}\nbad = {3 * mean}"
        keys = f"target = {mean}\nsigma = 0.01\nbad_shift = 0.02" if first.kind[0] == Kind.VALUE else keys
        plain = config.loads(f'[[profile]]\nname = "p"\nfalse_alarm_every = {5 * first.amount.sum()}\n{keys}')
        raised += len(alarms(plain.profiles, second))
    assert raised > 2 * 40 / 5


@pytest.mark.parametrize("name", HEALTHY)
def test_the_fitted_profile_still_catches_a_fault(name):
    for first, second in halves(HEALTHY[name], 5):
        if first.kind[0] == Kind.VALUE:
            worse = second.outcome + 0.05
        else:
            extra = np.random.default_rng(0).poisson(6 * second.amount * second.outcome.sum() / second.amount.sum())
            worse = np.minimum(second.outcome + extra, np.inf if first.kind[0] == Kind.DEFECTS else second.amount)
        assert alarms(profiles_of(first), dataclasses.replace(second, outcome=worse))[0] < len(second) / 10


def typical(make, key):
    found = [getattr(profiles_of(make(np.random.default_rng(seed)))[0], key) or 0 for seed in range(9)]
    return np.median(found)


@pytest.mark.parametrize(
    ("name", "key", "truth"),
    [
        ("correlation", "correlation", 0.5),
        ("strong correlation", "sigma", 0.01),
        ("wandering mean", "sigma", 0.01),
        ("wandering mean", "correlation", 0),
        ("correlation and wander", "correlation", 0.6),
    ],
)
def test_it_finds_the_truth(name, key, truth):
    assert typical(HEALTHY[name], key) == approx(truth, rel=0.1)


def test_correlation_is_not_taken_for_wander():
    assert typical(HEALTHY["correlation"], "good_shift") <= 0.0055


@pytest.mark.parametrize("name", ["scatter", "defects"])
def test_scatter_is_found_and_rounded_up_to_its_ladder(name):
    assert 0.42 <= typical(HEALTHY[name], "scatter") <= 0.42 * 2**0.5


def test_it_invents_no_scatter():
    assert typical(partial(counts, size=500, rate=0.02, amount=500), "scatter") == 0


@pytest.mark.parametrize("amount", [1, 200])
@pytest.mark.parametrize(
    ("share", "times"), [(0.15, 2.5), (0.4, 3), (0.1, 6), (0.02, 49), (0.0005, 49), (0.2, 0), (0.25, "drift")]
)
def test_faults_do_not_move_a_rate(share, times, amount):
    bands, scatters = [], []
    for seed in range(7):
        rate = np.full(100_000 // amount, 0.02)
        fault = rate[len(rate) // 3 :][: max(1, int(share * len(rate)))]
        fault *= np.linspace(1, 6, len(fault)) if times == "drift" else times
        (profile,) = profiles_of(Events.of(["m"], np.random.default_rng(seed).binomial(amount, rate), amount=amount))
        bands.append(good_band(profile))
        scatters.append(profile.scatter or 0)
    low, high = np.median(bands, axis=0)
    assert low == approx(0.02, rel=0.08)
    assert high <= 0.026
    assert np.median(scatters) == 0


@pytest.mark.parametrize(
    ("share", "shift", "spread"), [(0.2, 1.5, 1), (0.35, -3, 1), (0.2, 0, 3), (0.2, 1, 0), (0.001, 1e9, 1)]
)
def test_faults_do_not_move_a_mean(share, shift, spread):
    values = np.random.default_rng(1).standard_normal(3000)
    fault = slice(1000, 1000 + int(3000 * share))
    values[fault] = values[fault] * spread + shift
    result = fitted(Events.of(["m"], 1e6 + values, kind=Kind.VALUE))
    (profile,) = config.loads(result.text).profiles
    assert (profile.target, profile.sigma) == approx((1e6, 1), abs=0.07, rel=0)
    assert profile.correlation is None
    assert profile.good_shift <= 0.55
    assert "Left out as faults" in result.text


def test_a_broken_hour_does_not_hide_a_rate_of_parts_per_million():
    failed = np.random.default_rng(1).random(3_000_000) < 2e-5
    failed[1_000_000:1_002_000] = True
    assert np.sqrt(np.prod(good_band(profiles_of(Events.of(["m"], failed))[0]))) == approx(2e-5, rel=0.35)


def test_a_coarse_gauge_has_a_spread():
    events = Events.of(["m"], np.random.default_rng(1).normal(10, 0.04, 3000).round(1), kind=Kind.VALUE)
    profiles = profiles_of(events)
    assert profiles[0].sigma == approx(events.outcome.std(), rel=0.15)
    assert alarms(profiles, events) == []


def mixed(field, levels, kind):
    random, which = np.random.default_rng(2), np.arange(30_000) % len(levels)
    level = np.array(list(levels.values()))[which]
    outcome = random.normal(level, 1) if kind == Kind.VALUE else random.random(len(level)) < level
    return Events.of([Subject("m", **{field: name}).key for name in levels], outcome, subject=which, kind=kind)


@pytest.mark.parametrize("field", ["stream", "product", "characteristic"])
@pytest.mark.parametrize(
    ("kind", "levels"), [(Kind.COUNT, {"a": 0.02, "b": 0.08, "": 0.04}), (Kind.VALUE, {"a": 10, "b": 11, "": 50})]
)
def test_what_differs_gets_its_own_level(field, kind, levels):
    profiles = profiles_of(mixed(field, levels, kind))
    for name, truth in levels.items():
        own = select(profiles, Subject("m", **{field: name}), kind)
        assert (own.target or own.good[0]) == approx(truth, rel=0.01 if own.target else 0.15)
    new = select(profiles, Subject("m", **{field: "new"}), kind)
    assert new is None if field == "characteristic" else new.learns


@pytest.mark.parametrize("field", ["stream", "product"])
@pytest.mark.parametrize(("kind", "level"), [(Kind.COUNT, 0.02), (Kind.VALUE, 10)])
def test_what_is_alike_shares_a_profile(field, kind, level):
    (profile,) = (one for one in profiles_of(mixed(field, dict.fromkeys("abcd", level), kind)) if not one.learns)
    assert all(profile.matches(Subject("m", **{field: name})) for name in "abcd")
    assert profile.matches(Subject("m", **{field: "new"})) == (field == "stream")


@pytest.mark.parametrize("make", [partial(results, rate=0.02), readings])
@pytest.mark.parametrize("orders", [30, 900])
def test_order_numbers_as_products_are_not_told_apart_by_chance(make, orders):
    for seed in range(3):
        random = np.random.default_rng(seed)
        keys = [Subject("m", product=str(order)).key for order in range(orders)]
        events = dataclasses.replace(
            make(random, 4000), subjects=keys, subject=np.sort(random.integers(0, orders, 4000))
        )
        assert len(profiles_of(events)) == 1


def test_too_many_products_to_compare_are_owned_up_to():
    (warning,) = fitted(mixed("product", {str(order): 0.02 for order in range(1500)}, Kind.COUNT)).warnings
    assert "unchecked" in warning


def test_totals_repeats_and_retests_are_taken_as_the_monitor_takes_them():
    events = counts(np.random.default_rng(1), 300, 0.02, 500)
    plain = fitted(events).text
    totals = [np.append(0, column).cumsum() for column in (events.outcome, events.amount)]
    assert fitted(Events.of(["m"], totals[0], amount=totals[1], kind=Kind.TOTALS)).text == plain
    for extra in ("id", "part"):
        named = dataclasses.replace(events, extras={extra: pa.array(np.arange(300).astype(str))})
        assert fitted(named, named).text == plain


def test_how_the_history_is_cut_changes_nothing():
    events = mixed("product", {"a": 0.02, "b": 0.08}, Kind.COUNT)
    assert fitted(*(events.take(slice(at, at + 701)) for at in range(0, 30_000, 701))).text == fitted(events).text


@pytest.mark.parametrize("size", [1, 2, 3, 5, 19, 20, 33])
@pytest.mark.parametrize(
    "make",
    [
        partial(results, rate=0),
        partial(results, rate=1),
        partial(results, rate=0.3),
        partial(counts, rate=0, amount=10**11),
        partial(counts, rate=2, amount=10**6),
        partial(counts, rate=0.5, amount=4, scatter=2, kind=Kind.DEFECTS),
        lambda random, size: readings(random, size + 1),
    ],
)
def test_tiny_and_extreme_histories_give_a_valid_configuration(make, size):
    events = make(np.random.default_rng(size), size)
    result = fitted(events)
    assert len(config.loads(result.text).profiles) == 1
    assert size > 19 or any("too little data" in warning for warning in result.warnings)


def test_readings_that_never_vary_get_no_guessed_sigma():
    result = fitted(Events.of(["m"], np.full(500, 3.3), kind=Kind.VALUE))
    assert "[[profile]]" not in result.text
    assert "never vary" in result.warnings[0]


def test_a_track_whose_limits_show_changeovers_is_not_pinned_to_one_level():
    nominal = np.repeat([10.0, 12, 25, 10], 200)
    outcome = nominal + np.random.default_rng(0).normal(0, 0.01, 800)
    events = Events.of(["m"], outcome, kind=Kind.VALUE, lsl=nominal - 0.05, usl=nominal + 0.05)
    plant = Plant([AUTO])
    plant.apply(events)
    for text in (fitted(events).text, pinned(plant.status(), "", [AUTO]).text("Learnt.")):
        assert "changeovers" in text and alarms(config.loads(text).profiles, events) == []
