"""`python -m monitor`, ended when its standard input closes: however the demo dies, no child is left behind."""

import os
import runpy
import threading


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runpy.run_module("monitor", run_name="__main__")
