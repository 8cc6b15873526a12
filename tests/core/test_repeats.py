"""Retests, reused names, and events that come again."""

import numpy as np
import pytest

from monitor.core import stored
from monitor.core.events import Events
from monitor.core.kinds import Kind
from tests.core.making import GAUGE, PRESS, action, one, only, plant, readings, verdicts


def names(prefix, numbers):
    return [f"{prefix}{number}" for number in numbers]


@pytest.mark.parametrize(("retests", "counted"), [("ignore", (2, 1)), ("count", (4, 2))])
def test_fail_fail_pass_is_one_failure(retests, counted):
    judge = plant(**PRESS, retests=retests)
    judged = judge.apply(one([1, 0, 1, 0], part=list("abaa")), trace=True)
    assert (only(judge).parts, only(judge).defective) == counted
    assert judged.retests == only(judge).dropped_retests == judged.trace.retest.sum() == 4 - counted[0]


def test_first_pass_yield_is_exact_with_up_to_three_late_retests():
    random, attempts = np.random.default_rng(1), []
    failed = random.random(5000) < 0.1
    for serial, bad in enumerate(failed):
        attempts.append((serial, serial, bad))
        retests = random.integers(1, 4) if bad else 0
        for n, delay in enumerate(np.sort(random.uniform(0, 300, retests)), 1):
            attempts.append((serial + delay, serial, n < retests or random.random() < 0.3))
    _, serials, results = zip(*sorted(attempts), strict=True)
    judge = plant(good=0.1, bad=0.3)
    judge.apply(one(results, part=names("SN", serials)))
    assert (only(judge).parts, only(judge).defective, only(judge).names_reused) == (5000, failed.sum(), False)


@pytest.mark.parametrize("pool", [1, 20, 800], ids=["a part number", "carriers", "a counter for each shift"])
def test_reused_names_hide_no_failure(pool):
    judge = plant(**PRESS)
    judged = judge.apply(one([0] * 800 + [1] * 200, part=names("", np.arange(1000) % pool)))
    assert verdicts(judged.decisions)[-1] == "broken"
    assert (only(judge).parts, only(judge).defective, only(judge).names_reused) == (1000, 200, True)


@pytest.mark.parametrize("every", [12, 400])
def test_a_placeholder_for_failed_parts_costs_three_of_them_once(every):
    failed = np.arange(1, 12_001) % every == 0
    judge = plant(**PRESS)
    judge.apply(one(failed, part=np.where(failed, "NO READ", names("SN", range(12_000)))))
    assert only(judge).defective == failed.sum() - 3


def test_names_that_become_unique_again_get_their_retests_back():
    judge = plant(**PRESS)
    judge.apply(one(np.zeros(1100), part=["jig"] * 50 + names("SN", range(1050))))
    assert judge.apply(one([1, 0], part=["last", "last"])).retests == 1


def test_every_reading_of_a_part_counts():
    judge = plant(**GAUGE, usl=10.5)
    judged = judge.apply(readings([10.0, 10.6, 10.7], part=list("aaa")))
    assert [(d.part, d.value) for d in judged.decisions if d.kind == "out_of_spec"] == [("a", 10.6), ("a", 10.7)]
    assert judged.applied == 3


def test_a_slow_track_remembers_its_last_thousand_ids_however_busy_the_rest_are():
    judge = plant(**PRESS)
    judge.apply(one(np.zeros(1001), id=names("", range(1001))))
    judge.apply(one(np.zeros(400_000), machine="busy", id=names("", range(400_000))))
    judged = judge.apply(one(np.zeros(5), id=["1", "1000", None, None, "0"]))
    assert (judged.applied, judged.repeats) == (3, 2)
    assert [len(judge.apply(action(Kind.RESET, id="r")).decisions) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("before", [0, 150_000])
def test_a_buffer_of_100_000_events_that_is_sent_again_counts_once(before):
    judge, failed = plant(**PRESS), np.random.default_rng(1).random(100_000) < 0.01
    judge.apply(one(np.zeros(before), machine="other", id=names("x", range(before)), received=10**6))
    buffer = Events.of(
        ["a", "b"], failed, subject=np.arange(100_000) % 2, id=names("e", np.arange(100_000) // 2), received=10**6
    )
    assert judge.apply(buffer).applied == 100_000
    judge = stored.load(stored.dump(judge))
    assert judge.apply(buffer).repeats == 100_000
    assert judge.id_window_age(61 * 10**6) == 60


def test_an_id_that_restarts_with_each_shift_hides_no_failure():
    ids, failed = names("", np.arange(4000) % 2000), np.arange(4000) >= 2000
    for time in ({"time": np.arange(4000) * 10**6}, {"time": np.arange(4000) * 10**6, "untimed": True}):
        assert plant(**PRESS).apply(one(failed, id=ids, **time)).applied == 4000
    assert plant(**PRESS).apply(one(np.zeros(4000), id=ids, time=np.arange(4000), untimed=True)).applied == 2000


def test_a_failed_part_is_known_again_for_a_thousand_parts_wherever_the_ring_stands_and_after_a_restart():
    judge, names = plant(good=0.5, bad=0.9), np.arange(3300).astype(str)
    for start in range(0, 3300, 110):
        assert judge.apply(one(np.ones(110), part=names[start : start + 110])).retests == 0
        copy = stored.load(stored.dump(judge))
        recent = names[max(0, start - 880) : start + 110]
        assert copy.apply(one(np.zeros(len(recent)), part=recent)).retests == len(recent)
    assert judge.apply(one(np.zeros(990), part=names[-990:])).retests == 990
