"""Which events a group takes for old news."""

from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import Origin
from tests.pipeline.parts import CONFIGURE, NOW, ORIGIN, as_judged, feed, make_router, part, piece

DAY = 86_400 * 10**6


def session(origin, start, stamps, end_at_start, now=NOW):
    """What a router writes that starts at an offset, and reads messages with these timestamps."""
    router = make_router({origin: start})
    log = list(router.introduce(now, {origin: end_at_start}).values())
    router.buffers[0].offer([piece([part()] * len(stamps), start, stamps)], start + len(stamps))
    log += [wave[0] for wave in router.route(now).waves]
    router.pace.finish(now)
    return [*log, router.flush(now, every_shard=True)[0]]


def test_backfill_is_what_was_there_at_the_first_start_whatever_its_clock():
    log = session(ORIGIN, 0, [NOW - DAY, NOW + DAY, NOW - DAY], end_at_start=2)
    assert as_judged(log)[1].tolist() == [True, True, False]


def test_a_restart_neither_ends_the_backfill_nor_adds_to_it():
    log = session(ORIGIN, 0, [NOW - DAY], end_at_start=2) + session(ORIGIN, 1, [NOW - DAY] * 2, 3, NOW + DAY)
    assert as_judged(log)[1].tolist() == [True, True, False]


def test_in_a_topic_that_comes_later_only_what_is_older_than_the_group_is_backfill():
    later = session(Origin("in", 0, "made again"), 0, [NOW - DAY, NOW + DAY], 2, NOW + 2 * DAY)
    assert as_judged(session(ORIGIN, 0, [NOW], 0) + later)[1].tolist() == [False, True, False]


def test_verdicts_are_of_the_present_only_once_the_backfill_is_judged():
    judge, log = Judge(), [CONFIGURE, *session(ORIGIN, 0, [NOW - DAY] * 3, end_at_start=3)]
    feed(judge, log[:-1])
    assert not judge.backfill.done
    feed(judge, log[-1:])
    assert judge.backfill.done and len(judge.plant) == 1
