"""The threads behind a live console: one stores the history, and one counts the workers."""

import threading
from types import TracebackType
from typing import Any, Self

from monitor.broker.clients import group_members
from monitor.broker.errors import BrokerError
from monitor.config import Config
from monitor.history.follower import Follower

COUNT_EVERY = 5.0  # seconds


class Live:
    """Use it in `with`. Raises HistoryError if another console writes to the same folder."""

    def __init__(self, config: Config) -> None:
        self.follower, self._kafka = Follower(config), config.kafka
        self._workers: int | None = None
        self._stopping = threading.Event()
        self._storing = threading.Thread(target=self.follower.run, name="history")
        self._counting = threading.Thread(target=self._count_workers, name="workers")

    def __enter__(self) -> Self:
        self._storing.start()
        self._counting.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stopping.set()
        self.follower.stop()
        self._storing.join()
        self._counting.join()

    def health(self) -> dict[str, Any]:
        """`workers` is None where Kafka does not tell."""
        health = self.follower.health()
        problem = health.problem if self._storing.is_alive() else "storing has stopped: see the log, and restart"
        return {"problem": problem, "caught_up": health.caught_up, "lag": health.lag, "workers": self._workers}

    def _count_workers(self) -> None:
        """With no worker no decision comes, and a quiet screen would look like a healthy plant."""
        while not self._stopping.is_set():
            try:
                self._workers = group_members(self._kafka)
            except BrokerError:
                self._workers = None
            self._stopping.wait(COUNT_EVERY)
