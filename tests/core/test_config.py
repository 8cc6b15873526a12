"""A configuration that makes no sense stops the program with the key's name and the mend."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.config import ConfigError, load, loads
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from tests.core.making import one

HEAD = '[[profile]]\nname = "p"\n'
RATES = HEAD + "good = 0.01\nbad = 0.03\n"
GAUGE = HEAD + "target = 5\nsigma = 1\n"
TWO = HEAD + "hypotheses.a = { rate = 0.1 }\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RATES + "false_alarms_every = 5", ["profile 'p'", "`false_alarms_every`", "did you mean `false_alarm_every`"]),
        ("[kafka]\nBootstrap = 'x'", ["kafka", "did you mean `bootstrap`"]),
        ("[[profiles]]", ["did you mean `profile`"]),
        ("[profile]\nname = 'p'", ["two brackets"]),
        ("[[profile]]\ngood = 0.1", ["profile 1", "`name`"]),
        ("good = 0,01", ["TOML", "line 1"]),
        (HEAD + "good = 0.03\nbad = 0.01", ["`bad` (0.01) must be above `good` (0.03)"]),
        (HEAD + "good = 0\nbad = 0.01", ["`good` is 0"]),
        (HEAD + "good = nan\nbad = 0.01", ["`good` is nan"]),
        (HEAD + "good = '0,5'\nbad = 0.9", ["`good`", '"1%"']),
        (HEAD + "good = [0.02, 0.01]\nbad = 0.9", ["[low, high]"]),
        (HEAD + "good = true\nbad = 0.9", ["profile 'p', good", "bool"]),
        (RATES + "sigma = 1", ["`good`", "`sigma`", "two profiles"]),
        (RATES + "false_alarm_every = '90d'", ["`parts_per_hour`"]),
        (RATES + "silent_after = '5'", ["`silent_after`", '"30m"']),
        (RATES + "scatter = 50", ["`scatter`", "at most"]),
        (RATES + "lots = { producer_risk = 0.05 }", ["lots", "`consumer_risk`"]),
        (RATES + "lots = { producers_risk = 0.05 }", ["did you mean `producer_risk`"]),
        (RATES + RATES, ["2 profiles", "'p'"]),
        (GAUGE, ["`bad_shift`"]),
        (GAUGE + "bad_shift = 1\ngood_shift = 2", ["profile 'p'", "`good_shift`"]),
        (GAUGE + "usl = 4", ["must rise"]),
        (TWO, ["2 to 256"]),
        (TWO + "hypotheses.b = { rate = [0, inf] }", ["improper"]),
        (TWO + "hypotheses.b = { rate = 0.2, prior = 0 }", ["`prior`"]),
        (TWO + "hypotheses.b = { rate = 0.2, priors = 1 }", ["did you mean `prior`"]),
    ],
)
def test_errors_name_the_key_and_the_mend(text, words):
    with pytest.raises(ConfigError) as caught:
        loads(text)
    for word in words:
        assert word in str(caught.value)


def test_files_as_people_save_them(tmp_path):
    path = tmp_path / "m.toml"
    with pytest.raises(ConfigError, match=r"cannot read.*m\.toml"):
        load(path)
    path.write_text(RATES, "utf-8-sig", newline="\r\n")
    assert load(path).profiles == loads(RATES).profiles


def test_rates_as_people_write_them():
    profiles = [loads(RATES.replace("0.01", good)).profiles[0] for good in ("2e-4", "'1/5000'", "'0.02 %'", "'200ppm'")]
    assert len({profile.fingerprint for profile in profiles}) == 1


def test_a_budget_in_time_is_one_in_parts():
    in_time = loads(RATES + "false_alarm_every = '90d'\nparts_per_hour = 100").profiles[0]
    assert in_time.fingerprint == loads(RATES + "false_alarm_every = 216_000").profiles[0].fingerprint
    assert in_time.fingerprint != loads(RATES).profiles[0].fingerprint


powers = st.floats(-13, 13).map(lambda x: 10**x)
common = {"false_alarm_every": powers, "alarm_db": st.floats(1, 100), "wild": st.floats(0, 0.2), "blind": st.booleans()}
of_rates = st.tuples(powers, st.floats(0, 6)).flatmap(
    lambda pair: st.fixed_dictionaries(
        {"good": st.just(pair[0] / 1e6), "bad": st.just(pair[0] / 1e6 * 10 ** pair[1])},
        optional=common | {"scatter": st.floats(0, 5)},
    )
)
of_values = st.fixed_dictionaries(
    {"target": st.just(0.0), "sigma": st.floats(1e-3, 10)},
    optional=common
    | dict.fromkeys(("bad_shift", "good_shift", "usl"), st.floats(0, 100))
    | {"lsl": st.floats(-100, 0), "correlation": st.floats(0, 0.99), "resolution": st.floats(0, 100)},
)


@settings(max_examples=400)
@given(of_rates | of_values)
def test_whatever_is_accepted_gives_finite_evidence_on_any_data(keys):
    try:
        (profile,) = loads(HEAD + "".join(f"{key} = {str(value).lower()}\n" for key, value in keys.items())).profiles
    except ConfigError:
        return
    data = {
        Kind.COUNT: ([0, 1, 0, 1e12, 0, 3, 1, 0], [1, 1, 1e12, 1e12, 1, 10, 1, 1]),
        Kind.DEFECTS: ([0, 1e12, 0, 1e12, 3, 0], [1e-9, 1e-9, 1e12, 1e12, 1, 1]),
        Kind.VALUE: ([0, 1e30, -1e30, 1e30, 1e30, 1e30, 1e30, 1e-30, 3, 50, 0, 0], 1),
    }
    for kind, (outcome, amount) in data.items():
        if profile.fits(kind):
            plant = Plant([profile])
            trace = plant.apply(one(outcome, amount=amount, kind=kind), trace=True).trace
            assert np.isfinite(trace.evidence_db[:, : 4 + profile.blind]).all()
            assert all(np.isfinite([status.log_z, status.surprise_db]).all() for status in plant.status())
