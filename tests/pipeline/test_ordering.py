"""A backlog is judged in the same order however many workers route it, and in whichever turns they take."""

import json
import random

import pytest

from monitor.broker.settings import AFTER_HEADER, Kafka
from monitor.core.kinds import Kind
from monitor.pipeline import ordering, pace
from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import Origin
from monitor.pipeline.snapshots import Snapshot
from tests.pipeline.parts import CONFIGURE, NOW, Piece, as_judged, feed, make_router, part, with_rounds_of

INPUTS = [Origin("in", number, "id") for number in range(4)]
ACTIONS = Origin(Kafka().actions, 0, "id")
SECOND, HOUR = 10**6, 3600 * 10**6
START = NOW - 100 * HOUR


class Group:
    """Routers that share some partitions, and one shard's log with the judge that reads it."""

    def __init__(self, partitions, workers):
        """`partitions` has a list of (timestamp, value, key, headers) for each origin."""
        self.partitions, self.now = partitions, NOW
        self.log, self.judge, self.most_held = [], Judge(), 0
        self.write([CONFIGURE])
        origins = sorted(partitions)
        shares = [origins[number::workers] for number in range(workers)]
        others = [[origin.place for origin in origins if origin not in own] for own in shares]
        self.routers = [
            make_router(dict.fromkeys(own, 0), others=rest) for own, rest in zip(shares, others, strict=True)
        ]
        for router in self.routers:
            with_rounds_of(router, 3500)
            self.write(router.introduce(self.now, dict.fromkeys(router.positions(), 0)).values())

    def write(self, records):
        self.log += (records := list(records))
        feed(self.judge, records)
        self.most_held = max(self.most_held, len(self.judge.ordering))

    def turn(self, router, fetch=50):
        """One round of a worker."""
        self.now += 1000
        for buffer in router.buffers:
            messages, start = self.partitions[buffer.origin], buffer.fetched
            some = [(offset, *each) for offset, each in enumerate(messages[start : start + fetch], start)]
            buffer.offer([Piece(start, start + len(some), some)] if some and not buffer.packed else [], len(messages))
        if not router.pace.must_wait([self.judge.ordering.routers]):
            self.write(wave[0] for wave in router.route(self.now).waves if wave)
        router.pace.join(self.judge.ordering.routers.backlog)
        if router.pace.catching_up and router.is_drained(self.now):
            router.pace.finish(router.pace.backlog)
            self.write(router.flush(self.now, every_shard=True).values())

    def run(self, seed=0):
        """The workers take very uneven turns until all is judged."""
        pick = random.Random(seed)
        while self.judge.ordering.routers.waiting:
            router = pick.choice(self.routers)
            for _ in range(pick.choice([1, 1, 30])):
                self.turn(router, pick.choice([7, 50]))
        return self

    def parts(self):
        """For each machine, its `part`s in the order of judging. An action is "action"."""
        events, judged = as_judged(self.log)[0], {}
        for at, subject in enumerate(events.subject):
            name = "action" if events.kind[at] == Kind.RESET else int(events.extra("part", at))
            judged.setdefault(events.subjects[subject], []).append(name)
        return judged


def backlog(size=1200, clocks=None, step=SECOND):
    """Machines take turns, and each part goes to any partition. `m-keyed` keeps to the first."""
    pick, partitions, made = random.Random(1), {origin: [] for origin in INPUTS}, {}
    for number in range(size):
        machine = pick.choice(["m-a", "m-b", "m-keyed"])
        origin = INPUTS[0] if machine == "m-keyed" else pick.choices(INPUTS, [3, 3, 3, 1])[0]
        timestamp = START + number * step // 1000 * 1000 + (clocks or {}).get(machine, 0)
        partitions[origin].append((timestamp, part(machine, part=str(number))))
        made.setdefault(machine, []).append(number)
    return partitions, made


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("clocks", [{}, {"m-a": -9000 * HOUR}, {"m-keyed": HOUR}, {"m-b": 9000 * HOUR}])
def test_each_machine_is_judged_in_its_own_order_whatever_the_other_clocks_say(workers, clocks):
    partitions, made = backlog(clocks=clocks)
    for seed in range(3):
        assert Group(partitions, workers).run(seed).parts() == made


def test_equal_timestamps_are_ordered_the_same_by_any_number_of_workers():
    partitions, _ = backlog(step=50)
    one, *more = (Group(partitions, workers).run(seed).parts() for workers in (1, 2, 3) for seed in range(3))
    assert all(each == one for each in more)


def test_timestamps_that_fall_never_reorder_a_machine_within_a_partition():
    pick = random.Random(2)
    partitions = {
        origin: [(START + pick.randrange(500) * SECOND, part("m", part=str(1000 * n + k))) for k in range(300)]
        for n, origin in enumerate(INPUTS)
    }
    judged = Group(partitions, 2).run().parts()["m"]
    for n in range(4):
        assert [each for each in judged if each // 1000 == n] == list(range(1000 * n, 1000 * n + 300))


@pytest.mark.parametrize("clocks", [{}, {"m-a": -9000 * HOUR}])
def test_a_backlog_far_larger_than_what_may_be_held_keeps_its_order(monkeypatch, clocks):
    monkeypatch.setattr(pace, "LEAD_BYTES", 100 * 64)
    monkeypatch.setattr(ordering, "HELD_BYTES", 400 * 64)
    partitions, made = backlog(8000, clocks)
    group = Group(partitions, 2).run()
    assert group.parts() == made and group.most_held < 1500


def test_live_events_wait_for_no_other_router_even_with_a_wrong_clock():
    group = Group({origin: [] for origin in INPUTS}, 2).run()
    group.partitions[INPUTS[0]] += [
        (NOW - 9000 * HOUR, part("m-slow", part="1")),
        (NOW + HOUR, part("m-fast", part="2")),
    ]
    group.turn(group.routers[0])
    assert group.parts() == {"m-slow": [1], "m-fast": [2]}


def test_a_router_that_never_answers_is_waited_for_only_until_its_partitions_should_have_moved():
    partitions, _ = backlog(100)
    group = Group(partitions, 2)
    awake = group.routers[0]
    for _ in range(10):
        group.turn(awake)
    assert group.parts() == {}
    group.write(awake.flush(group.now + awake.pace.timeout + 1, every_shard=True).values())
    assert sum(map(len, group.parts().values())) == len(partitions[INPUTS[0]]) + len(partitions[INPUTS[2]])


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("given_after", [0, 700, 1200])
def test_an_action_goes_just_after_the_events_that_were_in_kafka(workers, given_after):
    partitions, made = backlog(clocks={"m-a": HOUR})
    ends = [sum(int(json.loads(value)["part"]) < given_after for _, value in partitions[each]) for each in INPUTS]
    header = AFTER_HEADER, json.dumps({"in": ends}).encode()
    partitions[ACTIONS] = [(START - HOUR, b'{"machine":"m-a","action":"reset"}', None, (header,))]
    made["m-a"].insert(sum(number < given_after for number in made["m-a"]), "action")
    assert Group(partitions, workers).run().parts() == made


@pytest.mark.parametrize("header", [None, b"junk", b'{"in":[99999,99999,99999,99999],"gone":[5]}'])
def test_an_action_without_usable_ends_goes_after_all_that_is_there(header):
    partitions, made = backlog(300)
    partitions[ACTIONS] = [(START, b'{"machine":"m-a","action":"reset"}', None, ((AFTER_HEADER, header),))]
    made["m-a"].append("action")
    assert Group(partitions, 2).run().parts() == made


def test_a_snapshot_keeps_what_is_held():
    partitions, _ = backlog(300)
    partitions[ACTIONS] = [(START, b'{"machine":"m-a","action":"reset"}')]
    log = Group(partitions, 2).run().log
    expected, judge, decisions, held = feed(Judge(), log).decisions, Judge(), [], []
    for data in log:
        decisions += feed(judge, [data]).decisions
        judge = Snapshot.read(Snapshot.of(judge, "log").chunks(0, "writer").values()).judge()
        held.append(len(judge.ordering))
    assert decisions == expected != [] and max(held) > 50 and judge.events == 301
