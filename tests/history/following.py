"""A follower as a process, which a test can kill. It writes its health to a file: python -m ... CONFIG FILE"""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from monitor import config
from monitor.history.follower import Follower
from tests.support.needs import wait_for


class Following:
    def __init__(self, path):
        self.file = Path(path).with_name("health.json")
        self.file.unlink(missing_ok=True)
        command = [sys.executable, "-m", "tests.history.following", path, self.file]
        self.process = subprocess.Popen(command, cwd=Path(__file__).parents[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def health(self):
        assert self.process.poll() is None, "the follower has ended"
        return json.loads(self.file.read_text()) if self.file.exists() else {"problem": None, "caught_up": False}

    def wait_until(self, condition, what):
        return wait_for(lambda: condition(self.health()), what, timeout=180)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait(60)


def main(path, file):
    follower = Follower(config.load(path))
    threading.Thread(target=follower.run).start()
    while True:
        try:
            file.with_suffix(".new").write_text(json.dumps(follower.health()._asdict(), default=str))
            file.with_suffix(".new").replace(file)
        except OSError as error:
            print(error, file=sys.stderr)
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
