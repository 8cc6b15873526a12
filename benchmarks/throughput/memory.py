"""A worker's peak memory, against the size of the backlog that it drains and with full windows of names."""

from benchmarks.throughput.bench import table
from benchmarks.throughput.live import peak_megabytes
from benchmarks.throughput.workloads import Workload
from tests.support.worker import Worker


def peak(bench, workload):
    with Worker(bench.config(workload, bench.topic(workload))) as worker:
        worker.wait_events(workload.events, timeout=900)
        return peak_megabytes(worker)


def memory(bench):
    peaks = {events: peak(bench, Workload(events)) for events in (bench.events // 5, bench.events)}
    table("Memory under a backlog", ["Events", "Peak memory MB"], [[f"{n:,}", f"{mb:.0f}"] for n, mb in peaks.items()])
    small, large = peaks.values()
    bench.under("A worker's memory, against a backlog of a fifth the size", large / small, 1.25, "x")


def windows(bench):
    """Each track gets a tenth more ids and serial numbers than it remembers."""
    tracks = bench.events // 500
    megabytes = peak(bench, Workload(1100 * tracks, tracks, "serials"))
    bench.under(f"A worker's memory with {tracks:,} tracks whose windows of names are full", megabytes, 600, " MB")
