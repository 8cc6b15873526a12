"""Draining a backlog: beside the peers, in other shapes, and with a second worker."""

import sys
from collections import Counter
from contextlib import ExitStack

import polars as pl

from benchmarks.throughput.bench import PARTITIONS, say, table
from benchmarks.throughput.drain import drain
from benchmarks.throughput.peers import CONTENDERS, PEERS
from benchmarks.throughput.workloads import Workload
from tests.support.worker import Worker

REPORTING = [sys.executable, CONTENDERS / "line_monitor.py"]
COLUMNS = ["Events timed", "Wall s", "CPU s", "Events a second", "A CPU-second"]
SHAPES = {  # the title, the workload, and its target against the usual input
    "many": ("100,000 machines", {"machines": 100_000}, 0.6),
    "hot": ("One hot machine", {"machines": 1}, 0.6),
    "values": ("Measurements", {"shape": "values"}, 0.6),
    "wide": ("20 readings a message", {"shape": "wide", "machines": 50}, 0.6),
    "learning": ("Measurements with a learnt baseline", {"shape": "learning"}, 0.6),
    "mapped": ("Mapped input", {"shape": "mapped"}, 0.6),
    "counts": ("Counts of 500 parts", {"shape": "counts"}, 0.6),
    "lots": ("Lots", {"shape": "lots"}, 0.6),
    "junk": ("1 % junk", {"shape": "junk"}, 0.5),
    "history": ("With the history on", {"more_config": "[history]\n"}, 0.7),
    "serials": ("Each with an `id` and a `part`", {"shape": "serials"}, None),
}


def ours(bench, workload):
    env = {"BENCHMARK_PER_MESSAGE": str(workload.per_message)}
    with Worker(bench.config(workload, bench.topic(workload)), env, REPORTING) as worker:
        return timed([worker], workload)


def timed(workers, workload):
    rate, _ = drain([each.process for each in workers], [each.log_path for each in workers], workload.events)
    check([sample for worker in workers for sample in worker.scrape()], workload)
    return rate


def check(metrics, workload):
    """Every event was applied once, and each exported machine has the counts that were sent."""

    def series(name):
        return [(each.labels.get("machine"), each.value) for each in metrics if each.name == f"monitor_{name}"]

    if workload.shape == "lots":
        # Each sample is longer than nearly any lot needs; only a machine's last lot can be short.
        lots = workload.frame().select(pl.struct("machine", "lot").n_unique()).item()
        right = sum(count for _, count in series("lots")) == lots
    else:
        sent = {row[0]: row[1:] for row in workload.truth.group_by("machine").sum().iter_rows()}
        parts, failed = Counter(), dict(series("defective_parts"))
        for machine, count in series("parts"):
            parts[machine] += count
        right = parts and all(sent[machine] == (failed.get(machine, 0), count) for machine, count in parts.items())
        right = right and sum(count for _, count in series("events_total")) == workload.events
    if not right:
        raise RuntimeError(f"the worker's metrics differ from what was sent for {workload}")


def in_turn(bench, runs, rounds):
    """Each run's rates, slowest first. Taking turns spreads the machine's moods over all of them."""
    rates = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            rates[name].append(rate := run())
            say(f"  {name}: {rate.per_second:,.0f} a second, {rate.per_cpu_second:,.0f} a CPU-second")
    return {name: sorted(each, key=lambda rate: rate.per_second) for name, each in rates.items()}


def median(rates):
    return rates[len(rates) // 2]


def cells(rate):
    speeds = [f"{round(speed, -2):,.0f}" for speed in (rate.per_second, rate.per_cpu_second)]
    return [f"{rate.events:,.0f}", f"{rate.wall:.1f}", f"{rate.cpu:.1f}", *speeds]


def peers(bench, only=()):
    workload = Workload(bench.events)
    runs = {"ours": lambda: ours(bench, workload)}
    runs |= {name: lambda name=name: PEERS[name].run(bench, workload) for name in only or PEERS}
    rates = in_turn(bench, runs, bench.rounds)
    rows = [
        [PEERS[name].title if name in PEERS else "line-monitor", *cells(median(each)), spread(each)]
        for name, each in rates.items()
    ]
    table("Beside the alternatives", ["One worker", *COLUMNS, "Slowest to fastest round"], rows)
    rate = {name: median(each) for name, each in rates.items()}
    if {"bytewax", "quix"} <= rate.keys():
        fastest = max(rate["bytewax"].per_second, rate["quix"].per_second)
        bench.at_least("Against the faster of Bytewax and Quix Streams", rate["ours"].per_second / fastest, 2)
    if "streams" in rate:
        ratio = rate["ours"].per_cpu_second / rate["streams"].per_cpu_second
        bench.at_least("Against Kafka Streams, for each CPU-second", ratio, 1)
        bench.at_least("Against Kafka Streams, by the clock", rate["ours"].per_second / rate["streams"].per_second, 2)
    if "faust" in rate:
        bench.at_least("Against a textbook Faust agent", rate["ours"].per_second / rate["faust"].per_second, 100)


def against(bench, title, workload, peer, target):
    """A table of the worker and one peer on the same topic."""
    runs = {"line-monitor": lambda: ours(bench, workload), peer.title: lambda: peer.run(bench, workload)}
    rates = {name: median(each) for name, each in in_turn(bench, runs, bench.rounds).items()}
    table(title, ["One worker", *COLUMNS], [[name, *cells(rate)] for name, rate in rates.items()])
    ratio = rates["line-monitor"].per_second / rates[peer.title].per_second
    bench.at_least(f"{title}, against {peer.title}", ratio, target)


def rich(bench):
    against(bench, "With `id`, `part` and two factors", Workload(bench.events, shape="rich"), PEERS["streams"], 1.5)


def spread(rates):
    return f"{round(rates[0].per_second, -2):,.0f} to {round(rates[-1].per_second, -2):,.0f}"


def shapes(bench, only=()):
    workloads = {"usual": Workload(bench.events)}
    workloads |= {name: Workload(bench.events, **SHAPES[name][1]) for name in only or SHAPES}
    for workload in workloads.values():
        bench.topic(workload)
    rates = in_turn(bench, {name: lambda each=each: ours(bench, each) for name, each in workloads.items()}, 1)
    (usual,) = rates.pop("usual")
    rows = [["Pass/fail, 1,000 machines", *cells(usual)]]
    for name, (rate,) in rates.items():
        title, _, target = SHAPES[name]
        rows.append([title, *cells(rate)])
        if target:
            bench.at_least(f"{title}, against the usual input", rate.per_second / usual.per_second, target)
    table("Other input", ["Input", *COLUMNS], rows)


def team(bench, size):
    """The workers settle their shares first, and stand frozen while the backlog is written."""
    workload, topic = Workload(bench.events), bench.broker.create_topic(partitions=PARTITIONS)
    config = bench.config(workload, topic, session_timeout=120)
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(config, command=REPORTING)) for _ in range(size)]

        def settled():
            shards = workers[0].metric("monitor_shards")
            return all(each.healthy() and each.metric("monitor_shards_owned") == shards / size for each in workers)

        workers[0].wait_until(settled, "an even share of the shards")
        for worker in workers:
            worker.freeze()
        bench.fill(topic, workload)
        for worker in workers:
            worker.thaw()
        return timed(workers, workload)


def workers(bench):
    rates = in_turn(bench, {size: lambda size=size: team(bench, size) for size in (1, 2)}, 1)
    table("A second worker", ["Workers", *COLUMNS], [[size, *cells(rate)] for size, (rate,) in rates.items()])
