"""Tracks that learn their baseline, seen through a plant."""

import numpy as np
import pytest
from pytest import approx

from monitor import config
from monitor.core import stored
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import AUTO
from tests.core.making import action, fleet, one, only, openings, plant, profile, readings, verdicts
from tests.core.mixed import LEARNING, learning_events

SHAPES = {
    "normal": lambda random, size: random.normal(10, 0.1, size),
    "exponential": lambda random, size: random.exponential(0.01, size),
    "heavy": lambda random, size: 5 + random.standard_t(3, size),
    "coarse": lambda random, size: random.normal(1.06, 0.004, size).round(2),
    "zeros": lambda random, size: (x := random.lognormal(0, 0.5, size)) * (x > 1),
    "dropouts": lambda random, size: random.normal(2.9, 0.1, size) * (random.random(size) < 0.4),
}


@pytest.fixture
def random():
    return np.random.default_rng(14)


def kinds(decisions):
    return [decision.kind for decision in decisions]


def trained(random, size=1200, **keys):
    judge = plant(**keys)
    assert not openings(judge.apply(readings(random.normal(10, 0.1, size))).decisions)
    return judge


def test_no_profile_at_all_means_auto_and_an_unmatched_event_is_still_refused():
    assert config.loads("").profiles == (AUTO,)
    judged = plant(machines="press").apply(one([0], machine="oven"))
    assert [refusal.reason for refusal in judged.refused] == ["no_profile"]


def test_a_baseline_is_announced_when_provisional_and_when_settled_in_the_users_units(random):
    judge, values = plant(), random.normal(74, 0.01, 1500)
    judged = judge.apply(readings(values), trace=True)
    first, last = judged.decisions
    assert (first.kind, first.events, first.baseline.provisional) == ("baseline", 20, True)
    assert (last.kind, last.baseline.provisional) == ("baseline", False)
    assert last.baseline.level == approx(values[:1000].mean(), abs=1e-4)
    assert last.baseline.sigma == approx(values[:1000].std(), rel=0.02)
    status = only(judge)
    assert not status.learning and status.estimate.mean == approx(74, abs=0.003)
    assert status.limits == approx((73.98, 74.02), abs=0.003)
    assert np.isnan(judged.trace.levels[0, 0]) and judged.trace.learning[[0, 500, -1]].tolist() == [True, True, False]
    assert judged.trace.levels[-1, 2:4] == approx(status.limits, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_healthy_machines_of_any_shape_are_quiet_and_their_faults_are_found(shape, random):
    values = SHAPES[shape](random, (20, 2200))
    process = values[values != 0] if shape == "dropouts" else values
    values[:, 2000:] += 2.5 * max(process.std(), 0.004) * ((values[:, 2000:] != 0) | (shape != "dropouts"))
    opened = openings(plant().apply(fleet(values, kind=Kind.VALUE)).decisions)
    assert sum(decision.events <= 2000 for decision in opened) <= 1
    assert len({decision.machine for decision in opened if 2000 < decision.events < 2060}) == 20


@pytest.mark.parametrize(("kind", "amount"), [(Kind.COUNT, 1), (Kind.COUNT, 200), (Kind.DEFECTS, 2.5)])
def test_a_rate_is_learnt_and_a_fault_is_not(kind, amount, random):
    rate, size = (0.02, 10_000 // amount) if kind == Kind.COUNT else (3.0, 100)
    rates = np.repeat([rate, 4 * rate, 4 * rate, 4 * rate], size)
    outcome = random.binomial(amount, rates) if kind == Kind.COUNT else random.poisson(amount * rates)
    judge = plant()
    decisions = judge.apply(one(outcome, kind=kind, amount=amount)).decisions
    (opened,) = openings(decisions)
    assert size < opened.events < 1.1 * size and "good" not in verdicts(decisions)
    assert only(judge).baseline.level == approx(rate, rel=0.25)


@pytest.mark.parametrize("history", [40, 300, 3000])
@pytest.mark.parametrize("fault", [lambda n: np.full(n, 2.0), lambda n: 0.002 * np.arange(n)], ids=["step", "drift"])
def test_neither_a_step_nor_a_slow_drift_is_learnt_as_normal(history, fault, random):
    values = random.standard_normal((12, history + 3000))
    values[:, history:] += fault(3000)
    judge = plant()
    judge.apply(fleet(values, kind=Kind.VALUE))
    assert sum(status.gravity > 0 for status in judge.status()) >= 11


def test_a_clean_first_count_is_not_blind_and_a_dead_machine_is_never_good():
    assert not verdicts(plant().apply(one([0, 0, 0], amount=[10, 1e6, 1e6])).decisions)
    assert verdicts(plant().apply(one(np.ones(300))).decisions)[-1] == "broken"


def test_a_stated_limit_holds_from_the_first_part(random):
    assert "bad" in verdicts(plant(bad=0.03).apply(one(random.random(200) < 0.2)).decisions)
    judge = plant(lsl=9, usl=11)
    assert kinds(judge.apply(readings([12.0])).decisions) == ["out_of_spec"]
    judge.apply(readings(random.normal(11.2, 0.1, 100)))
    assert only(judge).verdict == "bad"


def test_each_product_and_each_kind_has_its_own_track(random):
    judge = Plant([AUTO])
    for product, level in (("a", 20), ("b", 35), ("a", 20)):
        decisions = judge.apply(readings(random.normal(level, 0.01, 100), product=product)).decisions
        assert not verdicts(decisions) and {decision.track_product for decision in decisions} <= {product}
    assert not judge.apply(one([0], product="a")).refused
    judge = stored.load(stored.dump(judge))
    assert judge.preview([AUTO]) == [] and not judge.apply(one([0], product="a")).decisions
    found = sorted((status.product, status.profile, status.events) for status in judge.status())
    assert found == [("a", "auto", 200), ("a", "auto:parts", 2), ("b", "auto", 100)]


def test_a_machines_characteristics_share_the_default_budget(random):
    judge, values = plant(), random.standard_normal(300)
    judge.apply(Events.of([f"m\x1fc{i}" for i in range(6)], values, subject=np.arange(300) % 6, kind=Kind.VALUE))
    assert {status.baseline.false_alarm_every for status in judge.status()} == {8e6}


def test_limits_in_events_set_the_limits_of_the_mean_and_a_new_nominal_moves_the_baseline(random):
    judge = plant()
    judge.apply(readings(random.normal(10, 0.01, 1200), lsl=9.93, usl=10.05, nominal=10))
    assert only(judge).limits == approx((9.96, 10.02), abs=0.004)
    assert not judge.apply(readings(random.normal(25, 0.01, 200), lsl=24.93, usl=25.05, nominal=25)).decisions
    assert only(judge).limits == approx((24.96, 25.02), abs=0.004)


def test_readings_below_a_detection_limit_count(random):
    values, judge = random.lognormal(np.log(0.009), 0.45, 2000), plant()
    judged = judge.apply(readings(np.maximum(values, 0.01), below=values < 0.01))
    assert not verdicts(judged.decisions) and only(judge).baseline.level == approx(values.mean(), rel=0.05)
    assert not verdicts(judge.apply(readings(np.full(300, 0.01), below=True)).decisions)


def test_subgroups_give_the_sigma_of_single_readings(random):
    groups, judge = random.normal(74, 0.01, (60, 5)), plant()
    judge.apply(one(groups.mean(axis=1), kind=Kind.SUBGROUP, amount=5, sample_sd=groups.std(axis=1, ddof=1)))
    assert only(judge).baseline.sigma == approx(np.sqrt(groups.var(axis=1, ddof=1).mean()), rel=0.03)


def test_a_gauge_that_sticks_or_drops_out_for_good_is_an_incident(random):
    assert verdicts(trained(random).apply(readings(np.full(40, 10.01))).decisions) == ["blind"]
    judge = plant()
    judge.apply(readings(SHAPES["dropouts"](random, 500)))
    assert verdicts(judge.apply(readings(np.zeros(100))).decisions) == ["blind"]


@pytest.mark.parametrize("keys", [{}, {"target": 10, "sigma": 0.1, "bad_shift": 0.2}], ids=["learnt", "stated"])
def test_an_outlier_is_no_incident_but_many_are(keys, random):
    judge, values = trained(random, **keys), random.normal(10, 0.1, 1000)
    values[40::40] += 0.9
    decisions = judge.apply(readings(values)).decisions
    assert (decisions[0].kind, decisions[0].value, decisions[0].incident) == ("outlier", values[40], None)
    (opened,) = openings(decisions)
    assert kinds(decisions).count("outlier") == 24 and opened.reason == "many outliers"
    assert opened.suspect.since_part <= 1241 and len({decision.id for decision in decisions}) == len(decisions)
    assert verdicts(judge.apply(readings(random.normal(10, 0.1, 600))).decisions) == ["good"]


@pytest.mark.parametrize("keys", [{}, {"good": 0.02, "bad": 0.06}], ids=["learnt", "stated"])
def test_a_lasting_gain_is_announced_once_but_no_defects_at_all_are_blind(keys, random):
    judge, healthy = plant(**keys), random.binomial(100, 0.02, 200)
    decisions = judge.apply(one([*healthy, *random.binomial(100, 0.002, 600)], amount=100)).decisions
    (improved,) = (decision for decision in decisions if decision.kind == "improved")
    assert improved.estimate.low < 0.003 and improved.estimate.high < 0.007 and not verdicts(decisions)
    assert keys or only(judge).baseline.level == approx(0.002, rel=0.3)
    decisions = plant(**keys).apply(one([*healthy, *[0] * 600], amount=100)).decisions
    assert verdicts(decisions) == ["blind"] and "improved" not in kinds(decisions)


def test_less_is_no_fault_where_the_lower_limit_is_zero(random):
    values = np.append(random.rayleigh(0.008, 1000), random.rayleigh(0.002, 300))
    decisions = plant(lsl=0, usl=0.05).apply(readings(values)).decisions
    assert "improved" in kinds(decisions) and not verdicts(decisions)


def test_tool_wear_is_learnt_and_a_tool_change_is_no_grown_spread(random):
    values = 4 * (np.arange(20_000) % 150 / 150 - 0.5) + random.standard_normal(20_000)
    assert not [d for d in openings(plant().apply(readings(values)).decisions) if d.events > 10_000]
    assert (
        len(openings(plant(target=0, sigma=1, good_shift=2, bad_shift=4).apply(readings(values[:3000])).decisions)) <= 1
    )


def test_a_worn_tools_band_is_no_wider_than_its_wear_needs(random):
    ages = random.integers(150, size=(20, 1)) + np.arange(4400)
    values = 4 * (ages % 150 / 150 - 0.5) + random.standard_normal(ages.shape)
    values[:, 4000:] += 2
    opened = openings(plant(false_alarm_every=10_000).apply(fleet(values, kind=Kind.VALUE)).decisions)
    assert len({decision.machine for decision in opened if 4000 < decision.events < 4200}) >= 18


def test_a_machine_is_not_held_in_an_incident_by_a_first_baseline_that_was_low_by_chance(random):
    values = random.standard_normal((100, 2000))
    values[:, :24] -= values[:, :24].mean(axis=1, keepdims=True) + 0.6
    judge = plant(false_alarm_every=10_000)
    assert len(openings(judge.apply(fleet(values, kind=Kind.VALUE)).decisions)) >= 50
    assert sum(status.gravity > 0 for status in judge.status()) <= 3


def test_young_baselines_keep_the_default_budget(random):
    """The budget allows one alarm among these million readings."""
    assert len(openings(plant().apply(fleet(random.standard_normal((2000, 500)), kind=Kind.VALUE)).decisions)) <= 3


def test_rebase_ends_the_incident_and_learns_afresh(random):
    judge = trained(random)
    assert openings(judge.apply(readings(random.normal(12, 0.3, 50))).decisions)
    (reset,) = judge.apply(action(Kind.REBASE, by="ana")).decisions
    assert (reset.kind, reset.verdict, reset.by, only(judge).baseline) == ("reset", "good", "ana", None)
    assert kinds(judge.apply(readings(random.normal(12, 0.3, 200))).decisions) == ["baseline"]
    assert only(judge).baseline.level == approx(12, abs=0.1)


@pytest.mark.parametrize(("level", "ends"), [(10.15, True), (50, False)])
def test_a_false_alarm_widens_the_band_unless_it_would_hide_every_fault(level, ends, random):
    judge = trained(random)
    (opened,) = openings(judge.apply(readings(random.normal(level, 0.1, 100))).decisions)
    marked = action(Kind.ACKNOWLEDGE, cause="false alarm", incident=opened.id)
    assert kinds(judge.apply(marked).decisions) == ["acknowledged", "baseline"]
    assert kinds(judge.apply(marked).decisions) == ["acknowledged"] and only(judge).incident == opened.id
    judge.apply(readings(random.normal(level, 0.1, 500)))
    assert (only(judge).verdict == "good") == ends
    judge.apply(readings(random.normal(10.6, 0.1, 30)))
    assert only(judge).gravity


def test_a_changed_profile_keeps_what_was_learnt(random):
    judge = trained(random)
    before = only(judge).baseline
    judge.configure([profile(usl=10.7, false_alarm_every=5000)], judge.max_tracks)
    judge.apply(readings([10.0]))
    after = only(judge).baseline
    assert after.learnt_from >= before.learnt_from and after.false_alarm_every == 5000
    assert after.limits == (None, approx(10.4, abs=0.05))


def test_starting_to_learn_does_not_end_an_incident_or_learn_its_fault(random):
    judge = plant(target=10, sigma=0.1, bad_shift=0.2)
    (opened,) = openings(judge.apply(readings(random.normal(10.3, 0.1, 50))).decisions)
    judge.configure([AUTO], judge.max_tracks)
    judge.apply(readings(random.normal(10.3, 0.1, 500)))
    assert (only(judge).profile, only(judge).incident) == ("auto", opened.id)
    assert verdicts(judge.apply(readings(random.normal(10, 0.1, 1000))).decisions) == ["good"]
    assert only(judge).baseline.level == approx(10, abs=0.02)


@pytest.mark.parametrize(("clean", "rate"), [(2000, 0.045), (200, 0.15)])
def test_a_clean_run_is_a_baseline(clean, rate, random):
    results = np.hstack([np.zeros((20, clean)), random.random((20, 1000)) < rate])
    assert len({decision.machine for decision in openings(plant().apply(fleet(results)).decisions)}) >= 19


def test_a_move_to_the_middle_of_the_specification_is_a_gain_and_one_away_from_it_a_fault(random):
    judge = plant(lsl=9.95, usl=10.05)
    decisions = judge.apply(readings(np.repeat([10.03, 10.0], 200) + random.normal(0, 0.005, 400))).decisions
    assert "improved" in kinds(decisions) and not verdicts(decisions)
    assert openings(judge.apply(readings(random.normal(10.03, 0.005, 20))).decisions)


def test_a_changeover_that_shows_only_in_the_limits_is_no_fault(random):
    nominal = np.repeat([10, 12, 10, 7], 150)
    events = readings(random.normal(nominal, 0.01), lsl=nominal - 0.05, usl=nominal + 0.05)
    assert kinds(plant().apply(events).decisions) == ["baseline"]


def test_a_baseline_says_where_a_machine_really_runs(random):
    baseline = plant(usl=10.05).apply(readings(random.normal(10.06, 0.01, 20))).decisions[-1]
    assert baseline.baseline.measured == approx(10.06, abs=0.01) and "cannot be called good" in baseline.summary
    (opened,) = openings(plant(usl=10.05).apply(readings(random.normal(10.06, 0.01, 200))).decisions)
    assert opened.suspect.since_part == 1
    assert "WARNING" in plant().apply(one(random.random(500) < 0.5)).decisions[-1].summary


def test_a_gauge_that_never_moved_is_suspect_from_its_first_change():
    (opened,) = openings(plant().apply(readings(np.repeat([10, 10.03], [600, 50]))).decisions)
    assert 580 < opened.suspect.since_part <= 601


def test_batches_and_snapshots_change_nothing(random):
    events, whole, cut = learning_events(5, 6000), Plant([LEARNING]), Plant([LEARNING])
    wanted, found = whole.apply(events).decisions, []
    for piece in np.split(np.arange(6000), np.sort(random.choice(6000, 25))):
        found += cut.apply(events.take(piece), trace=len(piece) % 2 == 0).decisions
        cut = stored.load(stored.dump(cut))
    assert found == wanted and {"baseline", "verdict"} <= set(kinds(wanted))
    assert stored.dump(cut) == stored.dump(whole)


def test_z_is_a_density_in_the_users_unit(random):
    values = random.exponential(1, 1500)
    gained = []
    for unit in (1, 1024):
        judge = plant()
        judge.apply(readings(unit * values[:500]))
        before = only(judge).log_z
        judge.apply(readings(unit * values[500:]))
        gained.append((only(judge).log_z - before) / 1000)
    assert gained[0] - gained[1] == approx(np.log(1024), abs=0.01)
    assert -1.35 < gained[0] < -values[500:].mean()  # better than a normal fit, and short of the truth


@pytest.mark.parametrize("seed", range(4))
def test_odd_series_break_nothing(seed):
    random = np.random.default_rng(seed)
    pool = [0.0, 1.0, -1e30, 1e30, 1e-30, 5.0, 5.000001]
    values = np.repeat(random.choice(pool, (30, 12)), 25, axis=1)
    values += (random.random(values.shape) < random.random((30, 1))) * random.standard_normal(values.shape) * (seed % 2)
    amount = np.repeat(random.choice([1, 7, 1e6, 1e12], (10, 12)), 10, axis=1)
    failed = np.floor(amount * np.repeat(random.choice([0, 0.01, 0.5, 1], (10, 12)), 10, axis=1))
    results = random.random((10, 3000)) < np.repeat(random.choice([0, 0, 0.01, 0.3, 1], (10, 10)), 300, axis=1)
    limits = {"lsl": values - random.choice([1e-9, 1, 1e9], values.shape), "usl": np.full(values.shape, 2e30)}
    counts = [fleet(results), fleet(values, kind=Kind.VALUE, **limits)]
    counts += [fleet(failed, amount=amount, kind=Kind.COUNT), fleet(failed, amount=amount / 1e3, kind=Kind.DEFECTS)]
    for events in (fleet(values, kind=Kind.VALUE), *counts):
        judge = plant()
        judge.apply(events, trace=True)
        for status in stored.load(stored.dump(judge)).status():
            assert not np.isnan(list(status.evidence_db.values())).any()


@pytest.mark.parametrize("where", [[0, 1], range(5), range(11), [3, 9, 16]], ids=["2", "5", "11", "scattered"])
def test_set_up_parts_and_gross_errors_are_not_learnt(where, random):
    values = random.normal(10, 0.01, (20, 530))
    values[:, where] += 0.2
    values[:, 500:] += 0.03
    decisions = plant().apply(fleet(values, kind=Kind.VALUE)).decisions
    assert sorted(500 < decision.events < 520 for decision in openings(decisions)) == [True] * 20
    assert f"as far from the rest: {len(where)} readings" in decisions[0].summary


@pytest.mark.parametrize("sides", [("lsl", "usl"), ("usl",)])
def test_a_changeover_to_an_unlike_product_is_learnt_afresh_and_its_faults_are_found(sides, random):
    judge, found = plant(), []
    for level, sigma in [(10, 0.01), (25, 0.03), (10, 0.01), (25, 0.03)]:
        limits = {key: level + {"lsl": -5, "usl": 5}[key] * sigma for key in sides}
        found += judge.apply(readings(random.normal(level, sigma, 300), **limits)).decisions
        assert only(judge).baseline.sigma == approx(sigma, rel=0.2)
    assert kinds(found) == ["baseline"] * 4
    (opened,) = openings(judge.apply(readings(random.normal(25.09, 0.03, 30), **limits)).decisions)
    judge.apply(readings([10.0], **{key: limit / 2.5 for key, limit in limits.items()}))
    assert only(judge).incident == opened.id


def test_a_rate_has_a_baseline_soon_after_its_tenth_defect(random):
    judge = plant()
    judge.apply(fleet(random.random((100, 3000)) < 0.015))
    assert sum(status.baseline.learnt_from > 1000 for status in judge.status()) >= 90


def test_counts_that_scatter_keep_their_outliers_near_the_budget(random):
    outcome = random.binomial(500, 0.02 * random.lognormal(-0.08, 0.4, (20, 600)))
    decisions = plant().apply(fleet(outcome, amount=500)).decisions
    assert kinds(decisions).count("outlier") <= 1.5 * outcome.size / 370
