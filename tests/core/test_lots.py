"""Sequential tests of lots, against published tables and exact distributions."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from monitor.core import stored
from monitor.core.kinds import Kind
from monitor.core.lots import LotPlan
from tests.core.making import WIDGETS, action, one, only, plant, profile

RISKS = {"producer_risk": 0.05, "consumer_risk": 0.10}
INCOMING = {"good": 0.01, "bad": 0.10, "lots": RISKS}


def outcomes(judged):
    return [(d.lot, d.outcome, d.inspected, d.reason) for d in judged.decisions if d.kind == "lot"]


def follow(plan, rate):
    """The exact chance of acceptance and the mean sample."""
    going, accepted, sample, n = {0: 1.0}, 0.0, 0.0, 0
    while sum(going.values()) > 1e-10:
        sample, n = sample + sum(going.values()), n + 1
        reached = {
            k: going.get(k, 0) * (1 - rate) + going.get(k - 1, 0) * rate for k in {*going, *(k + 1 for k in going)}
        }
        going = {k: chance for k, chance in reached.items() if plan.outcome(n, k) is None}
        accepted += sum(chance for k, chance in reached.items() if k not in going and plan.outcome(n, k)[0] == "accept")
    return accepted, sample


def test_an_action_that_finds_no_lot_or_nothing_to_reset_is_reported():
    judge = plant(**INCOMING)
    judge.apply(one([0, 0], lot=["X3", "X3"]))
    assert "has no lot 'x3' under test" in judge.apply(action(Kind.CLOSE, lot="x3")).unmatched[0].detail
    assert "only the lots of machine 'm'" in judge.apply(action(Kind.RESET)).unmatched[0].detail
    closed = [judge.apply(action(Kind.CLOSE, lot="X3")) for _ in range(2)]
    assert [(len(judged.decisions), judged.unmatched) for judged in closed] == [(1, []), (0, [])]


def test_reproduces_the_published_table(shared_data):
    plan = LotPlan(profile(**INCOMING))
    with open(shared_data / "sprt_table_p01_p10.csv") as file:
        rows = [row for row in csv.DictReader(file) if int(row["n"]) >= 2]
    assert len(rows) == 99
    for row in rows:
        n = int(row["n"])
        found = [(plan.outcome(n, k) or (None,))[0] for k in range(n + 1)]
        assert found.index("reject") == int(row["reject_number"])
        assert found.count("accept") - 1 == int(row["accept_number"] or -1)


@pytest.mark.parametrize(
    ("bad", "first", "accepts", "samples"),
    [(0.10, 24, (0.97795, 0.09958), (30.21, 22.37)), (0.06, 44, (0.97142, 0.09892), (63.58, 50.51))],
)
def test_wald_plans(bad, first, accepts, samples):
    keys = INCOMING | {"bad": bad}
    plan = LotPlan(profile(**keys))
    assert (plan.accept_db, plan.reject_db) == pytest.approx((-9.7772, 12.5527), abs=1e-4)
    found = np.transpose([follow(plan, rate) for rate in (0.01, bad)])
    assert found[0] == pytest.approx(accepts, abs=1e-5)
    assert found[1] == pytest.approx(samples, abs=1e-2)
    assert outcomes(plant(**keys).apply(one(np.zeros(100), lot="A"))) == [("A", "accept", first, "evidence")]


def test_jaynes_rule():
    """From -10 dB, a failure adds 3.01 dB and a pass takes 0.97 away."""
    two = {name: WIDGETS["hypotheses"][name] for name in ("good", "bad")}
    judge = plant(hypotheses=two, lots={"accept_db": -13, "reject_db": 0})
    assert outcomes(judge.apply(one(np.ones(9), lot="A"))) == [("A", "reject", 4, "evidence")]
    assert outcomes(judge.apply(one(np.zeros(9), lot="B"))) == [("B", "accept", 4, "evidence")]


@given(st.integers(20, 400), st.data())
def test_finite_lots_are_hypergeometric(size, data):
    n = data.draw(st.integers(1, size))
    k = data.draw(st.integers(0, n))
    stated = {"within": {"rate": [0, 0.1]}, "over": {"rate": [0.1, 1]}, "half": {"rate": 0.5}}
    found = LotPlan(profile(hypotheses=stated, lots=RISKS)).evidence_db(n, k, size)
    chances = stats.hypergeom.pmf(k, size, np.arange(size + 1), n)
    masses = [chances[: size // 10 + 1].mean(), chances[size // 10 + 1 :].mean(), chances[math.ceil(size / 2)]]
    for i, own in enumerate(masses):
        others = sum(masses[:i] + masses[i + 1 :])
        if own and others:
            assert found[i] == pytest.approx(10 * math.log10(own / others), abs=1e-6)
        else:
            assert 900 < (found[i] if own else -found[i]) < math.inf


def test_a_small_lot_needs_a_smaller_sample_and_impossible_results_decide():
    judge = plant(**INCOMING)
    assert outcomes(judge.apply(one(np.zeros(50), lot="A", lot_size=50)))[0][2] < 24
    neither = judge.apply(one(7, amount=100, lot="B", lot_size=100))
    assert outcomes(neither) == [("B", "reject", 100, "evidence")]
    assert all(map(math.isfinite, neither.decisions[0].evidence_db.values()))
    oversized = judge.apply(one([1, 0], amount=[10, 2], lot=["C", "D"], lot_size=[3, None]))
    assert [(refusal.at, refusal.reason) for refusal in oversized.refused] == [(0, "bad_count")]
    assert oversized.decisions == []


def test_lots_interleave_and_each_is_decided_once():
    judge = plant(**INCOMING)
    judged = judge.apply(one(np.tile([0, 1], 60), lot=["A", "B"] * 60))
    assert outcomes(judged) == [("B", "reject", 2, "evidence"), ("A", "accept", 24, "evidence")]
    assert len(judged.decisions) == 2  # the machine is not judged
    status = only(judge)
    assert (status.lots_accepted, status.lots_rejected, status.lots_open, status.events) == (1, 1, 0, 120)


def test_a_trace_shows_the_lot_and_keeps_its_last_evidence():
    judged = plant(**INCOMING).apply(one(np.zeros(30), lot="A"), trace=True)
    assert judged.trace.evidence_db[22, 0] < judged.trace.evidence_db[23, 0] == judged.decisions[0].evidence_db["good"]
    assert (judged.trace.evidence_db[23:, 0] == judged.trace.evidence_db[23, 0]).all()


def test_largest_sample_and_closing_early():
    judge = plant(**INCOMING | {"lots": RISKS | {"largest_sample": 10}})
    assert outcomes(judge.apply(one([1] + [0] * 20, lot="A"))) == [("A", "reject", 10, "largest_sample")]
    judge.apply(one([0, 0, 1], lot=["B", "C", "D"]))
    assert outcomes(judge.apply(action(Kind.CLOSE, lot="C"))) == [("C", "accept", 1, "closed")]
    assert outcomes(judge.apply(action(Kind.CLOSE))) == [("B", "accept", 1, "closed"), ("D", "reject", 1, "closed")]


@pytest.mark.parametrize("amount", [1, 50])
def test_lots_do_not_pile_up(amount):
    judge, sizes, decided = plant(**INCOMING), [], 0
    for start in (10_000, 13_000):
        decided += len(
            judge.apply(one(np.zeros(3000), amount=amount, lot=[str(start + i) for i in range(3000)])).decisions
        )
        sizes.append(len(stored.dump(judge)))
    assert sizes[1] - sizes[0] < 10
    assert decided + only(judge).lots_open == 6000


def test_a_result_with_no_lot_is_refused_unless_the_machine_is_judged_too():
    assert [refusal.reason for refusal in plant(**INCOMING).apply(one([0, 0], lot=["A", None])).refused] == ["no_lot"]
    both = plant(**INCOMING | {"lots": RISKS | {"judge_machine": True}}).apply(one(np.ones(9), lot=["A"] * 8 + [None]))
    assert not both.refused
    assert {"lot", "verdict"} <= {d.kind for d in both.decisions}
    assert plant(good=0.01, bad=0.1).apply(one(np.zeros(99), lot="just a label")).decisions == []


def test_sceptical_at_both_ends_and_in_between():
    extras = {"none": 0.001, "between": 0.25}
    stated = WIDGETS["hypotheses"] | {name: {"rate": rate, "prior": 1.1e-5} for name, rate in extras.items()}
    judge = plant(hypotheses=stated, lots={"accept_db": -13, "reject_db": 0})
    for name, (n, k) in {"broken": (20, 20), "none": (200, 0), "between": (2000, 490)}.items():
        (decision,) = judge.apply(one(k, amount=n, lot=name)).decisions
        assert (decision.outcome, decision.verdict, decision.hypothesis) == ("reject", name, name)


@pytest.mark.parametrize(("good", "bad"), [(0.01, 0.10), ("1/6", "1/3")])
def test_thresholds_from_costs_beat_their_neighbours(good, bad):
    def cost(lots):
        plan = LotPlan(profile(good=good, bad=bad, lots=lots))
        (if_good, good_sample), (if_bad, bad_sample) = (follow(plan, cell.level.mean) for cell in plan.model.cells)
        return (good_sample + 500 * (1 - if_good) + bad_sample + 2000 * if_bad) / 2

    costs = {"costs": {"accept_bad": 2000, "reject_good": 500, "test": 1}}
    best = LotPlan(profile(good=good, bad=bad, lots=costs))
    for lower, upper in [(-1.5, 0), (1.5, 0), (0, -1.5), (0, 1.5)]:
        assert cost(costs) < cost({"accept_db": best.accept_db + lower, "reject_db": best.reject_db + upper})
