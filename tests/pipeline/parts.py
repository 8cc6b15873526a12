"""Stand-ins for Kafka's records, and short ways to drive route and judge."""

import json
from dataclasses import dataclass

import numpy as np
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from monitor.broker.settings import Kafka
from monitor.core.events import Events
from monitor.core.profiles import Profile
from monitor.core.stored import profile_records
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser
from monitor.pipeline.batches import Batch
from monitor.pipeline.judge import Judge, JudgeOutput
from monitor.pipeline.merge import RawMessages
from monitor.pipeline.packets import Configure, Origin, decode, encode
from monitor.pipeline.route import Router
from monitor.worker.fetched import Fetched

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
    messages: list  # each an offset, a timestamp in microseconds, a value, and perhaps a key and headers

    def unpack(self, max_bytes):
        builder, self.start = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30), self.end
        for number, (_, _, value, *more) in enumerate(self.messages):
            builder.append(number, 0, more[0] if more else None, value, list(more[1]) if more else [])
        offsets, stamps = (np.array([each[n] for each in self.messages], np.int64) for n in (0, 1))
        records = Fetched.of(0, len(offsets), bytes(builder.build())).unpack().records
        return RawMessages(records, offsets, stamps)


def make_router(starts, shards=1, parser=PARSER, others=()):
    return Router(Kafka(topics=("in",), shards=shards), parser, starts, others)


def with_rounds_of(router, size):
    """Make every round of the router this many bytes."""
    router.round_bytes, router._resize = size, lambda *_: None
    return router


def part(machine="m", result="pass", **more):
    return json.dumps({"machine": machine, "result": result, **more}).encode()


def piece(values, start=0, stamps=None):
    messages = zip(range(start, start + len(values)), stamps or [NOW] * len(values), values, strict=True)
    return Piece(start, start + len(values), list(messages))


def route(values, start=0, shards=1, origin=ORIGIN, parser=PARSER):
    """What a new router makes of the whole rest of a partition."""
    router = make_router({origin: start}, shards, parser)
    router.buffers[0].offer([piece(values, start)], start + len(values))
    routed = router.route(NOW)
    if router.pace.catching_up:
        router.pace.finish(router.pace.backlog)
        routed.waves.append(router.flush(NOW, every_shard=True))
    return routed


def packets(routed, shard=0):
    return [wave[shard] for wave in routed.waves if shard in wave]


def machines(routed):
    return [p.events.subjects[n] for p in map(decode, packets(routed)) for n in p.events.subject]


def feed(judge, records):
    outcome = JudgeOutput()
    for data in records:
        for more in judge.read(judge.offset, data):
            outcome += more
    return outcome


def configured():
    feed(judge := Judge(), [CONFIGURE])
    return judge


def as_judged(log):
    """The events of one shard's log in the order in which judge applies them, and which of them are backfill."""
    judge, batches = Judge(), []

    def note(batch):
        batches.append(batch)
        return JudgeOutput()

    judge._apply = note
    feed(judge, log)
    whole = Batch.join(batches) if batches else None
    return (whole.events, whole.tags.backfill.astype(bool)) if whole else (Events.of([], []), np.empty(0, bool))
