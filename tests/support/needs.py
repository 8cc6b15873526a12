"""Outside programs that some tests need, and waiting for them."""

import os
import shutil
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "line-monitor"
PORTS = range(20_000, 32_000, 200)  # below those that the system gives to any socket that asks


def unavailable(why):
    """Skip the test, except in CI, where a skip would hide that nothing was tested."""
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{why} (in CI this test may not be skipped)", pytrace=False)
    pytest.skip(why)


def need_program(name, install):
    """The path of a program; `install` says where to get it."""
    return shutil.which(name) or unavailable(f"{name} is not installed ({install})")


def _bound(port, kind):
    held = socket.socket(type=kind)
    try:
        held.bind(("127.0.0.1", port))
    except OSError:
        return held.close()
    return held


def _ports():
    """A process claims a block at a time, by holding the UDP port with the number of its first."""
    with ExitStack() as claims:
        for first in PORTS:
            if claim := _bound(first, socket.SOCK_DGRAM):
                claims.enter_context(claim)
                for port in range(first, first + PORTS.step):
                    if probe := _bound(port, socket.SOCK_STREAM):
                        probe.close()
                        yield port


_unused = _ports()


def free_port():
    """One that stays free until a slow server binds it, and while that restarts. It is never given out twice."""
    return next(_unused)


def wait_for(condition, what="the condition", timeout=120, every=0.1):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(every)
    return value
