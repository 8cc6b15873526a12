"""The Dockerfile's steps with no Docker: a clean folder stands in for /, and a new virtual environment for Python."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

from tests.deploy.programs import DEPLOY, ROOT, run
from tests.support.needs import unavailable

OURS = re.compile(r"(?<![\w/])(/(?:usr/src|var/lib|var/cache|etc)/line-monitor)")
IS_ROOT = os.geteuid() == 0


def steps():
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [line.split(" ", 1) for line in lines if line and not line.startswith("#")]


class Image:
    def __init__(self, root):
        self.root, self.workdir, self.user, self.uid, self.entrypoint = root, root, 0, None, []
        self.env = {"PATH": f"{root}/python/bin:/usr/bin:/bin"}

    def build(self):
        for verb, rest in steps():
            if verb not in ("EXPOSE", "CMD"):
                getattr(self, f"_{verb.lower()}")(self.inside(rest))
        return self

    def inside(self, text):
        return OURS.sub(rf"{self.root}\1", text)

    def process(self, **environment):
        """How to start a process as the image would. Only root can become another user, and nobody else needs to."""
        user = {"user": self.user, "group": self.user, "extra_groups": []} if IS_ROOT else {}
        return {"cwd": self.workdir, "env": self.env | environment, "umask": 0o022, **user}

    def _from(self, base):
        version = re.match(r"python:(\d+\.\d+)\.\d+-", base)[1]
        found = [shutil.which(f"python{version}", path=path) for path in (f"{sys.base_prefix}/bin", "/usr/bin", None)]
        python = next(filter(_anyone_can_run, filter(None, found)), None)
        run(
            python or unavailable(f"no Python {version} for any user"),
            "-m",
            "venv",
            "--without-pip",
            self.root / "python",
        )

    def _env(self, pairs):
        self.env |= dict(pair.split("=", 1) for pair in shlex.split(pairs))

    def _copy(self, paths):
        *sources, target = (word for word in paths.split() if not word.startswith("--chown"))
        for source in sources:
            assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                os.makedirs(target, exist_ok=True)
                shutil.copy(ROOT / source, target)

    def _run(self, line):
        for words in map(shlex.split, line.split("&&")):
            match words:
                case ["useradd", "--uid", uid, "--create-home", "--home-dir", home, _]:
                    self.uid, self.env["HOME"] = int(uid), home
                    self._own(home)
                case ["install", "-d", "-o", _, folder]:
                    self._own(folder)
                case ["pip", *arguments]:  # this machine's pip knows where its index is
                    run(
                        sys.executable,
                        "-m",
                        "pip",
                        "--python",
                        self.root / "python/bin/python",
                        *arguments,
                        umask=0o022,
                    )
                case _:
                    run(*words, **self.process())

    def _own(self, folder):
        os.makedirs(folder)
        if IS_ROOT:
            os.chown(folder, self.uid, self.uid)

    def _user(self, uid):
        self.user = int(uid)

    def _workdir(self, folder):
        self.workdir = folder

    def _entrypoint(self, words):
        self.entrypoint = json.loads(words)


def _anyone_can_run(python):
    try:
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {}
        return subprocess.run([python, "-c", "import venv"], cwd="/", capture_output=True, **nobody).returncode == 0
    except PermissionError:
        return False
