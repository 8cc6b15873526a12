"""Avro, Protobuf and JSON messages that are framed for a schema registry. Each is turned into JSON, and then read
like any other message."""

from monitor.events.codecs.settings import RegistryUnavailable, SchemaRegistry

__all__ = ["RegistryUnavailable", "SchemaRegistry"]
