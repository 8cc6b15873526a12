"""Confluent's framing: a zero byte, the schema's id in four bytes, and the message."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import msgspec

from monitor.core.events import Refusal
from monitor.events.codecs.avro import AvroReader
from monitor.events.codecs.protobuf import ProtobufReader
from monitor.events.codecs.registry import Registry, Source
from monitor.events.codecs.settings import SchemaRegistry

FRAME = 5  # bytes
AT_A_TIME = 500  # messages, whose decoded objects then stay in the processor's cache
MOST_SCHEMAS = 10_000  # remembered at a time
ASK_AGAIN = 60.0  # seconds after which a schema that was unknown or unusable is looked up again

_encode = msgspec.json.Encoder().encode


class Reader(Protocol):
    def read(self, payloads: list[bytes]) -> list[Any]:
        """Each message as something that msgspec writes as JSON, or else the exception that it raised."""


class _JsonReader:
    """The message is JSON already. Its schema adds nothing to our own validation."""

    def __init__(self, sources: list[Source]) -> None: ...

    def read(self, payloads: list[bytes]) -> list[Any]:
        return list(map(msgspec.Raw, payloads))


READERS: dict[str, Callable[[list[Source]], Reader]] = {
    "AVRO": AvroReader,
    "PROTOBUF": ProtobufReader,
    "JSON": _JsonReader,
}


class Unframer:
    def __init__(self, settings: SchemaRegistry, largest: int) -> None:
        self._registry, self._largest = Registry(settings), largest
        self._readers: dict[int, Reader] = {}
        self._unusable: dict[int, tuple[float, str]] = {}  # by id: when it was looked up, and what is wrong

    def to_json(self, values: Sequence[bytes | None]) -> tuple[list[bytes | None], list[Refusal]]:
        """Framed values as JSON, and others as they are. A refused one becomes None. Raises `RegistryUnavailable`."""
        texts: list[bytes | None] = []
        refused = []
        for start in range(0, len(values), AT_A_TIME):
            some, faults = self._some_to_json(values[start : start + AT_A_TIME])
            texts += some
            refused += [fault._replace(at=start + fault.at) for fault in faults]
        return texts, refused

    def _some_to_json(self, values: Sequence[Any]) -> tuple[list[bytes | None], list[Refusal]]:
        texts, refused = list(values), []
        for frame, places in self._by_frame(values).items():
            schema_id = int.from_bytes(frame)
            if reader := self._reader(schema_id):
                found = reader.read([values[at][FRAME:] for at in places])
                if len(found) == len(values) and not any(issubclass(kind, Exception) for kind in set(map(type, found))):
                    return list(map(_encode, found)), []
            for at, plain in zip(places, found if reader else places, strict=True):
                texts[at] = None
                if reader is None:
                    refused.append(Refusal(at, "unknown_schema", self._unusable[schema_id][1]))
                elif isinstance(plain, Exception):
                    detail = f"it cannot be read by schema {schema_id}: {plain!r:.200}"
                    refused.append(Refusal(at, "not_in_schema", detail))
                else:
                    texts[at] = _encode(plain)
        return texts, sorted(refused)

    def _by_frame(self, values: Sequence[bytes | None]) -> dict[bytes, list[int]]:
        """The places of the framed values."""
        by_frame: dict[bytes, list[int]] = defaultdict(list)
        for at, value in enumerate(values):
            if value and not value[0] and FRAME <= len(value) <= self._largest:
                by_frame[value[:FRAME]].append(at)
        return by_frame

    def _reader(self, schema_id: int) -> Reader | None:
        """None if the registry has no usable schema of this id. `_unusable` then says why."""
        if schema_id in self._readers:
            return self._readers[schema_id]
        if schema_id in self._unusable and time.monotonic() - self._unusable[schema_id][0] < ASK_AGAIN:
            return None
        if len(self._readers) + len(self._unusable) >= MOST_SCHEMAS:
            self._readers, self._unusable = {}, {}
        problem = f"the schema registry has no schema {schema_id}: is [schema_registry] url the producer's registry?"
        if found := self._registry.fetch(schema_id):
            try:
                self._readers[schema_id] = READERS[found[0]](found[1])
                return self._readers[schema_id]
            except Exception as error:  # each library has its own ways to refuse a schema
                problem = f"schema {schema_id}, of type {found[0]!r:.20}, cannot be used: {error!r:.200}"
        self._unusable[schema_id] = time.monotonic(), problem
        return None
