"""What goes to the invalid topic."""

from typing import Self

import msgspec

from monitor.core.events import Refusal
from monitor.pipeline.packets import Origin

# Escaped for JSON, this much still fits Kafka's default limit on a message.
KEPT_BYTES = 128 * 1024


class Invalid(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One record of the invalid topic, written as JSON."""

    schema: int
    reason: str  # a word from a small fixed set
    detail: str  # what was wrong, and how to fix it
    topic: str  # with `partition` and `offset`: where the message was
    partition: int
    offset: int
    count: int = 1  # how many of the message's events were refused for this reason
    value: str | None = None  # the message, if it is UTF-8
    value_base64: bytes | None = None  # the message otherwise
    size: int | None = None  # of the whole message, if only its start is here
    machine: str = ""  # if the message could be parsed
    event: msgspec.Raw = msgspec.Raw()  # in place of the message, if it was refused after parsing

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
    def message(cls, origin: Origin, offset: int, refusal: Refusal, value: bytes | None) -> Self:
        record = cls.at(origin, offset, refusal.reason, refusal.detail)
        if value is not None:
            if len(value) > KEPT_BYTES:
                record.size, value = len(value), value[:KEPT_BYTES]
            try:
                record.value = value.decode()
            except UnicodeDecodeError:
                record.value_base64 = value
        return record
