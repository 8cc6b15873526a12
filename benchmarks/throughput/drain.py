"""One way to time every contender on a backlog, from the progress that it prints."""

import time
from typing import NamedTuple

WARM_UP_SHARE = 0.2  # of the backlog, or
WARM_UP_SECONDS = 3  # after the first finished event, whichever comes first
PATIENCE = 300


class Sample(NamedTuple):
    clock: float
    cpu: float
    read: float
    done: float


class Rate(NamedTuple):
    events: float
    wall: float
    cpu: float

    @property
    def per_second(self):
        return self.events / self.wall

    @property
    def per_cpu_second(self):
        return self.events / self.cpu


def samples(logs):
    """The progress of some processes, summed, at each time that one of them reported."""
    reports = [
        (Sample(*map(float, line.split()[1:])), index)
        for index, log in enumerate(logs)
        for line in log.read_text(errors="replace").split("\n")[:-1]
        if line.startswith("progress ")
    ]
    latest, summed = {}, []
    for sample, index in sorted(reports):
        latest[index] = sample
        summed.append(Sample(*map(sum, zip(*latest.values(), strict=True)))._replace(clock=sample.clock))
    return summed


def window(progress, total, longest):
    """The first and last samples of the timed stretch, or None while it is not over."""
    working = [sample for sample in progress if sample.done]
    warm = [s for s in working if s.done >= WARM_UP_SHARE * total or s.clock >= working[0].clock + WARM_UP_SECONDS]
    last = next((s for s in warm if s.done >= total or s.clock >= warm[0].clock + longest), None)
    return (warm[0], last) if last else None


def drain(processes, logs, total, longest=PATIENCE):
    """Wait until the backlog is finished, or for `longest` seconds of it. Returns the rate, and the events finished."""
    deadline = time.monotonic() + PATIENCE
    while True:
        alive = all(process.poll() is None for process in processes)
        if stretch := window(samples(logs), total, longest):
            break
        if not alive or time.monotonic() > deadline:
            raise RuntimeError("the backlog was not drained:\n" + "\n".join(map(complaints, logs)))
        time.sleep(0.5)
    first, last = stretch
    # Events that were read before the clock started are not credited, even if they were finished after it.
    if last.done - first.read < min(last.done, total) / 4:
        raise RuntimeError(f"too little was left to time after the warm-up; use more --events: {stretch}")
    return Rate(last.done - first.read, last.clock - first.clock, last.cpu - first.cpu), last.done


def complaints(log):
    lines = log.read_text(errors="replace").splitlines()
    return "\n".join([line for line in lines if not line.startswith("progress ")][-30:] + lines[-1:])
