"""Other people's files, each through a mapping alone, against their published totals."""

import statistics

import pytest

from tests.files.reading import read

ONE = "machine = { const = 'm' }\n"


@pytest.fixture
def events(shared_data):
    def events(name, how):
        found = read(shared_data / f"{name}.csv", ONE + how)
        assert found.refused == {}
        return found.events

    return events


@pytest.mark.parametrize("time", ["{ field = 'timestamp', format = '%d/%m/%Y %H:%M:%S', zone = 'UTC' }", "'timestamp'"])
def test_secom(events, time):
    found = events("secom_labels", f"time = {time}\nresult = {{ field = 'label', pass = ['-1'], fail = ['1'] }}")
    assert (len(found), sum(event["result"] == "fail" for event in found)) == (1567, 104)
    assert {event["time"][:7] for event in found} == {"2008-07", "2008-08", "2008-09", "2008-10"}


def test_pyscrew(events):
    found = events("pyscrew_s01", "result = 'workpiece_result'\ntime = 'workpiece_date'\nstream = 'workpiece_location'")
    assert (len(found), sum(event["result"] == "fail" for event in found)) == (5000, 911)
    assert found[0] == {"machine": "m", "stream": "left", "result": "pass", "time": "2022-09-05T13:43:39Z"}


def test_nist_wafers(events):
    found = events("nist_wafer_fraction_defective", "fraction = 'fraction_defective'\ninspected = { const = 50 }")
    assert sum(event["defective"] for event in found) / 1500 == pytest.approx(0.2313, abs=5e-5)
    assert statistics.mean(event["defects"] for event in events("nist_wafer_defect_counts", "")) == 16


def test_nist_lithography(events):
    found = events("nist_lithography", "value = 'line_width'\nstream = 'site'\nlot = 'cassette'")
    assert [len(found), *(len({event[key] for event in found}) for key in ("stream", "lot"))] == [450, 5, 30]


def test_piston_rings(events):
    found = events("qcc_pistonrings", "values = ['diameter']\nonly = [{ field = 'trial', is = true }]")
    assert statistics.mean(event["value"] for event in found) == pytest.approx(74.00118, abs=5e-6)


def test_nhs_counts_of_good_outcomes(events):
    found = events("nhs_accidents_overdispersed", "inspected = 'n'\ngood = 'r'")
    assert (len(found), found[0]) == (20, {"machine": "m", "inspected": 280443, "defective": 280443 - 266501})
