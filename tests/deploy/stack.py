"""Real Prometheus and Alertmanager on the shipped files. Only addresses are changed, and a webhook is added."""

import json
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlencode

import yaml

from tests.deploy.programs import DEPLOY, load, program
from tests.support.needs import free_port, wait_for
from tests.support.worker import fetch


@contextmanager
def webhook():
    """Yields its address, and the list to which it adds each notification, with the time of arrival as "at"."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append({**json.loads(self.rfile.read(int(self.headers["Content-Length"]))), "at": time.time()})
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # a sender that is kept waiting sends again

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def serving(executable, folder, config, *flags):
    """Yields the address of a program that is ready."""
    folder.mkdir()
    address, log = f"127.0.0.1:{free_port()}", folder / "log"
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    command = [executable, "--config.file=config.yml", f"--web.listen-address={address}", *flags]

    def ready():
        assert process.poll() is None, log.read_text()
        return fetch(f"http://{address}/-/ready")

    with log.open("w") as out, subprocess.Popen(command, cwd=folder, stdout=out, stderr=out) as process:
        try:
            wait_for(ready, executable)
            yield address
        finally:
            process.kill()


@contextmanager
def alertmanager(folder):
    executable, config = program("alertmanager", "prometheus-alertmanager"), load("alertmanager/alertmanager.yml")
    flags = "--storage.path=data", "--cluster.listen-address="
    with webhook() as (url, received):
        for receiver in config["receivers"]:
            receiver["webhook_configs"] = [{"url": url}]
        with serving(executable, folder / "alertmanager", config, *flags) as address:
            yield SimpleNamespace(address=address, received=received)


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.targets = folder, folder / "targets.json"
        self.executable = program("prometheus")

    def start(self):
        manager, config = self.enter_context(alertmanager(self.folder)), load("prometheus/prometheus.yml")
        config["rule_files"] = [str(DEPLOY / "prometheus" / glob) for glob in config["rule_files"]]
        config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [manager.address]}]
        [job] = config["scrape_configs"]
        [dns] = job.pop("dns_sd_configs")
        job["file_sd_configs"] = [{"files": [str(self.targets)], "refresh_interval": dns["refresh_interval"]}]
        self.received = manager.received
        storage = "--storage.tsdb.path=data"  # Debian's default is one folder for the whole machine
        self.address = self.enter_context(serving(self.executable, self.folder / "prometheus", config, storage))
        return self

    def discover(self, *urls):
        """Stands in for Docker's DNS, which names the replicas that are running."""
        draft = self.targets.with_suffix(".draft")
        draft.write_text(json.dumps([{"targets": [url.removeprefix("http://") for url in urls]}]))
        draft.replace(self.targets)

    def api(self, path, **parameters):
        answer = fetch(f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}")
        assert answer, f"Prometheus refused {parameters}"
        return json.loads(answer)["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]
