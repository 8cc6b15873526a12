"""Confluent's own serialisers, for a schema given as a dictionary or as .proto files."""

import json
from pathlib import Path

import grpc_tools
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_tools import protoc

CONTEXT = SerializationContext("inspections", MessageField.VALUE)
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def record(name="Inspection", **types):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in types.items()]}


def avro(url, schema, refers_to=()):
    client, references = SchemaRegistryClient({"url": url}), []
    for other in refers_to:
        client.register_schema(other["name"], Schema(json.dumps(other), "AVRO"))
        references.append(SchemaReference(other["name"], other["name"], 1))
    serialise = AvroSerializer(client, Schema(json.dumps(schema), "AVRO", references), conf=BY_TOPIC)
    return lambda value: serialise(value, CONTEXT)


def json_schema(url):
    schema = json.dumps({"title": "Inspection", "type": "object"})
    serialise = JSONSerializer(schema, SchemaRegistryClient({"url": url}), conf=BY_TOPIC)
    return lambda value: serialise(value, CONTEXT)


def message_class(folder, name, files):
    """Compile .proto files, given by name, with protoc."""
    for file, text in files.items():
        (folder / file).write_text(f'syntax = "proto3";\n{text}')
    paths = [f"-I{folder}", f"-I{Path(grpc_tools.__file__).parent / '_proto'}"]
    assert protoc.main(["protoc", *paths, "--include_imports", f"-o{folder / 'set'}", *files]) == 0
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString((folder / "set").read_bytes()).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def protobuf(url, kind):
    serialise = ProtobufSerializer(kind, SchemaRegistryClient({"url": url}), BY_TOPIC)
    return lambda fields: serialise(kind(**fields), CONTEXT)
