"""The arithmetic against brute force, and its answers on planted causes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from monitor.causes.engine import period
from monitor.causes.engine.blocks import Blocks
from monitor.causes.engine.candidates import DB, evidence_db
from monitor.causes.engine.defects import rise_db
from monitor.causes.engine.families import FAMILIES
from monitor.causes.engine.incident import weigh
from monitor.causes.engine.rows import ABSENT, Candidate, Rows
from monitor.causes.engine.usual import learn, normal_scores
from monitor.core.kinds import Kind
from tests.causes import reference

ROW = np.arange(12_000)
CAVITY = ROW % 8
LATE = ROW >= 9000


def judged(rows, suspect=8800, alarm=9500):
    rivals = weigh(rows, suspect, alarm).rivals
    evidence = evidence_db(np.array([rival.log_weight for rival in rivals]))
    return rivals[0], {rival.candidate: db for rival, db in zip(rivals, evidence, strict=True)}


def parts(rate, seed=0, **factors):
    outcome = np.random.default_rng(seed).random(len(rate)) < rate
    return Rows(Kind.COUNT, np.ones(len(rate)), outcome * 1.0, factors)


def test_a_shift_of_readings_has_the_likelihood_of_a_multivariate_normal():
    random = np.random.default_rng(1)
    codes, edges = random.integers(3, size=40), np.array([0, 13, 20, 21, 30, 36, 40])
    rows = Rows(Kind.VALUE, np.ones(40), random.normal(size=40) + (codes == 1) * (ROW[:40] > 20), {"f": codes})
    usual = learn(rows, 20)
    blocks = Blocks(rows, usual, edges, 10)
    found = blocks.log_ratios(blocks.cells([Candidate("f", 2), Candidate("f", 1)]), np.array([4, 6]))
    block, covariances = np.repeat(np.arange(6), np.diff(edges)), reference.level_covariances(edges, 10, 0.8)
    unchanged = reference.log_density_of_scores(usual.sums.outcome, block, covariances)
    for place, size, end, onset in np.ndindex(2, 24, 2, 4):
        changed = (codes == 2 - place) & (block >= onset) & (block < (4, 6)[end])
        shift = changed * FAMILIES[Kind.VALUE].shifts[size]
        wanted = reference.log_density_of_scores(usual.sums.outcome, block, covariances, shift) - unchanged
        assert found[place, size, end, onset] == pytest.approx(wanted, rel=2e-3, abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "rate"), [(Kind.COUNT, 0.01), (Kind.COUNT, 0.2), (Kind.DEFECTS, 0.03)])
def test_a_rise_of_a_rate_against_summing_over_levels_by_sampling(kind, rate):
    """Laplace's method errs on the side of caution: a little for sizes that fit, and more for those that do not."""
    random = np.random.default_rng(2)
    codes, edges, amount = np.arange(24) % 2, np.array([0, 18, 20, 22, 24]), np.full(24, round(4 / rate))
    block = np.repeat(np.arange(4), np.diff(edges))
    outcome = random.binomial(amount, rate * np.where((codes == 1) & (block >= 2), 3, 1))
    rows = Rows(kind, amount * 1.0, outcome * 1.0, {"f": codes})
    usual = learn(rows, 18, standing=False)
    blocks = Blocks(rows, replace(usual, scatter=0.0), edges, 4 * amount[0])
    found = blocks.log_ratios(blocks.cells([Candidate("f", 1)]))[0, :, 0]
    covariances = reference.level_covariances(edges, 4, 0.6)
    given = amount, outcome, usual.sums.expected / amount, block, covariances
    unchanged = reference.log_probability_of_counts(*given, 1, kind == Kind.COUNT)
    for size, onset, understated_db in ((1, 1, 2.5), (4, 2, 2.5), (5, 3, 2.5), (3, 0, 15), (8, 2, 15)):
        ratio = np.where((codes == 1) & (block >= onset), FAMILIES[kind].ratios[size], 1)
        wanted = reference.log_probability_of_counts(*given, ratio, kind == Kind.COUNT) - unchanged
        assert -0.5 < DB * (wanted - found[size, onset]) < understated_db


@pytest.mark.slow
@pytest.mark.parametrize("count", [9, 10])
def test_the_evidence_of_every_rival_agrees_with_listing_all_hypotheses(count):
    factors = {"side": ROW[:count] % 2, "lot": (ROW[:count] >= 4) * 1}
    readings = np.random.default_rng(3).normal(size=count) + 4 * (factors["side"] == 1) * (ROW[:count] >= 5)
    rows = Rows(Kind.VALUE, np.ones(count), readings, factors)
    wanted = reference.evidence_for_readings(learn(rows, 0).sums.outcome, factors, 5, 9)
    assert judged(rows, 5, 9)[1] == pytest.approx(wanted, abs=0.5)


@pytest.mark.parametrize("family", FAMILIES.values())
def test_the_prior_over_sizes_is_proper(family):
    prior = family.size_prior(np.array([0.01, 1, 30, 1e6]))
    assert (prior >= 0).all()
    assert prior.sum(axis=1) == pytest.approx(1)


def test_evidence_stays_exact_when_one_rival_has_nearly_all():
    assert evidence_db(np.array([0.0, -1000, -1000])) == pytest.approx(DB * np.array([1000 - np.log(2), -1000, -1000]))


def test_one_cavity_is_named_with_its_onset():
    best, evidence = judged(parts(np.where(LATE & (CAVITY == 3), 0.2, 0.01), cavity=CAVITY, side=ROW % 3))
    assert best.candidate == ("cavity", 3)
    assert evidence[best.candidate] > 30
    assert abs(best.onset - 9000) < 150


def test_a_fault_of_the_whole_machine_blames_no_factor():
    best, evidence = judged(parts(np.where(LATE, 0.04, 0.01), cavity=CAVITY, side=ROW % 3))
    assert best.candidate is None
    assert evidence[None] > 10


def test_a_fault_that_ended_is_not_blamed_on_the_lot_that_was_running():
    lot = ROW // 2000
    best, _ = judged(parts(np.where(LATE & (ROW < 9600), 0.15, 0.01), lot=lot), 8900, 9100)
    assert abs(best.end - 9600) < 400
    assert judged(parts(np.where(LATE & (ROW < 10_700), 0.15, 0.01), lot=lot), 8900, 9100)[0].candidate is None


def test_two_names_for_the_same_parts_share_the_evidence():
    _, evidence = judged(parts(np.where(LATE & (CAVITY == 3), 0.2, 0.01), cavity=CAVITY, gate=7 - CAVITY))
    assert evidence["cavity", 3] == pytest.approx(0, abs=0.01)
    assert evidence["gate", 4] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("times", [1.7, 6])
def test_a_cavity_that_was_always_worse_is_not_blamed_for_the_machine(times):
    rows = parts(np.where(LATE, 0.06, 0.015) * np.where(CAVITY == 3, times, 1), cavity=CAVITY)
    assert judged(rows)[0].candidate is None
    assert times < 2 or weigh(rows, 8800, 9500).always_worse == [("cavity", 3)]


def test_a_value_that_was_always_worse_and_is_used_more_is_named_as_such():
    supplier = (np.random.default_rng(4).random(len(ROW)) < np.where(LATE, 0.7, 0.1)) * 1
    best, evidence = judged(parts(np.where(supplier, 0.06, 0.005), supplier=supplier))
    assert (best.candidate, best.used_more) == (("supplier", 1), True)
    assert evidence[best.candidate] > 10


def test_serial_numbers_constants_and_absent_factors_take_no_part():
    rate = np.where(LATE & (CAVITY == 3), 0.05, 0.01)
    idle = {"serial": ROW, "plant": 0 * ROW, "unsent": 0 * ROW + ABSENT}
    assert judged(parts(rate, cavity=CAVITY, **idle))[1] == judged(parts(rate, cavity=CAVITY))[1]


@pytest.mark.parametrize("fault", ["lower", "wider"])
def test_readings_of_one_nozzle_among_nozzles_that_always_differ(fault):
    random = np.random.default_rng(5)
    nozzle, noise = CAVITY[:1000], random.lognormal(0, 0.4, 1000) - 1
    worn = (nozzle == 5) & (ROW[:1000] >= 700)
    readings = (
        500 + random.normal(0, 2, 8)[nozzle] + np.where(worn, noise - 1 if fault == "lower" else 4 * noise, noise)
    )
    best, evidence = judged(
        Rows(Kind.VALUE, np.ones(1000), readings, {"nozzle": nozzle, "side": ROW[:1000] % 3}), 690, 760
    )
    assert best.candidate == ("nozzle", 5)
    assert evidence[best.candidate] > 20


def test_one_wild_reading_does_not_decide():
    random = np.random.default_rng(6)
    readings = random.normal(size=600) + 1.5 * (ROW[:600] >= 500)
    readings[550] = 1e9
    rows = Rows(Kind.VALUE, np.ones(600), readings, {"pallet": random.integers(100, size=600)})
    assert judged(rows, 490, 520)[0].candidate is None


def test_skewed_readings_get_normal_scores():
    scores = normal_scores(np.random.default_rng(7).lognormal(size=5000), slice(2500))[2500:]
    assert abs(stats.skew(scores)) < 0.25
    assert scores.std() == pytest.approx(1, abs=0.07)


def test_the_scatter_of_counts_is_learnt():
    random = np.random.default_rng(8)
    outcome = random.poisson(20 * random.gamma(4, 1 / 4, 2000)) * 1.0
    assert learn(Rows(Kind.DEFECTS, np.full(2000, 10.0), outcome, {}), 2000).scatter == pytest.approx(1 / 4, rel=0.15)


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("count", [1, 2, 3, 30])
@pytest.mark.parametrize("pattern", ["none", "all", "step"])
def test_tiny_and_constant_histories_give_finite_answers(kind, count, pattern):
    outcome = {"none": np.zeros(count), "all": np.ones(count), "step": (ROW[:count] >= 0.9 * count) * 1.0}[pattern]
    rows = Rows(kind, np.ones(count), outcome, {"side": ROW[:count] % 2})
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        weights = [rival.log_weight for rival in weigh(rows, count - 1, count).rivals]
        found, none_db = period.rivals([rows])
    assert np.isfinite([*weights, none_db, *(one.evidence_db for one in found)]).all()


def lots_on(machines, times, seed=9):
    """Five lots of 500 parts, which each machine takes in its own order."""
    random = np.random.default_rng(seed)
    lots = [np.repeat(random.permutation(5), 500) for _ in range(machines)]
    return [
        parts(0.01 * np.where(lot == 2, times, 1), random.integers(1 << 30), lot=lot, cavity=CAVITY[:2500])
        for lot in lots
    ]


def test_a_lot_that_no_machine_shows_alone_is_named_from_twenty():
    tracks = lots_on(20, 2)
    best = period.rivals(tracks)[0][0]
    assert best.candidate == ("lot", 2)
    assert best.evidence_db > 20
    assert np.median([period.rivals([rows])[0][0].evidence_db for rows in tracks[:5]]) < 0


def test_twenty_healthy_machines_show_no_difference():
    assert period.rivals(lots_on(20, 1))[1] > 0


def test_a_value_that_differs_on_one_machine_is_not_lost_among_the_others():
    odd = parts(np.where(CAVITY[:2500] == 6, 0.1, 0.01), lot=ROW[:2500] // 500, cavity=CAVITY[:2500])
    best = period.rivals([*lots_on(10, 1), odd])[0][0]
    assert best.candidate == ("cavity", 6)
    assert best.evidence_db > 20


def test_two_bad_values_are_found_one_after_the_other():
    rows = parts(0.01 + 0.1 * (CAVITY == 1) + 0.04 * (CAVITY == 4), cavity=CAVITY)
    steps = [(found[0].candidate, none_db < -10) for _, found, none_db in period.rounds([rows])]
    assert steps[:2] == [(("cavity", 1), True), (("cavity", 4), True)]
    assert [sure for _, sure in steps[2:]] == [False]


def test_only_the_code_that_rose_has_evidence_and_a_clump_counts_once():
    before, since = np.array([90.0, 90, 0]), np.array([40.0, 10, 30])
    rose, level, clump = rise_db(before, since, 0.1, np.array([1, 1, 30]))
    assert rose > 30
    assert level < -10
    assert clump < 10
