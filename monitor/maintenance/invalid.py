"""The invalid topic, counted by reason and exported as a file of Kafka messages."""

import sqlite3
from base64 import b64encode
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from monitor.broker.reader import decode, read_to_end
from monitor.broker.settings import Kafka
from monitor.events.native import HEADER
from monitor.pipeline.invalid import Invalid

# The key drops records that were delivered twice. `number` is -1 for a whole message, else the event's `index`.
TABLE = """
CREATE TABLE refused (
    topic, part, position, stamp, number, machine, reason, refused_at, detail, count, line,
    UNIQUE (topic, part, position, stamp, number, machine, reason)
)"""
BY_REASON = """
SELECT reason, sum(count), min(refused_at), max(refused_at),
    (SELECT detail FROM refused AS same WHERE same.reason = refused.reason ORDER BY refused_at DESC, rowid DESC)
FROM refused GROUP BY reason ORDER BY 2 DESC, 1"""
# A message that is there whole stands for its events. Partitions are merged by time, and each keeps its order.
LINES = """
SELECT line FROM (
    SELECT *, min(number) OVER (PARTITION BY topic, part, position, stamp) AS first,
        max(stamp) OVER (PARTITION BY topic, part ORDER BY position) AS reached
    FROM refused WHERE line IS NOT NULL GROUP BY topic, part, position, stamp, number, machine
) WHERE number = -1 OR first > -1 ORDER BY reached, topic, part, position, number"""


class Reason(NamedTuple):
    name: str
    events: int
    first: datetime  # when input was refused for it
    last: datetime
    detail: str  # of the latest


class RefusedInput:
    """The records that the invalid topic holds now, each once, in a temporary file. Close it after use."""

    def __init__(self, kafka: Kafka, reasons: Collection[str] = (), since: datetime | None = None) -> None:
        self._database = sqlite3.connect("")
        self._database.execute(TABLE)
        for message in read_to_end(kafka, kafka.invalid):
            record, refused_at = decode(message, Invalid), message.timestamp()[1] / 1000
            if record and record.reason in (reasons or [record.reason]) and refused_at >= _seconds(since):
                self._add(record, refused_at)

    def reasons(self) -> list[Reason]:
        """The most frequent first."""
        return [
            Reason(name, events, datetime.fromtimestamp(first, UTC), datetime.fromtimestamp(last, UTC), detail)
            for name, events, first, last, detail in self._database.execute(BY_REASON)
        ]

    def lines(self) -> Iterator[bytes]:
        """A line of JSON for each message, in the order of the input."""
        return (line + b"\n" for (line,) in self._database.execute(LINES))

    def incomplete(self) -> int:
        """How many records hold no message, or only its start, and so have no line."""
        return self._database.execute("SELECT count(*) FROM refused WHERE line IS NULL").fetchone()[0]

    def close(self) -> None:
        self._database.close()

    def _add(self, record: Invalid, refused_at: float) -> None:
        origin = record.topic, record.partition, record.offset, record.timestamp or 0
        event = record.index if record.event else -1, record.machine
        refusal = record.reason, refused_at, record.detail, record.count, _line(record)
        self._database.execute("INSERT OR IGNORE INTO refused VALUES (?,?,?,?,?,?,?,?,?,?,?)", origin + event + refusal)


def _seconds(time: datetime | None) -> float:
    return time.timestamp() if time else float("-inf")


def _line(record: Invalid) -> bytes | None:
    """The message in the form of `kcat -J`. What is not UTF-8 is in base64, under a key that ends in `_base64`."""
    line: dict[str, Any] = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
    line["ts"] = record.timestamp
    if record.event:
        line |= {"key": record.machine, **_headers([HEADER]), "payload": bytes(record.event).decode()}
    elif record.size is None and (record.value is not None or record.value_base64):
        line |= {"key_base64": record.key_base64} if record.key_base64 else {"key": record.key}
        line |= _headers(record.headers or [])
        line |= {"payload_base64": record.value_base64} if record.value_base64 else {"payload": record.value}
    else:
        return None
    return msgspec.json.encode(line)


def _headers(headers: Collection[tuple[str, bytes | None]]) -> dict[str, list[str | None]]:
    """Names and values in turn."""
    try:
        return {"headers": [text for name, value in headers for text in (name, _text(value, bytes.decode))]}
    except UnicodeDecodeError:
        return {"headers_base64": [text for name, value in headers for text in (name, _text(value, _base64))]}


def _text(value: bytes | None, convert: Any) -> str | None:
    return None if value is None else convert(value)


def _base64(value: bytes) -> str:
    return b64encode(value).decode()
