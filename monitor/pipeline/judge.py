"""Judge: one shard's log in, decisions out. It reads no clock and no configuration, so a replay decides the same."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Self

import msgspec
import numpy as np

from monitor.core import stored
from monitor.core.events import Refusal, Subject
from monitor.core.plant import Plant
from monitor.core.results import Decision
from monitor.events.native import to_json
from monitor.pipeline import recording
from monitor.pipeline.backfill import Backfill
from monitor.pipeline.batches import Batch, Tags
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.ordering import Action, Ordering
from monitor.pipeline.packets import Configure, Origin, Packet, Retire, Span, TrackCounts, decode
from monitor.pipeline.room import Room

SLICE = 16_384  # events judged at a time: each may cause a decision or an invalid record, which is far larger


@dataclass
class JudgeOutput:
    """What judging produced: records to publish, and counts for the metrics."""

    decisions: list[Decision] = field(default_factory=list)
    invalid: list[Invalid] = field(default_factory=list)
    unmatched: list[Invalid] = field(default_factory=list)  # actions that name no track
    notices: list[Invalid] = field(default_factory=list)  # counter readings whose interval was skipped
    gaps: list[Span] = field(default_factory=list)  # input that no packet covered
    history: list[tuple[int, bytes]] = field(default_factory=list)  # records for the history topic, with their shard
    received: list[int] = field(default_factory=list)  # for each slice, when its first event was routed
    applied: int = 0  # events that were judged
    recorded: int = 0  # events that the history records cover
    repeats: int = 0  # events that the core dropped as duplicates
    retests: int = 0  # events that it left out as a part's later attempt
    evicted: int = 0  # tracks that made room for others
    foreign: int = 0  # records that somebody else wrote to the log
    reconfigured: int = 0  # times that other profiles came into force

    def __iadd__(self, other: Self) -> Self:
        for each in fields(self):
            setattr(self, each.name, getattr(self, each.name) + getattr(other, each.name))
        return self

    @property
    def size(self) -> int:
        """About how many bytes its records take."""
        records = len(self.decisions) + len(self.invalid) + len(self.unmatched) + len(self.notices)
        return 1000 * records + sum(len(data) for _, data in self.history)


@dataclass
class Judge:
    """The whole state of one shard. It depends only on the log's records before `offset`."""

    plant: Plant = field(default_factory=Plant)
    watermarks: dict[Origin, int] = field(default_factory=dict)  # input before these offsets is judged, or is held
    offset: int = 0  # of the next record in the log
    ordering: Ordering = field(default_factory=Ordering)
    backfill: Backfill = field(default_factory=Backfill)
    room: Room = field(default_factory=Room)
    history: bool = False  # `Configure.history`
    events: int = 0  # handed to the plant so far, which numbers the rows of the history
    log: str = ""  # the id of the shard's first log, which with `shard` names those rows
    shard: int = 0

    def read(self, offset: int, data: bytes | None) -> Iterator[JudgeOutput]:
        """Take the log's next record. The judge is fit for a snapshot again only when this has run to its end."""
        match decode(data):
            case Packet() as packet:
                yield from self._receive(packet)
            case Configure() as record:
                yield self._configure(record)
            case Retire(time):
                # An event that is held may be the one that shows its track to be in use.
                yield JudgeOutput(decisions=[] if len(self.ordering) else self.plant.retire_idle(time))
            case TrackCounts(by_shard):
                self.room.counted(by_shard)
            case None:
                yield JudgeOutput(foreign=1)
        self.offset = offset + 1

    def drain(self) -> Iterator[JudgeOutput]:
        """Judge all that is held. It is for a log that ends here for good, since a replay would not do the same."""
        return self._judge(self.ordering.release_all())

    def has_reached(self, ends: Mapping[Origin, int]) -> bool:
        """Whether all input before these offsets has been judged, whichever worker routes it."""
        latest = {origin._replace(epoch=0): offset for origin, offset in sorted(self.watermarks.items())}
        return not len(self.ordering) and all(latest.get(origin, -1) >= end for origin, end in ends.items())

    def _configure(self, record: Configure) -> JudgeOutput:
        profiles = stored.read_profiles(record.profiles)
        changed = self.plant.profiles not in ((), profiles)
        self.room.own, self.room.limit, self.history = record.max_tracks, record.all_tracks, record.history
        self.plant.configure(profiles, record.max_tracks)
        return JudgeOutput(reconfigured=changed)

    def _receive(self, packet: Packet) -> Iterator[JudgeOutput]:
        self.backfill.notice(packet, self.watermarks)
        marks = [self.watermarks.get(span.origin, span.start) for span in packet.spans]
        spans = list(zip(packet.spans, marks, strict=True))
        if gaps := [Span(span.origin, mark, span.start) for span, mark in spans if span.start > mark]:
            yield JudgeOutput(gaps=gaps)
        self.watermarks |= {span.origin: max(mark, span.end) for span, mark in spans}
        if len((fresh := self._drop_repeats(packet, marks)).events):
            self._hold(fresh)
        if progress := packet.notes.progress:
            self.ordering.routers.hear(progress)
            self.backfill.prune(self.watermarks, self.ordering.routers.marks)
            yield from self._judge(self.ordering.release(self.watermarks))
            self.backfill.check_done(self.ordering.held)
        else:  # format 1, whose events were judged as they came
            held, self.ordering.held = self.ordering.held, []
            yield from self._judge(held)

    def _drop_repeats(self, packet: Packet, marks: list[int]) -> Packet:
        """Drop the events that came before. Not whole packets: one that is sent again may be cut differently."""
        if all(span.start >= mark for span, mark in zip(packet.spans, marks, strict=True)):
            return packet
        new = packet.events.position >= np.array(marks)[packet.span]
        return packet._replace(events=packet.events.take(new), span=packet.span[new], timestamp=packet.timestamp[new])

    def _hold(self, packet: Packet) -> None:
        notes, size = packet.notes, len(packet.events)
        backlog, clock = (notes.progress.backlog, notes.progress.clock) if notes.progress else (0, 0)
        constants = np.full(size, backlog), np.full(size, clock), np.full(size, notes.weight // size)
        tags = Tags(packet.span.astype(np.int64), packet.timestamp, *constants, self.backfill.mask(packet))
        batch = Batch([span.origin for span in packet.spans], packet.events, tags)
        if notes.after is None:
            self.room.share = max(notes.share, self.room.share if self.ordering.held else 0)
            self.ordering.held.append(batch)
            return
        for at, offset in enumerate(packet.events.position.tolist()):
            self.ordering.actions.append(Action(batch.take(slice(at, at + 1)).compacted(), notes.after.get(offset, {})))

    def _judge(self, batches: Iterable[Batch]) -> Iterator[JudgeOutput]:
        for batch in batches:
            for start in range(0, len(batch), SLICE):
                yield self._apply(batch if len(batch) <= SLICE else batch.take(slice(start, start + SLICE)).compacted())

    def _apply(self, batch: Batch) -> JudgeOutput:
        plant, events = self.plant, batch.events
        tracks, evicted = len(plant), plant.evicted
        if self.room.limit:
            plant.max_tracks = self.room.allowed(tracks)
        estimate_at = recording.to_estimate(events) if self.history else None
        backfill = batch.tags.backfill.astype(bool) if batch.tags.backfill.any() else None
        judged = plant.apply(events, trace=self.history, estimate_at=estimate_at, backfill=backfill)
        self.room.grown(len(plant) - tracks)
        output = JudgeOutput(
            decisions=judged.decisions,
            invalid=self._invalid(batch, judged.refused),
            unmatched=self._invalid(batch, judged.unmatched),
            notices=self._invalid(batch, judged.notices),
            received=[int(events.received[0])],
            applied=judged.applied,
            repeats=judged.repeats,
            retests=judged.retests,
            evicted=plant.evicted - evicted,
        )
        if self.history:
            records = recording.encode(plant, events, judged, recording.Start(self.log, self.shard, self.events))
            output.history, output.recorded = [(self.shard, data) for data in records], len(events)
        self.events += len(events)
        return output

    def _invalid(self, batch: Batch, refusals: list[Refusal]) -> list[Invalid]:
        if not refusals:
            return []
        refused = batch.take(np.array([refusal.at for refusal in refusals]))
        events, records = refused.events, []
        columns = refused.tags.origin, events.position, refused.tags.timestamp, events.subject
        rows = zip(refusals, to_json(events), *(column.tolist() for column in columns), strict=True)
        for refusal, event, origin, offset, timestamp, subject in rows:
            record = Invalid.at(batch.origins[origin], offset, refusal.reason, refusal.detail)
            record.machine, record.event = Subject.of(events.subjects[subject]).machine, msgspec.Raw(event)
            record.timestamp, record.index = timestamp, self.events + refusal.at
            records.append(record)
        return records
