"""The shipped files, and the real programs that read them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.support.needs import CACHE, unavailable

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULE_FILES = sorted((DEPLOY / "prometheus" / "rules").iterdir())
UNPACKED = [CACHE / "tools" / "debian" / "usr" / "bin", CACHE / "tools" / "compose" / "bin"]  # by .ci/run


def find(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, UNPACKED)]))


def program(*names):
    """The first that is installed: Debian has its own name for Alertmanager."""
    return next(filter(None, map(find, names)), None) or unavailable(f"{names[0]} is not installed (see .ci/run)")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def load(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def alerts():
    rules = [rule for path in RULE_FILES for group in load(path)["groups"] for rule in group["rules"]]
    return {rule["alert"]: rule for rule in rules if "alert" in rule}


def _compose_command():
    for command in ([find("docker"), "compose"], [find("docker-compose")]):
        # Compose 1, which cannot read these files, spells its name otherwise.
        if command[0] and b"Docker Compose" in subprocess.run([*command, "version"], capture_output=True).stdout:
            return command
    unavailable("Docker Compose 2.24 or later is not installed (see .ci/run)")


def compose(*overrides, **variables):
    """The services as Compose resolves them, with none of this shell's variables."""
    env = {"HOME": str(Path.home()), "PATH": os.environ["PATH"], **variables}
    files = [f"--file={path}" for path in ("docker-compose.yml", *overrides)]
    done = run(*_compose_command(), *files, "--env-file", os.devnull, "config", "--format=json", cwd=ROOT, env=env)
    assert done.stderr == "", "Compose only warns of a variable that is not set"
    return json.loads(done.stdout)["services"]
