"""Judge: one shard's log in, decisions out. It reads no clock and no configuration, so a replay decides the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np

from monitor.core import stored
from monitor.core.events import Events, Refusal, Subject
from monitor.core.plant import Plant
from monitor.core.results import Decision
from monitor.events.native import to_json
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.packets import Configure, Origin, Packet, Retire, Span, decode


@dataclass
class JudgeOutput:
    """What judging some records of the log produced: records to publish, and counts for the metrics."""

    decisions: list[Decision] = field(default_factory=list)
    invalid: list[Invalid] = field(default_factory=list)
    unmatched: list[Invalid] = field(default_factory=list)  # actions that name no track
    gaps: list[Span] = field(default_factory=list)  # input that no packet covered
    applied: int = 0  # events that were judged
    repeats: int = 0  # events that the core dropped as duplicates
    evicted: int = 0  # tracks that made room for others
    foreign: int = 0  # records that somebody else wrote to the log
    reconfigured: bool = False  # other profiles have come into force
    oldest: int | None = None  # when the first event was received


@dataclass
class Judge:
    """The whole state of one shard. It depends only on the log's records before `offset`."""

    plant: Plant = field(default_factory=Plant)
    watermarks: dict[Origin, int] = field(default_factory=dict)  # input before these offsets has been judged
    offset: int = 0  # of the next record in the log

    def read(self, offset: int, data: bytes | None, output: JudgeOutput) -> None:
        """Take the log's next record, and add to `output`."""
        evicted = self.plant.evicted
        match decode(data):
            case Packet() as packet:
                self._judge(packet, output)
            case Configure(records, max_tracks, time):
                profiles = stored.read_profiles(records)
                output.reconfigured |= self.plant.profiles not in ((), profiles)
                output.decisions += self.plant.configure(profiles, max_tracks, time)
            case Retire(time):
                output.decisions += self.plant.retire_idle(time)
            case None:
                output.foreign += 1
        output.evicted += self.plant.evicted - evicted
        self.offset = offset + 1

    def has_reached(self, ends: Mapping[Origin, int]) -> bool:
        """Whether all input before these offsets has been judged, whichever worker routes it."""
        latest = {origin._replace(epoch=0): offset for origin, offset in sorted(self.watermarks.items())}
        return all(latest.get(origin, -1) >= end for origin, end in ends.items())

    def _judge(self, packet: Packet, output: JudgeOutput) -> None:
        packet = self._drop_repeats(packet, output)
        if not len(packet.events):
            return
        judged = self.plant.apply(packet.events)
        output.decisions += judged.decisions
        output.applied += judged.applied
        output.repeats += judged.repeats
        if judged.refused:
            output.invalid += _invalid(packet, judged.refused)
        if judged.unmatched:
            output.unmatched += _invalid(packet, judged.unmatched)
        received = int(packet.events.received[0])
        output.oldest = received if output.oldest is None else min(output.oldest, received)

    def _drop_repeats(self, packet: Packet, output: JudgeOutput) -> Packet:
        """Drop the events that came before. Not whole packets: one that is sent again may be cut differently."""
        marks = [self.watermarks.get(span.origin, span.start) for span in packet.spans]
        for (origin, start, end), mark in zip(packet.spans, marks, strict=True):
            if start > mark:
                output.gaps.append(Span(origin, mark, start))
            self.watermarks[origin] = max(mark, end)
        if all(span.start >= mark for span, mark in zip(packet.spans, marks, strict=True)):
            return packet
        new = packet.events.position >= np.array(marks)[packet.span]
        return Packet(packet.spans, packet.events.take(new), packet.span[new])


def _invalid(packet: Packet, refusals: list[Refusal]) -> list[Invalid]:
    at = np.array([refusal.at for refusal in refusals])
    events: Events = packet.events.take(at)
    records = []
    for refusal, span, offset, subject, event in zip(
        refusals, packet.span[at], events.position.tolist(), events.subject, to_json(events), strict=True
    ):
        record = Invalid.at(packet.spans[span].origin, offset, refusal.reason, refusal.detail)
        record.machine, record.event = Subject.of(events.subjects[subject]).machine, msgspec.Raw(event)
        records.append(record)
    return records
