"""A worker's peak memory, against the size of the backlog that it drains."""

from benchmarks.throughput.bench import table
from benchmarks.throughput.live import peak_megabytes
from benchmarks.throughput.workloads import Workload
from tests.support.worker import Worker


def peak(bench, events):
    workload = Workload(events)
    with Worker(bench.config(workload, bench.topic(workload))) as worker:
        worker.wait_events(events)
        return peak_megabytes(worker)


def memory(bench):
    peaks = {events: peak(bench, events) for events in (bench.events // 5, bench.events)}
    table("Memory under a backlog", ["Events", "Peak memory MB"], [[f"{n:,}", f"{mb:.0f}"] for n, mb in peaks.items()])
    small, large = peaks.values()
    bench.under("A worker's memory, against a backlog of a fifth the size", large / small, 1.25, "x")
