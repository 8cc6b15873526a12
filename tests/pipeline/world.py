"""Kafka as lists, and workers as generators that may be stopped, or left running too long, between any two effects.

The workers here follow the order that the real ones keep. The fault suite shows that those do keep it.
"""

import json
import random

import msgspec

from monitor.pipeline.judge import JudgeOutput
from monitor.pipeline.packets import Origin
from monitor.pipeline.snapshots import Snapshot, restore
from tests.pipeline.parts import ARRAYS, CONFIGURE, NOW, Piece, make_router, with_rounds_of

SHARDS = 2
TIME = 1_798_761_600_000_000
ORIGINS = [Origin("a", 0, "x"), Origin("a", 1, "x"), Origin("b", 0, "y")]


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.events = []  # the time of each is TIME plus its number
        self.junk = set()
        self.inputs = {origin: self._partition(number) for number, origin in enumerate(ORIGINS)}
        self.ends = {origin: messages[-1][0] + self.random.randint(1, 2) for origin, messages in self.inputs.items()}
        self.committed = dict.fromkeys(ORIGINS, 0)
        self.logs = [[CONFIGURE] for _ in range(SHARDS)]
        self.log_starts = [0] * SHARDS
        self.table, self.ticks = {}, 0
        self.decisions, self.invalid, self.gaps = [], set(), []

    def _partition(self, number):
        """Machine m<number> is only here, and `mixed` is everywhere. There are holes, junk, and arrays of events."""
        messages, offset, pick = [], -1, self.random
        for _ in range(pick.randint(4, 12)):
            offset += pick.choice([1, 1, 1, 3])
            if pick.random() < 0.1:
                value = b"junk"
                self.junk.add((ORIGINS[number][:2], offset))
            else:
                value = json.dumps([self._event(number) for _ in range(pick.choice([1, 1, 3]))]).encode()
            messages.append((offset, NOW - 1000 * (1000 - 10 * offset - pick.randint(0, 30)), value))
        return messages

    def _event(self, number):
        machine = self.random.choice([f"m{number}", f"m{number}", f"m-{number}", "mixed"])
        counts = {"inspected": 30, "defective": self.random.choice([0, 1, 15, 30])}
        self.events.append({"machine": machine, **counts, "time": f"2027-01-01T00:00:00.{len(self.events):06}Z"})
        return self.events[-1]

    def run(self, steps):
        """Steps at random with crashes and zombies, and then one undisturbed worker to the end."""
        pick, actors = self.random, []
        for _ in range(steps):
            chance = pick.random()
            if chance < 0.08 or not actors:
                some = sorted(pick.sample(ORIGINS, pick.randint(1, 3)))
                actors.append(self.router(some) if pick.random() < 0.5 else self.judge(pick.randrange(SHARDS)))
            elif chance < 0.11:
                actors.remove(pick.choice(actors))
            elif chance < 0.115:
                self.committed = dict.fromkeys(ORIGINS, 0)  # the group's offsets expire
            elif next(actor := pick.choice(actors), "ended") == "ended":
                actors.remove(actor)
        for _ in self.router():
            pass
        for shard in range(SHARDS):
            for _ in self.judge(shard, last=True):
                pass

    def router(self, origins=ORIGINS):
        pick, others = self.random, [origin.place for origin in ORIGINS if origin not in origins]
        router = make_router({origin: self.committed[origin] for origin in origins}, SHARDS, ARRAYS, others)
        with_rounds_of(router, pick.randint(1, 3000))
        yield from self._send(router.introduce(self._now(), dict.fromkeys(origins, 0)))
        while True:
            done = all(buffer.position == self.ends[buffer.origin] for buffer in router.buffers)
            if done:
                router.pace.finish(self._now())
            if done or pick.random() < 0.25:
                yield from self._send(router.flush(self._now(), every_shard=done))
                self.committed = self.committed | router.positions()
                if done:
                    return
            for buffer in router.buffers:
                start, last = buffer.fetched, self.ends[buffer.origin]
                end = min(last, start + pick.choice([0, 3, 8, 20]))
                messages = [each for each in self.inputs[buffer.origin] if start <= each[0] < end]
                buffer.offer([Piece(start, end, messages)] if start < end else [], last)
            routed = router.route(self._now())
            for wave in routed.waves:
                yield from self._send(wave)
            self.invalid |= {((each.topic, each.partition), each.offset) for each in routed.invalid}
            yield

    def _now(self):
        self.ticks += 1
        return NOW + self.ticks

    def _send(self, wave):
        for shard in self.random.sample(sorted(wave), len(wave)):
            self.logs[shard] += [wave[shard]] * self.random.choice([1, 1, 1, 2])  # a retry may write it twice
            yield

    def restore(self, shard):
        stored = {key: value for key, value in self.table.items() if key.shard == shard}
        return restore(stored, "log", self.log_starts[shard], len(self.logs[shard]))

    def judge(self, shard, last=False):
        (judge, index), log, pick = self.restore(shard), self.logs[shard], self.random
        writer = str(pick.random())
        while judge.offset >= self.log_starts[shard]:
            outcome = JudgeOutput()
            for offset in range(judge.offset, len(log) if last else min(len(log), judge.offset + pick.randint(1, 4))):
                for more in judge.read(offset, log[offset]):
                    outcome += more
            self.gaps += outcome.gaps
            for decision in outcome.decisions:
                self.decisions.append(msgspec.json.encode(decision))
                yield
            if judge.offset > index.newest and (last or pick.random() < 0.6):
                yield from self._save(Snapshot.of(judge, "log").chunks(shard, writer), index)
                self.log_starts[shard] = max(self.log_starts[shard], index.floor)
            if last:
                return
            yield

    def _save(self, chunks, index):
        for key in self.random.sample(sorted(chunks), len(chunks)):
            self.table[key] = chunks[key]
            yield
        for key in index.add(chunks):
            self.table.pop(key, None)
        yield
