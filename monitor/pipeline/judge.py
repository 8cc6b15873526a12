"""Judge: one shard's log in, decisions out. It reads no clock and no configuration, so a replay decides the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np

from monitor.core.events import Events, Refusal, Subject
from monitor.core.plant import Plant
from monitor.core.results import Decision
from monitor.events.native import to_json
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.packets import Configure, Packet, Retire, Source, Span, decode


@dataclass
class Outcome:
    """What some records of the log came to."""

    decisions: list[Decision] = field(default_factory=list)
    invalid: list[Invalid] = field(default_factory=list)
    unmatched: list[Invalid] = field(default_factory=list)  # actions that name no track
    gaps: list[Span] = field(default_factory=list)  # input that no packet covered
    applied: int = 0
    repeats: int = 0
    evicted: int = 0
    foreign: int = 0  # records that somebody else wrote to the log
    reconfigured: bool = False  # other profiles have come into force
    oldest: int | None = None  # when the first event was received


@dataclass
class Judge:
    plant: Plant = field(default_factory=Plant)
    watermarks: dict[Source, int] = field(default_factory=dict)  # input before these offsets has been judged
    offset: int = 0  # of the next record in the log

    def read(self, offset: int, data: bytes | None, outcome: Outcome) -> None:
        """Take the log's next record, and add to `outcome`."""
        evicted = self.plant.evicted
        match decode(data):
            case Packet() as packet:
                self._judge(packet, outcome)
            case Configure(profiles, max_tracks, time):
                outcome.reconfigured |= self.plant.profiles not in ((), profiles)
                outcome.decisions += self.plant.configure(profiles, max_tracks, time)
            case Retire(time):
                outcome.decisions += self.plant.retire_idle(time)
            case None:
                outcome.foreign += 1
        outcome.evicted += self.plant.evicted - evicted
        self.offset = offset + 1

    def has_reached(self, ends: Mapping[Source, int]) -> bool:
        """Whether all input before these offsets has been judged, whichever worker routes it."""
        latest = {source._replace(epoch=0): offset for source, offset in sorted(self.watermarks.items())}
        return all(latest.get(source, -1) >= end for source, end in ends.items())

    def _judge(self, packet: Packet, outcome: Outcome) -> None:
        packet = self._fresh(packet, outcome)
        if not len(packet.events):
            return
        judged = self.plant.apply(packet.events)
        outcome.decisions += judged.decisions
        outcome.applied += judged.applied
        outcome.repeats += judged.repeats
        if judged.refused:
            outcome.invalid += _invalid(packet, judged.refused)
        if judged.unmatched:
            outcome.unmatched += _invalid(packet, judged.unmatched)
        received = int(packet.events.received[0])
        outcome.oldest = received if outcome.oldest is None else min(outcome.oldest, received)

    def _fresh(self, packet: Packet, outcome: Outcome) -> Packet:
        """Drop the events that came before. Not whole packets: one that is sent again may be cut differently."""
        marks = [self.watermarks.get(span.source, span.start) for span in packet.spans]
        for (source, start, end), mark in zip(packet.spans, marks, strict=True):
            if start > mark:
                outcome.gaps.append(Span(source, mark, start))
            self.watermarks[source] = max(mark, end)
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
        record = Invalid.at(packet.spans[span].source, offset, refusal.reason, refusal.detail)
        record.machine, record.event = Subject.of(events.subjects[subject]).machine, msgspec.Raw(event)
        records.append(record)
    return records
