"""A plant, its workers and a tap on one cluster, and the bookkeeping around each fault."""

import random
import re
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from confluent_kafka import ConsumerGroupTopicPartitions

from monitor import config
from tests.faults.checker import check, newest_snapshots
from tests.faults.tap import Tap
from tests.faults.workload import PARTITIONS, PROFILE, Workload
from tests.support.kafka import fresh
from tests.support.needs import wait_for
from tests.support.worker import Worker, fetch, write_config

LAUNCHER = [sys.executable, str(Path(__file__).with_name("launcher.py"))]
SESSION = 3  # seconds
BROKER = {"log.cleaner.backoff.ms": 200}
VERDICT = re.compile(r'^monitor_verdict\{.*machine="([^"]*)".*verdict="([^"]*)"', re.MULTILINE)
OWNED = re.compile(r"^monitor_shards_owned (\S+)", re.MULTILINE)


class Rig:
    def __init__(self, cluster, folder, seed, rate, env=None):
        self.cluster, self.folder, self.env = cluster, folder, env or {}
        self.random = random.Random(seed)
        self.name = fresh("plant")
        self.topic = cluster.create_topic(f"{self.name}-in-main", PARTITIONS)
        keys = {"topics": [f"^{self.name}-in-"], "group": self.name, "session_timeout": SESSION, "snapshot_every": 1}
        self.path = write_config(folder / "monitor.toml", PROFILE + "[history]\n", bootstrap=cluster.bootstrap, **keys)
        self.config = config.load(self.path)
        self.kafka = self.config.kafka
        self.workload, self.tap = Workload(cluster, self.topic, seed, rate), Tap(self.kafka, folder)
        self.workers = []
        self.faults, self.pauses = Counter(), defaultdict(list)
        self._struck = None

    def __enter__(self):
        try:
            self.workload.start()
            self.add().wait_healthy()
            self.tap.start()
            self.settle()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.workload.close()
        self.tap.stop()

    def add(self, order=None):
        """Start a worker, perhaps with a fault waiting for it."""
        file = self.folder / f"{fresh('fault')}.order"
        if order:
            file.write_text(order)
        worker = Worker(self.path, {**self.env, "FAULT_FILE": str(file)}, LAUNCHER)
        worker.order = file
        self.workers.append(worker)
        return worker

    def pick(self):
        return self.random.choice(self.workers)

    def set_off(self, order):
        """Have a fault go off at a step of some worker, and return that worker."""
        worker = self.pick()
        hit, scratch = worker.order.with_suffix(".hit"), worker.order.with_suffix(".new")
        hit.unlink(missing_ok=True)
        scratch.write_text(order)
        scratch.replace(worker.order)
        self.wait(hit.exists, order, spare=worker)
        self.strike()
        return worker

    def remove(self, worker, status):
        """See that a worker has ended as it should."""
        assert worker.process.wait(180) == status, worker.log[-3000:]
        self.workers.remove(worker)

    def strike(self, since=None):
        """Note that a fault has landed. Its pause lasts until every shard decides on an event written from now on."""
        self._struck = since or time.monotonic(), self.workload.count

    def wait(self, condition, what, spare=None):
        """No worker may end meanwhile, and nothing may hang."""

        def watched():
            for worker in self.workers:
                assert worker.running or worker is spare, f"a worker ended by itself:\n{worker.log[-3000:]}"
            return condition()

        try:
            return wait_for(watched, what, timeout=180)
        except TimeoutError as error:
            raise TimeoutError("\n\n".join([str(error), *(each.log[-2500:] for each in self.workers)])) from None

    def flow(self):
        """Wait until every shard has decided on an event that is written from now on."""
        number = self.workload.count
        self.wait(lambda: self.tap.flowing_since(number), "decisions on every shard")

    def settle(self):
        self.wait(lambda: all(worker.healthy() for worker in self.workers), "healthy workers")
        self.flow()
        self.wait(self._exported_once, "each shard and the standing verdict in the metrics of just one worker")

    def run(self, fault):
        """It lands mid-stream: every shard has just decided on new events, and does so again afterwards."""
        self.strike()
        timed_as = fault(self)
        when, number = self._struck
        self.settle()
        self.faults[fault.__name__] += 1
        if timed_as:
            self.pauses[timed_as].append(self.tap.flowing_since(number) - when)

    def finish(self):
        """Stop writing, let the workers finish, and check everything."""
        self.workload.stop()
        self.workload.flush()
        inputs = list(filter(self.kafka.is_input, self.cluster.admin.list_topics(timeout=30).topics))
        self.wait(lambda: self.committed(inputs), "the input to be routed")
        self.wait(self._saved, "snapshots of the whole log")
        self.wait(self._exported_once, "settled metrics")
        exported = [pair for page in self._pages() for pair in VERDICT.findall(page)]
        for worker in list(self.workers):
            worker.process.terminate()
            self.remove(worker, 0)
        self.wait(lambda: self.tap.copied == self.cluster.end_offsets(self.kafka.packets), "the tap")
        self.wait(lambda: len(self.tap.decisions) == sum(self.cluster.end_offsets(self.kafka.decisions)), "the tap")
        return check(self.cluster, self.config, self.workload, self.tap, exported)

    def committed(self, topics):
        asked = self.cluster.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(self.name)])
        offsets = {(each.topic, each.partition): each.offset for each in asked[self.name].result().topic_partitions}
        return all(offsets.get((t, n)) == end for t in topics for n, end in enumerate(self.cluster.end_offsets(t)))

    def _saved(self):
        newest = newest_snapshots(self.cluster.read(self.kafka.snapshots))
        ends = self.cluster.end_offsets(self.kafka.packets)
        return {key.shard: key.offset for key in newest} == dict(enumerate(ends))

    def _pages(self):
        return [fetch(f"{worker.url}/metrics") or "" for worker in self.workers]

    def _exported_once(self):
        pages = self._pages()
        verdicts = [pair for page in pages for pair in VERDICT.findall(page)]
        owned = sum(float(count) for page in pages for count in OWNED.findall(page))
        once = len(verdicts) == len(dict(verdicts))
        return owned == self.kafka.shards and once and ("standing", "broken") in verdicts


def survive(cluster, folder, schedule, **options):
    """The findings of a short run."""
    with Rig(cluster, folder, seed=1, rate=5000, **options) as rig:
        for fault in schedule:
            rig.run(fault)
        return rig.finish()
