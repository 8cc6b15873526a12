"""The worker's log on standard error."""

import logging

from aiokafka.errors import GroupCoordinatorNotAvailableError

REPEAT_AFTER = 30.0  # seconds before the same warning is written again
NEW_CLUSTER = 20.0  # seconds that a cluster may take to get ready for its first group


class _NewCluster(logging.Filter):
    """Kafka makes its topic for offsets when a group first asks, and says meanwhile that there is no coordinator."""

    def __init__(self) -> None:
        super().__init__()
        self._first: float | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if not any(isinstance(each, GroupCoordinatorNotAvailableError) for each in record.args or ()):
            return True
        self._first = self._first or record.created
        return record.created - self._first > NEW_CLUSTER


class _NoFloods(logging.Filter):
    """While a broker is away the libraries report it ten times a second, and bad input may come faster still."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.levelno > logging.INFO and record.created - self._last.get(place, 0) < REPEAT_AFTER:
            return False
        self._last[place] = record.created
        return True


class _Printable(logging.Formatter):
    """Input is quoted in the log, where it must neither forge a line nor steer a terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in super().formatMessage(record))


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_NewCluster())
    handler.addFilter(_NoFloods())
    handler.setFormatter(_Printable("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("monitor").setLevel(logging.INFO)
    for module in "driver", "table":  # Faust's services log their every step under the module of their class
        logging.getLogger(f"monitor.worker.{module}").setLevel(logging.ERROR)
