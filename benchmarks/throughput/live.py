"""A worker that keeps up: its delay, its cost when there is little to do, its scrapes and its restarts."""

import itertools
import json
import os
import statistics
import threading
import time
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
    producer, began, sent = clients.producer(bench.broker.kafka, **{"linger.ms": 1}), time.monotonic(), 0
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


def latency(bench, per_second=10_000):
    with caught_up(bench) as (_, config), closing(clients.reader(bench.broker.kafka)) as consumer:
        kafka, delays, probes = load(config).kafka, [], per_second * SECONDS // PROBE_EVERY
        partitions = range(clients.partition_count(kafka, bench.broker.admin, kafka.decisions))
        consumer.assign([TopicPartition(kafka.decisions, each, OFFSET_BEGINNING) for each in partitions])
        sender = threading.Thread(target=send_steadily, args=(bench, kafka.topics[0], per_second, True))
        sender.start()
        while len(delays) < probes:
            if not (message := consumer.poll(30)):
                raise RuntimeError(f"only {len(delays)} of {probes} resets were answered")
            decision = json.loads(message.value())
            if decision["kind"] == "reset":
                delays.append(1000 * (time.monotonic() - float(decision["reason"].split()[-1])))
        sender.join()
    middle, p99, worst = np.percentile(delays, [50, 99, 100])
    row = [f"{per_second:,}", f"{probes:,}", *(f"{delay:.0f}" for delay in (middle, p99, worst))]
    table("From event to decision", ["Events a second", "Decisions", "Median ms", "p99 ms", "Worst ms"], [row])
    bench.under(f"From event to decision at {per_second:,} events a second, p99", p99, 200, " ms")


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
    return int(Path(f"/proc/{worker.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def recovery(bench):
    header = ["Machines", "Scrape s", "Scrape MB", "Clean stop s", "Restart to healthy s", "Peak memory MB"]
    table("Scrapes and restarts", header, [restart(bench, machines) for machines in (1000, 10_000, 100_000)])


def restart(bench, machines):
    def parts(page):
        return sorted(line for line in page.splitlines() if line.startswith("monitor_parts{"))

    with caught_up(bench, machines) as (worker, config):
        scrape = statistics.median(seconds_for(lambda: fetch(f"{worker.url}/metrics")) for _ in range(3))
        page, memory, stop = fetch(f"{worker.url}/metrics"), peak_megabytes(worker), seconds_for(worker.stop)
    with Worker(config) as worker:
        start = seconds_for(worker.wait_healthy)
        if parts(fetch(f"{worker.url}/metrics")) != parts(page):
            raise RuntimeError("the worker was healthy before it had its tracks back")
        memory = max(memory, peak_megabytes(worker))
    return [f"{machines:,}", f"{scrape:.2f}", f"{len(page) / 1e6:.1f}", f"{stop:.1f}", f"{start:.1f}", f"{memory:.0f}"]
