"""The Python API, and the examples that document it."""

import doctest
import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest

from monitor import ConfigError, InvalidEvents, Monitor, api
from tests.support.worker import monitor as command

PRESSES = {"name": "presses", "machines": "press-*", "good": 0.01, "bad": 0.03}
ROOT = Path(__file__).parents[2]


def test_the_examples_run():
    for failed, attempted in (
        doctest.testmod(api),
        doctest.testfile(str(ROOT / "docs" / "api.md"), module_relative=False),
    ):
        assert attempted > 0
        assert failed == 0


def test_it_decides_as_replay_does_for_every_kind(tmp_path):
    (config := tmp_path / "m.toml").write_text("""
        [[profile]]
        name = "lots"
        machines = "goods-in"
        good = 0.01
        bad = 0.1
        lots = { producer_risk = 0.05, consumer_risk = 0.1 }
        [[profile]]
        name = "rates"
        good = 0.01
        bad = 0.03
        [[profile]]
        name = "sizes"
        sigma = 1
        lsl = -5
        usl = 5
        """)
    random, events = np.random.default_rng(0), []
    for i in range(300):
        events += [
            {"machine": "press", "result": "fail" if i > 280 else "pass"},
            {"machine": "loom", "defects": int(random.poisson(i / 100)), "units": 9.5},
            {"machine": "lathe", "values": {"length": random.normal(i / 60), "width": random.normal()}},
            {"machine": "goods-in", "lot": i // 50, "result": "fail" if random.random() < 0.05 else "ok"},
        ]
    events += [{"machine": "press", "action": "reset"}, {"machine": "press", "inspected": 1000, "defective": 2}]
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    replayed = [json.loads(line) for line in command("replay", file, "--config", config).stdout.splitlines()]
    singly = Monitor.from_file(config)
    for decisions in (Monitor.from_file(config).observe_many(events), [d for e in events for d in singly.observe(e)]):
        assert json.loads(msgspec.json.encode(decisions)) == replayed
    assert {d["kind"] for d in replayed} == {"verdict", "resurrection", "out_of_spec", "lot", "reset", "confirmed"}


def test_invalid_events_are_named_and_nothing_else_is_lost():
    monitor = Monitor.from_profiles(PRESSES)
    events = [
        {"machine": "lathe", "result": "pass"},
        {"machine": "press-1", "inspected": np.int64(100), "defective": 90, "time": datetime(2027, 1, 2, tzinfo=UTC)},
        {"machine": "press-1", "result": 1},
    ]
    with pytest.raises(InvalidEvents, match=r"event 0: no_profile.*1 more") as caught:
        monitor.observe_many(events)
    assert [(index, reason) for index, reason, _ in caught.value.invalid] == [(0, "no_profile"), (2, "bad_result")]
    assert caught.value.decisions[0].time == "2027-01-02T00:00:00Z"
    assert [track.parts for track in monitor.status("press-1")] == [100]
    assert monitor.status("lathe") == monitor.observe_many([]) == []


def test_a_wrong_profile_is_explained():
    with pytest.raises(ConfigError, match="did you mean `bad`"):
        Monitor.from_profiles({"name": "p", "good": np.float64(0.01), "bads": 0.03})


def test_saved_state_goes_on_under_the_new_profiles():
    first = Monitor.from_profiles(PRESSES)
    first.observe({"machine": "press-1", "inspected": 100, "defective": 20})
    same, other = Monitor.from_profiles(PRESSES), Monitor.from_profiles(PRESSES | {"bad": 0.3})
    assert same.restore(first.save()) == []
    assert same.status() == first.status()
    other.restore(first.save())
    assert other.observe({"machine": "press-1", "result": "pass"}) == []
    assert [(track.verdict, track.limits) for track in other.status()] == [("bad", (None, 0.3))]
