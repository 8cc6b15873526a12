"""The alternatives: each in its own environment, and each checked by what it stored durably."""

import os
import pickle
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from benchmarks.throughput.contenders import job
from benchmarks.throughput.drain import PATIENCE, drain
from tests.support.kafka import fresh
from tests.support.maven import KAFKA_VERSION, classpath
from tests.support.needs import CACHE

CONTENDERS = Path(__file__).parent / "contenders"
SLOW_PEER_SECONDS = 6
BYTEWAX = ("bytewax[kafka]==0.21.1",)
QUIX = ("quixstreams==3.28.1",)
FAUST = ("faust-streaming[cython,orjson]==0.15.3", "aiokafka==0.14.0", "uvloop")


@cache
def python_with(requirements):
    folder = CACHE / "peers" / requirements[0].replace("==", "-").replace("[", "-").replace("]", "")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *requirements, "msgspec"], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "python"


def python(requirements, script, *arguments):
    return lambda: [python_with(requirements), CONTENDERS / script, *arguments]


def java():
    return ["java", "-Xmx2g", "-XX:+UseParallelGC", "-cp", classpath("kafka-streams"), CONTENDERS / "Streams.java"]


def changelog(decode):
    def stored(broker, name, folder):
        topics = [each for each in broker.admin.list_topics().topics if name in each and "changelog" in each]
        (topic,) = [each for each in topics if not each.startswith("warm-")]
        return {machine_in(message.key()): decode(message.value()) for message in broker.read(topic)}

    return stored


def machine_in(key):
    """Faust quotes the key, and Quix adds the state's name to it."""
    return key.decode().strip('"').split("|")[0]


def bytewax_snapshots(broker, name, folder):
    with closing(sqlite3.connect(folder / "part-0.sqlite3")) as store:
        query = "SELECT state_key, ser_change FROM snaps WHERE step_id LIKE 'peer.judge%' ORDER BY snap_epoch"
        states = {key: pickle.loads(change) for key, change in store.execute(query)}
    by_partition = [state for state in states.values() if isinstance(state, dict)]
    return {machine: state for each in by_partition for machine, state in each.items()} or states


@dataclass(frozen=True)
class Peer:
    title: str
    command: Callable
    stored: Callable | None  # reads back each machine's durable state
    ends_itself: bool = False  # and stores its state only then

    def run(self, bench, workload):
        name, topic = fresh("peer"), bench.topic(workload)
        (folder := bench.folder / name).mkdir()
        given = {"BOOTSTRAP": bench.broker.bootstrap, "TOPIC": topic, "NAME": name, "EVENTS": str(workload.events)}
        env = os.environ | {f"BENCHMARK_{key}": value for key, value in given.items()}
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(self.command(), cwd=folder, env=env, stdout=log, stderr=log)
        try:
            longest = PATIENCE if self.ends_itself else SLOW_PEER_SECONDS
            rate, done = drain([process], [folder / "log"], workload.events, longest)
            if not self.ends_itself:
                process.terminate()
            process.wait(PATIENCE)
        finally:
            process.kill()
        if self.stored:
            check(self.stored(bench.broker, name, folder), workload, done)
        return rate


def check(states, workload, claimed):
    """Each stored CUSUM must be right for the events it has counted, and the counts must cover what was timed."""
    stored = pl.DataFrame({"machine": list(states), "state": list(states.values())})
    # A CUSUM is its running sum less that sum's lowest point so far.
    walk = pl.when(pl.col("failed") > 0).then(job.FAILURE_WEIGHT).otherwise(-1).cast(pl.Int64).cum_sum()
    state = pl.int_range(1, pl.len() + 1) * job.ONE_EVENT + walk - walk.cum_min().clip(upper_bound=0)
    right = workload.truth.select("machine", state=state.over("machine"))
    wrong = len(stored) - len(right.join(stored, on=["machine", "state"], how="semi"))
    counted = sum(state // job.ONE_EVENT for state in states.values())
    if wrong or counted < claimed:
        raise RuntimeError(f"{wrong} machines are wrong, and {counted:,} of {claimed:,.0f} events were stored")


PEERS = {
    "bytewax": Peer("Bytewax 0.21.1", python(BYTEWAX, "bytewax_flow.py"), bytewax_snapshots, ends_itself=True),
    "quix": Peer("Quix Streams 3.28.1", python(QUIX, "quix_app.py"), changelog(int)),
    "streams": Peer(f"Kafka Streams {KAFKA_VERSION}, warmed", java, changelog(int.from_bytes)),
    "faust": Peer("Textbook Faust agent", python(FAUST, "faust_agent.py"), changelog(int)),
    "batches": Peer(
        "Ceiling: Bytewax with a hand-written batch source",
        python(BYTEWAX, "bytewax_flow.py", "ceiling"),
        bytewax_snapshots,
        ends_itself=True,
    ),
    "parse": Peer("Ceiling: confluent-kafka, parsing only", python(BYTEWAX, "parse_only.py"), None),
}
