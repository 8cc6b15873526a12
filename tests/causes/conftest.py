from contextlib import ExitStack

import msgspec
import pytest

from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.history.recorder import Recorder

PROFILES = [
    {"name": "parts", "good": 0.01, "bad": 0.03},
    {"name": "bores", "target": 10.0, "sigma": 0.1, "bad_shift": 0.2},
]


@pytest.fixture
def recorded():
    """Judges some machines' events, merged by their positions, and gives the history."""
    with ExitStack() as stack:

        def record(*batches):
            recorder = stack.enter_context(Recorder(Plant(msgspec.convert(PROFILES, list[Profile]))))
            events = Events.join(batches)
            recorder.apply(events.take(events.position.argsort(kind="stable")))
            return recorder.history()

        yield record
