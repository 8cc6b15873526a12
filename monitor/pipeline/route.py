"""Route: input messages in; packets for each shard's log, and invalid records, out."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from monitor.broker.settings import Kafka
from monitor.events.codecs import RegistryUnavailable
from monitor.events.messages import MessageParser
from monitor.pipeline.merge import PartitionBuffer
from monitor.pipeline.pace import Pace
from monitor.pipeline.packets import MAX_PACKET_BYTES, Notes, Origin, Partition
from monitor.pipeline.packing import Packer, Parsed, Wave
from monitor.pipeline.parsing import Routed, Taken, ends_by_offset, parse
from monitor.pipeline.routers import UNLIMITED

ROUND_EVENTS = 64_000  # routed at a time: enough to spread the fixed costs, few enough for the caches
# A message can hold thousands of events, so a round's bytes move between these limits to give ROUND_EVENTS events.
MIN_ROUND_BYTES, MAX_ROUND_BYTES = 256 << 10, 6 << 20
MAX_ROUND_PARTS = 32  # a partition gets at least one such part of a round, or a busy one among many would crawl
BURST = 4096  # messages in one round that make a backlog, even if they leave no partition behind
EVENT_BYTES = 64  # about what judge needs to hold an event with no extras
TAKEOVER = 15.0  # seconds, beyond the session timeout, for another worker to take over a dead one's partitions


class Router:
    """Routes some partitions from given offsets on. What it has made counts as sent: if a send fails, drop it."""

    def __init__(
        self,
        kafka: Kafka,
        parser: MessageParser,
        starts: Mapping[Origin, int],
        others: Iterable[Partition] = (),
        max_packet_bytes: int = MAX_PACKET_BYTES,
    ) -> None:
        """`starts` is sorted. `others` are the input partitions that other workers route."""
        self.kafka, self.parser = kafka, parser
        self.buffers = [PartitionBuffer(origin, start) for origin, start in starts.items()]
        timeout = int((kafka.session_timeout + TAKEOVER) * 1e6)
        self.pace = Pace([origin.place for origin in starts], sorted(others), timeout)
        self.round_bytes = MIN_ROUND_BYTES
        self._packer = Packer(kafka.shards, starts, max_packet_bytes)
        self._actions = [n for n, origin in enumerate(starts) if origin.topic == kafka.actions]
        self._inputs = [n for n, origin in enumerate(starts) if origin.topic != kafka.actions]

    def positions(self) -> dict[Origin, int]:
        return {buffer.origin: buffer.position for buffer in self.buffers}

    def introduce(self, now: int, ends: Mapping[Origin, int]) -> Wave:
        """The first packets. They name every origin, so that judge can tell if its very first messages go missing."""
        self.pace.begin(now)
        return self._empty(range(self.kafka.shards), Notes(self.pace.progress(now), ends=list(ends.items())))

    def flush(self, now: int, every_shard: bool = False) -> Wave:
        """Empty packets that bring the shards up to date. After them, `positions` may be committed."""
        positions = self._positions()
        shards = [n for n in range(self.kafka.shards) if every_shard or not self._packer.covers(n, positions)]
        return self._empty(shards, Notes(self.pace.progress(now)))

    def is_drained(self, now: int) -> bool:
        """True if all that was fetched is routed, and no partition that delivers is known to hold more."""
        return all(each.position == each.fetched and each.horizon(now) == UNLIMITED for each in self.buffers)

    def route(self, now: int) -> Routed:
        """Route the actions, and as much of the input as is known to be next in time."""
        routed = Routed()
        for number in self._actions:
            self._route_actions(number, now, routed)
        self._route_input(now, routed)
        if routed.messages and self.pace.catching_up:
            # Every shard must hear of the progress, and an action waits until the logs cover the input before it.
            last = routed.waves[-1] if routed.waves else {}
            silent = [shard for shard in range(self.kafka.shards) if shard not in last]
            routed.waves = [*routed.waves[:-1], last | self._empty(silent, Notes(self.pace.progress(now)))]
        return routed

    def _route_actions(self, number: int, now: int, routed: Routed) -> None:
        buffer = self.buffers[number]
        buffer.fill(MIN_ROUND_BYTES, now)
        taken = Taken(number, buffer.origin, *buffer.peek(UNLIMITED))
        buffer.drop(len(taken.run))
        if len(taken.run) and len((parsed := parse(self.kafka, self.parser, [taken], now, routed)).events):
            self.pace.begin(now)  # every router must then vouch for the input that the actions follow
            self.pace.complete_before = 0
            notes = Notes(self.pace.progress(now), after=ends_by_offset(taken.run))
            routed.waves += self._packer.events(parsed, self._positions(), notes, routed.invalid)

    def _route_input(self, now: int, routed: Routed) -> None:
        taken, horizon = self._take(now)
        if not taken:
            return
        topics = groupby(taken, lambda each: each.origin.topic)
        tried = Routed()
        try:
            parsed = Parsed.join([parse(self.kafka, self.parser, list(each), now, tried) for _, each in topics])
        except RegistryUnavailable as error:
            routed.unavailable = str(error)
            return
        routed.add(tried)
        for each in taken:
            self.buffers[each.number].drop(len(each.run))
        size, events = sum(each.run.size for each in taken), len(parsed.events)
        weight = max(size, EVENT_BYTES * events)
        self._advance(taken, horizon, weight)
        if events:
            notes = Notes(self.pace.progress(now), weight)
            routed.waves += self._packer.events(parsed, self._positions(), notes, routed.invalid)
        self._resize(size, events + len(routed.invalid))

    def _take(self, now: int) -> tuple[list[Taken], int]:
        """The next messages of each input partition, and the timestamp that those still to come have reached."""
        buffers = {number: self.buffers[number] for number in self._inputs}
        self._fill(list(buffers.values()), now)
        horizon = min((buffer.horizon(now) for buffer in buffers.values()), default=0)
        # More messages may come with the horizon's own timestamp. Those at hand wait for them, unless they are all.
        before = horizon if any(buffer.has_before(horizon) for buffer in buffers.values()) else horizon + 1
        taken = [Taken(n, each.origin, *each.peek(before)) for n, each in buffers.items() if each.has_before(before)]
        if (
            buffers
            and not self.pace.catching_up
            and (horizon < UNLIMITED or sum(len(each.run) for each in taken) > BURST)
        ):
            self.pace.begin(now)
        return taken, horizon

    def _fill(self, buffers: list[PartitionBuffer], now: int) -> None:
        parts = max(1, min(MAX_ROUND_PARTS, sum(buffer.position < buffer.fetched for buffer in buffers)))
        for buffer in buffers:
            if not self.pace.catching_up:
                buffer.forget_disorder()
            buffer.fill(max(1, self.round_bytes // parts), now)

    def _resize(self, size: int, records: int) -> None:
        """Set the next round's bytes, after a round in which `size` bytes gave this many events and invalid records."""
        more = any(buffer.packed for buffer in self.buffers)
        wanted = min(size * ROUND_EVENTS // max(1, records), self.round_bytes * (4 if more else 1))
        self.round_bytes = max(MIN_ROUND_BYTES, min(MAX_ROUND_BYTES, wanted))

    def _advance(self, taken: list[Taken], horizon: int, weight: int) -> None:
        """Note how far this round has come in time."""
        clock = horizon if horizon < UNLIMITED else max(int(each.order[-1]) for each in taken)
        disorder = max(self.buffers[number].disorder for number in self._inputs)
        # An action that has not been routed yet may belong before any of these events.
        actions_left = any(self.buffers[n].behind or self.buffers[n].packed for n in self._actions)
        self.pace.advance(clock // 1000, 0 if actions_left else (clock - disorder) // 1000, weight)

    def _positions(self) -> list[int]:
        return [buffer.position for buffer in self.buffers]

    def _empty(self, shards: Iterable[int], notes: Notes) -> Wave:
        positions = self._positions()
        return {shard: self._packer.empty(shard, positions, notes) for shard in shards} if positions else {}
