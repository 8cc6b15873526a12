"""Judging each machine's events in the order of their timestamps, whichever workers routed them.

Routers that keep up write in the order of arrival, and judge takes their events at once. A router that meets a backlog
says so in the log, and every router then reports its progress there until it has read its partitions to the end.
Meanwhile judge holds events back. An event is due when one of these is true:

1. Every partition has finished the backlog in which the event was routed.
2. No partition expects an older timestamp any more.
3. Too much is held, and the event is in the older half. Only this can break the order.

An event that is due takes its machine's earlier events with it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.events import Subject
from monitor.pipeline.batches import Batch, StoredBatch
from monitor.pipeline.packets import Ends, Origin
from monitor.pipeline.routers import Routers

HELD_BYTES = 24 << 20  # in all shards together: this much for each router, and once more
MAX_BATCHES = 32  # more are joined, so that looking through them stays cheap


class Action(NamedTuple):
    """An event of the actions topic. It goes after its machine's events below `after`, and before the rest."""

    batch: Batch
    after: Ends  # if empty, it goes after all that was in Kafka when it was routed

    @property
    def machine(self) -> str:
        return Subject.of(self.batch.events.subjects[self.batch.events.subject[0]]).machine

    def follows(self, held: Batch) -> NDArray[np.bool_]:
        return held.before(self.after) if self.after else held.tags.backlog <= self.batch.tags.backlog[0]


class _Stored(msgspec.Struct):
    routers: Routers
    held: list[StoredBatch]
    actions: list[tuple[StoredBatch, Ends]]


@dataclass
class Ordering:
    routers: Routers = field(default_factory=Routers)
    held: list[Batch] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)

    def __len__(self) -> int:
        """How many events are held."""
        return sum(map(len, self.held)) + len(self.actions)

    def dump(self) -> bytes:
        actions = [(action.batch.stored(), action.after) for action in self.actions]
        return msgspec.msgpack.encode(_Stored(self.routers, [batch.stored() for batch in self.held], actions))

    @classmethod
    def load(cls, data: bytes) -> Self:
        stored = msgspec.msgpack.decode(data, type=_Stored)
        actions = [Action(Batch.restored(batch), after) for batch, after in stored.actions]
        return cls(stored.routers, list(map(Batch.restored, stored.held)), actions)

    def release(self, watermarks: Mapping[Origin, int]) -> Iterator[Batch]:
        """Take out the events that are due, in the order in which to judge them."""
        while self.actions and self._is_ready(self.actions[0], watermarks):
            yield from self._release_action()
        if self.held:
            yield from self._release_events()

    def release_all(self) -> Iterator[Batch]:
        while self.actions:
            yield from self._release_action()
        if self.held:
            yield self._take_all()

    def _is_ready(self, action: Action, watermarks: Mapping[Origin, int]) -> bool:
        """True if the log holds all that the action follows."""
        if action.batch.tags.backlog[0] <= self.routers.finished:
            return True
        reached = {origin.place: offset for origin, offset in sorted(watermarks.items())}
        ends = [((topic, number), end) for topic, each in action.after.items() for number, end in enumerate(each)]
        return bool(ends) and all(reached.get(partition, 0) >= end for partition, end in ends)

    def _release_action(self) -> Iterator[Batch]:
        action = self.actions.pop(0)
        if self.held:
            held = Batch.join(self.held)
            yield from self._take(held, held.sort_keys(), held.of_machine(action.machine) & action.follows(held))
        yield action.batch

    def _release_events(self) -> Iterator[Batch]:
        finished, complete_before = self.routers.finished, self.routers.complete_before
        due = [(each.tags.backlog <= finished) | (each.tags.timestamp < complete_before) for each in self.held]
        count, size = sum(map(np.count_nonzero, due)), sum(map(len, self.held))
        if count == size and not self.actions:
            yield self._take_all()
            return
        full = sum(int(each.tags.weight.sum()) for each in self.held) > HELD_BYTES * (self.routers.count + 1)
        # Sorting costs as much for a few events as for all that are held, so it waits until a good part is due.
        if full or 4 * count >= size or len(self.held) > MAX_BATCHES:
            yield from self._release_some(Batch.join(self.held), np.concatenate(due), full)

    def _release_some(self, held: Batch, due: NDArray[np.bool_], full: bool) -> Iterator[Batch]:
        keys, machines = held.sort_keys(), held.machines()
        due &= (held.tags.backlog <= self.routers.finished) | (keys < self.routers.complete_before)
        if full:
            due[held.tags.clock.argsort(kind="stable")[: (len(held) + 1) // 2]] = True
        latest = np.full(len(held.events.subjects), -1)
        np.maximum.at(latest, machines[due], keys[due])
        due = keys <= latest[machines]
        for action in () if full else self.actions:
            due &= ~held.of_machine(action.machine) | action.follows(held)
        yield from self._take(held, keys, due)

    def _take_all(self) -> Batch:
        held, self.held = self.held, []
        return Batch.join(held).in_order()

    def _take(self, held: Batch, keys: NDArray[np.int64], due: NDArray[np.bool_]) -> Iterator[Batch]:
        self.held = [] if due.all() else [held.take(~due).compacted()]
        if due.any():
            yield held.sorted(keys, due)
