import itertools
import json
from collections import defaultdict

import numpy as np
import pytest

from monitor.config import loads
from monitor.core.plant import Plant
from monitor.demo.machines import CYCLE
from monitor.demo.plant import PROFILES, simulate
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser, Messages
from tests.support.worker import monitor


def judged(seed, seconds):
    """Each decision, with the second at which it was made."""
    stamped = [
        (second, event) for second, events in enumerate(itertools.islice(simulate(seed), seconds)) for event in events
    ]
    clock = np.array([second for second, _ in stamped])
    values = [json.dumps(event).encode() for _, event in stamped]
    parsed = MessageParser(Mapping()).parse(Messages("plant", values, np.arange(len(values)), clock * 10**6))
    result = Plant(loads(PROFILES).profiles).apply(parsed.events)
    assert parsed.refused == result.refused == []
    return list(zip(clock[parsed.events.position[result.decided_at]], result.decisions, strict=True))


def story(decisions, machine):
    return [each.verdict if each.kind == "verdict" else each.kind for _, each in decisions if each.machine == machine]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 6))
def test_the_demos_story_is_told_early_and_the_other_machines_stay_quiet(seed):
    first_minute = judged(seed, 600)
    early = [(second, each) for second, each in first_minute if second < 300]
    assert story(early, "press-2")[0] == "drifting"
    assert story(early, "press-3")[-3:] == ["bad", "reset", "confirmed"]
    assert [(each.machine, each.hypothesis) for _, each in early if each.hypothesis] == [("press-4", "broken")]
    assert {each.machine for _, each in early if each.kind != "lot"} == {"press-2", "press-3", "press-4"}
    troubled = {each.machine for _, each in first_minute if each.kind != "lot"}
    assert troubled == {"filler-1", *(f"press-{number}" for number in range(2, 8))}
    for machine in ("filler-1", "press-5", "press-6", "press-7"):
        opened = [each for _, each in first_minute if each.machine == machine and each.previous == "good"]
        assert len(opened) == 1, machine


def test_one_lot_of_resin_and_one_nozzle_are_to_blame():
    results = defaultdict(list)
    for event in itertools.chain.from_iterable(itertools.islice(simulate(1), 600)):
        for name in {"resin_lot", "nozzle"} & event.get("factors", {}).keys():
            results[event["machine"], event["factors"][name]].append(event["result"] == "fail")
    others = {"press-2", "press-3", "press-4"}
    worse = {key for key, failed in results.items() if np.mean(failed) > 0.03 and key[0] not in others}
    assert worse == {("press-5", "R2-17"), ("press-6", "R2-17"), ("press-7", "R2-17"), ("filler-1", 5)}


def test_no_serial_number_comes_twice_at_a_machine_even_in_another_run():
    events = [event for run in ("", ".2") for events in itertools.islice(simulate(1, run), 50) for event in events]
    serials = [(event["machine"], event["part"]) for event in events if "part" in event]
    assert len(set(serials)) == len(serials) > 16_000


def test_every_kind_of_inspection_has_its_fault_and_its_repair():
    decisions = judged(1, CYCLE)
    for machine, verdict in [("mould-1", "bad"), ("loom-1", "bad"), ("lathe-1", "drifting"), ("lathe-2", "blind")]:
        told = story(decisions, machine)
        assert told.index(verdict) < told.index("reset") < told.index("confirmed"), machine
    alarms = {(each.machine, each.characteristic, each.stream) for _, each in decisions if each.kind == "verdict"}
    assert not alarms & {("mould-1", "", "cavity-1"), ("lathe-1", "length", ""), ("press-1", "", "")}
    assert "out_of_spec" in story(decisions, "lathe-1")
    assert [each.lot for _, each in decisions if each.outcome == "reject"] == ["L-9", "L-10"]
    assert sum(each.kind == "lot" for _, each in decisions) == 12


def test_the_seed_decides_the_parts():
    def start(seed):
        return list(itertools.islice(simulate(seed), 20))

    assert start(7) == start(7) != start(8)


def test_the_printed_plant_replays_under_the_printed_profiles(tmp_path):
    (tmp_path / "plant.toml").write_text(monitor("simulate", "--profiles").stdout)
    (tmp_path / "plant.jsonl").write_text(monitor("simulate", "--print", "--seconds", 210).stdout)
    done = monitor("replay", tmp_path / "plant.jsonl", "--config", tmp_path / "plant.toml")
    assert done.returncode == 0, done.stderr
    assert [json.loads(line)["kind"] for line in done.stdout.splitlines()] == [each.kind for _, each in judged(1, 210)]
