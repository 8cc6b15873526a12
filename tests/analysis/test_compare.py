import json
import math

import numpy as np
import pytest
from pytest import approx
from scipy.special import betaln

from tests.analysis.histories import cli, write, write_events

PRESS = "good = 0.01\nbad = 0.05"


def belief(rates):
    """One prior over a rate that never changes. A profile needs two hypotheses, so it is stated twice."""
    return f"hypotheses.a = {{ {rates} }}\nhypotheses.b = {{ {rates} }}"


def count(inspected, defective, machine="m", **more):
    return {"machine": machine, "inspected": inspected, "defective": defective, **more}


@pytest.fixture
def compare(tmp_path):
    def run(events, *rivals, status=0, text=False):
        paths = [write(tmp_path / f"{i}.toml", f'[[profile]]\nname = "p"\n{keys}') for i, keys in enumerate(rivals)]
        file = write_events(tmp_path / "history.jsonl", events)
        result = cli("compare", file, *paths, *["--json"] * (not text), status=status)
        return result if status or text else json.loads(result.stdout)

    return run


def test_factors_weights_and_averages_equal_their_closed_forms(compare):
    seen = {"m": (40, 9), "n": (60, 3)}
    events = [count(*totals, machine) for machine, totals in seen.items()]
    result = compare(events, belief("rate = 0.1"), belief("rate = [0, 1]"), belief("rates = [0.05, 0.2]"))
    z, means = {}, {}
    for machine, (n, k) in seen.items():
        at = {rate: rate**k * (1 - rate) ** (n - k) for rate in (0.05, 0.1, 0.2)}
        z[machine] = np.array([at[0.1], math.exp(betaln(k + 1, n - k + 1)), (at[0.05] + at[0.2]) / 2])
        means[machine] = [0.1, (k + 1) / (n + 2), (0.05 * at[0.05] + 0.2 * at[0.2]) / (at[0.05] + at[0.2])]
    both = z["m"] * z["n"]
    assert result["overall"]["bayes_factor_db"] == approx(10 * np.log10(both / both[0]), abs=1e-8)
    assert result["overall"]["weight"] == approx(both / both.sum())
    assert [found["machine"] for found in result["machines"]] == ["m", "n"]
    for found in result["machines"]:
        own, (level,) = z[found["machine"]], found["levels"]
        assert found["weighing"]["weight"] == approx(own / own.sum())
        assert level["by_machine"]["mean"] == approx(np.average(means[found["machine"]], weights=own))
        assert level["overall"]["mean"] == approx(np.average(means[found["machine"]], weights=both))


@pytest.mark.parametrize("null", [1 / 16, 3 / 16, 9 / 16])
@pytest.mark.parametrize("ripple", [1e-3, 0, -1e-3])
def test_skillings_almost_flat_likelihood_gives_a_factor_near_one(compare, ripple, null):
    """One failure at a rate of (1 + ripple sin 8 pi theta) / 2 has his likelihood. The null is a peak or a valley."""

    def rate(theta):
        return (1 + ripple * math.sin(8 * math.pi * theta)) / 2

    anywhere = belief(f"rates = {[rate((i + 0.5) / 64) for i in range(64)]}")
    overall = compare([count(1, 1)], anywhere, belief(f"rate = {rate(null)}"))["overall"]
    assert 10 ** (overall["bayes_factor_db"][1] / 10) == approx(2 * rate(null), abs=1e-9)
    assert overall["weight"] == approx([0.5, 0.5], abs=1e-3)


def test_a_vague_prior_loses_although_it_holds_the_best_fit(compare):
    dozen = belief(f"rates = {np.linspace(0.005, 0.03, 12).tolist()}")
    assert compare([count(1000, 14)], belief("rate = [0, 1]"), dozen)["overall"]["bayes_factor_db"][1] > 10


def test_the_truth_wins_for_counts_and_for_readings(compare):
    random = np.random.default_rng(1)
    scattered = [count(1000, int(k)) for k in random.binomial(1000, random.gamma(6, 0.01 / 6, 200))]
    rivals = (PRESS, f"{PRESS}\nscatter = 0.4", f"{PRESS}\nscatter = 1.2")
    assert compare(scattered, *rivals)["overall"]["weight"][1] > 0.999
    values = [{"machine": "m", "value": x} for x in random.normal(5, 0.1, 500).tolist()]
    rivals = [f"target = 5\nbad_shift = 0.5\nsigma = {more}" for more in ("0.2", "0.1", "0.1\ncorrelation = 0.5")]
    assert "1.toml predicted the history best" in compare(values, *rivals, text=True).stdout


def test_a_retired_track_keeps_its_share_of_z(compare):
    events = [count(10, 1), {"machine": "m", "action": "retire"}, count(10, 2)]
    overall = compare(events, belief("rate = 0.1"), belief("rate = 0.5"))["overall"]
    assert overall["log_z"] == approx([3 * math.log(0.1) + 17 * math.log(0.9), 20 * math.log(0.5)])


def test_the_present_level_is_that_of_the_product_now_running(compare):
    by_product = f'products = "a"\n{belief("rate = 0.1")}\n[[profile]]\nname = "q"\n{belief("rate = 0.3")}'
    for order, mean in (("aba", 0.1), ("bab", 0.3)):
        (machine,) = compare([count(9, 1, product=name) for name in order], by_product, PRESS)["machines"]
        assert machine["levels"][0]["means"][0] == approx(mean)


@pytest.mark.parametrize(
    "other",
    [
        f'{PRESS}\nproducts = "a"',
        f'{PRESS}\nretests = "count"',
        f"{PRESS}\nstartup_parts = 5",
        f"{PRESS}\nlots = {{ accept_db = -10, reject_db = 10 }}",
    ],
)
def test_rivals_that_weigh_different_events_are_not_compared(compare, other):
    events = [count(5, 1, product="a", part="1", lot="L"), {"machine": "m", "action": "reset"}]
    events += [count(5, 0, product="b", part=part, lot="L") for part in "12"]
    result = compare(events, PRESS, other, status=1)
    assert (result.stdout, "m is left out" in result.stderr) == ("", True)


def test_the_other_machines_are_still_compared(compare):
    result = compare([count(5, 1), count(5, 1, "n")], PRESS, f'{PRESS}\nmachines = "n"')
    assert (list(result["left_out"]), [machine["machine"] for machine in result["machines"]]) == (["m"], ["n"])
    assert result["overall"]["weight"] == [0.5, 0.5]


@pytest.mark.parametrize(("sigma", "winner"), [(0.1, "0.toml"), (0.2, "no configuration")])
def test_one_configuration_is_weighed_against_learning_in_any_unit(compare, sigma, winner):
    values, factors = np.random.default_rng(1).normal(5, 0.1, 1500), []
    for unit in (1, 1000):
        events = [{"machine": "m", "value": x} for x in (unit * values).tolist()]
        result = compare(events, f"target = {unit * 5}\nsigma = {unit * sigma}\nbad_shift = {unit * 0.5}")
        assert result["rivals"][np.argmax(result["overall"]["weight"])] == winner
        factors.append(result["overall"]["bayes_factor_db"][1])
    assert factors[0] == approx(factors[1], abs=0.5)


def test_dropped_rows_are_counted(compare):
    result = compare([count(5, 1, id="a")] * 3, PRESS, belief("rate = 0.1"), text=True)
    assert "2 events dropped for a repeated `id`" in result.stderr


def test_wrong_calls(compare):
    assert "once" in cli("compare", "history.csv", "a.toml", "a.toml", status=2).stderr
    mapped = [f'{PRESS}\n[input]\nmachine = {{ const = "{name}" }}' for name in "ab"]
    assert "[input] differs" in compare([count(5, 1)], *mapped, status=2).stderr
    assert "improper" in compare([count(5, 1)], PRESS, belief("rate = [0, inf]"), status=2).stderr
