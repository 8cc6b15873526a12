"""Stand-ins for Kafka's records, and short ways to drive route and judge."""

import json
from dataclasses import dataclass

import numpy as np

from monitor.core.profiles import Profile
from monitor.core.stored import profile_records
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser
from monitor.pipeline.judge import Judge, JudgeOutput
from monitor.pipeline.merge import RawMessages
from monitor.pipeline.packets import Configure, Origin, decode, encode
from monitor.pipeline.route import Router

PARSER = MessageParser(Mapping())
# For a message that is an array of counts.
ARRAYS = MessageParser(Mapping(**{key: f"[].{key}" for key in ("machine", "inspected", "defective", "time", "id")}))
PROFILES = (Profile(name="all", machines="m*", good=0.05, bad=0.3, false_alarm_every=200, retire_after="1h"),)
CONFIGURE = encode(Configure(profile_records(PROFILES), 1000, 0))
NOW = 1_800_000_000_000_000
ORIGIN = Origin("in", 0, "id")


@dataclass
class Piece:
    start: int
    end: int
    messages: list  # (offset, timestamp, value)

    def unpack(self, keys, headers):
        offsets, stamps = (np.array([each[n] for each in self.messages], np.int64) for n in (0, 1))
        return RawMessages([each[2] for each in self.messages], offsets, stamps)


def part(machine="m", result="pass", **more):
    return json.dumps({"machine": machine, "result": result, **more}).encode()


def piece(values, start=0, stamps=None):
    messages = zip(range(start, start + len(values)), stamps or [NOW] * len(values), values, strict=True)
    return Piece(start, start + len(values), list(messages))


def route(values, start=0, shards=1, origin=ORIGIN, parser=PARSER):
    """What a new router makes of the whole rest of a partition."""
    router = Router(parser, shards, {origin: start})
    router.buffers[0].offer([piece(values, start)], start + len(values))
    return router.route(NOW)


def packets(routed, shard=0):
    return [wave[shard] for wave in routed.waves if shard in wave]


def machines(routed):
    return [p.events.subjects[n] for p in map(decode, packets(routed)) for n in p.events.subject]


def feed(judge, records):
    outcome = JudgeOutput()
    for data in records:
        judge.read(judge.offset, data, outcome)
    return outcome


def configured():
    feed(judge := Judge(), [CONFIGURE])
    return judge
