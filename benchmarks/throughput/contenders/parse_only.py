"""A ceiling for anything in Python: fetch with confluent-kafka, parse, and keep nothing."""

import gc

import job
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

gc.disable()
progress = job.Progress()
consumer = Consumer({"bootstrap.servers": job.BOOTSTRAP, "group.id": job.NAME, **job.FAST_FETCH})
consumer.assign([TopicPartition(job.TOPIC, partition, OFFSET_BEGINNING) for partition in range(4)])
while True:
    progress.done += len([job.decode(message.value()) for message in consumer.consume(5_000, 0.01)])
