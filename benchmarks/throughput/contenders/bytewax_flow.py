"""Bytewax with recovery on, working a batch at a time.

With the argument `ceiling`, a hand-written source stands in for its Kafka connector: it hands on whole batches, and
state is kept by partition, so that nothing is regrouped by machine.
"""

import gc
import sys
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import bytewax.operators as op
import job
from bytewax.connectors.kafka import KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main
from bytewax.testing import TestingSink
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

BATCH = 5_000  # from 3,000 to 20,000 it makes little difference


def by_machine(messages):
    """One item for each machine in the batch, so that few items cross between Python and Rust."""
    results = defaultdict(list)
    for message in messages:
        event = job.decode(message.value)
        results[event.machine].append(event.result)
    return list(results.items())


def judge_machine(state, results):
    state = state or 0
    for result in results:
        state = job.step(state, result)
    progress.done += len(results)
    return state, ()


def judge_partition(states, values):
    states = states or {}
    for event in map(job.decode, values):
        states[event.machine] = job.step(states.get(event.machine, 0), event.result)
    progress.done += len(values)
    return states, ()


class Batches(StatefulSourcePartition):
    def __init__(self, name, offset):
        self.name, self.offset = name, offset or 0
        self.consumer = Consumer({"bootstrap.servers": job.BOOTSTRAP, "group.id": job.NAME, **job.FAST_FETCH})
        self.end = self.consumer.get_watermark_offsets(TopicPartition(job.TOPIC, int(name)))[1]
        self.consumer.assign([TopicPartition(job.TOPIC, int(name), offset or OFFSET_BEGINNING)])

    def next_batch(self):
        if self.offset >= self.end:
            raise StopIteration
        if not (messages := self.consumer.consume(BATCH, 0.001)):
            return []
        self.offset = messages[-1].offset() + 1
        return [(self.name, [message.value() for message in messages])]

    def snapshot(self):
        return self.offset


class BatchSource(FixedPartitionedSource):
    def list_parts(self):
        return ["0", "1", "2", "3"]

    def build_part(self, step_id, for_part, resume_state):
        return Batches(for_part, resume_state)


flow = Dataflow("peer")
if "ceiling" in sys.argv:
    judged = op.stateful_flat_map("judge", op.input("in", flow, BatchSource()), judge_partition)
else:
    source = KafkaSource([job.BOOTSTRAP], [job.TOPIC], tail=False, batch_size=BATCH, add_config=job.FAST_FETCH)
    grouped = op.flat_map_batch("parse", op.input("in", flow, source), by_machine)
    judged = op.stateful_flat_map("judge", grouped, judge_machine)
op.output("out", judged, TestingSink([]))

gc.disable()  # the collector would walk every message of every batch, and nothing here makes a cycle
init_db_dir(Path(), 1)
progress = job.Progress()
cli_main(flow, epoch_interval=timedelta(seconds=job.CHECKPOINT_SECONDS), recovery_config=RecoveryConfig(Path()))
progress.report()
