"""Running totals, against a controller that misbehaves in every known way."""

import numpy as np
import pytest

from monitor.core import stored
from monitor.core.events import NO_TIME
from monitor.core.kinds import Kind
from tests.core.making import PRESS, one, only, plant, verdicts

MINUTE = 60 * 10**6
TROUBLES = ("wraps", "goes negative", "restarts", "glitches", "leads", "comes twice", "comes late")
FAULTS = ((1000, 1200, 0.06), (2200, 2300, 0.3), (3000, 3100, 1.0))  # readings from and to, and the rate


def controller(seed, of_good, stride, readings=4000):
    """Rows of (first counter, scrap counter, minute) as they are sent, and the parts that were made."""
    random, rates = np.random.default_rng(seed), np.full(readings, 0.01)
    for start, stop, rate in FAULTS:
        rates[start:stop] = rate
    parts = random.poisson(stride, readings)
    scrap = random.binomial(parts, rates)
    counters, sent, late = np.array([40_000, 700]), [], []
    for minute, made in enumerate(np.column_stack([parts - scrap if of_good else parts, scrap])):
        counters = counters + made
        trouble = random.choice(TROUBLES) if minute > 5 and random.random() < 1 / 200 else None
        which, shown = random.integers(2), counters.copy()
        if trouble == "wraps":
            counters[which] = shown[which] = (
                random.integers(made[which] + 1) if counters[which] > 0 else counters[which]
            )
        elif trouble == "goes negative":
            counters[which] = shown[which] = min(-32_768, counters[which] - 32_768) + made[which]
        elif trouble == "restarts":
            counters = shown = made.copy()
        elif trouble == "glitches":
            shown[[0, 1] if random.random() < 0.3 else which] = random.choice([0, -1, 2**16 - 1, 2**31 - 1])
        elif trouble == "leads":
            shown[which] -= made[which]
        if trouble == "comes late":
            late.append((minute + random.integers(1, 4), (*shown, minute)))
        else:
            sent.append((*shown, minute))
        if trouble == "comes twice":
            sent += sent[-random.integers(1, 6) :]
        sent += [reading for due, reading in late if due == minute]
    return np.array(sent), parts[1:].sum()


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("of_good", [True, False])
@pytest.mark.parametrize(
    ("seed", "stride"), [(1, 100), (2, 100), (3, 30), (4, 1000), (127, 1000), (138, 100), (147, 1000)]
)
def test_a_troubled_controller_gives_the_incidents_of_a_sound_one(seed, stride, of_good, timed):
    sent, made = controller(seed, of_good, stride)
    first, scrap, minutes = sent.T
    columns = {"time": minutes * MINUTE if timed else NO_TIME, "good_counter": of_good}
    judge = plant(**PRESS, false_alarm_every=1e10)
    judged = judge.apply(one(scrap, amount=first + scrap * of_good, kind=Kind.TOTALS, **columns))
    assert 0.98 * made <= only(judge).parts <= made
    changes = [
        (minutes[at], d) for at, d in zip(judged.decided_at, judged.decisions, strict=True) if d.kind == "verdict"
    ]
    opened = [minute for minute, d in changes if d.previous == "good"]
    cleared = [minute for minute, d in changes if d.verdict == "good"]
    assert len(opened) == len(cleared) == len(FAULTS)
    for (start, stop, _), alarm, all_clear in zip(FAULTS, opened, cleared, strict=True):
        assert start <= alarm < stop <= all_clear
    assert only(judge).skipped_intervals == len(judged.notices) > 0


def counted(totals, seconds=None, **columns):
    judge, (inspected, defective) = plant(**PRESS), np.transpose(totals)
    time = np.array(range(len(totals)) if seconds is None else seconds) * 10**6
    for event in range(len(totals)):
        judge.apply(one(defective[event], amount=inspected[event], kind=Kind.TOTALS, time=time[event], **columns))
        judge = stored.load(stored.dump(judge))
    return only(judge).parts, only(judge).defective


@pytest.mark.parametrize(
    ("totals", "seconds", "wanted"),
    [
        ([(5000, 70), (5100, 71), (5100, 71), (5100, 73), (5200, 73), (40, 1), (90, 1)], None, (290, 4)),
        ([(100_000, 1000), (100_500, 1050), (101_000, 1100), (100_500, 1050), (101_500, 1150)], None, (1500, 150)),
        ([(0, 0), (100, 1), (300, 3), (100, 1), (400, 4)], [0, 1, 2, 1, 3], (400, 4)),
        ([(1000, 70), (1100, 71), (1200, 70), (1300, 72)], None, (300, 2)),
        ([(0, 0), (100, 4), (60, 1), (160, 2)], None, (260, 6)),
        ([(5000, 9), (5100, 9), (50, 1)], [0, 400 * 86_400, 2], (150, 1)),
        ([(900, 9), (1000, 10), (100, 1), (1000, 10), (200, 2)], [0, 1, 2, 1, 3], (300, 3)),
        ([(0, 0), (100, 1), (50_100, 400)], [0, 1, 501], (50_100, 400)),
        ([(0, 0), (100, 1), (1100, 300)], None, (1100, 300)),
        ([(0, 0), (1, 0), (2, 0), (502, 5), (1002, 9), (1502, 15)], None, (1002, 10)),
        ([(0, 0), (100, 1), (200, 2), (300, 3)], [3600, 3660, 120, 180], (300, 3)),
    ],
    ids=[
        "scrap first, then a restart",
        "sent again",
        "late",
        "a reject taken back",
        "restarted between rare readings",
        "a clock that was ahead",
        "the last reading before a restart comes again",
        "an outage",
        "a large last reading",
        "far rarer readings from now on",
        "the clock is set back",
    ],
)
def test_what_is_counted(totals, seconds, wanted):
    assert counted(totals, seconds) == wanted


def test_scrap_that_stays_one_ahead_is_still_counted():
    judge, inspected = plant(**PRESS), np.arange(12) * 100
    judged = judge.apply(one([0, 1, 2, *(inspected[3:] - 197)], amount=inspected, kind=Kind.TOTALS))
    assert verdicts(judged.decisions) == ["broken"]
    assert (only(judge).parts, only(judge).defective) == (1100, 902)
