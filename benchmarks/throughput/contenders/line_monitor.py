"""The real `monitor` command, reporting its own counters as the peers do, which is cheaper than being scraped."""

import os

from job import Progress

from monitor.cli import main
from monitor.metrics.worker import WorkerMetrics

PER_MESSAGE = int(os.environ.get("BENCHMARK_PER_MESSAGE", 1))


class Counters(Progress):
    def __init__(self, metrics):
        self.routed, self.metrics = metrics.records.labels("route"), metrics
        super().__init__()

    def counts(self):
        def value(counter):
            return counter.collect()[0].samples[0].value

        # A sample that arrives after its lot is decided is a repeat.
        done = value(self.metrics.events) + value(self.metrics.repeats) + value(self.metrics.retests)
        return value(self.routed) * PER_MESSAGE, done


def watched(self, *arguments, create=WorkerMetrics.__init__, **options):
    create(self, *arguments, **options)
    Counters(self)


WorkerMetrics.__init__ = watched
main()
