import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import free_port, wait_for
from tests.support.worker import MONITOR, fetch, monitor

pytestmark = pytest.mark.slow


def test_the_demo_tells_its_story_and_leaves_nothing_behind(tmp_path):
    (home := tmp_path / "cwd").mkdir()
    output = tmp_path / "output"
    # Were the variable obeyed, the demo would wait in vain for a broker on that port.
    env = {**os.environ, "MONITOR_BOOTSTRAP": f"127.0.0.1:{free_port()}"}
    with output.open("w") as log:
        demo = subprocess.Popen([*MONITOR, "demo"], cwd=home, env=env, stdout=log, stderr=log)
    try:
        wait_for(lambda: "resurrection" in output.read_text() or demo.poll() is not None, timeout=400)
        assert demo.poll() is None, output.read_text()
        url, config = re.search(r"Metrics: (.*)\n.*: (.*)\n", output.read_text()).groups()
        assert re.search(r'monitor_last_resurrection_timestamp_seconds{.*"broken".*"press-4"', fetch(url))
        console = re.search(r"Console: (.*)\n", output.read_text())[1]
        wait_for(lambda: '"press-4"' in (fetch(f"{console}/api/incidents") or ""), "the incident in the console")
        assert monitor("retire", "press-5", "--config", config).returncode == 0
        wait_for(lambda: "retired" in output.read_text())
    finally:
        demo.terminate()
    assert demo.wait(120) == 0
    shown = output.read_text()
    assert re.search(r"verdict +press-2.*drifting", shown)
    assert re.search(r"verdict +press-3.*bad(.*\n)+.*reset +press-3(.*\n)+.*confirmed +press-3", shown)
    assert "press-1" not in shown and "\x1b" not in shown
    assert fetch(url) is fetch(console) is None and not Path(config).exists() and not list(home.iterdir())


def test_the_demo_can_run_for_a_set_time():
    done = monitor("demo", "--seconds", 0, timeout=400)
    assert done.returncode == 0, done.stderr
    assert "0 invalid" in done.stdout


def test_a_killed_demo_takes_its_worker_along(tmp_path):
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([*MONITOR, "demo"], env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = demo.stdout.readline().split()[-1]
            wait_for(lambda: fetch(url), "the worker")
        finally:
            demo.kill()
    wait_for(lambda: fetch(url) is None, "the worker to end", timeout=60)
