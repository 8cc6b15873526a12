"""Looking schemas up in a Confluent-compatible registry."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from monitor.events.codecs.settings import RegistryUnavailable, SchemaRegistry

TIMEOUT = 2.0  # seconds for one request. The caller tries again, so the client itself does not
SCHEMA_NOT_FOUND = 40403  # the registry's own code. A plain 404 may come from a proxy, or from a wrong address


class Source(NamedTuple):
    """A schema's text, under the name by which others refer to it. For Protobuf it is a file descriptor in base64."""

    name: str
    text: str


class Registry:
    def __init__(self, settings: SchemaRegistry) -> None:
        self._settings = settings
        self._client: SchemaRegistryClient | None = None

    def fetch(self, schema_id: int) -> tuple[str, list[Source]] | None:
        """The schema's type, and its sources: those that it refers to, then its own. None if it is unknown."""
        with self._asking() as client:
            try:
                schema = client.get_schema(schema_id, fmt="serialized")
            except SchemaRegistryError as error:
                if error.error_code == SCHEMA_NOT_FOUND:
                    return None
                raise
            referred = list(self._referred(client, schema, set()))
        return schema.schema_type or "AVRO", [*referred, Source(f"schema-{schema_id}", schema.schema_str or "")]

    def _referred(self, client: SchemaRegistryClient, schema: Schema, seen: set[str]) -> Iterator[Source]:
        for reference in schema.references or ():
            if (name := reference.name or "") not in seen:
                seen.add(name)
                other = client.get_version(reference.subject or "", reference.version or 1, True, "serialized").schema
                yield from self._referred(client, other, seen)
                yield Source(name, other.schema_str or "")

    @contextmanager
    def _asking(self) -> Iterator[SchemaRegistryClient]:
        """Whatever goes wrong here says nothing about the message, so it must never make that invalid."""
        settings = self._settings
        try:
            options = {"timeout": TIMEOUT, "max.retries": 0}
            self._client = self._client or SchemaRegistryClient(settings.client_settings() | options)
            yield self._client
        except RegistryUnavailable:
            raise
        except Exception as error:
            self._client = None  # the next try reads the password and the certificates afresh
            refused = getattr(error, "http_status_code", None) in (401, 403)
            why = "refuses the login: check `username` and its password" if refused else f"is not usable: {error}"
            raise RegistryUnavailable(f"the schema registry at {settings.url} {why[:300]}") from None
