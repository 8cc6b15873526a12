"""What the parts of one run share: the broker, its topics, and the tables that they print."""

import sys
from contextlib import ExitStack
from functools import cached_property

from tests.support.kafka import Cluster, fresh
from tests.support.worker import write_config

PARTITIONS = 4


class Bench(ExitStack):
    def __init__(self, folder, events, rounds):
        super().__init__()
        self.folder, self.events, self.rounds = folder, events, rounds
        self.topics, self.targets = {}, []

    @cached_property
    def broker(self):
        return self.enter_context(Cluster(self.folder / "kafka", jvm=("-Xmx1g",)))

    def topic(self, workload):
        """A topic that holds the workload, filled once a run."""
        if workload not in self.topics:
            self.topics[workload] = self.broker.create_topic(partitions=PARTITIONS)
            self.fill(self.topics[workload], workload)
        return self.topics[workload]

    def fill(self, topic, workload):
        self.broker.produce(topic, workload.messages(), **{"compression.type": "none", "linger.ms": 20})

    def config(self, workload, topic, **kafka):
        """A new monitor's configuration: the defaults, but for where Kafka is and the profile."""
        group = fresh("monitor")
        where = {"bootstrap": self.broker.bootstrap, "topics": [topic], "group": group}
        return write_config(self.folder / f"{group}.toml", workload.config, **where, **kafka)

    def at_least(self, measure, value, target, unit="x"):
        self._target(measure, value, f"at least {target:g}{unit}", unit, value >= target)

    def under(self, measure, value, target, unit):
        self._target(measure, value, f"under {target:g}{unit}", unit, value < target)

    def _target(self, measure, value, target, unit, met):
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        self.targets.append([measure, target, shown + unit, "yes" if met else "no"])


def say(text):
    print(text, file=sys.stderr, flush=True)


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print(f"### {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)
