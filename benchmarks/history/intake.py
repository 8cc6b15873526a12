"""The follower on a real broker: a backlog, and then single decisions."""

import statistics
import threading
import time
from pathlib import Path

import msgspec

from benchmarks.history import plant
from benchmarks.history.memory import peak_megabytes
from monitor import config
from monitor.broker import clients
from monitor.history.follower import Follower
from tests.support.kafka import Cluster
from tests.support.needs import wait_for


def fill(cluster: Cluster, events: int) -> bytes:
    """Write the backlog, and return one of its decisions."""
    kafka = cluster.kafka
    for topic in (kafka.history, kafka.decisions):
        cluster.create_topic(topic, plant.SHARDS)
    for shard in range(plant.SHARDS):
        records, decisions = plant.judged(shard, list(plant.batches(shard, events // plant.SHARDS)))
        cluster.produce(kafka.history, [{"value": record, "partition": shard} for record in records])
        cluster.produce(kafka.decisions, [{"value": decision, "partition": shard} for decision in decisions])
    return decisions[0]


def follow(bootstrap: str, folder: Path, events: int, decision: bytes) -> None:
    """Run it in a process of its own, for its memory's sake."""
    settings = config.convert({"kafka": {"bootstrap": bootstrap}, "history": {"path": str(folder)}})
    follower = Follower(settings)
    thread = threading.Thread(target=follower.run)
    began, cpu = time.perf_counter(), time.process_time()
    thread.start()
    try:
        wait_for(lambda: follower.health().caught_up, "the backlog", timeout=600, every=0.05)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
        print(f"taken in: {events / seconds:,.0f} events a second, {events / cpu:,.0f} a second of CPU")
        delays = _delays(settings, follower, msgspec.json.decode(decision))
        print(f"a new decision can be queried after {statistics.median(delays):.2f} s, at most {max(delays):.2f} s")
        stored = follower.history.collect(lambda rows: rows.select("number").count()).item()
        assert stored == events, f"{stored:,} of {events:,} events are stored"
    finally:
        follower.stop()
        thread.join()
    print(f"the follower's peak memory: {peak_megabytes():,.0f} MB")


def _delays(settings: config.Config, follower: Follower, decision: dict) -> list[float]:
    producer, delays = clients.producer(settings.kafka), []
    for number in range(20):
        id, began = f"new-{number}", time.perf_counter()
        producer.produce(settings.kafka.decisions, msgspec.json.encode(decision | {"id": id}))
        producer.flush()
        wait_for(lambda id=id: follower.history.decisions(limit=1)[0]["id"] == id, "a decision", every=0.02)
        delays.append(time.perf_counter() - began)
    producer.close()
    return delays
