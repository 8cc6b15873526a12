"""`fit` and then `replay --report` on real data, with no edit beyond the [input] mapping."""

import json

import pytest
from pytest import approx

from monitor import config
from tests.analysis.histories import cli, write
from tests.support.browser import show

MAPPINGS = {
    "secom_labels.csv": """
time = { field = "timestamp", format = "%d/%m/%Y %H:%M:%S", zone = "UTC" }
result = { field = "label", pass = ["-1"], fail = ["1"] }""",
    "pyscrew_s01.csv": 'time = { field = "workpiece_date", zone = "UTC" }\nresult = "workpiece_result"',
    "pyscrew_s03.csv": 'result = "workpiece_result"',
    "nist_lithography.csv": 'value = "line_width"',
    "qcc_pistonrings.csv": 'value = "diameter"',
}


@pytest.fixture
def fit_and_replay(shared_data, tmp_path):
    def run(name, *options):
        mapping = write(tmp_path / "input.toml", f'[input]\nmachine = {{ const = "station" }}\n{MAPPINGS[name]}')
        fitted = write(tmp_path / "fitted.toml", cli("fit", shared_data / name, "--config", mapping, *options).stdout)
        replayed = cli("replay", shared_data / name, "--config", fitted, "--report", tmp_path / "report.html")
        decisions = [json.loads(line) for line in replayed.stdout.splitlines()]
        alarms = [d["events"] for d in decisions if d["kind"] == "verdict" and d["previous"] == "good"]
        return config.load(fitted).profiles[0], alarms

    return run


@pytest.mark.parametrize(
    ("name", "shown"),
    [("secom_labels.csv", "1,567 parts"), ("pyscrew_s01.csv", "5,000 parts"), ("nist_lithography.csv", "450 readings")],
)
def test_an_export_becomes_a_report(fit_and_replay, browser, tmp_path, name, shown):
    _, alarms = fit_and_replay(name)
    page = show(browser, tmp_path / "report.html")
    assert shown in page.find_element("css selector", "summary").text
    assert len(page.find_elements("css selector", "#incidents tbody tr")) == len(alarms) < 6
    assert len(page.find_elements("css selector", ".chart canvas")) == 2


def test_secom_fitted_on_its_calm_rows_alarms_before_and_after_them(fit_and_replay):
    options = ("--rows", "401:1200", "--bad", "0.10", "--false-alarm-every", "10000")
    _, alarms = fit_and_replay("secom_labels.csv", *options)
    assert alarms[0] <= 100
    assert any(1301 <= row <= 1400 for row in alarms)
    assert not any(401 <= row <= 1200 for row in alarms)


def test_secom_fitted_whole_is_not_fooled_by_its_bad_start(fit_and_replay):
    profile, alarms = fit_and_replay("secom_labels.csv")
    assert profile.good[0] == approx(0.04, abs=0.007)  # the mean of all rows is 0.066
    assert alarms[0] <= 100


def test_induced_faults_that_fill_a_third_of_a_history_are_caught(fit_and_replay):
    profile, alarms = fit_and_replay("pyscrew_s03.csv")
    assert 0.003 < profile.good[0] < 0.02  # the first 500 rows have 4 failures
    assert 500 < alarms[0] <= 560  # this incident lasts through the faults that follow
    assert 1450 < alarms[-1] <= 1460


def test_line_widths_of_one_wafer_are_found_to_be_alike(fit_and_replay):
    profile, _ = fit_and_replay("nist_lithography.csv")
    assert profile.correlation > 0.2


def test_piston_rings_give_the_published_centre_and_sigma(fit_and_replay):
    profile, alarms = fit_and_replay("qcc_pistonrings.csv", "--rows", "1:125")
    assert (profile.target, profile.sigma) == approx((74.00118, 0.009785), abs=4e-4, rel=0)
    assert 170 < alarms[0] <= 195
