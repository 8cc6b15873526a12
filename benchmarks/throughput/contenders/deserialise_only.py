"""Fetch with confluent-kafka, deserialise with its Avro or Protobuf deserialiser, and keep nothing."""

import gc
import sys
from pathlib import Path

import job
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, message_factory

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}

codec, url, descriptors = sys.argv[1:]
if codec == "avro":
    deserialise = AvroDeserializer(SchemaRegistryClient({"url": url}), conf=BY_TOPIC)
else:  # it has the compiled class, and needs no registry
    files = descriptor_pb2.FileDescriptorSet.FromString(Path(descriptors).read_bytes()).file
    deserialise = ProtobufDeserializer(message_factory.GetMessages(files)["Inspection"], BY_TOPIC)

gc.freeze()
progress, context = job.Progress(), SerializationContext(job.TOPIC, MessageField.VALUE)
consumer = Consumer({"bootstrap.servers": job.BOOTSTRAP, "group.id": job.NAME, **job.FAST_FETCH})
consumer.assign([TopicPartition(job.TOPIC, partition, OFFSET_BEGINNING) for partition in range(4)])
while True:
    progress.done += len([deserialise(message.value(), context) for message in consumer.consume(5_000, 0.01)])
