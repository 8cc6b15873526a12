"""Route and judge through thousands of schedules of crashes, repeats and workers that overstay."""

import json

import msgspec
import pytest

from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.pipeline import judge, packing, snapshots
from tests.pipeline.parts import PROFILES, as_judged
from tests.pipeline.world import SHARDS, TIME, World


@pytest.fixture(autouse=True)
def small_records(monkeypatch):
    monkeypatch.setattr(snapshots, "CHUNK_BYTES", 1200)
    monkeypatch.setattr(packing, "SPLIT_BYTES", 550)


def replay(world):
    """A machine of one partition in the order of the input, and the mixed one in the order that its log gives."""
    judged = Events.join([as_judged(log)[0] for log in world.logs])
    logged = (judged.time - TIME).tolist()
    received = dict(zip(logged, judged.received.tolist(), strict=True))
    assert sorted(logged) == list(range(len(world.events)))
    machine = [event["machine"] for event in world.events]
    order = [n for n in sorted(logged) if machine[n] != "mixed"] + [n for n in logged if machine[n] == "mixed"]
    names, plant = sorted(set(machine)), Plant(PROFILES)
    columns = {"subject": [names.index(machine[n]) for n in order], "time": [TIME + n for n in order]}
    columns["received"] = [received[n] for n in order]
    batch = Events.of(names, [world.events[n]["defective"] for n in order], amount=30, **columns)
    return plant, plant.apply(batch).decisions


def summary(plants):
    return sorted((s.machine, s.events, s.verdict, s.evidence_db) for plant in plants for s in plant.status())


def check(seed):
    world = World(seed)
    world.run(steps=120)
    plant, decisions = replay(world)
    assert summary(world.restore(shard)[0].plant for shard in range(SHARDS)) == summary([plant]), seed
    assert set(world.decisions) == set(map(msgspec.json.encode, decisions)), seed
    assert world.invalid == world.junk and not world.gaps, seed
    return world


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_no_schedule_changes_what_is_concluded(first):
    worlds = [check(seed) for seed in range(first, first + 500)]
    repeated = sum(len(w.decisions) > len({json.loads(each)["id"] for each in w.decisions}) for w in worlds)
    assert repeated > 100 and sum(any(world.log_starts) for world in worlds) > 100


def test_the_schedules_catch_a_judge_that_drops_whole_packets(monkeypatch):
    fresh = judge.Judge._drop_repeats

    def all_or_nothing(self, packet, marks):
        kept = fresh(self, packet, marks)
        return kept if len(kept.events) == len(packet.events) else kept._replace(events=packet.events.take(slice(0)))

    monkeypatch.setattr(judge.Judge, "_drop_repeats", all_or_nothing)
    with pytest.raises(AssertionError):
        for seed in range(20):
            check(seed)
