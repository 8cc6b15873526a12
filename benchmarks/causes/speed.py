"""The CPU time for a million events with ten factors: on arrays, and from the files of a history."""

import argparse
import time
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from benchmarks.causes import planted
from monitor.causes import differences, explain
from monitor.causes.engine.incident import weigh
from monitor.causes.engine.rows import Rows
from monitor.causes.window import window_of
from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.history.recorder import Recorder


def _timed(what: str, work: Callable[[], object]) -> None:
    began = time.process_time()
    named = work()
    print(f"| {what} | {time.process_time() - began:.2f} | {named} |", flush=True)


def speed(options: argparse.Namespace) -> None:
    outcome, factors = planted.million_events(np.random.default_rng(options.seed))
    rows = Rows(Kind.COUNT, np.ones(len(outcome)), outcome, factors)
    print("| Work | Seconds of CPU | Named |\n|---|---|---|")
    _timed("An incident, 1,000,000 events in arrays", lambda: tuple(weigh(rows, 899_000, 901_000).rivals[0].candidate))
    names = np.array([str(number) for number in range(500)], object)
    events = Events.of(["press"], outcome, **{f"factor:{name}": names[codes] for name, codes in factors.items()})
    with Recorder(Plant([Profile("trial", **planted.PROFILES[Kind.COUNT])])) as recorder:
        for start in range(0, len(events), 100_000):
            recorder.apply(events.take(slice(start, start + 100_000)))
        history = recorder.history()
        # An incident reads only as far back as it needs, so stretch this one over all events.
        incident = replace(
            history.incidents()[0], since_part=400_000, opened_part=5e5, opened_event=500_000, closed_event=None
        )
        used = len(window_of(history, incident).rows)
        _timed(f"An incident, {used:,} events read from files", lambda: explain(history, incident).causes[0].label)
        _timed("A period, 1,000,000 events read from files", lambda: next(differences(history)).causes[0].label)
