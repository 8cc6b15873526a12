"""Routed events as packets for the shards' logs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, zip_longest
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from monitor.core.events import SEPARATOR, Events
from monitor.pipeline.columns import with_own_subjects
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.packets import MAX_PACKET_BYTES, SPLIT_BYTES, Notes, Origin, Packet, Span, encode

Wave = dict[int, bytes]  # packets that may be sent at the same time, by shard


class Parsed(NamedTuple):
    """Events, with three more numbers for each."""

    events: Events
    origin: NDArray[np.intp]  # the number of its origin
    timestamp: NDArray[np.int64]  # Kafka's, in milliseconds
    order: NDArray[np.int64]  # the number by which partitions are merged

    def take(self, which: NDArray | slice) -> Self:
        return type(self)(self.events.take(which), self.origin[which], self.timestamp[which], self.order[which])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        events, *columns = zip(*parts, strict=True)
        return cls(Events.join(events), *map(np.concatenate, columns))


NOTHING = Parsed(Events.of([], []), np.empty(0, np.intp), np.empty(0, np.int64), np.empty(0, np.int64))


def shards_of(subjects: Sequence[str], shards: int) -> NDArray[np.uint8]:
    """The shard of each subject: crc32 of its machine's name, modulo the number of shards."""
    joined = "\n".join(subjects).encode()
    names = joined.split(b"\n")
    if (separator := SEPARATOR.encode()) in joined:
        names = [name.partition(separator)[0] for name in names]
    return (np.fromiter(map(crc32, names), np.uint32, len(subjects)) % shards).astype(np.uint8)


class Packer:
    """It remembers how far each shard's log covers each origin. What it has made counts as sent."""

    def __init__(self, shards: int, starts: Mapping[Origin, int], max_bytes: int) -> None:
        self.shards, self.origins, self.max_bytes = shards, list(starts), min(max_bytes, MAX_PACKET_BYTES)
        self._covered = [list(starts.values()) for _ in range(shards)]  # by shard and origin, the last span's end

    def events(self, parsed: Parsed, positions: list[int], notes: Notes, invalid: list[Invalid]) -> list[Wave]:
        """Packets for the shards that have events. A message that no packet can hold is added to `invalid`."""
        by_subject = shards_of(parsed.events.subjects, self.shards)
        shares = np.bincount(by_subject, minlength=self.shards) / len(by_subject)
        shard = by_subject[parsed.events.subject]
        in_time = parsed.order.argsort(kind="stable")
        order = in_time[shard[in_time].argsort(kind="stable")]
        parsed = parsed.take(order)
        ends = shard[order].searchsorted(np.arange(self.shards, dtype=np.uint8), "right").tolist()
        queues = []
        for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            own, own_notes = parsed.take(slice(start, end)), replace(notes, share=float(shares[number]))
            queues.append(list(self._pack(number, own, positions, own_notes, invalid)) if start < end else [])
        return [{number: data for number, data in enumerate(wave) if data} for wave in zip_longest(*queues)]

    def empty(self, shard: int, positions: list[int], notes: Notes) -> bytes:
        """A packet that brings a shard up to these positions."""
        data = self._encode(shard, NOTHING, positions, notes)
        self._covered[shard] = positions
        return data

    def covers(self, shard: int, positions: list[int]) -> bool:
        return self._covered[shard] == positions

    def _pack(
        self, shard: int, parsed: Parsed, positions: list[int], notes: Notes, invalid: list[Invalid]
    ) -> Iterator[bytes]:
        """One packet that brings the shard up to `positions`, or several if it would be large."""
        data = self._encode(shard, parsed, positions, notes)
        if len(data) > min(SPLIT_BYTES, self.max_bytes) and (cut := _split_point(parsed)):
            first, between = parsed.take(slice(cut)), np.array(self._covered[shard])
            np.maximum.at(between, first.origin, first.events.position + 1)
            half = replace(notes, weight=notes.weight // 2)
            # The round's progress is not true until its last packet is in the log.
            early = replace(half, progress=half.progress and replace(half.progress, complete_before=0))
            yield from self._pack(shard, first, between.tolist(), early, invalid)
            yield from self._pack(shard, parsed.take(slice(cut, None)), positions, half, invalid)
        elif len(data) > self.max_bytes:
            origin, offset = self.origins[parsed.origin[0]], int(parsed.events.position[0])
            detail = f"the message's events take more than {self.max_bytes:,} bytes when packed; split it"
            invalid.append(Invalid.at(origin, offset, "too_large", detail, len(parsed.events)))
        else:
            self._covered[shard] = positions
            yield data

    def _encode(self, shard: int, parsed: Parsed, positions: list[int], notes: Notes) -> bytes:
        """The packet names each origin that has moved on, and with `notes.ends` every origin."""
        spans = list(map(Span, self.origins, self._covered[shard], positions))
        named = np.array([span.start < span.end or bool(notes.ends) for span in spans])
        span = (named.cumsum(dtype=np.int32) - 1)[parsed.origin]
        events = with_own_subjects(parsed.events)
        return encode(Packet(list(compress(spans, named)), events, span, parsed.timestamp, notes))


def _split_point(parsed: Parsed) -> int:
    """Where to halve events, or 0. A message's events share an offset, so they must share a packet."""
    starts = np.flatnonzero(np.diff(parsed.events.position) | np.diff(parsed.origin)) + 1
    return int(starts[len(starts) // 2]) if len(starts) else 0
