"""Capability indices against published values, plain formulas, and processes whose true indices are known."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.history.skewed import SHAPES
from monitor.analysis import capability, spread
from monitor.analysis.capability import Specification, of_readings
from monitor.core.kinds import Kind
from tests.history.site import LATHE, bores, events

PERCENTILES = stats.norm.cdf([-3, 0, 3])
SKEWED = SHAPES.keys() - {"normal"}


def test_the_piston_rings_of_montgomery(shared_data):
    """The figures that the R package qcc publishes for the first 25 samples, with limits of 73.95 and 74.05."""
    values = pl.read_csv(shared_data / "qcc_pistonrings.csv").filter("trial")["diameter"].to_numpy()
    limits = Specification(73.95, 74.05)
    found = capability.of_readings(values, limits, subgroup=5)
    assert (round(found.mean, 5), round(found.sigma_within, 6)) == (74.00118, 0.009785)
    assert (round(found.cp.value, 3), round(found.cpk.value, 3), found.method) == (1.703, 1.663, "normal")
    # qcc credits the ranges with all 124 degrees of freedom, and so gives narrower intervals.
    cp, cpk = capability.normal_indices(found.mean, 125, spread.Spread(found.sigma_within, 124), limits)
    assert np.round([cp.low, cp.high, cpk.low, cpk.high], 3).tolist() == [1.491, 1.915, 1.448, 1.878]
    assert found.pp.value == pytest.approx(0.1 / 6 / np.std(values, ddof=1))
    assert found.ppk.value == pytest.approx((74.05 - values.mean()) / 3 / np.std(values, ddof=1))


def test_the_constants_of_the_control_chart_tables():
    found = [spread.range_moments(size) for size in (2, 5, 10)]
    assert np.round(found, 3).tolist() == [[1.128, 0.853], [2.326, 0.864], [3.078, 0.797]]


@pytest.mark.parametrize("subgroup", [None, 5, 20])
def test_the_intervals_cover_the_truth_of_normal_readings(subgroup):
    random, limits = np.random.default_rng(1), Specification(-5, 4)
    found = [capability.of_readings(random.normal(size=100), limits, subgroup) for _ in range(1000)]
    for name, truth in {"cp": 1.5, "cpk": 4 / 3, "pp": 1.5, "ppk": 4 / 3}.items():
        covered = np.mean([getattr(one, name).low <= truth <= getattr(one, name).high for one in found])
        assert 0.925 <= covered <= 0.975, name


@pytest.mark.slow
@pytest.mark.parametrize("shape", sorted(SKEWED))
def test_skewed_readings_get_their_true_index(shape):
    """The limit lies where Ppk is 1.33. Taking the readings for normal would claim 1.6 to 2.5."""
    process, random = SHAPES[shape], np.random.default_rng(2)
    _, median, high = process.ppf(PERCENTILES)
    limits = Specification(None, median + 4 / 3 * (high - median))
    found = [capability.of_readings(process.rvs(500, random_state=random), limits) for _ in range(100)]
    assert {(one.method, one.cp, one.pp) for one in found} == {("percentile", None, None)}
    for indices in ([one.ppk for one in found], [one.cpk for one in found]):
        assert np.median([index.value for index in indices]) == pytest.approx(4 / 3, rel=0.07)
        assert np.mean([index.low <= 4 / 3 <= index.high for index in indices]) >= 0.87


@pytest.mark.parametrize("size", [5000, 50_000])
@pytest.mark.parametrize("side", [1, -1])
def test_two_limits_on_readings_that_are_skewed_either_way(size, side):
    process = stats.lognorm(0.4)
    low, median, high = process.ppf(PERCENTILES)
    values = side * process.rvs(size, random_state=np.random.default_rng(3))
    found = capability.of_readings(values, Specification(*sorted([side * 0.2, side * 5])))
    assert found.pp.value == pytest.approx(4.8 / (high - low), rel=0.07)
    assert found.ppk.value == pytest.approx((median - 0.2) / (median - low), rel=0.07)


def test_a_process_that_moves_has_a_ppk_below_its_cpk():
    values = np.random.default_rng(4).normal(size=1000) + np.linspace(-2, 2, 1000)
    found = capability.of_readings(values, Specification(-6, 6))
    assert (found.cp.value, found.pp.value) == pytest.approx((2, 2 / np.sqrt(1 + 16 / 12)), rel=0.06)
    assert "moved" in found.notes[0]


@pytest.mark.parametrize(
    ("values", "limits", "note"),
    [
        ([1.0] * 9, (0, 2), "too few"),
        ([0.1] * 50, (0, 2), "do not vary"),
        (range(50), (None, None), "no specification"),
    ],
)
def test_no_index_is_made_up(values, limits, note):
    found = capability.of_readings(np.array(values, float), Specification(*limits))
    assert (found.cp, found.cpk, found.pp, found.ppk) == (None,) * 4 and note in found.notes[0]


def test_subgroups_that_come_as_means_give_the_indices_of_their_readings(site):
    groups = np.random.default_rng(5).normal(10, 0.1, (30, 12))
    summaries = {"kind": Kind.SUBGROUP, "amount": 12, "sample_sd": groups.std(1, ddof=1)}
    found = site.feed(events(groups.mean(1), 1, "lathe", "bore", **summaries)).history.capability(LATHE)
    expected = capability.of_readings(groups.ravel(), Specification(9.5, 10.5), 12)
    assert (found.readings, found.cpk.low, found.ppk.high) == pytest.approx((360, expected.cpk.low, expected.ppk.high))


def test_the_limits_that_come_with_the_newest_events_count(site):
    values = np.random.default_rng(6).normal(10, 0.1, 80)
    found = site.feed(bores(values[:30]), bores(values[30:], 31, lsl=9.0, usl=11.0)).history.capability(LATHE)
    assert (found.readings, found.lsl, found.usl) == (50, 9.0, 11.0) and "30 readings" in found.notes[-1]


@pytest.mark.parametrize("digits", [0, 2, 12])
def test_a_histogram_has_every_reading_and_no_comb(site, digits):
    values = np.round(np.linspace(9.7, 10.3, 6100), digits)
    histogram = site.feed(bores(values)).history.histogram(LATHE, bins=40)
    assert histogram.counts == np.histogram(values, histogram.edges)[0].tolist() and sum(histogram.counts) == 6100
    inner = histogram.counts[1:-1] or [1]
    assert len(histogram.counts) <= 40 and max(inner) <= 1.02 * min(inner)


@pytest.mark.parametrize("seed", range(5))
def test_readings_below_a_detection_limit_do_not_inflate_the_index(seed):
    values = np.maximum(np.random.default_rng(seed).lognormal(np.log(0.005), 0.5, 2000).round(4), 0.01)
    found, truth = of_readings(values, Specification(None, 0.05)), (0.05 - 0.005) / (0.005 * np.exp(1.5) - 0.005)
    assert 0.7 * truth < found.cpk.value < 1.4 * truth
    assert not any("moved" in note for note in found.notes)


@pytest.mark.parametrize(("mean", "sigma"), [(10.002, 0.002), (10.0, 0.003), (10.005, 0.002)])
def test_a_coarse_gauge_gives_a_cautious_index_and_says_so(mean, sigma):
    found = of_readings(np.random.default_rng(1).normal(mean, sigma, 1000).round(2), Specification(9.95, 10.05))
    assert 0.3 < found.cp.value / (0.1 / (6 * sigma)) <= 1
    assert [note[:24] for note in found.notes] == ["The gauge's step of 0.01"]


def test_a_skewed_process_is_said_to_move_only_if_it_does():
    values = np.random.default_rng(1).lognormal(0, 0.8, 1000)
    for times, moved in ((1, False), (np.repeat([1, 3], 500), True)):
        assert any("moved" in note for note in of_readings(values * times, Specification(None, 50)).notes) == moved


def test_a_shifted_decimal_point_is_named_and_does_not_set_the_index():
    values = np.random.default_rng(1).normal(10, 0.01, 200)
    clean = of_readings(np.delete(values, 20), Specification(9.95, 10.05))
    values[20] = 100.02
    found = of_readings(values, Specification(9.95, 10.05))
    assert (found.ppk.value, found.out_of_spec, "100.02" in found.notes[0]) == (clean.ppk.value, 1, True)
