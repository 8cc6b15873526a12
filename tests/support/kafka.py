"""Real Apache Kafka on loopback, which a test can stop, kill and restart. Topics are never created by themselves."""

import base64
import os
import signal
import subprocess
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from confluent_kafka import KafkaException, TopicPartition

from monitor.broker import clients
from monitor.broker.errors import Unreachable
from monitor.broker.settings import Kafka
from tests.support.maven import classpath
from tests.support.needs import free_port, wait_for

# The quick compiler and the serial collector start soonest, and leave the cores to the code under test.
LIGHT_JVM = ("-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

# A developer's MONITOR_BOOTSTRAP would point the tests at a broker that is not theirs.
for name in [name for name in os.environ if name.startswith("MONITOR_")]:
    del os.environ[name]


def fresh(prefix="test"):
    """A name that no other test uses."""
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


class Node:
    """One process that is both broker and controller."""

    def __init__(self, number, folder, jvm):
        self.id, self.folder, self.process = number, folder, None
        self.port, self.controller_port = free_port(), free_port()
        self.java = ["java", *jvm, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classpath("kafka_2.13")]

    def format(self, cluster_id, settings):
        self.folder.mkdir(parents=True)
        (self.folder / "server.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "--config=server.properties"]
        done = subprocess.run([*self.java, *tool], cwd=self.folder, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        """Returns at once; `Cluster.start` also waits."""
        if not self.running:
            with (self.folder / "server.log").open("a") as log:
                command = [*self.java, "kafka.Kafka", "server.properties"]
                self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def stop(self, how=signal.SIGTERM):
        if self.running:
            self.process.send_signal(how)
            self.process.wait(120)

    def kill(self):
        self.stop(signal.SIGKILL)


class Cluster:
    """Use it in a `with`, which starts it and kills it. `settings` are added to each node's server.properties."""

    def __init__(self, folder, nodes=1, settings=None, jvm=LIGHT_JVM):
        self.nodes = [Node(n, Path(folder) / f"node-{n}", jvm) for n in range(1, nodes + 1)]
        self.bootstrap = ",".join(f"127.0.0.1:{node.port}" for node in self.nodes)
        self.kafka, self._clients = Kafka(bootstrap=self.bootstrap), ExitStack()
        cluster_id = base64.urlsafe_b64encode(b"0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        for node in self.nodes:
            node.format(cluster_id, {**self.server_settings(node), **(settings or {})})

    def listeners(self, node):
        """Name to (protocol, port)."""
        return {"PLAINTEXT": ("PLAINTEXT", node.port), "CONTROLLER": ("PLAINTEXT", node.controller_port)}

    def server_settings(self, node):
        listeners, copies = self.listeners(node), min(3, len(self.nodes))
        return {
            "process.roles": "broker,controller",
            "node.id": node.id,
            "controller.quorum.voters": ",".join(f"{n.id}@127.0.0.1:{n.controller_port}" for n in self.nodes),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, (_, port) in listeners.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, (kind, _) in listeners.items()),
            "log.dirs": node.folder / "data",
            "auto.create.topics.enable": "false",
            "min.insync.replicas": min(2, copies),
            "offsets.topic.replication.factor": copies,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": copies,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 5000,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
        }

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._clients.close()

    def start(self):
        """Start every node that is not running, and wait until all of them serve."""
        for node in self.nodes:
            node.start()
        wait_for(self._serving, "Kafka to start", timeout=180)
        self._clients.close()
        self.admin = self._clients.enter_context(clients.connect(self.kafka, 120))

    def _serving(self):
        for node in self.nodes:
            assert node.running, (node.folder / "server.log").read_text()[-4000:]
        with suppress(Unreachable), ExitStack() as stack:
            views = [stack.enter_context(clients.connect(Kafka(bootstrap=each), 1)) for each in self.kafka.servers]
            return all(len(clients.metadata(self.kafka, view).brokers) == len(self.nodes) for view in views)

    def stop(self):
        for node in self.nodes:
            node.stop()

    def kill(self):
        for node in self.nodes:
            node.kill()

    def leader(self, topic, partition=0):
        return self.nodes[self.admin.list_topics(topic, timeout=30).topics[topic].partitions[partition].leader - 1]

    def create_topic(self, name=None, partitions=4, config=None):
        name = name or fresh("inspections")
        clients.create_topic(self.kafka, self.admin, name, partitions, config)
        self.end_offsets(name)  # waits until each leader really serves its partition
        return name

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        wait_for(lambda: not clients.partition_count(self.kafka, self.admin, name), f"{name} to go")

    def produce(self, topic, messages, **settings):
        """Each message is a value, a (key, value) pair, or a dict of arguments to `Producer.produce`.

        `settings` are librdkafka's, whose own partitioner is the default here.
        """
        failures = []
        reports = {"on_delivery": lambda error, _: failures.append(error), "delivery.report.only.error": True}
        producer = clients.producer(self.kafka, **{"partitioner": "consistent_random", **reports, **settings})
        for count, message in enumerate(messages, 1):
            if isinstance(message, dict):
                producer.produce(topic, **message)
            else:
                key, value = message if isinstance(message, tuple) else (None, message)
                producer.produce(topic, value, key)
            if count % 50_000 == 0:
                producer.flush(120)
        assert producer.flush(120) == 0 and not failures, failures[:1]
        producer.close()

    def end_offsets(self, topic):
        """By partition."""
        consumer = clients.reader(self.kafka)

        def ends():
            partitions = range(clients.partition_count(self.kafka, self.admin, topic))
            with suppress(KafkaException):  # a new leader is named a moment before it is ready
                return [consumer.get_watermark_offsets(TopicPartition(topic, n), 30)[1] for n in partitions]

        try:
            return wait_for(ends, f"the leaders of {topic}")
        finally:
            consumer.close()

    def read(self, topic):
        """Every committed message that is in the topic now, in order within each partition."""
        messages, unread = [], set(range(clients.partition_count(self.kafka, self.admin, topic)))
        consumer = clients.reader(self.kafka, **{"enable.partition.eof": True, "fetch.wait.max.ms": 10})
        consumer.assign([TopicPartition(topic, n, -2) for n in unread])

        def finished():
            for message in consumer.consume(100_000, 0.05):
                if not message.error():
                    messages.append(message)
                elif message.error().code() == message.error()._PARTITION_EOF:
                    unread.discard(message.partition())
            return not unread

        try:
            wait_for(finished, f"the end of {topic}", every=0)
        finally:
            consumer.close()
        return messages
