"""Avro, read by fastavro."""

import io
import json
from typing import Any

import fastavro

from monitor.events.codecs.numbers import double, single
from monitor.events.codecs.registry import Source

# fastavro calls these for each number whose type `_marked` has given our own logical type.
fastavro.read.LOGICAL_READERS["float-reading"] = lambda number, *_: single(number)
fastavro.read.LOGICAL_READERS["double-reading"] = lambda number, *_: double(number)


class AvroReader:
    def __init__(self, sources: list[Source]) -> None:
        named: dict[str, Any] = {}
        for source in sources:
            self._schema = fastavro.parse_schema(_marked(json.loads(source.text)), named_schemas=named)

    def read(self, payloads: list[bytes]) -> list[Any]:
        """Each message as plain values, or else the exception that it raised."""
        return list(map(self._read_one, payloads))

    def _read_one(self, payload: bytes) -> Any:
        stream = io.BytesIO(payload)
        try:
            record = fastavro.schemaless_reader(stream, self._schema, None)
        except Exception as error:  # wrong bytes can fail in any of its readers
            return error
        return record if stream.tell() == len(payload) else ValueError("bytes are left over")


def _marked(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_marked, schema))
    if schema in ("float", "double"):
        return {"type": schema, "logicalType": "reading"}
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") in ("float", "double"):
        return _marked(schema["type"])
    inner = {key: _marked(schema[key]) for key in ("items", "values") if key in schema}
    if "fields" in schema:
        inner["fields"] = [field | {"type": _marked(field["type"])} for field in schema["fields"]]
    return schema | inner
