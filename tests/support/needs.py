"""Outside programs that some tests need, and waiting for them."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "line-monitor"


def unavailable(why):
    """Skip the test, except in CI, where a skip would hide that nothing was tested."""
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{why} (in CI this test may not be skipped)", pytrace=False)
    pytest.skip(why)


def need_program(name, install):
    """The path of a program; `install` says where to get it."""
    return shutil.which(name) or unavailable(f"{name} is not installed ({install})")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, what="the condition", timeout=120, every=0.1):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(every)
    return value
