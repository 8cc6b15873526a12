"""Compose's Kafka settings, the Dockerfile's steps and compose's commands, together."""

import re
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deploy.image import Image
from tests.deploy.programs import DEPLOY, ROOT, compose
from tests.support.kafka import Cluster
from tests.support.needs import free_port, wait_for
from tests.support.worker import fetch

pytestmark = pytest.mark.slow


class ComposedKafka(Cluster):
    """Configured as the image does it, from the KAFKA_ variables alone, with every address moved to loopback."""

    def __init__(self, folder, environment):
        self.environment = environment
        super().__init__(folder)

    def server_settings(self, node):
        ports = {"9092": node.port, "19092": free_port(), "19093": node.controller_port}
        self.moved = lambda text: re.sub(r"[\w.]*:(\d{4,5})\b", lambda match: f"127.0.0.1:{ports[match[1]]}", text)
        settings = {
            key.removeprefix("KAFKA_").lower().replace("_", "."): self.moved(value)
            for key, value in self.environment.items()
        }
        return settings | {"log.dirs": node.folder / "data"}


@pytest.fixture
def root():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def container(image, service, kafka, log, *options, **more):
    for mount in [each for each in service["volumes"] if each["type"] == "bind"]:
        target = Path(image.inside(mount["target"]))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(mount["source"], target)
    environment = {key: image.inside(kafka.moved(value)) for key, value in service["environment"].items()}
    command = [*image.entrypoint, *map(image.inside, service["command"]), *options]
    settings = image.process(**environment, **more)
    with log.open("a") as out, subprocess.Popen(command, stdout=out, stderr=out, **settings) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_images_libraries_are_pinned_and_are_those_that_the_package_asks_for():
    lines = [line for line in (DEPLOY / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    for wanted in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert pins.get(canonicalize_name(wanted.name), "0") in wanted.specifier, "run `make requirements`"
        assert canonicalize_name(wanted.name) in pins, "run `make requirements`"


def test_the_image_judges_the_simulated_plant_as_a_plain_user_and_compiles_nothing(root, tmp_path):
    services, address, log = compose(), f"127.0.0.1:{free_port()}", tmp_path / "log"
    page = f"127.0.0.1:{free_port()}"
    kafka = ComposedKafka(tmp_path / "kafka", services["kafka"]["environment"])
    image = Image(root).build()
    assert image.user == image.uid != 0
    cache = Path(image.env["NUMBA_CACHE_DIR"])
    compiled = set(cache.rglob("*.nbc"))
    port = image.env["MONITOR_HTTP_BIND"].rpartition(":")[2]
    check = [word.replace(f"127.0.0.1:{port}", address) for word in services["monitor"]["healthcheck"]["test"][1:]]

    def healthy():
        return subprocess.run(check, capture_output=True, **image.process()).returncode == 0

    def judging():
        assert worker.poll() is None and simulator.poll() is None, log.read_text()
        return healthy() and 'hypothesis="broken",machine="press-1"' in (fetch(f"http://{address}/metrics") or "")

    assert not healthy()
    # The worker goes first, as it may under Compose: the input topic does not exist yet.
    with kafka, container(image, services["monitor"], kafka, log, MONITOR_HTTP_BIND=address) as worker:
        wait_for(lambda: worker.poll() is not None or fetch(f"http://{address}/metrics"), "the worker")
        with (
            container(image, services["simulator"], kafka, log) as simulator,
            container(image, services["console"], kafka, log, "--bind", page) as console,
        ):
            wait_for(judging, "the simulated plant's metrics", timeout=240, every=0.5)
            wait_for(lambda: "press-1" in (fetch(f"http://{page}/api/tracks") or ""), "the plant in the console")
            for process in (simulator, worker, console):
                process.terminate()
                assert process.wait(60) == 0, log.read_text()
    assert compiled and set(cache.rglob("*.nbc")) == compiled
