"""The estimator on a trusted series, and a baseline pinned as a stated profile."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.signal import lfilter

from monitor.core.baselines import learn, stated_keys
from monitor.core.kinds import Kind
from monitor.core.models import models_of
from monitor.core.models.scale import Scale, level_score, mean_of_score, score, score_slope
from tests.core.making import one, openings, plant, profile, readings
from tests.core.test_learning import SHAPES


@pytest.fixture
def random():
    return np.random.default_rng(14)


def test_the_score_of_an_uncertain_width_is_close_to_students():
    for freedom, t in ((10, 1), (10, 4), (50, 5)):
        exact = stats.norm.isf(stats.t.sf(t, freedom))
        assert score(Scale(0, 0, 1, freedom=freedom), t) == approx(exact, rel=0.01)


def test_scores_can_be_undone_and_have_the_stated_slope():
    scale = Scale(3, 3, 2, 0.2, 0.9, 12)
    for value in (-9, 2.5, 40):
        assert mean_of_score(scale, level_score(scale, value)) == approx(value)
        slope = (score(scale, value + 1e-6) - score(scale, value - 1e-6)) / 2e-6
        assert score_slope(scale, value, score(scale, value)) == approx(slope, rel=1e-5)


def test_skewed_readings_get_scores_with_normal_tails(random):
    values = random.lognormal(0, 0.7, 4000)
    baseline = learn(Kind.VALUE, 1, values)
    assert baseline.level == approx(values.mean(), rel=0.02)
    scale = Scale(baseline.level, baseline.shape.centre, baseline.shape.width, *baseline.shape.tails)
    scores = np.array([score(scale, value) for value in random.lognormal(0, 0.7, 20_000)])
    assert (scores.mean(), scores.std()) == approx((0, 1), abs=0.06) and (abs(scores) > 4).mean() < 3e-4


def test_correlation_and_wander_are_told_apart(random):
    def fading(correlation):
        return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], random.standard_normal(8000))

    steady, correlated = learn(Kind.VALUE, 1, fading(0)), learn(Kind.VALUE, 1, fading(0.6))
    wandering = learn(Kind.VALUE, 1, fading(0) + 0.6 * fading(0.99))
    assert (steady.dispersion, steady.shape) == (approx(1, abs=0.1), None) and np.ptp(steady.good) < 0.2
    assert correlated.dispersion == approx(4, rel=0.2) and np.ptp(correlated.good) < 0.2
    assert wandering.sigma == approx(1, rel=0.05) and 2.5 < np.ptp(wandering.good) < 7


def test_scatter_between_counts_is_found(random):
    counts = random.binomial(2000, 0.05 * random.gamma(1 / 0.3**2, 0.3**2, 400))
    baseline = learn(Kind.COUNT, 2000, counts)
    assert baseline.level == approx(counts.mean() / 2000, rel=1e-3) and 0.25 < baseline.scatter < 0.45


def test_a_series_without_a_scale_has_no_baseline():
    assert learn(Kind.VALUE, 1, np.full(100, 3.0)) is None and learn(Kind.VALUE, 1, []) is None
    assert learn(Kind.COUNT, 0, [0]) is None


@pytest.mark.parametrize("shape", SHAPES)
def test_a_pinned_baseline_is_quiet_and_finds_a_fault(shape, random):
    history = SHAPES[shape](random, 2000)
    judge = plant(**stated_keys(learn(Kind.VALUE, 1, history)))
    assert not openings(judge.apply(readings(SHAPES[shape](random, 20_000))).decisions)
    assert openings(judge.apply(readings(SHAPES[shape](random, 50) + max(3 * history.std(), 0.02))).decisions)


def test_dispersion_discounts_single_results():
    burst = one([0] * 500 + [1] * 7)
    assert openings(plant(good=0.02, bad=0.06).apply(burst).decisions)
    assert not openings(plant(good=0.02, bad=0.06, dispersion=4).apply(burst).decisions)


@pytest.mark.parametrize("size", [2, 3, 7, 25, 300])
def test_pinned_keys_always_make_a_valid_profile(size, random):
    for shape in SHAPES.values():
        values = shape(random, size)
        low, high = np.sort(values.mean() + (values.std() + 1e-3) * random.normal(0, 4, 2)).tolist()
        for given in ({}, {"lsl": low, "usl": high}, {"usl": high}, {"bad_shift": (high - low) / 10}):
            if baseline := learn(Kind.VALUE, 1, values, profile(**given)):
                assert models_of(profile(**stated_keys(baseline)))
    for rate in (0, 0.001, 0.3, 1):
        for kind, amount, given in ((Kind.COUNT, 1, {}), (Kind.COUNT, 500, {"bad": 0.1}), (Kind.DEFECTS, 40, {})):
            baseline = learn(kind, amount, random.binomial(amount, rate, size), profile(**given))
            assert models_of(profile(**stated_keys(baseline)))
