"""A whole monitor with no Kafka installed: librdkafka's in-process broker, and the real worker and console.

That broker keeps a few megabytes a partition, in memory. It is right for a demo, and for nothing that must last.
"""

import json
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

[history]
path = {history}

[console]
bind = "127.0.0.1:{console_port}"

"""


class DemoError(Exception):
    """The demo cannot go on. The message is fit to show to the user."""


@dataclass(frozen=True)
class Child:
    """A `monitor` command that runs beside the demo."""

    name: str
    process: subprocess.Popen
    log_path: Path

    @property
    def last_output(self) -> str:
        return self.log_path.read_text(errors="replace")[-2000:]

    def check(self) -> None:
        if self.process.poll() is not None:
            raise DemoError(f"the {self.name} ended with status {self.process.returncode}:\n{self.last_output}")


@dataclass(frozen=True)
class Embedded:
    config: Config
    config_path: Path
    worker: Child
    console: Child

    @property
    def console_url(self) -> str:
        return f"http://{self.config.console.bind}"

    def check(self) -> None:
        """Raises if the worker or the console has ended."""
        self.worker.check()
        self.console.check()


@contextmanager
def embedded_monitor(port: int = 0) -> Iterator[Embedded]:
    """Port 0 is any free one."""
    # MONITOR_BOOTSTRAP and its like would send the simulated plant to the user's real broker.
    for name in [name for name in os.environ if name.startswith("MONITOR_")]:
        del os.environ[name]
    host = Producer({"test.mock.num.brokers": 1, "logger": log})
    with host, tempfile.TemporaryDirectory(prefix="monitor-demo-") as folder:
        (broker,) = host.list_topics(timeout=PATIENCE).brokers.values()
        config_path = Path(folder, "demo.toml")
        settings = SETTINGS.format(
            bootstrap=f"{broker.host}:{broker.port}",
            port=_free_port(port),
            console_port=_free_port(0),
            history=json.dumps(str(Path(folder, "history")), ensure_ascii=False),
        )
        config_path.write_text(settings + PROFILES, encoding="utf-8")
        config = load(config_path)
        for topic in (*config.kafka.topics, *config.kafka.own_topics):
            host.list_topics(topic, timeout=PATIENCE)  # a producer's question is the only way to create one here
        with _child("worker", "run", config_path) as worker, _child("console", "console", config_path) as console:
            yield Embedded(config, config_path, worker, console)


def _free_port(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        raise DemoError(f"cannot listen on port {port}: choose another --port ({error.strerror})") from None


@contextmanager
def _child(name: str, command: str, config_path: Path) -> Iterator[Child]:
    arguments = [sys.executable, "-m", "monitor.demo.tethered", command, "--config", str(config_path)]
    env, log_path = {**os.environ, "MONITOR_EMBEDDED_BROKER": "1"}, config_path.with_name(f"{name}.log")
    with log_path.open("w") as output:
        process = subprocess.Popen(
            arguments, cwd=log_path.parent, env=env, stdin=subprocess.PIPE, stdout=output, stderr=output
        )
    try:
        yield Child(name, process, log_path)
    finally:
        process.kill()  # its state ends with the broker, so there is nothing to save
        process.communicate()
