"""Route: input messages in; packets for each shard's log, and invalid records, out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import SEPARATOR, Events, Refusal
from monitor.events import mapping
from monitor.events.messages import MessageParser, Messages
from monitor.pipeline.columns import renumber
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.merge import PartitionBuffer, RawMessages
from monitor.pipeline.packets import MAX_PACKET_BYTES, SPLIT_BYTES, Origin, Packet, Span, encode

ROUND_MESSAGES = 64_000  # messages routed at a time: enough to spread the fixed costs, few enough for the caches

NATIVE = MessageParser(mapping.Mapping())

Wave = dict[int, bytes]  # packets that may be sent at the same time, by shard


@dataclass
class Routed:
    """The result of one round.

    Each wave must be acknowledged before the next is sent. If a packet overtook a lost one, judge's watermark would
    pass the lost events, and it would drop them as repeats when they were sent again.
    """

    waves: list[Wave] = field(default_factory=list)
    invalid: list[Invalid] = field(default_factory=list)
    messages: int = 0
    skipped: int = 0


class _Taken(NamedTuple):
    buffer: int
    run: RawMessages
    order: NDArray[np.int64]


class _Parsed(NamedTuple):
    events: Events
    buffer: NDArray[np.intp]  # for each event
    order: NDArray[np.int64]


def shards_of(subjects: Sequence[str], shards: int) -> NDArray[np.uint8]:
    """The shard of each subject: crc32 of its machine's name, modulo the number of shards."""
    joined = "\n".join(subjects).encode()
    names = joined.split(b"\n")
    if (separator := SEPARATOR.encode()) in joined:
        names = [name.partition(separator)[0] for name in names]
    return (np.fromiter(map(crc32, names), np.uint32, len(subjects)) % shards).astype(np.uint8)


class Router:
    """Routes some partitions from given offsets on. What it has made counts as sent: if a send fails, drop it."""

    def __init__(self, parser: MessageParser, shards: int, starts: Mapping[Origin, int], actions: str = "") -> None:
        self.parser, self.shards, self.actions = parser, shards, actions
        self.buffers = [PartitionBuffer(origin, start) for origin, start in starts.items()]
        self.quota = max(1, ROUND_MESSAGES // max(1, len(self.buffers)))
        self._covered = [list(starts.values()) for _ in range(shards)]  # by shard and buffer, the end of the last span
        self._introduced = False

    def route(self, now: int) -> Routed:
        """Route as much of what the buffers hold as is known to be next in time."""
        for buffer in self.buffers:
            buffer.fill(self.quota, now, self.parser.needs_keys, self.parser.needs_headers)
        horizon = min((buffer.horizon(now) for buffer in self.buffers), default=0)
        by_topic: dict[str, list[_Taken]] = {}
        for number, buffer in enumerate(self.buffers):
            if buffer.position < buffer.fetched and len((taken := _Taken(number, *buffer.take(horizon))).run):
                by_topic.setdefault(buffer.origin.topic, []).append(taken)
        routed = Routed()
        parts = [self._parse(topic, taken, now, routed) for topic, taken in by_topic.items()]
        if parts := [part for part in parts if len(part.events)]:
            routed.waves = self._waves(_join(parts), routed.invalid)
        return routed

    def flush(self) -> tuple[Wave, dict[Origin, int]]:
        """Empty packets that bring every shard up to date, and the offsets that may be committed after them.

        The first call names every origin, so that judge can tell if its very first messages go missing.
        """
        positions = {buffer.origin: buffer.position for buffer in self.buffers}
        nothing, wave = Events.of([], []), {}
        for shard, covered in enumerate(self._covered):
            spans = [Span(origin, start, end) for (origin, end), start in zip(positions.items(), covered, strict=True)]
            if spans := [span for span in spans if span.start < span.end or not self._introduced]:
                wave[shard] = encode(Packet(spans, nothing, nothing.subject))
            covered[:] = positions.values()
        self._introduced = True
        return wave, positions

    def _parse(self, topic: str, taken: list[_Taken], now: int, routed: Routed) -> _Parsed:
        """All partitions of a topic in one call, so that each machine's name is looked at once."""
        run = RawMessages.join([each.run for each in taken])
        buffer = np.repeat([each.buffer for each in taken], [len(each.run) for each in taken])
        indices = np.arange(len(run))
        parsed = (NATIVE if topic == self.actions else self.parser).parse(
            Messages(topic, run.values, indices, run.timestamps, run.keys or None, run.headers or None)
        )
        routed.messages += len(run)
        routed.skipped += parsed.skipped
        routed.invalid += self._invalid(parsed.refused, run, buffer)
        message = parsed.events.position
        events = replace(parsed.events, position=run.offsets[message], received=np.minimum(parsed.events.received, now))
        return _Parsed(events, buffer[message], np.concatenate([each.order for each in taken])[message])

    def _invalid(self, refusals: list[Refusal], run: RawMessages, buffer: NDArray) -> list[Invalid]:
        """One record for each message and reason, or a long array of bad events would be copied once for each."""
        records: dict[tuple[int, str], Invalid] = {}
        for refusal in refusals:
            at = refusal.at
            if known := records.get((at, refusal.reason)):
                known.count += 1
            else:
                origin = self.buffers[buffer[at]].origin
                records[at, refusal.reason] = Invalid.message(origin, int(run.offsets[at]), refusal, run.values[at])
        return list(records.values())

    def _waves(self, parsed: _Parsed, invalid: list[Invalid]) -> list[Wave]:
        shard = shards_of(parsed.events.subjects, self.shards)[parsed.events.subject]
        in_time = parsed.order.argsort(kind="stable")
        order = in_time[shard[in_time].argsort(kind="stable")]
        events, buffer = parsed.events.take(order), parsed.buffer[order]
        ends = shard[order].searchsorted(np.arange(self.shards, dtype=np.uint8), "right").tolist()
        queues = [
            list(self._pack(number, events.take(slice(start, end)), buffer[start:end], invalid)) if start < end else []
            for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
        ]
        return [{number: data for number, data in enumerate(wave) if data} for wave in zip_longest(*queues)]

    def _pack(self, shard: int, events: Events, buffer: NDArray, invalid: list[Invalid]) -> Iterator[bytes]:
        """One packet, or several if it would be large."""
        used, subject = renumber(events.subject, len(events.subjects))
        own = replace(events, subjects=list(map(events.subjects.__getitem__, used)), subject=subject)
        buffers, span = renumber(buffer, len(self.buffers))
        last = np.empty(len(self.buffers), np.int64)
        last[buffer] = events.position  # the last one assigned stays
        covered = self._covered[shard]
        spans = [Span(self.buffers[number].origin, covered[number], int(last[number]) + 1) for number in buffers]
        data = encode(Packet(spans, own, span))
        if len(data) > SPLIT_BYTES and (cut := _split_point(events.position, buffer)):
            for half in slice(cut), slice(cut, None):
                yield from self._pack(shard, events.take(half), buffer[half], invalid)
        elif len(data) > MAX_PACKET_BYTES:
            detail = f"the message's events take more than {MAX_PACKET_BYTES:,} bytes when packed; split it"
            invalid.append(Invalid.at(spans[0].origin, spans[0].end - 1, "too_large", detail, len(events)))
        else:
            for number, each in zip(buffers, spans, strict=True):
                covered[number] = each.end
            yield data


def _split_point(position: NDArray, buffer: NDArray) -> int:
    """Where to halve events, or 0. A message's events share an offset, so they must share a packet."""
    starts = np.flatnonzero(np.diff(position) | np.diff(buffer)) + 1
    return int(starts[len(starts) // 2]) if len(starts) else 0


def _join(parts: list[_Parsed]) -> _Parsed:
    """The events of several topics, under one list of subjects."""
    if len(parts) == 1:
        return parts[0]
    events, buffers, orders = zip(*parts, strict=True)
    return _Parsed(Events.join(events), np.concatenate(buffers), np.concatenate(orders))
