"""The `monitor` command as a process: configurations, one-off commands and workers."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.needs import free_port, wait_for

MONITOR = [sys.executable, "-m", "monitor"]
PROFILE = '[[profile]]\nname = "all"\ngood = 0.01\nbad = 0.03\n'


def write_config(path, rest=PROFILE, **kafka):
    """Keywords are the keys of [kafka]; `rest` is TOML for the other tables."""
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in kafka.items())
    Path(path).write_text(f"[kafka]\n{keys}\n{rest}")
    return Path(path)


def monitor(*arguments, env=None, timeout=180, **options):
    """Run one command to its end."""
    command, env = [*MONITOR, *map(str, arguments)], {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=timeout, **options)


def fetch(url, any_status=False):
    """The body of a successful answer, else None."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as answer:
            return answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.read().decode() if any_status else None
    except (OSError, HTTPException):  # the second, if the server dies amid its answer
        return None


class Worker:
    """`monitor run`, started at once on a port of its own. `command` stands in for `python -m monitor`.

    With `arguments` in place of --config, `config` only says which folder gets the log.
    """

    def __init__(self, config, env=None, command=MONITOR, arguments=None):
        port = free_port()
        self.url, self.log_path = f"http://127.0.0.1:{port}", Path(config).with_name(f"worker-{port}.log")
        env = {**os.environ, "MONITOR_HTTP_BIND": f"127.0.0.1:{port}", **(env or {})}
        with self.log_path.open("w") as log:
            arguments = arguments or ("--config", config)
            self.process = subprocess.Popen([*command, "run", *arguments], stdout=log, stderr=log, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def wait_until(self, condition, what="the worker", timeout=180, every=0.1):
        """Like `wait_for`, but it gives up when the worker dies, and shows the log."""

        def check():
            value = condition()
            assert value or self.running, f"the worker ended with {self.process.returncode}:\n{self.log[-4000:]}"
            return value

        try:
            return wait_for(check, what, timeout, every)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log[-4000:]}") from None

    def healthy(self):
        return fetch(f"{self.url}/health") is not None

    def status(self):
        """The word in /health, whatever the HTTP code."""
        return json.loads(fetch(f"{self.url}/health", any_status=True) or "{}").get("status")

    def wait_healthy(self, timeout=180):
        self.wait_until(self.healthy, "a healthy worker", timeout)
        return self

    def scrape(self):
        """Every sample (.name, .labels, .value); none if the worker does not answer."""
        families = text_string_to_metric_families(fetch(f"{self.url}/metrics") or "")
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the samples with that name and those labels."""
        return sum(each.value for each in self.scrape() if each.name == name and labels.items() <= each.labels.items())

    def wait_events(self, count, timeout=180):
        self.wait_until(lambda: self.metric("monitor_events_total") >= count, f"{count} events", timeout, every=0.3)

    def stop(self, how=signal.SIGTERM, timeout=120):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(timeout)

    def kill(self):
        return self.stop(signal.SIGKILL)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
