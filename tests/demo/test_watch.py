"""An empty list of decisions must not look like calm when the board cannot read them."""

import signal
import subprocess

import pytest

from tests.support.worker import MONITOR, monitor
from tests.worker.site import Site, part

pytestmark = pytest.mark.slow

WARNING = "new decisions may be missing"


def test_watch_says_when_it_loses_the_decisions_and_catches_up_afterwards(private_broker, tmp_path, start_worker):
    broker, output = private_broker(), tmp_path / "output"
    site, (node,) = Site(broker, tmp_path, start_worker), broker.nodes
    worker = site.start()
    troubles = {
        "killed": (broker.kill, broker.start),
        "frozen": (lambda: node.process.send_signal(signal.SIGSTOP), lambda: node.process.send_signal(signal.SIGCONT)),
    }

    def warns():
        """Whether the latest summary does, once there is one."""
        _, summary, below = output.read_text().rpartition(" invalid\n")
        return WARNING in below if summary else None

    def decides_on(machine):
        site.produce([(machine, part(machine, "fail"))] * 20)
        worker.wait_until(lambda: f"resurrection {machine}" in output.read_text() and warns() is False, machine)

    command = [*MONITOR, "watch", "--config", site.config(), "--url", worker.url]
    with output.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as watch:
        try:
            decides_on("first")
            for name, (begin, end) in troubles.items():
                begin()
                worker.wait_until(warns, f"a warning when {name}")
                end()
                decides_on(name)
        finally:
            watch.terminate()
    assert watch.returncode == 0, output.read_text()
    done = monitor("watch", "--config", site.config(), "--url", worker.url, "--seconds", 0)
    assert done.returncode == 0 and "resurrection frozen" in done.stdout and WARNING not in done.stdout
