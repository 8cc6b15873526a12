"""What goes to the invalid topic."""

from typing import Self

import msgspec

from monitor.core.events import Refusal
from monitor.pipeline.merge import Message
from monitor.pipeline.packets import Origin

# Escaped for JSON, this much still fits Kafka's default limit on a message.
KEPT_BYTES = 128 * 1024
KEPT_LABEL_BYTES = 16 * 1024  # a key and headers that are larger together are left out


class Invalid(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One record of the invalid topic, written as JSON."""

    schema: int
    reason: str  # a word from a small fixed set
    detail: str  # what was wrong, and how to fix it
    topic: str  # with `partition` and `offset`: where the message was
    partition: int
    offset: int
    count: int = 1  # how many of the message's events were refused for this reason
    timestamp: int | None = None  # the message's in Kafka, in milliseconds
    key: str | None = None  # the message's key, if it is UTF-8
    key_base64: bytes | None = None  # the key otherwise
    headers: list[tuple[str, bytes | None]] | None = None  # the values are in base64
    value: str | None = None  # the message, if it is UTF-8
    value_base64: bytes | None = None  # the message otherwise
    size: int | None = None  # of the whole message, if only its start is here
    machine: str = ""  # if the message could be parsed
    event: msgspec.Raw = msgspec.Raw()  # in place of the message, if it was refused after parsing
    index: int = 0  # with `event`: its number in its shard, which tells it from an equal event of the same message

    @classmethod
    def at(cls, origin: Origin, offset: int, reason: str, detail: str, count: int = 1) -> Self:
        return cls(
            schema=1,
            reason=reason,
            detail=detail,
            topic=origin.topic,
            partition=origin.partition,
            offset=offset,
            count=count,
        )

    @classmethod
    def message(cls, origin: Origin, offset: int, refusal: Refusal, message: Message, timestamp: int) -> Self:
        record = cls.at(origin, offset, refusal.reason, refusal.detail)
        record.timestamp = timestamp
        labels = len(message.key or b"") + sum(len(name) + len(value or b"") + 8 for name, value in message.headers)
        if labels <= KEPT_LABEL_BYTES:
            record.key, record.key_base64 = _text_or_bytes(message.key)
            record.headers = message.headers or None
        record.value, record.value_base64 = _text_or_bytes(message.value and message.value[:KEPT_BYTES])
        if message.value and len(message.value) > KEPT_BYTES:
            record.size = len(message.value)
        return record

    def shortened(self, kept: int) -> Self:
        """With at most `kept` bytes of the message's value, for a topic with a low limit on its messages."""
        value = self.value.encode() if self.value else self.value_base64 or b""
        if len(value) <= kept:
            return self
        text, data = _text_or_bytes(value[:kept])
        return msgspec.structs.replace(self, value=text, value_base64=data, size=self.size or len(value))


def _text_or_bytes(data: bytes | None) -> tuple[str | None, bytes | None]:
    try:
        return None if data is None else data.decode(), None
    except UnicodeDecodeError:
        return None, data
