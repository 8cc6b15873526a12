"""A whole monitor with no Kafka installed: librdkafka's in-process broker, and the real worker as a child process.

That broker keeps a few megabytes a partition, in memory. It is right for a demo, and for nothing that must last.
"""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Producer

from monitor.broker.clients import PATIENCE, log
from monitor.config import Config, load
from monitor.demo.plant import PROFILES

SETTINGS = """[kafka]
bootstrap = "{bootstrap}"
shards = 4             # the embedded broker gives every topic four partitions
session_timeout = 6    # and makes every rebalance last this long

[http]
bind = "127.0.0.1:{port}"

"""


class DemoError(Exception):
    """The demo cannot go on. The message is fit to show to the user."""


@dataclass(frozen=True)
class Embedded:
    config: Config
    config_path: Path
    worker: subprocess.Popen
    log_path: Path

    def check(self) -> None:
        if self.worker.poll() is not None:
            output = self.log_path.read_text(errors="replace")[-2000:]
            raise DemoError(f"the worker ended with status {self.worker.returncode}:\n{output}")


@contextmanager
def embedded_monitor(port: int = 0) -> Iterator[Embedded]:
    """Port 0 is any free one."""
    # MONITOR_BOOTSTRAP and its like would send the simulated plant to the user's real broker.
    for name in [name for name in os.environ if name.startswith("MONITOR_")]:
        del os.environ[name]
    host = Producer({"test.mock.num.brokers": 1, "logger": log})
    with host, tempfile.TemporaryDirectory(prefix="monitor-demo-") as folder:
        (broker,) = host.list_topics(timeout=PATIENCE).brokers.values()
        config_path, log_path = Path(folder, "demo.toml"), Path(folder, "worker.log")
        settings = SETTINGS.format(bootstrap=f"{broker.host}:{broker.port}", port=_free_port(port))
        config_path.write_text(settings + PROFILES, encoding="utf-8")
        config = load(config_path)
        for topic in (*config.kafka.topics, *config.kafka.own_topics):
            host.list_topics(topic, timeout=PATIENCE)  # a producer's question is the only way to create one here
        worker = _start_worker(config_path, log_path)
        try:
            yield Embedded(config, config_path, worker, log_path)
        finally:
            worker.kill()  # its state ends with the broker, so there is nothing to save
            worker.communicate()


def _free_port(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        raise DemoError(f"cannot listen on port {port}: choose another --port ({error.strerror})") from None


def _start_worker(config_path: Path, log_path: Path) -> subprocess.Popen:
    command = [sys.executable, "-m", "monitor.demo.tethered", "run", "--config", str(config_path)]
    env = {**os.environ, "MONITOR_EMBEDDED_BROKER": "1"}
    with log_path.open("w") as output:
        return subprocess.Popen(
            command, cwd=log_path.parent, env=env, stdin=subprocess.PIPE, stdout=output, stderr=output
        )
