"""State that a release stored must open, whole, in every later one. Never remake the sample of a released format."""

import gzip
import json

import msgspec
import pytest

from monitor.core import stored
from monitor.core.plant import Plant
from tests.core.mixed import PROFILES, SAMPLES, mixed_events


@pytest.mark.parametrize("version", range(1, stored.VERSION + 1))
def test_a_stored_sample_opens_and_goes_on_as_it_would_have(version):
    plant = stored.load(gzip.decompress((SAMPLES / f"state-{version}.gz").read_bytes()))
    assert plant.configure(PROFILES, plant.max_tracks, 0) == []
    wanted = json.loads(gzip.decompress((SAMPLES / f"decisions-{version}.json.gz").read_bytes()))
    found = plant.apply(mixed_events(2, 600)).decisions
    assert [(d.id, d.kind, d.verdict, d.config, d.parts) for d in found] == [
        (d["id"], d["kind"], d["verdict"], d["config"], d["parts"]) for d in wanted
    ]
    for decision, sample in zip(found, wanted, strict=True):
        assert decision.evidence_db == pytest.approx(sample["evidence_db"], abs=1e-6)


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
