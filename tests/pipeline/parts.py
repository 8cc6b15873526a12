"""Stand-ins for Kafka's records, and short ways to drive route and judge."""

import json
from dataclasses import dataclass

import numpy as np

from monitor.core.profiles import Profile
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser
from monitor.pipeline.judge import Judge, Outcome
from monitor.pipeline.merge import Run
from monitor.pipeline.packets import Configure, Source, decode, encode
from monitor.pipeline.route import Router

PARSER = MessageParser(Mapping())
# For a message that is an array of counts.
ARRAYS = MessageParser(Mapping(**{key: f"[].{key}" for key in ("machine", "inspected", "defective", "time", "id")}))
PROFILES = (Profile(name="all", machines="m*", good=0.05, bad=0.3, false_alarm_every=200, retire_after="1h"),)
CONFIGURE = encode(Configure(PROFILES, 1000, 0))
NOW = 1_800_000_000_000_000
SOURCE = Source("in", 0, "id")


@dataclass
class Piece:
    start: int
    end: int
    messages: list  # (offset, timestamp, value)

    def unpack(self, keys, headers):
        offsets, stamps = (np.array([each[n] for each in self.messages], np.int64) for n in (0, 1))
        return Run([each[2] for each in self.messages], offsets, stamps)


def part(machine="m", result="pass", **more):
    return json.dumps({"machine": machine, "result": result, **more}).encode()


def piece(values, start=0, stamps=None):
    messages = zip(range(start, start + len(values)), stamps or [NOW] * len(values), values, strict=True)
    return Piece(start, start + len(values), list(messages))


def route(values, start=0, shards=1, source=SOURCE, parser=PARSER):
    """What a new router makes of the whole rest of a partition."""
    router = Router(parser, shards, {source: start})
    router.feeds[0].offer([piece(values, start)], start + len(values))
    return router.route(NOW)


def packets(routed, shard=0):
    return [wave[shard] for wave in routed.waves if shard in wave]


def machines(routed):
    return [p.events.subjects[n] for p in map(decode, packets(routed)) for n in p.events.subject]


def feed(judge, records):
    outcome = Outcome()
    for data in records:
        judge.read(judge.offset, data, outcome)
    return outcome


def configured():
    feed(judge := Judge(), [CONFIGURE])
    return judge
