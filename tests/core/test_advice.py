"""What an alarm says beside its verdict: the estimate, the suspect range and the time to the limit."""

import numpy as np
import pytest

from monitor.core.kinds import Kind
from monitor.core.models import model_of
from tests.core.making import GAUGE, PRESS, fleet, openings, plant, profile, readings

KINDS = {
    "parts": (PRESS, Kind.COUNT, 1),
    "defects": ({"good": 1.5, "bad": 4.5}, Kind.DEFECTS, 0.5),
    "values": (GAUGE, Kind.VALUE, 1),
}


def observe(random, kind, levels, amount, spreads=1.0):
    if kind == Kind.VALUE:
        return 10 + 0.1 * random.normal(levels, spreads)
    return random.poisson(levels * amount) if kind == Kind.DEFECTS else random.random(levels.shape) < levels


def first_alarms(keys, kind, amount, levels, start):
    random = np.random.default_rng(5)
    times = np.tile(np.arange(1, levels.shape[1] + 1) * 10**6, len(levels))
    decisions = (
        plant(**keys)
        .apply(fleet(observe(random, kind, levels, amount), kind=kind, amount=amount, time=times))
        .decisions
    )
    return list({d.machine: d for d in reversed(openings(decisions)) if d.events > start}.values())


def draw_from_prior(random, model, machines, length, amount):
    """Each machine's level and spread over time. A cell stands for the values up to halfway to its neighbours."""
    mean, spread = (np.array([getattr(cell.level, key) for cell in model.cells]) for key in ("mean", "spread"))
    grid = np.unique(mean)
    halfway = (grid[1:] + grid[:-1]) / 2 if model.kind == Kind.VALUE else np.sqrt(grid[1:] * grid[:-1])
    low, high = (np.r_[grid[0], halfway, grid[-1]][np.searchsorted(grid, mean) + side] for side in (0, 1))
    priors, entries, steps = np.array(model.priors), np.array(model.entries), amount / model.step
    climb = 1 - (1 - np.array([cell.climb for cell in model.cells])) ** steps
    cell, place = random.choice(len(mean), machines, p=priors / priors.sum()), random.random(machines)
    levels, cells = np.empty((machines, length)), np.empty((machines, length), int)
    for i in range(length):
        cell = cell + model.lanes * (random.random(machines) < climb[cell])
        jumps = random.random(machines) > (1 - entries.sum()) ** steps
        cell[jumps] = random.choice(len(mean), jumps.sum(), p=entries / entries.sum())
        levels[:, i], cells[:, i] = low[cell] + place * (high - low)[cell], cell
    has_mean = np.isfinite([cell.level.low for cell in model.cells])[cells].all(axis=1)
    return levels[has_mean], spread[cells[has_mean]]


@pytest.mark.parametrize(
    ("name", "length", "budget"), [("parts", 5000, 1e5), ("defects", 400, 3000), ("values", 600, 1e4)]
)
def test_intervals_cover_faults_drawn_from_the_prior(name, length, budget):
    keys, kind, amount = KINDS[name]
    keys, random = keys | {"false_alarm_every": budget}, np.random.default_rng(6)
    model = model_of(profile(**keys), kind)
    truth, spreads = draw_from_prior(random, model, 3000, length, amount)
    judge = plant(**keys)
    judge.apply(fleet(observe(random, kind, truth, amount, spreads), kind=kind, amount=amount))
    now, statuses = model.target + model.sigma * truth[:, -1], list(judge.status())
    covered = np.array(
        [bool(s.estimate) and s.estimate.low <= now[int(s.machine[1:])] <= s.estimate.high for s in statuses]
    )
    alarmed = np.array([status.verdict != "good" for status in statuses])
    assert alarmed.sum() > 300
    assert 0.85 <= covered.mean() <= 0.95
    assert 0.85 <= covered[alarmed].mean() <= 0.95


@pytest.mark.parametrize(
    ("name", "before", "after", "start", "length"),
    [
        *(("parts", 0.01, rate, 20_011, 12_000) for rate in (0.02, 0.03, 0.1, 1.0)),
        *(("defects", 1.5, rate, 307, 200) for rate in (3.0, 15.0)),
        *(("values", 0.0, shift, 1013, 100) for shift in (1.5, -2.0, 5.0)),
    ],
)
def test_the_suspect_range_holds_the_onset(name, before, after, start, length):
    keys, kind, amount = KINDS[name]
    levels = np.tile(np.repeat([before, after], [start, length]), (200, 1))
    alarms = first_alarms(keys, kind, amount, levels, start)
    assert len(alarms) >= 195
    holds = [d.suspect.since_part <= start * amount + 1 for d in alarms]
    stretch = [(d.parts - d.suspect.since_part + 1) / (d.parts - start * amount) for d in alarms]
    assert np.mean(holds) >= 0.9
    assert np.median(stretch) <= 4
    if amount == 1:
        for alarm in alarms:
            assert np.datetime64(alarm.suspect.since_time[:-1], "s").astype(int) == alarm.suspect.since_part


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("parts", np.geomspace(0.03, 0.95, 40)),
        ("defects", np.geomspace(4.5, 70, 20)),
        ("values", np.geomspace(3, 22, 20)),
    ],
)
def test_the_estimate_follows_a_fault_far_past_the_limit(name, levels):
    keys, kind, amount = KINDS[name]
    judge = plant(**keys)
    data = observe(np.random.default_rng(8), kind, np.outer(levels, np.ones(20_000)), amount)
    judge.apply(fleet(data, kind=kind, amount=amount))
    found = [next(judge.status(machine=f"m{i}")).estimate for i in range(len(levels))]
    assert all(each.low <= each.mean <= each.high for each in found)
    means = np.array([each.mean for each in found])
    assert ((means - 10) / 0.1 if kind == Kind.VALUE else means) == pytest.approx(levels, rel=0.25)


@pytest.mark.parametrize("rate", [0.85, 0.9, 0.93])
def test_the_estimate_of_large_counts_is_close_where_nearly_all_fail(rate):
    judge = plant(**PRESS)
    judge.apply(fleet(np.random.default_rng(9).binomial(500, rate, (30, 5)), amount=500))
    assert [status.estimate.mean for status in judge.status()] == pytest.approx([rate] * 30, abs=0.055)


@pytest.mark.parametrize("times", [3, 5, 8])
def test_a_grown_spread_is_seldom_told_as_a_moved_mean(times):
    noise = np.random.default_rng(10).normal(size=(200, 260)) * np.repeat([1, times], [200, 60])
    alarms = openings(plant(**GAUGE).apply(fleet(10 + 0.1 * noise, kind=Kind.VALUE)).decisions)
    assert np.mean(["the spread" in d.summary for d in alarms if d.events > 200]) > 0.8


def test_a_drift_says_how_far_the_limit_is_and_that_it_may_be_older():
    start, crossing = 5000, 20_000
    rates = 0.01 + 0.02 * np.maximum(np.arange(start + crossing) - start, 0) / crossing
    drifts = [d for d in first_alarms(PRESS, Kind.COUNT, 1, np.tile(rates, (100, 1)), start) if d.verdict == "drifting"]
    assert len(drifts) > 80
    assert all(d.suspect.may_be_older and "may be older" in d.summary for d in drifts)
    assert np.mean([d.parts_to_limit[0] <= start + crossing - d.parts <= d.parts_to_limit[1] for d in drifts]) >= 0.85


def test_a_stuck_gauge_is_suspect_from_its_first_repeat():
    values = np.append(np.random.default_rng(7).normal(10, 0.1, 500), np.full(30, 10.01))
    (alarm,) = openings(plant(**GAUGE).apply(readings(values)).decisions)
    assert alarm.verdict == "blind"
    assert 490 <= alarm.suspect.since_part <= 501
    assert alarm.estimate is None
