"""A client that outlives its command can be in a TLS handshake while OpenSSL unloads, which crashes the process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.kafka import fresh
from tests.support.worker import write_config

pytestmark = pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="threads are counted through /proc")

# With the collector off, a client that only a reference cycle holds is still there at the end.
WITH_THREADS = """
import atexit, contextlib, gc, json, os, pathlib
from monitor.cli import main

PF_EXITING = 4  # a thread that has been joined stays in /proc a moment longer, with this flag

def threads():
    for task in os.listdir("/proc/self/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = pathlib.Path(f"/proc/self/task/{task}/stat").read_text().partition("(")[2].rpartition(")")
            if not int(rest.split()[6]) & PF_EXITING:
                yield name

gc.disable()
atexit.register(lambda: print(json.dumps(list(threads()))))
main()
"""
COMMANDS = {
    "reset": ["reset", "press-1", "--wait", "0.2"],
    "send": ["send", "events.jsonl"],
    "simulate": ["simulate", "--seconds", "1"],
    "watch": ["watch", "--seconds", "1", "--url", "http://127.0.0.1:0"],
}


def ending(folder, *arguments):
    """The exit status, and librdkafka's threads that were still running."""
    command = [sys.executable, "-c", WITH_THREADS, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    threads = json.loads(done.stdout.splitlines()[-1])
    assert threads
    return done.returncode, [name for name in threads if name.startswith("rdk:")]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("trouble", ["no certificate", "no ACL", "only Describe", "none"])
def test_no_client_outlives_its_command(secured_broker, tmp_path, command, trouble):
    broker, group = secured_broker, fresh("monitor")
    topics = [broker.create_topic(), broker.create_topic(f"{group}.decisions")]
    if trouble == "no certificate":
        access = broker.access("TLS") | {"bootstrap": f"127.0.0.1:{broker.ports['MUTUAL']}"}
    elif trouble == "none":
        access = broker.access("MUTUAL")
    else:
        access = broker.access(user=broker.add_user(fresh("user")))
    if trouble == "only Describe":
        broker.allow(access["username"], [("Describe", "topic", topic) for topic in topics])
    config = write_config(tmp_path / "monitor.toml", topics=topics[:1], group=group, **access)
    (tmp_path / "events.jsonl").write_text('{"machine": "press-1", "result": "pass"}\n')
    succeeds = trouble == "none" and command != "watch"  # which finds no worker
    assert ending(tmp_path, *COMMANDS[command], "--config", config) == (0 if succeeds else 1, [])


def test_nor_does_the_embedded_broker(tmp_path):
    assert ending(tmp_path, "demo", "--seconds", "0") == (0, [])
