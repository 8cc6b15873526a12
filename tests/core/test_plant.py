"""Tracks, actions, repeats, limits and changes of configuration."""

from collections import defaultdict, deque

import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.core import stored
from monitor.core.events import Events, Subject
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from tests.core.making import GAUGE, PRESS, action, fleet, one, only, plant, profile, readings, verdicts
from tests.core.mixed import PROFILES, mixed_events

DAY = 86_400 * 10**6


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.lists(st.integers(0, 1500), max_size=12), st.sampled_from([12, 1000]))
def test_cutting_tracing_and_storing_change_nothing(seed, cuts, max_tracks):
    events = mixed_events(seed, 1500)
    whole, parted = Plant(PROFILES, max_tracks), Plant(PROFILES, max_tracks)
    wanted, decisions, refused = whole.apply(events), [], []
    for number, (start, stop) in enumerate(zip([0, *sorted(cuts)], [*sorted(cuts), 1500], strict=True)):
        judged = parted.apply(events.take(slice(start, stop)), trace=number % 3 == 1)
        decisions += judged.decisions
        refused += [refusal._replace(at=refusal.at + start) for refusal in judged.refused]
        parted = stored.load(stored.dump(parted)) if number % 2 else parted
    assert wanted.decisions
    assert decisions == wanted.decisions
    assert refused == wanted.refused
    assert stored.dump(parted) == stored.dump(whole)
    assert len({decision.id for decision in decisions}) == len(decisions)
    assert all(np.isfinite(list(decision.evidence_db.values())).all() for decision in decisions)


def test_a_trace_names_the_right_track_when_rows_are_reused():
    events = mixed_events(1, 3000)
    trace = Plant(PROFILES, 12).apply(events, trace=True).trace
    applied = np.flatnonzero(trace.track >= 0)
    assert len(applied) > 1000
    for i in applied:
        assert trace.tracks[trace.track[i]][:3] == Subject.of(events.subjects[events.subject[i]])[:3]


def test_products_with_different_profiles_keep_separate_tracks():
    judge = Plant([profile("hard", products="x", good=0.2, bad=0.5), profile("rest", **PRESS)])
    for product in ("x", "y", "z", "x"):
        judge.apply(one(20 if product == "x" else 1, amount=100, product=product))
    assert {(s.profile, s.parts, s.verdict) for s in judge.status()} == {("hard", 200, "good"), ("rest", 200, "good")}


def test_the_first_profile_that_matches_and_fits_is_used():
    judge = Plant(
        [profile("gauge", **GAUGE), profile("wide", machines="m*", **PRESS), profile("own", machines="m", **PRESS)]
    )
    judge.apply(one(0))
    judge.apply(readings(10.0))
    assert {status.profile for status in judge.status()} == {"gauge", "wide"}
    (refusal,) = judge.apply(one(0, machine="other")).refused
    assert refusal.reason == "no_profile"
    assert "'other'" in refusal.detail
    assert judge.apply(one(3, kind=Kind.DEFECTS)).refused[0].reason == "mixed_kinds"


def test_an_action_applies_to_the_machine_unless_it_names_a_stream():
    judge = plant(**PRESS)
    for stream in "ab":
        decisions = judge.apply(one(np.ones(20), stream=stream)).decisions
    (reset,) = judge.apply(action(Kind.RESET, stream="b", reason="tool change")).decisions
    assert (reset.stream, reset.previous, reset.verdict, reset.machine_verdict) == ("b", "broken", "good", "broken")
    assert reset.incident == decisions[-1].incident
    assert "tool change" in reset.summary
    assert [d.machine_verdict for d in judge.apply(action(Kind.RESET)).decisions] == ["good", "good"]
    assert [d.kind for d in judge.apply(action(Kind.RETIRE)).decisions] == ["retired", "retired"]
    assert list(judge.status()) == []


def test_a_reset_gives_the_evidence_of_a_new_track():
    used, new = plant(**PRESS), plant(**PRESS)
    used.apply(one(990, amount=1000))
    used.apply(action(Kind.RESET))
    for judge in (used, new):
        judge.apply(one([0, 1, 0]))
    assert only(used).evidence_db == only(new).evidence_db
    assert list(only(used).resurrected_at) == ["broken"]
    assert only(used).resurrected_now == ()


def test_start_up_scrap_is_counted_and_not_weighed():
    judge = plant(**PRESS, startup_parts=30)
    judge.apply(one(0))
    judge.apply(action(Kind.RESET))
    assert judge.apply(one(np.ones(30))).decisions == []
    status = only(judge)
    assert (status.parts, status.defective, status.startup_parts, status.startup_defective) == (31, 30, 30, 30)
    assert verdicts(judge.apply(one(np.ones(30))).decisions)[-1] == "broken"


def test_a_pause_ends_with_the_next_part():
    judge = plant(**PRESS)
    judge.apply(one(0))
    judge.apply(action(Kind.PAUSE))
    judge.apply(one(0, amount=0))
    assert only(judge).paused
    judge.apply(one(0))
    assert not only(judge).paused


def test_rings_that_grow_move_and_are_handed_on_forget_nothing():
    random, judge, names = np.random.default_rng(1), plant(**PRESS), [f"m{i}" for i in range(6)]
    seen = defaultdict(lambda: deque(maxlen=1000))

    def is_new(ring, text):
        return text not in ring and not ring.append(text)

    for turn in range(60):
        subject = random.choice(6, 400, p=[0.5, 0.3, 0.1, 0.05, 0.03, 0.02])
        ids = random.integers(2500, size=400).astype(str).tolist()
        time = 400 * turn + np.arange(400)  # so that the window, which also matches the time, knows none of them
        judged = judge.apply(Events.of(names, np.zeros(400), subject=subject, id=ids, part=ids, time=time), trace=True)
        wanted = [is_new(seen[number], id) for number, id in zip(subject, ids, strict=True)]
        assert (judged.trace.track >= 0).tolist() == wanted
        if turn % 7 == 6:
            judge.apply(action(Kind.RETIRE, machine=names[gone := random.integers(1, 6)]))
            del seen[gone]
        if turn % 11 == 0:
            judge = stored.load(stored.dump(judge))
    assert len(seen[0]) == 1000


def test_only_a_track_with_ids_pays_for_them():
    judge = plant(**PRESS)
    judge.apply(one(np.zeros(2000), id=np.arange(2000).astype(str)))
    before = judge.tracks.store.hashes.nbytes
    judge.apply(fleet(np.zeros((5000, 2))))
    assert judge.tracks.store.hashes.nbytes == before < 50_000


def test_serial_numbers_neither_push_out_nor_lock_out_a_real_machine():
    judge = Plant([profile(**PRESS)], max_tracks=400)
    judge.apply(one(np.zeros(5), machine="slow"))
    names = [f"serial-{i}" if i % 100 or i < 5000 else "late" for i in range(20_000)]
    subjects = list(dict.fromkeys(names))
    index = {name: i for i, name in enumerate(subjects)}
    judged = judge.apply(Events.of(subjects, np.zeros(len(names)), subject=[index[name] for name in names]))
    events = {status.machine: status.events for status in judge.status()}
    assert (events["slow"], events["late"], judged.refused) == (5, 150, [])
    assert len(judge) <= 400
    assert judge.evicted == len(subjects) + 1 - len(judge)


def test_established_tracks_fill_the_limit_and_then_new_ones_are_refused():
    judge = Plant([profile(**PRESS)], max_tracks=3)
    refused = [judge.apply(one(np.zeros(100), machine=name)).refused for name in "abcd"]
    assert [len(some) for some in refused] == [0, 0, 0, 100]
    assert refused[3][0].reason == "too_many_tracks"
    judge.apply(action(Kind.RETIRE, machine="a"))
    assert judge.apply(one(0, machine="d")).applied == 1


def test_a_limited_status_never_leaves_out_trouble():
    judge = plant(**PRESS)
    for i in range(20):
        judge.apply(one(np.full(20 + i, i < 3), machine=f"m{i}"))
    assert {status.machine for status in judge.status(2)} == {"m0", "m1", "m2", "m18", "m19"}
    assert len(list(judge.status(18))) == 20


def test_an_action_that_names_no_track_is_reported():
    judge = plant(**PRESS)
    judge.apply(one(0, stream="left"))
    for _ in range(2):  # a repeat did find its track
        assert judge.apply(action(Kind.RESET, id=["a"])).unmatched == []
    for names, told in [({"machine": "n"}, "machine 'n', so"), ({"stream": "right"}, "machine 'm', stream 'right'")]:
        judged = judge.apply(action(Kind.RESET, **names))
        assert (judged.decisions, judged.refused) == ([], [])
        assert [(each.reason, told in each.detail) for each in judged.unmatched] == [("no_track", True)]


def test_a_status_is_of_the_moment_of_the_call():
    judge = plant(**PRESS)
    judge.apply(one(0))
    statuses = judge.status()
    judge.apply(one(np.ones(50)))
    assert [(status.verdict, status.events, status.resurrected_at) for status in statuses] == [("good", 1, {})]


def test_idle_tracks_retire():
    judge = plant(**PRESS, retire_after="10d")
    judge.apply(one(0, machine="old", received=DAY, time=400 * DAY))
    judge.apply(one(0, machine="new", received=5 * DAY))
    assert not judge.idle(11 * DAY)
    assert [(d.kind, d.machine) for d in judge.retire_idle(12 * DAY)] == [("retired", "old")]
    assert only(judge).machine == "new"


def test_profiles_survive_the_log():
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(PROFILES), type=tuple[type(PROFILES[0]), ...]) == PROFILES


def test_a_batch_of_thousands_of_machines_reaches_each_ones_own_track():
    judge, names = plant(**PRESS), [f"m{n}" for n in range(2500)]
    for some in (names[:2200], names[::-1], names[100:]):
        judge.apply(
            Events.of(some, np.zeros(len(some)), subject=np.arange(len(some)), amount=[int(n[1:]) for n in some])
        )
    parts = {status.machine: status.parts for status in judge.status()}
    assert parts == {f"m{n}": n * (1 + (n < 2200) + (n >= 100)) for n in range(2500)}
