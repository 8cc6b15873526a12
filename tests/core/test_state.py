"""State that a release stored must open, whole, in every later one. Never remake the sample of a released format."""

import gzip
import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from monitor.core import stored
from monitor.core.extras import present
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from tests.core.making import one
from tests.core.mixed import LEARNING, PROFILES, SAMPLES, mixed_events, sample_events


def sample(name):
    return gzip.decompress((SAMPLES / name).read_bytes())


def assert_same(found, wanted):
    fields = ("id", "kind", "verdict", "config", "parts", "incident", "lot", "outcome")
    assert [[getattr(d, field) for field in fields] for d in found] == [[d[field] for field in fields] for d in wanted]
    for decision, stored_one in zip(found, wanted, strict=True):
        assert decision.evidence_db == pytest.approx(stored_one["evidence_db"], abs=1e-6)


@pytest.mark.parametrize("version", range(2, stored.VERSION + 1))
def test_a_stored_sample_opens_and_goes_on_as_it_would_have(version):
    plant = stored.load(sample(f"state-{version}.gz"))
    assert plant.preview((*PROFILES, LEARNING)) == []
    decisions = plant.apply(sample_events(2, 600)).decisions
    assert_same(decisions, json.loads(sample(f"decisions-{version}.json.gz")))


def test_format_1_opens_whole_and_goes_on_as_it_would_have():
    """plain-1 is what release 0.1.0 made of the state and of the events whose rules have not changed since."""
    plant, wanted = stored.load(sample("state-1.gz")), json.loads(sample("plain-1.json.gz"))
    assert plant.preview(PROFILES) == []
    found = sorted(plant.status(), key=lambda t: (t.machine, t.characteristic, t.stream, t.profile))
    for status, old in zip(json.loads(msgspec.json.encode(found)), wanted["status"], strict=True):
        for field in old.keys() - {"gravity"}:  # spelled-out hypotheses had another scale
            assert status[field] == pytest.approx(old[field], abs=1e-6), field
    events = mixed_events(2, 600)
    events = replace(events, extras={"lot": events.extras["lot"]}).take(
        ~np.isin(events.kind, [Kind.TOTALS, Kind.RETIRE])
    )
    assert_same(stored.load(stored.dump(plant)).apply(events).decisions, wanted["decisions"])


def test_format_1_keeps_its_ids_serial_numbers_and_running_totals():
    plant, events = stored.load(sample("state-1.gz")), mixed_events(1, 1500)
    last = events.take(np.flatnonzero(present(events.extras["id"]) & (events.kind == Kind.VALUE))[-1:])
    assert plant.apply(last).repeats == 1
    last = events.take(
        np.flatnonzero(
            present(events.extras["part"])
            & (events.kind == Kind.DEFECTS)
            & (events.subject == events.subjects.index("d"))
        )[-1:]
    )
    assert plant.apply(replace(last, outcome=np.zeros(1), extras={"part": last.extras["part"]})).retests == 1
    ((_, old),) = msgspec.msgpack.decode(sample("state-1.gz"))["totals"]
    judged = plant.apply(one(old[1], machine="t", kind=Kind.TOTALS, amount=old[0] + 1), trace=True)
    assert judged.trace.amount.tolist() == [1]


def test_a_newer_or_damaged_state_is_refused_with_the_reason():
    with pytest.raises(stored.StateError, match="upgrade"):
        stored.load(msgspec.msgpack.encode({"version": stored.VERSION + 1}))
    with pytest.raises(stored.StateError, match="damaged"):
        stored.load(stored.dump(Plant(PROFILES))[:-5])


def test_a_profile_key_of_a_later_release_is_neither_fatal_nor_lost():
    records = msgspec.to_builtins(stored.profile_records(PROFILES))
    records[0]["from_the_future"] = {"level": 3}
    profiles = stored.load(stored.dump(Plant(stored.read_profiles(records)))).profiles
    assert [profile.fingerprint for profile in profiles] == [profile.fingerprint for profile in PROFILES]
    assert msgspec.to_builtins(stored.profile_records(profiles)) == records


def test_an_empty_plant_survives():
    assert stored.load(stored.dump(Plant(PROFILES))).profiles == PROFILES
