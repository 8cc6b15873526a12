"""The worker's log on standard error."""

import logging
import re

from aiokafka.errors import GroupCoordinatorNotAvailableError

REPEAT_AFTER = 30.0  # seconds before the same warning is written again
MAX_KINDS = 50  # of warning from one line of code in that time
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
    """Writes each kind of warning once in REPEAT_AFTER seconds. A library may repeat one ten times a second.

    Messages that differ only in their numbers are of one kind. A message that quotes input names its own `kind`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[tuple[str, int], dict[str, float]] = {}  # by line of code and kind, when

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno <= logging.INFO:
            return True
        place, kind = (record.pathname, record.lineno), getattr(record, "kind", None) or _kind_of(record)
        recent = {old: at for old, at in self._written.get(place, {}).items() if record.created - at < REPEAT_AFTER}
        if kind in recent or len(recent) >= MAX_KINDS:
            return False
        self._written[place] = recent | {kind: record.created}
        return True


def _kind_of(record: logging.LogRecord) -> str:
    return re.sub(r"\b\d+\b", "", record.getMessage())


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
