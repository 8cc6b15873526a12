"""The filter's numbers, against the papers and against an independent reference."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from monitor.core.kinds import Kind
from monitor.core.models import model_of
from tests.core.making import GAUGE, PRESS, WIDGETS, one, only, plant, profile
from tests.core.reference import Reference

TABLE = {
    7: (-11.1684, 9.9763, -16.8198),
    10: (-22.1100, 2.2388, -2.3526),
    11: (-27.4982, -2.4293, 2.3960),
    50: (-327.3072, -186.7922, 186.7922),
}
SOME_ONSETS = {
    "hypotheses": {
        "good": {"rate": [0.005, 0.02], "prior": 100},
        "bad": {"rates": [0.05, 0.1], "onset": 1e-4},
        "never": {"rate": 0.6, "prior": 1e-9},
    }
}


def test_widgets_give_jaynes_table_and_one_resurrection():
    judged = plant(**WIDGETS).apply(one(np.ones(50)), trace=True)
    for failures, row in TABLE.items():
        assert judged.trace.evidence_db[failures - 1] == pytest.approx(row, abs=1e-4)
    assert [(d.hypothesis, d.events) for d in judged.decisions if d.kind == "resurrection"] == [("broken", 11)]


def test_five_failures_in_twelve():
    two = plant(hypotheses={name: WIDGETS["hypotheses"][name] for name in ("good", "bad")})
    two.apply(one(5, amount=12))
    assert only(two).evidence_db["bad"] == pytest.approx(-1.7322, abs=1e-4)


def results(random):
    return np.ones(90), random.random(90) < np.repeat([0.02, 1.0, 0.3], 30)


def counts(random):
    amounts = random.choice([1, 1, 1, 2, 13, 500, 10**6], 45)
    return amounts, random.binomial(amounts, np.repeat([0.01, 0.99, 0.0, 0.05, 0.01], 9))


def amounts_with_defects(random):
    units = random.choice([0.25, 1.0, 9.5, 400.0], 30)
    return units, random.poisson(units * np.repeat([1.5, 300.0, 0.0, 3.0, 1.5], 6))


def small_shift(random):
    amounts = random.choice([1, 1, 1, 7, 40], 90)
    return amounts, random.binomial(amounts, np.repeat([0.2, 0.05, 0.2], 30))


def values(random):
    return np.ones(40), np.append(random.normal(np.repeat([10, 10.25, 9.0], 12), 0.1), [1e6, -1e12, 10.01, 10.02])


@pytest.mark.parametrize(
    ("keys", "kind", "data"),
    [
        (PRESS, Kind.COUNT, results),
        (PRESS, Kind.COUNT, counts),
        (PRESS | {"scatter": 0.5}, Kind.COUNT, counts),
        ({"good": 1e-6, "bad": 5e-6}, Kind.COUNT, results),
        ({"good": "1/3", "bad": 0.5, "blind": False}, Kind.COUNT, results),
        (WIDGETS, Kind.COUNT, counts),
        (SOME_ONSETS, Kind.COUNT, results),
        (SOME_ONSETS, Kind.COUNT, counts),
        ({"good": 1.5, "bad": 3}, Kind.DEFECTS, amounts_with_defects),
        (
            {"hypotheses": {"a": {"rate": 1.5}, "b": {"rate": 3, "onset": 1e-3}}, "scatter": 0.3},
            Kind.DEFECTS,
            amounts_with_defects,
        ),
        (GAUGE, Kind.VALUE, values),
        (GAUGE | {"resolution": 0.3, "blind": False}, Kind.VALUE, values),
        (GAUGE | {"wild": 0, "blind": False}, Kind.VALUE, values),
    ],
)
def test_agrees_with_the_reference(keys, kind, data):
    compare_with_reference(keys, kind, data)


@pytest.mark.parametrize(
    ("keys", "kind", "data"),
    [
        ({"good": 0.1, "bad": 0.3, "false_alarm_every": 3000}, Kind.COUNT, small_shift),
        ({"good": 0.1, "bad": 0.3, "false_alarm_every": 3000, "scatter": 0.2}, Kind.DEFECTS, small_shift),
        (GAUGE | {"false_alarm_every": 1000}, Kind.VALUE, lambda r: (np.ones(60), r.normal(10.09, 0.1, 60))),
    ],
)
def test_so_it_does_while_evidence_is_held(keys, kind, data):
    assert compare_with_reference(keys, kind, data).holds >= 5


def compare_with_reference(keys, kind, data):
    amounts, outcomes = data(np.random.default_rng(1))
    judge, reference = plant(**keys), Reference(model_of(profile(**keys), kind))
    trace = judge.apply(one(outcomes, amount=amounts, kind=kind), trace=True).trace
    for amount, outcome, found in zip(amounts.tolist(), outcomes.tolist(), trace.evidence_db, strict=True):
        reference.see(amount, outcome)
        wanted = reference.evidence_db()
        assert found[: len(wanted)] == pytest.approx(wanted, abs=1e-6, rel=1e-13)
    assert only(judge).log_z == pytest.approx(float(reference.log_z), abs=1e-6, rel=1e-13)
    return reference


@pytest.mark.slow
def test_ten_million_events_with_no_onset():
    failed = np.random.default_rng(2).random(10**7) < 0.2435
    judge, reference = plant(**WIDGETS), Reference(model_of(profile(**WIDGETS), Kind.COUNT))
    judge.apply(one(failed))
    reference.see(len(failed), int(failed.sum()))
    assert list(only(judge).evidence_db.values()) == pytest.approx(reference.evidence_db(), abs=1e-6)


@pytest.mark.slow
def test_ten_million_events_with_onsets():
    """The reference is too slow for them all. Hardware's extended precision does the plain recursion on the last
    400,000, by when the start is forgotten, so error that had built up in the kernel would show."""
    keys = PRESS | {"false_alarm_every": 100_000}
    failed = np.random.default_rng(3).random(10**7) < 0.011
    judge, model = plant(**keys), model_of(profile(**keys), Kind.COUNT)
    judge.apply(one(failed))
    reference = Reference(model)
    step = np.array(reference.squares[0].tolist(), float).astype(np.longdouble)
    rates = np.array([cell.level.mean for cell in model.cells], np.longdouble)
    weights = np.array(model.priors, np.longdouble)
    good, against, incident = slice(reference.healthy), 0, False
    for result in failed[-400_000:]:
        moved = step.dot(weights)
        if against > 1 / 3 and not incident:
            moved *= (1 - weights[good].sum()) / (1 - moved[good].sum())
            moved[good] = weights[good]
        weights = moved * (rates if result else 1 - rates)
        weights /= weights.sum()
        against = 1 / weights[good].sum() - 1
        incident = against > 0.1 if incident else against >= 10
    reference.weights = mp.matrix(weights.astype(float).tolist())
    assert list(only(judge).evidence_db.values()) == pytest.approx(reference.evidence_db(), abs=1e-6)


@pytest.mark.parametrize("keys", [WIDGETS, SOME_ONSETS])
def test_a_hypothesis_comes_back_from_minus_100_000_db(keys):
    judge = plant(**keys)
    dead = list(keys["hypotheses"])[-1]
    judge.apply(one(np.zeros(30_000)))
    assert -1e6 < only(judge).evidence_db[dead] < -100_000
    decisions = judge.apply(one(np.ones(200_000))).decisions
    assert [d.hypothesis for d in decisions if d.kind == "resurrection"] == [dead]


@pytest.mark.parametrize(("n", "k"), [(12, 5), (50, 0), (1000, 31), (10**7, 0), (10**7, 300_400), (10**7, 10**7)])
@pytest.mark.parametrize("pieces", [1, 7])
def test_a_uniform_prior_gives_the_beta_posterior(n, k, pieces):
    judge = plant(hypotheses={"within": {"rate": [0, 0.03], "prior": 0.03}, "over": {"rate": [0.03, 1], "prior": 0.97}})
    cuts = np.linspace(0, 1, pieces + 1)
    judge.apply(
        one(np.diff(np.floor(cuts * k)), amount=np.diff(np.floor(cuts * k)) + np.diff(np.floor(cuts * (n - k))))
    )
    status, beta = only(judge), stats.beta(k + 1, n - k + 1)
    estimate = status.estimate
    assert (estimate.mean, estimate.low, estimate.high) == pytest.approx(
        (beta.mean(), *beta.ppf([0.05, 0.95])), rel=1e-6
    )
    assert estimate.past_limit == pytest.approx(beta.sf(0.03), rel=1e-6, abs=1e-100)
    if k in (0, n):  # the far tail, in closed form
        tail = mp.mpf(1 - 0.03 if k == 0 else 0.03) ** (n + 1)
        wanted = float(10 * mp.log10(tail / (1 - tail))) * (1 if k == 0 else -1)
    else:
        wanted = 10 * np.log10(beta.sf(0.03) / beta.cdf(0.03))
    assert status.evidence_db["over"] == pytest.approx(wanted, abs=1e-6)


def test_single_results_under_a_range_add_up_to_the_count():
    keys = {"hypotheses": {"low": {"rate": [0, 0.1]}, "high": {"rate": [0.1, 0.5]}, "point": {"rate": 0.2}}}
    failed = np.random.default_rng(4).random(100_000) < 0.1
    singly, together = plant(**keys), plant(**keys)
    singly.apply(one(failed))
    together.apply(one(failed.sum(), amount=len(failed)))
    assert only(singly).evidence_db == pytest.approx(only(together).evidence_db, abs=1e-6)
