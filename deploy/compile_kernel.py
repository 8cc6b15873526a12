"""Have Numba compile and cache all that a worker will call: reading, learning, and a cycle of the simulated plant."""

import itertools

import msgspec
import numpy as np

from monitor import config
from monitor.core import stored
from monitor.core.plant import Plant
from monitor.demo.machines import CYCLE
from monitor.demo.plant import PROFILES, simulate
from monitor.events.messages import MessageParser, Messages
from monitor.worker.main import compile_all

compile_all()
settings = config.loads(PROFILES)
values = [msgspec.json.encode(event) for events in itertools.islice(simulate(1), CYCLE) for event in events]
offsets = np.arange(len(values))
plant = Plant(settings.profiles)
plant.apply(MessageParser(settings.input).parse(Messages("simulated", values, offsets, offsets)).events)
print(f"compiled for {len(list(stored.load(stored.dump(plant)).status()))} simulated tracks")
