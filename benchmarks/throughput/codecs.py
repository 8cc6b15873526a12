"""Avro and Protobuf through a schema registry, beside a loop that only deserialises."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.throughput.backlog import against
from benchmarks.throughput.peers import CONTENDERS, Peer
from benchmarks.throughput.workloads import Workload
from tests.codecs import serialisers
from tests.codecs.registry import Registry

PROTO = {"inspection.proto": "message Inspection { string machine = 1; string result = 2; string time = 3; }"}
FEWER = 5  # times the usual backlog, since Confluent's serialisers are slow


@dataclass(frozen=True)
class Framed(Workload):
    serialise: Callable | None = None

    def messages(self):
        return ((key, self.serialise(json.loads(value))) for key, value in super().messages())


def codecs(bench, only=()):
    with Registry() as registry:
        schema = serialisers.record(machine="string", result="string", time="string")
        kind = serialisers.message_class(bench.folder, "Inspection", PROTO)
        by_codec = {
            "avro": serialisers.avro(registry.url, schema),
            "protobuf": serialisers.protobuf(registry.url, kind),
        }
        config = f'[schema_registry]\nurl = "{registry.url}"\n'
        for name in only or by_codec:
            command = [sys.executable, CONTENDERS / "deserialise_only.py", name, registry.url, bench.folder / "set"]
            peer = Peer("confluent-kafka, deserialising only", command.copy, None)
            workload = Framed(bench.events // FEWER, more_config=config, serialise=by_codec[name])
            against(bench, name.capitalize(), workload, peer, 2)
