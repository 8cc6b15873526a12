"""Messages that hold others: gzipped, or as a list."""

import zlib

import msgspec

from monitor.events.limits import MOST_EVENTS

GZIP = b"\x1f\x8b"
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def unpacked(value: bytes | None, largest: int, lists: bool) -> list[bytes | None]:
    """The message unzipped, or its items if it is a list and `lists` is set. Raises OverflowError past a limit."""
    try:
        if value and value.startswith(GZIP):
            value = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(value, largest + 1)
        if value and len(value) > largest:
            raise OverflowError(f"unpacked, the message has over {largest:,} bytes, which is [input] largest_message")
        items = _items(value) if lists and value and value.lstrip().startswith(b"[") else []
    except (zlib.error, ValueError, RecursionError):
        return [value]
    if len(items) > MOST_EVENTS:
        raise OverflowError(f"the message holds more than {MOST_EVENTS:,} others; split it")
    return list(map(bytes, items)) or [value]
