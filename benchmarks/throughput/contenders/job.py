"""The job that the Python peers share, and how every contender tells the benchmark its progress.

A peer keeps one integer for each machine: a Bernoulli CUSUM, with the count of its events in the high bits so that
the benchmark can check it. It does not parse the time, and sends no alarms.
"""

import os
import threading
import time

import msgspec

BOOTSTRAP, TOPIC, NAME = (os.environ.get(f"BENCHMARK_{key}", "") for key in ("BOOTSTRAP", "TOPIC", "NAME"))
CHECKPOINT_SECONDS = 60  # as rare as line-monitor's snapshots
ONE_EVENT = 1 << 32
FAILURE_WEIGHT = 54  # against 1 for a pass: the ratio of the log-likelihood ratios for rates of 1 % and 3 %
# By default librdkafka waits a second whenever its queue was full, which starves a fast consumer.
FAST_FETCH = {"fetch.queue.backoff.ms": 5, "fetch.wait.max.ms": 10, "fetch.message.max.bytes": 4 << 20}


class Event(msgspec.Struct, gc=False):
    machine: str
    result: str


decode = msgspec.json.Decoder(Event).decode


def step(state, result):
    if result == "fail":
        return state + ONE_EVENT + FAILURE_WEIGHT
    return state + ONE_EVENT - (state & 0xFFFFFFFF > 0)


class Progress:
    """Prints the clock, CPU seconds, events read and events finished, twenty times a second."""

    done = 0

    def __init__(self):
        threading.Thread(target=self._keep_reporting, daemon=True).start()

    def counts(self):
        return self.done, self.done

    def report(self):
        read, done = self.counts()
        os.write(1, f"progress {time.time()} {time.process_time()} {read:.0f} {done:.0f}\n".encode())

    def _keep_reporting(self):
        while True:
            self.report()
            time.sleep(0.05)
