"""The core on real production data."""

import csv

import numpy as np

from tests.core.making import one, openings, plant, readings


def column(folder, file, name):
    with open(folder / file, newline="") as rows:
        return np.array([row[name] for row in csv.DictReader(rows)])


def test_secom_has_two_incidents(shared_data):
    failed = column(shared_data, "secom_labels.csv", "label") == "1"
    first, second = openings(plant(good=0.035, bad=0.10, false_alarm_every=10_000).apply(one(failed)).decisions)
    assert first.events <= 100
    assert 1301 <= second.events <= 1400


def test_piston_rings_alarm_in_samples_35_to_39(shared_data):
    diameters = column(shared_data, "qcc_pistonrings.csv", "diameter").astype(float)
    first = plant(target=74.001, sigma=0.01, bad_shift=0.02).apply(readings(diameters)).decisions[0]
    assert 35 <= (first.events + 4) // 5 <= 39


def test_nhs_counts_are_quiet_once_their_scatter_is_stated(shared_data):
    good, total = (column(shared_data, "nhs_accidents_overdispersed.csv", name).astype(float) for name in "rn")
    rates = 1 - good / total
    usual = float(rates.mean())
    keys = {"good": [usual, usual], "bad": 1.1 * usual}
    events = one(total - good, amount=total)
    assert plant(**keys).apply(events).decisions
    assert plant(**keys, scatter=float(rates.std(ddof=1)) / usual).apply(events).decisions == []


def test_pyscrew_resurrects_broken_twice(shared_data):
    failed = column(shared_data, "pyscrew_s03.csv", "workpiece_result") == "NOK"
    judged = plant(good=0.02, bad=0.10, false_alarm_every=10_000).apply(one(failed), trace=True)
    assert judged.decisions[0].events > 500
    risen = [d.events for d in judged.decisions if d.hypothesis == "broken"]
    assert 501 <= risen[0] <= 650
    assert 1451 <= risen[-1] <= 1500
    assert judged.trace.verdict[1439] == 0
