"""Protobuf, read by Google's library with descriptors from the registry.

Messages become plain values a field at a time, since the library's own `MessageToDict` takes ten times as long.
"""

import base64
import io
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import chain, compress, islice
from operator import attrgetter
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  (puts the files that need no reference into the default pool)
import msgspec
import numpy as np
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from monitor.events.codecs.numbers import double, single
from monitor.events.codecs.registry import Source

FIRST_MESSAGE = b"\0"  # the short form of the indexes that say which of the file's message types follows
_ANY_FRAME = b"\0\0\0\0\1"


class ProtobufReader:
    def __init__(self, sources: list[Source]) -> None:
        self._pool = descriptor_pool.DescriptorPool()
        self._added: set[str] = set()
        for source in sources:
            self._file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(source.text))
            self._file.name = source.name
            self._add(self._file)

    def read(self, payloads: list[bytes]) -> list[Any]:
        """Each message as plain values, or else the exception that it raised."""
        with suppress(Exception):  # nearly always, all are sound and of the file's first type
            if len(bodies := [payload[1:] for payload in payloads if not payload[0]]) == len(payloads):
                kind = self._class_of((0,))
                return _plain(kind.DESCRIPTOR, list(map(kind.FromString, bodies)))
        results: list[Any] = [None] * len(payloads)
        by_type: dict[Any, list[tuple[int, Any]]] = defaultdict(list)
        class_of = cache(self._class_of)
        for at, payload in enumerate(payloads):
            try:
                indexes, body = ((0,), payload[1:]) if payload.startswith(FIRST_MESSAGE) else _split(payload)
                kind = class_of(indexes)
                by_type[kind].append((at, kind.FromString(body)))
            except Exception as error:  # the library has no one class for all that wrong bytes can cause
                results[at] = error
        for kind, found in by_type.items():
            for (at, _), plain in zip(found, _apart(kind.DESCRIPTOR, [message for _, message in found]), strict=True):
                results[at] = plain
        return results

    def _add(self, file: descriptor_pb2.FileDescriptorProto) -> None:
        if file.name in self._added:
            return
        for name in set(file.dependency) - self._added:
            built_in = descriptor_pool.Default().FindFileByName(name).serialized_pb
            self._add(descriptor_pb2.FileDescriptorProto.FromString(built_in))
        self._pool.Add(file)
        self._added.add(file.name)

    def _class_of(self, indexes: tuple[int, ...]) -> Any:
        names, types = [self._file.package], self._file.message_type
        for index in indexes:
            names.append(types[index].name)
            types = types[index].nested_type
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(".".join(filter(None, names))))


def _split(payload: bytes) -> tuple[tuple[int, ...], bytes]:
    frame = SchemaId("PROTOBUF")
    body = frame.from_bytes(io.BytesIO(_ANY_FRAME + payload)).read()
    if min(frame.message_indexes or [-1]) < 0:
        raise ValueError("it names no message type")
    return tuple(frame.message_indexes or ()), body


def _apart(descriptor: Descriptor, messages: list[Any]) -> list[Any]:
    """Like `_plain`, but a message that cannot be converted fails alone."""
    try:
        return _plain(descriptor, messages)
    except Exception as error:
        if len(messages) == 1:
            return [error]
        return _apart(descriptor, messages[: len(messages) // 2]) + _apart(descriptor, messages[len(messages) // 2 :])


def _plain(descriptor: Descriptor, messages: list[Any]) -> list[Any]:
    if not messages:
        return []
    if descriptor.full_name == "google.protobuf.Timestamp":
        times = np.array([time.seconds * 10**6 + time.nanos // 1000 for time in messages], "M8[us]")
        return np.datetime_as_string(times, timezone="UTC").tolist()
    if descriptor.full_name == "confluent.type.Decimal":
        return [Decimal(int.from_bytes(each.value, signed=True)).scaleb(-each.scale) for each in messages]
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return _column(descriptor.fields[0], messages)
    if descriptor.file.name in ("google/protobuf/struct.proto", "google/protobuf/duration.proto"):
        return list(map(json_format.MessageToDict, messages))
    if not descriptor.fields:
        return [{} for _ in messages]
    record = _record(tuple(field.name for field in descriptor.fields))
    return list(map(record, *(_column(field, messages) for field in descriptor.fields)))


@cache
def _record(names: tuple[str, ...]) -> Any:
    """A Struct is made and encoded several times as fast as a dictionary. A field's name need not be a Python name."""
    renamed = {f"f{number}": name for number, name in enumerate(names)}
    return msgspec.defstruct("Record", list(renamed), rename=renamed, gc=False)


def _column(field: FieldDescriptor, messages: list[Any]) -> list[Any]:
    """One field of each message. Where the schema can tell that it was not set, it is None."""
    values = list(map(attrgetter(field.name), messages))
    if field.message_type and field.message_type.GetOptions().map_entry:
        items = iter(_converted(field.message_type.fields_by_name["value"], [v for m in values for v in m.values()]))
        return [{str(key): next(items) for key in entries} for entries in values]
    if field.is_repeated:
        items = iter(_converted(field, list(chain.from_iterable(values))))
        return [list(islice(items, len(each))) for each in values]
    if field.has_presence and not field.has_default_value:
        present = [message.HasField(field.name) for message in messages]
        items = iter(_converted(field, list(compress(values, present))))
        return [next(items) if there else None for there in present]
    return _converted(field, values)


def _converted(field: FieldDescriptor, values: list[Any]) -> list[Any]:
    if field.message_type:
        return _plain(field.message_type, values)
    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return list(map(names.get, values, values))
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return list(map(single if field.type == field.TYPE_FLOAT else double, values))
    return values
