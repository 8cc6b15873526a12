"""One group of workers with its input topic, on a broker that other tests use too."""

import json
import random

from monitor.pipeline.snapshots import ChunkKey
from tests.support.kafka import fresh
from tests.support.worker import PROFILE, monitor, write_config


def part(machine, result="pass", **more):
    return json.dumps({"machine": machine, "result": result, **more})


def shift(size=6000, machines=12):
    """Events of which a third of the machines go bad, or break, half way."""
    pick, events = random.Random(3), []
    for n in range(size):
        number = pick.randrange(machines)
        rate = {0: 0.3, 1: 1}.get(number % 6, 0.01) if n > size / 2 else 0.01
        result, time = "fail" if pick.random() < rate else "pass", f"2027-01-01T08:00:00.{n:06}Z"
        events.append((f"press-{number}", part(f"press-{number}", result, time=time)))
    return events


class Site:
    def __init__(self, broker, folder, start_worker):
        self.broker, self.folder, self.launch = broker, folder, start_worker
        self.group, self.topic = fresh("group"), broker.create_topic()

    def config(self, rest=PROFILE, **kafka):
        usual = {"bootstrap": self.broker.bootstrap, "topics": [self.topic], "group": self.group, "session_timeout": 10}
        return write_config(self.folder / f"{fresh('monitor')}.toml", rest, **(usual | kafka))

    def start(self, rest=PROFILE, **kafka):
        return self.launch(self.config(rest, **kafka)).wait_healthy()

    def produce(self, messages, **settings):
        self.broker.produce(self.topic, messages, **settings)

    def read(self, name):
        return [json.loads(message.value()) for message in self.broker.read(f"{self.group}.{name}")]

    def snapshots(self):
        """The keys in the table."""
        table = {message.key(): message.value() for message in self.broker.read(f"{self.group}.snapshots")}
        return [ChunkKey.decode(key) for key, value in table.items() if value]

    def replay(self, values, *options):
        path = self.folder / "events.jsonl"
        path.write_text("\n".join(values))
        done = monitor("replay", path, "--config", self.config(), *options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]


def series(worker, name):
    """One value for each machine."""
    return {each.labels["machine"]: each.value for each in worker.scrape() if each.name == f"monitor_{name}"}


def verdicts(worker):
    return {
        each.labels["machine"]: each.labels["verdict"] for each in worker.scrape() if each.name == "monitor_verdict"
    }


def by_machine(decisions):
    """Without the fields that say how the events arrived, which a file cannot have."""
    decisions = [each | {"received": None, "backfill": None} for each in decisions]
    return sorted(decisions, key=lambda decision: decision["machine"])
