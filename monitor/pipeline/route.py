"""Route: input messages in; packets for each shard's log, and invalid records, out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import SEPARATOR, Events, Refusal
from monitor.events.messages import MessageParser, Messages
from monitor.pipeline.columns import renumber
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.merge import Feed, Run
from monitor.pipeline.packets import LARGE, LARGEST, Packet, Source, Span, encode

ROUND = 64_000  # messages routed at a time: enough to spread the fixed costs, few enough for the caches

Wave = dict[int, bytes]  # at most one packet a shard


@dataclass
class Routed:
    """A wave must be acknowledged before the next is sent: a packet that overtook a lost one would bury it."""

    waves: list[Wave] = field(default_factory=list)
    invalid: list[Invalid] = field(default_factory=list)
    messages: int = 0
    skipped: int = 0


class _Taken(NamedTuple):
    feed: int
    run: Run
    order: NDArray[np.int64]


class _Parsed(NamedTuple):
    events: Events
    feed: NDArray[np.intp]  # for each event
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

    def __init__(self, parser: MessageParser, shards: int, starts: Mapping[Source, int]) -> None:
        self.parser, self.shards = parser, shards
        self.feeds = [Feed(source, start) for source, start in starts.items()]
        self.quota = max(1, ROUND // max(1, len(self.feeds)))
        self._told = [list(starts.values()) for _ in range(shards)]  # by shard and feed, the end of the last span
        self._introduced = False

    def route(self, now: int) -> Routed:
        """Route as much of what the feeds hold as is known to be next in time."""
        for feed in self.feeds:
            feed.fill(self.quota, now, self.parser.needs_keys, self.parser.needs_headers)
        horizon = min((feed.horizon(now) for feed in self.feeds), default=0)
        by_topic: dict[str, list[_Taken]] = {}
        for number, feed in enumerate(self.feeds):
            if feed.position < feed.fetched and len((taken := _Taken(number, *feed.take(horizon))).run):
                by_topic.setdefault(feed.source.topic, []).append(taken)
        routed = Routed()
        parts = [self._parse(topic, taken, now, routed) for topic, taken in by_topic.items()]
        if parts := [part for part in parts if len(part.events)]:
            routed.waves = self._waves(_join(parts), routed.invalid)
        return routed

    def settle(self) -> tuple[Wave, dict[Source, int]]:
        """Empty packets that bring every shard up to date, and the offsets that may be committed after them.

        The first call names every source, so that judge can tell if its very first messages go missing.
        """
        positions = {feed.source: feed.position for feed in self.feeds}
        nothing, wave = Events.of([], []), {}
        for shard, told in enumerate(self._told):
            spans = [Span(source, start, end) for (source, end), start in zip(positions.items(), told, strict=True)]
            if spans := [span for span in spans if span.start < span.end or not self._introduced]:
                wave[shard] = encode(Packet(spans, nothing, nothing.subject))
            told[:] = positions.values()
        self._introduced = True
        return wave, positions

    def _parse(self, topic: str, taken: list[_Taken], now: int, routed: Routed) -> _Parsed:
        """All partitions of a topic in one call, so that each machine's name is looked at once."""
        run = Run.join([each.run for each in taken])
        feed = np.repeat([each.feed for each in taken], [len(each.run) for each in taken])
        indices = np.arange(len(run))
        parsed = self.parser.parse(
            Messages(topic, run.values, indices, run.timestamps, run.keys or None, run.headers or None)
        )
        routed.messages += len(run)
        routed.skipped += parsed.skipped
        routed.invalid += self._invalid(parsed.refused, run, feed)
        message = parsed.events.position
        events = replace(parsed.events, position=run.offsets[message], received=np.minimum(parsed.events.received, now))
        return _Parsed(events, feed[message], np.concatenate([each.order for each in taken])[message])

    def _invalid(self, refusals: list[Refusal], run: Run, feed: NDArray) -> list[Invalid]:
        """One record for each message and reason, or a long array of bad events would be copied once for each."""
        records: dict[tuple[int, str], Invalid] = {}
        for refusal in refusals:
            at = refusal.at
            if known := records.get((at, refusal.reason)):
                known.count += 1
            else:
                source = self.feeds[feed[at]].source
                records[at, refusal.reason] = Invalid.message(source, int(run.offsets[at]), refusal, run.values[at])
        return list(records.values())

    def _waves(self, parsed: _Parsed, invalid: list[Invalid]) -> list[Wave]:
        shard = shards_of(parsed.events.subjects, self.shards)[parsed.events.subject]
        in_time = parsed.order.argsort(kind="stable")
        order = in_time[shard[in_time].argsort(kind="stable")]
        events, feed = parsed.events.take(order), parsed.feed[order]
        ends = shard[order].searchsorted(np.arange(self.shards, dtype=np.uint8), "right").tolist()
        queues = [
            list(self._pack(number, events.take(slice(start, end)), feed[start:end], invalid)) if start < end else []
            for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
        ]
        return [{number: data for number, data in enumerate(wave) if data} for wave in zip_longest(*queues)]

    def _pack(self, shard: int, events: Events, feed: NDArray, invalid: list[Invalid]) -> Iterator[bytes]:
        """One packet, or several if it would be large."""
        used, subject = renumber(events.subject, len(events.subjects))
        own = replace(events, subjects=list(map(events.subjects.__getitem__, used)), subject=subject)
        feeds, span = renumber(feed, len(self.feeds))
        last = np.empty(len(self.feeds), np.int64)
        last[feed] = events.position  # the last one assigned stays
        told = self._told[shard]
        spans = [Span(self.feeds[number].source, told[number], int(last[number]) + 1) for number in feeds]
        data = encode(Packet(spans, own, span))
        if len(data) > LARGE and (cut := _middle(events.position, feed)):
            for half in slice(cut), slice(cut, None):
                yield from self._pack(shard, events.take(half), feed[half], invalid)
        elif len(data) > LARGEST:
            detail = f"the message's events take more than {LARGEST:,} bytes when packed; split it"
            invalid.append(Invalid.at(spans[0].source, spans[0].end - 1, "too_large", detail, len(events)))
        else:
            for number, each in zip(feeds, spans, strict=True):
                told[number] = each.end
            yield data


def _middle(position: NDArray, feed: NDArray) -> int:
    """Where to halve events, or 0. A message's events share an offset, so they must share a packet."""
    starts = np.flatnonzero(np.diff(position) | np.diff(feed)) + 1
    return int(starts[len(starts) // 2]) if len(starts) else 0


def _join(parts: list[_Parsed]) -> _Parsed:
    """The events of several topics, under one list of subjects."""
    if len(parts) == 1:
        return parts[0]
    events, feeds, orders = zip(*parts, strict=True)
    return _Parsed(Events.join(events), np.concatenate(feeds), np.concatenate(orders))
