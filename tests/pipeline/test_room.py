"""`limits.tracks` holds for all shards together."""

from monitor.core.stored import profile_records
from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import Configure, TrackCounts, encode
from tests.pipeline.parts import PROFILES, feed, packets, part, route

LIMIT, SHARDS = 2000, 8
CONFIGURE = encode(Configure(profile_records(PROFILES), LIMIT // SHARDS, 0, LIMIT))


def plants_after(rounds, first=()):
    judges, offset = [Judge() for _ in range(SHARDS)], 0
    for judge in judges:
        feed(judge, [CONFIGURE, *first])
    for values in rounds:
        routed = route(values, offset, SHARDS)
        offset += len(values)
        for shard, judge in enumerate(judges):
            feed(judge, packets(routed, shard))
    return [judge.plant for judge in judges]


def one_machine(tracks):
    return [part("m-aoi", characteristic=f"c{n}") for n in range(tracks)]


def test_one_machine_may_have_far_more_than_its_shards_equal_share():
    plants = plants_after([one_machine(1500), [part(f"m{n}") for n in range(100)], one_machine(1500)])
    assert sum(map(len, plants)) == 1600 and not any(plant.evicted for plant in plants)


def test_but_not_more_than_the_limit_or_than_the_others_leave():
    assert 0.8 * LIMIT < sum(map(len, plants_after([one_machine(3000)] * 3))) <= LIMIT
    assert sum(map(len, plants_after([one_machine(3000)], [encode(TrackCounts({99: 1200}))]))) <= LIMIT - 1200


def test_a_flood_of_names_over_all_shards_stays_within_the_limit():
    plants = plants_after([[part(f"m{n}-{k}") for k in range(1500)] for n in range(8)])
    assert 0.8 * LIMIT < sum(map(len, plants)) <= LIMIT
