"""Events between the log and the plant, with what judge needs to put them in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import SEPARATOR, Events
from monitor.pipeline.columns import with_own_subjects
from monitor.pipeline.packets import Ends, Origin, PackedEvents

TIMESTAMP_BITS = 42  # milliseconds up to the year 2109


class Tags(NamedTuple):
    """One value for each event of a batch."""

    origin: NDArray[np.int64]  # an index into `Batch.origins`
    timestamp: NDArray[np.int64]  # Kafka's, in milliseconds
    backlog: NDArray[np.int64]  # `Progress.backlog` when it was routed
    clock: NDArray[np.int64]  # `Progress.clock` when it was routed
    weight: NDArray[np.int64]  # its part of `Notes.weight`
    backfill: NDArray[np.int64]  # 1 if it was in Kafka before the group first started, else 0


class StoredBatch(PackedEvents):
    """A `Batch` in a snapshot. The other columns are its tags."""

    origins: list[Origin]


@dataclass(frozen=True)
class Batch:
    """The events of one machine and one origin are always in the order of their offsets."""

    origins: list[Origin]  # sorted
    events: Events
    tags: Tags

    def __len__(self) -> int:
        return len(self.events)

    def take(self, which: NDArray | slice) -> Self:
        return type(self)(self.origins, self.events.take(which), Tags(*(column[which] for column in self.tags)))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        if len(batches) == 1:
            return batches[0]
        origins = sorted({origin for batch in batches for origin in batch.origins})
        numbers = {origin: number for number, origin in enumerate(origins)}
        tags = [
            batch.tags._replace(origin=np.array([numbers[each] for each in batch.origins])[batch.tags.origin])
            for batch in batches
        ]
        events = Events.join([batch.events for batch in batches])
        return cls(origins, events, Tags(*map(np.concatenate, zip(*tags, strict=True))))

    def compacted(self) -> Self:
        """Without the subjects that no event has any more."""
        return type(self)(self.origins, with_own_subjects(self.events), self.tags)

    def stored(self) -> StoredBatch:
        return StoredBatch.of(self.events, self.tags, origins=self.origins)

    @classmethod
    def restored(cls, stored: StoredBatch) -> Self:
        return cls(stored.origins, stored.events(), Tags(*map(stored.other, range(len(Tags._fields)))))

    def machine_names(self) -> list[str]:
        """For each subject."""
        return [key.partition(SEPARATOR)[0] for key in self.events.subjects]

    def machines(self) -> NDArray[np.int64]:
        """For each event, a number that stands for its machine and is below the number of subjects."""
        if SEPARATOR not in "".join(self.events.subjects):
            return self.events.subject.astype(np.int64)
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(name, len(numbers)) for name in self.machine_names()])[self.events.subject]

    def of_machine(self, machine: str) -> NDArray[np.bool_]:
        return np.array([name == machine for name in self.machine_names()])[self.events.subject]

    def before(self, ends: Ends) -> NDArray[np.bool_]:
        """Which events have an offset below these ends. None of a partition that is not listed has."""
        return self.events.position < np.array([end_of(origin, ends) for origin in self.origins])[self.tags.origin]

    def sort_keys(self) -> NDArray[np.int64]:
        """The timestamps, raised where they fall within one machine and origin, whose own order comes first."""
        origin, timestamp = self.tags.origin, self.tags.timestamp
        by_origin = self._by_origin()
        if not ((np.diff(timestamp[by_origin]) < 0) & (np.diff(origin[by_origin]) == 0)).any():
            return timestamp
        group = self.machines() * len(self.origins) + origin
        by_group = group.argsort(kind="stable")
        # With the group's number in the high bits, one running maximum starts afresh at each group.
        high_bits = np.cumsum(np.diff(group[by_group], prepend=-1) != 0) << TIMESTAMP_BITS
        clipped = timestamp[by_group].clip(0, (1 << TIMESTAMP_BITS) - 1)
        keys = np.empty_like(timestamp)
        keys[by_group] = np.maximum.accumulate(high_bits + clipped) - high_bits
        return keys

    def sorted(self, keys: NDArray[np.int64], which: NDArray[np.bool_]) -> Self:
        """Some of the events by key, then origin, then offset. That order does not depend on how they were routed."""
        chosen = self._by_origin()
        chosen = chosen[which[chosen]]
        return self.take(chosen[keys[chosen].argsort(kind="stable")])

    def in_order(self) -> Self:
        """All the events as `sorted` would give them, or in an order that is the same for each machine."""
        steps = np.diff(self.tags.timestamp)
        if len(self.origins) == 1 or not ((steps < 0) | ((steps == 0) & (np.diff(self.tags.origin) < 0))).any():
            return self
        return self.sorted(self.sort_keys(), np.ones(len(self), bool))

    def _by_origin(self) -> NDArray[np.intp]:
        # NumPy sorts small integer types in linear time.
        return self.tags.origin.astype(np.min_scalar_type(len(self.origins))).argsort(kind="stable")


def end_of(origin: Origin, ends: Ends) -> int:
    partitions = ends.get(origin.topic, [])
    return partitions[origin.partition] if origin.partition < len(partitions) else 0
