"""A worker that keeps up: its delay, its cost when there is little to do, its scrapes and its restarts."""

import itertools
import json
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from benchmarks.throughput.bench import PARTITIONS, table
from benchmarks.throughput.workloads import Workload
from monitor.broker import clients
from monitor.config import load
from tests.support.worker import Worker, fetch

SECONDS = 15
BUSY = 10_000  # events a second
PROBE_EVERY = 100  # events


@contextmanager
def caught_up(bench, machines=1000):
    """A worker that has seen every machine, with its configuration."""
    workload, topic = Workload(max(200_000, 15 * machines), machines), bench.broker.create_topic(partitions=PARTITIONS)
    bench.fill(topic, workload)
    with Worker(config := bench.config(workload, topic)) as worker:
        worker.wait_events(workload.events)
        yield worker, config


def send_steadily(bench, topic, per_second, probes=False):
    """With `probes`, every hundredth event is a reset, whose decision carries back the time of sending."""
    messages = enumerate(list(Workload(per_second * SECONDS).messages()))
    producer = clients.producer(bench.broker.kafka, **{"linger.ms": 1})
    # A new producer takes up to a second to get its id, which is no delay of the worker's. Then the worker idles again.
    producer.produce(topic, json.dumps({"machine": "nobody", "action": "pause"}))
    producer.flush()
    if probes:
        time.sleep(1)
    began, sent = time.monotonic(), 0
    while sent < per_second * SECONDS:
        due = int((time.monotonic() - began) * per_second)
        for index, (machine, value) in itertools.islice(messages, due - sent):
            if probes and index % PROBE_EVERY == 0:
                value = json.dumps({"machine": machine, "action": "reset", "reason": f"probe {time.monotonic()}"})
            producer.produce(topic, value, machine)
        sent = due
        producer.poll(0)
        time.sleep(0.002)
    producer.flush()


def delays(bench, config):
    """Milliseconds from handing an event to the producer until a consumer has its decision."""
    kafka, found, probes = load(config).kafka, [], BUSY * SECONDS // PROBE_EVERY
    partitions = range(clients.partition_count(kafka, bench.broker.admin, kafka.decisions))
    with closing(clients.reader(kafka)) as consumer, ThreadPoolExecutor() as threads:
        consumer.assign([TopicPartition(kafka.decisions, each, OFFSET_BEGINNING) for each in partitions])
        threads.submit(send_steadily, bench, kafka.topics[0], BUSY, probes=True)
        while len(found) < probes:
            if not (message := consumer.poll(30)):
                raise RuntimeError(f"only {len(found)} of {probes} resets were answered")
            decision = json.loads(message.value())
            if decision["kind"] == "reset":
                found.append(1000 * (time.monotonic() - float(decision["reason"].split()[-1])))
    return np.percentile(found, [50, 99, 100])


def latency(bench):
    with caught_up(bench) as (_, config):
        usual = delays(bench, config)
    with caught_up(bench, 10_000) as (worker, config), ThreadPoolExecutor() as threads:
        scraped = threads.submit(delays, bench, config)
        while not scraped.done():
            fetch(f"{worker.url}/metrics")
    rows = {"1,000 machines": usual, "10,000 machines, scraped without a pause": scraped.result()}
    header = [f"At {BUSY:,} events a second", "Median ms", "p99 ms", "Worst ms"]
    table("From event to decision", header, [[name, *(f"{ms:.0f}" for ms in row)] for name, row in rows.items()])
    bench.under(f"From event to decision at {BUSY:,} events a second, p99", usual[1], 200, " ms")


def cpu_percent(worker, meanwhile):
    def used():
        fields = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    began, before = time.monotonic(), used()
    meanwhile()
    return 100 * (used() - before) / (time.monotonic() - began)


def idle(bench):
    with caught_up(bench) as (worker, config):
        time.sleep(2)
        bench.under("An idle worker's share of a core", cpu_percent(worker, lambda: time.sleep(SECONDS)), 3, " %")
        before, topic = worker.metric("monitor_events_total"), load(config).kafka.topics[0]
        share = cpu_percent(worker, lambda: send_steadily(bench, topic, 100))
        worker.wait_events(before + 100 * SECONDS, timeout=10)
        bench.under("The same at 100 events a second", share, 15, " %")


def seconds_for(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def peak_megabytes(worker):
    return int(Path(f"/proc/{worker.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def recovery(bench):
    header = ["Machines", "Scrape s", "Scrape MB", "Clean stop s", "Restart to healthy s", "Peak memory MB"]
    table("Scrapes and restarts", header, [restart(bench, machines) for machines in (1000, 10_000, 100_000)])


def held(page):
    return dict(line.split() for line in page.splitlines() if line.startswith(("monitor_parts{", "monitor_tracks ")))


def restart(bench, machines):
    with caught_up(bench, machines) as (worker, config):
        before, memory, stop = held(fetch(f"{worker.url}/metrics")), peak_megabytes(worker), seconds_for(worker.stop)
    with Worker(config) as worker:
        start = seconds_for(lambda: worker.wait_until(lambda: '"ok"' in (fetch(f"{worker.url}/health") or "")))
        page = fetch(f"{worker.url}/metrics")
        # Of more tracks than it may export, the new worker may choose others.
        if any(before.get(name, value) != value for name, value in held(page).items()):
            raise RuntimeError("the worker was healthy before it had its tracks back")
        scrape = statistics.median(seconds_for(lambda: fetch(f"{worker.url}/metrics")) for _ in range(3))
        memory = max(memory, peak_megabytes(worker))
    if machines == 10_000:
        bench.under("A scrape of 10,000 machines", scrape, 0.3, " s")
    if machines == 100_000:
        bench.under("A restart with 100,000 machines", start, 60, " s")
        bench.under("A worker's memory with them", memory, 600, " MB")
    return [f"{machines:,}", f"{scrape:.2f}", f"{len(page) / 1e6:.1f}", f"{stop:.1f}", f"{start:.1f}", f"{memory:.0f}"]
