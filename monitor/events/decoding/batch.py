"""A batch of Kafka messages, as they are consumed or as they were saved in a file."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Headers: TypeAlias = Sequence[tuple[str, bytes | None]]
Values: TypeAlias = list[bytes | None] | pa.BinaryArray | pa.LargeBinaryArray  # an array is read faster
_LATEST_MS = 7_258_118_400_000  # the year 2200


@dataclass(frozen=True)
class Messages:
    topic: str
    values: Values
    offsets: NDArray[np.int64]
    timestamps: NDArray[np.int64]  # microseconds; negative where there is none
    keys: Values | None = None
    headers: list[Headers] | None = None

    @cached_property
    def listed(self) -> list[bytes | None]:
        return as_list(self.values)

    def take(self, which: list[int]) -> "Messages":
        def pick(items: Any) -> Any:
            if isinstance(items, pa.Array):
                return items.take(np.array(which, np.int64))
            return items and [items[at] for at in which]

        offsets, timestamps = self.offsets[which], self.timestamps[which]
        return Messages(self.topic, pick(self.values), offsets, timestamps, pick(self.keys), pick(self.headers))


def as_list(values: Values) -> list[bytes | None]:
    return values if isinstance(values, list) else values.to_pylist()


class SavedMessage(msgspec.Struct):
    """One line of `monitor invalid --export` or `kcat -J`. What is not UTF-8 is in the field that ends in _base64."""

    topic: str
    offset: int
    ts: int | None = None  # milliseconds
    key: str | None = None
    payload: str | msgspec.UnsetType | None = msgspec.UNSET
    headers: list[str | None] | None = None  # a name, its value, and so on
    key_base64: bytes | None = None
    payload_base64: bytes | None = None
    headers_base64: list[str | None] | None = None

    def __post_init__(self) -> None:
        if self.payload is msgspec.UNSET and self.payload_base64 is None:
            raise ValueError("it has no payload")

    @staticmethod
    def is_one(line: str) -> bool:
        try:
            msgspec.json.decode(line, type=SavedMessage)
        except (ValueError, RecursionError):
            return False
        return True

    def parts(self) -> tuple[bytes | None, int, bytes | None, list[tuple[str | None, bytes | None]]]:
        """The value, timestamp, key and headers. Raises ValueError for headers that are not in pairs."""
        flat = self.headers_base64 or self.headers or []
        decode: Any = base64.b64decode if self.headers_base64 else str.encode
        pairs = zip(flat[::2], flat[1::2], strict=True)
        return (
            self.payload.encode() if isinstance(self.payload, str) else self.payload_base64,
            1000 * self.ts if self.ts and 0 < self.ts < _LATEST_MS else -1,
            self.key_base64 if self.key is None else self.key.encode(),
            [(name, None if value is None else decode(value)) for name, value in pairs],
        )
