"""A shift's events, consoles on them, and a client that sends exactly the headers it is given."""

import asyncio
import http.client
import json
import signal
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from aiohttp import web

from monitor import config
from monitor.cli.history import opened, time_zone
from monitor.console.access import Access
from monitor.console.server import make_app
from monitor.console.site import Site
from tests.analysis import histories
from tests.support.worker import MONITOR

START = datetime(2027, 1, 4, 6, tzinfo=UTC)
HOSTILE = '</script><img src=x onerror="document.title=1"> {{7*7}} &amp; 機械/..?#'
PLANT = '[console]\ntimezone = "Asia/Tokyo"\n' + histories.PLANT


def shift():
    """Serial numbers S0001 on pass a press and a lathe, ten seconds apart.

    Cavity 3 of the press fails from part 2,001 until a reset after part 2,400. The lathe's mean rises from 2,701.
    """
    random = np.random.default_rng(5)
    for n in range(1, 3001):
        common = {"time": (START + timedelta(seconds=10 * n)).isoformat(), "part": f"S{n:04}", "lot": f"L{n // 250}"}
        failed = random.random() < (0.4 if 2000 < n <= 2400 and n % 4 == 3 else 0.01)
        defect = {"defect": "short shot" if n % 4 == 3 else "flash"} if failed else {}
        yield {
            "machine": "press",
            "result": "fail" if failed else "pass",
            "factors": {"cavity": n % 4},
            **common,
            **defect,
        }
        value = round(random.normal(74 + 0.04 * (n > 2700), 0.01), 4)
        yield {"machine": "lathe", "characteristic": "diameter", "value": value, **common}
        if n == 2400:
            yield {"machine": "press", "action": "reset", "reason": "new insert", "by": "ann", "time": common["time"]}
        if n <= 200:
            yield {
                "machine": "goods-in",
                "result": "fail" if n > 100 and n % 3 == 0 else "pass",
                **common,
                "lot": f"D{n > 100:d}",
            }
        if n <= 9:
            yield {
                "machine": HOSTILE,
                "result": "fail",
                "part": f"={n}+<b>",
                "lot": HOSTILE,
                "factors": {HOSTILE: HOSTILE},
            }


@contextmanager
def file_site(folder, events, settings):
    (folder / "shift.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    loaded = config.loads(settings)
    with opened(folder / "shift.jsonl", loaded) as history:
        yield Site(history, loaded, "shift.jsonl", time_zone(loaded))


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def ask(self, path, body=None, **headers):
        """With a body it is a POST of JSON. In a header's name, _ stands for -."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): text for name, text in headers.items()
        }
        try:
            connection.request(
                "GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers
            )
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path):
        answer = self.ask(path)
        assert answer.status == 200, answer.body
        return answer.json


@contextmanager
def serving(site, **settings):
    """A console on loopback, in a thread. Keywords are keys of [console]."""
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(make_app(site, Access(config.Console(**settings), "127.0.0.1")), shutdown_timeout=1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield Client(runner.addresses[0][1])
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(runner.cleanup())
        loop.close()


@contextmanager
def running_console(*arguments):
    """`monitor console` as a process, which must end well on SIGTERM."""
    command = [*MONITOR, "console", *arguments, "--bind", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Client(int(process.stdout.readline().rsplit(":", 1)[1]))
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
