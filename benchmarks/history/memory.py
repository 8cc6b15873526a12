"""This process's peak memory. `getrusage` would count that of the process that started it."""

import re
from pathlib import Path


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3
