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
        by_frame: dict[bytes, list[int]] = defaultdict(list)
        for at, value in enumerate(values):
            if value and not value[0] and FRAME <= len(value) <= self._largest:
                by_frame[value[:FRAME]].append(at)
        texts, refused = list(values), []
        for frame, places in by_frame.items():
            schema_id = int.from_bytes(frame)
            reader = self._reader(schema_id)
            payloads = [(values[at] or b"")[FRAME:] for at in places]
            for at, plain in zip(places, reader.read(payloads) if reader else payloads, strict=True):
                if reader is None:
                    refusal = Refusal(at, "unknown_schema", self._unusable[schema_id][1])
                elif isinstance(plain, Exception):
                    refusal = Refusal(at, "not_in_schema", f"it cannot be read by schema {schema_id}: {plain!r:.200}")
                else:
                    texts[at] = _encode(plain)
                    continue
                texts[at] = None
                refused.append(refusal)
        return texts, sorted(refused)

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
