"""Route's reading of messages: the plant's by its mapping, and those of the actions topic as native JSON."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.broker.settings import AFTER_HEADER, Kafka
from monitor.core.events import Refusal
from monitor.events.mapping import Mapping
from monitor.events.messages import MessageParser, Messages
from monitor.pipeline import records
from monitor.pipeline.invalid import Invalid
from monitor.pipeline.merge import RawMessages
from monitor.pipeline.packets import MAGIC, Ends, Origin
from monitor.pipeline.packing import Parsed, Wave

NATIVE = MessageParser(Mapping())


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
    unavailable: str = ""  # why the input could not be parsed this time; it is tried again

    def add(self, parsed: "Routed") -> None:
        """Take over what parsing some messages gave."""
        self.invalid += parsed.invalid
        self.messages += parsed.messages
        self.skipped += parsed.skipped


class Taken(NamedTuple):
    """What one partition gives to a round."""

    number: int  # of the origin
    origin: Origin
    run: RawMessages
    order: NDArray[np.int64]


def parse(kafka: Kafka, parser: MessageParser, taken: list[Taken], now: int, routed: Routed) -> Parsed:
    """All partitions of one topic in one call, so that each machine's name is looked at once."""
    topic, run = taken[0].origin.topic, RawMessages.join([each.run for each in taken])
    parser = NATIVE if topic == kafka.actions else parser
    messages = _messages(topic, run, parser)
    if topic not in kafka.topics and any(map(is_output, run[np.array([0, len(run) - 1])].values().to_pylist())):
        messages = messages.take([at for at, value in enumerate(run.values().to_pylist()) if not is_output(value)])
    events, refusals, skipped = parser.parse(messages)
    source = np.repeat(np.arange(len(taken)), [len(each.run) for each in taken])
    routed.messages += len(run)
    routed.skipped += skipped + len(run) - len(messages.values)
    refusals = [refusal._replace(at=int(messages.offsets[refusal.at])) for refusal in refusals]
    routed.invalid += _invalid(refusals, run, taken, source) if refusals else []
    # Only the actions topic has an ACL that tells a person from a plant's producer.
    extras = {name: values for name, values in events.extras.items() if name != "by" or topic == kafka.actions}
    at = events.position
    events = replace(events, position=run.offsets[at], received=np.full(len(at), now), extras=extras)
    numbers, order = np.array([each.number for each in taken]), np.concatenate([each.order for each in taken])
    return Parsed(events, numbers[source[at]], run.timestamps[at] // 1000, order[at])


def is_output(value: bytes | None) -> bool:
    """True for a packet, a decision or an invalid record. A pattern may match another monitor's under any name."""
    if not value or not value.startswith(b'{"schema":1,'):
        return bool(value and value.startswith(MAGIC))
    signs = (b'"machine_verdict":', b'"evidence_db":'), (b'"reason":', b'"detail":', b'"partition":', b'"offset":')
    return any(all(key in value for key in keys) for keys in signs)


def ends_by_offset(run: RawMessages) -> dict[int, Ends]:
    """What each record of the actions topic is to follow. A header that cannot be read counts as none."""
    found = {}
    for offset, message in zip(run.offsets.tolist(), run.messages(), strict=True):
        with suppress(ValueError):
            ends = msgspec.json.decode(dict(message.headers).get(AFTER_HEADER) or b"", type=Ends)
            if all(0 <= end < 1 << 63 for each in ends.values() for end in each):
                found[offset] = ends
    return found


def _messages(topic: str, run: RawMessages, parser: MessageParser) -> Messages:
    """With only the keys and headers that the parser looks at. Their offsets are their indices in the run."""
    keys = run.keys() if parser.needs_keys else None
    found = records.headers(run.records, parser.header_names) if parser.header_names else {}
    headers: list | None = [found.get(at, ()) for at in range(len(run))] if found else None
    return Messages(topic, run.values(), np.arange(len(run)), run.timestamps, keys, headers)


def _invalid(refusals: list[Refusal], run: RawMessages, taken: list[Taken], source: NDArray) -> list[Invalid]:
    """One record for each message and reason, or a long array of bad events would be copied once for each."""
    found: dict[tuple[int, str], Invalid] = {}
    messages = run[np.array([refusal.at for refusal in refusals])].messages()
    for refusal, message in zip(refusals, messages, strict=True):
        at = refusal.at
        if known := found.get((at, refusal.reason)):
            known.count += 1
        else:
            origin, offset, timestamp = taken[source[at]].origin, int(run.offsets[at]), int(run.timestamps[at]) // 1000
            found[at, refusal.reason] = Invalid.message(origin, offset, refusal, message, timestamp)
    return list(found.values())
