"""The records of a shard's log, which are all that judge ever reads, and their bytes.

A record is MAGIC, one byte for the format's version, one byte that is 1 if zstd was used, and then MessagePack.
A field may be added with a default, since readers ignore keys that they do not know. Any other change needs a new
VERSION, and an entry in DECODERS for as long as a log may hold the old one.
"""

from typing import NamedTuple

import cramjam
import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.events import COLUMNS, Events
from monitor.core.stored import ProfileRecord
from monitor.pipeline.columns import PackedColumn, narrow, widen

MAGIC = b"LMP"
VERSION = 1
SPLIT_BYTES = 900_000  # bytes; route cuts a packet that is larger, unless it holds one message only
MAX_PACKET_BYTES = 8_000_000  # about the most that hosted Kafka services allow


class PipelineError(Exception):
    """Stored records cannot be used, and going on would lose evidence. The message is fit to show to the user."""


class Origin(NamedTuple):
    """An input partition, named so exactly that an offset within it always means the same message."""

    topic: str
    partition: int
    topic_id: str  # a topic that is made again starts again at offset 0
    epoch: int = 0  # rises when a broker loses the end of the partition, and hands those offsets out again


class Span(NamedTuple):
    """The packet holds all of this shard's events from offset `start` up to, but without, `end`."""

    origin: Origin
    start: int
    end: int


class Packet(NamedTuple):
    """Some events of one shard, in the order in which they are to be judged."""

    spans: list[Span]  # at most one for each origin
    events: Events  # `position` is the input offset
    span: NDArray[np.int32]  # for each event, an index into `spans`


class Configure(msgspec.Struct, frozen=True, tag="configure"):
    """The profiles by which the records after this one are judged. Every worker writes one when it starts."""

    profiles: list[ProfileRecord]  # from `stored.profile_records`
    max_tracks: int  # of one shard
    time: int  # microseconds since 1970, by the worker's clock


class Retire(msgspec.Struct, frozen=True, tag="retire"):
    """All input up to `time` is in the log before this record, so a track with no recent event really is idle."""

    time: int  # microseconds since 1970, by the worker's clock


class _Packed(msgspec.Struct, tag="packet"):
    """A `Packet` as it is stored."""

    spans: list[Span]
    size: int  # the number of events
    subjects: str  # joined by line breaks, which no name holds
    columns: list[PackedColumn]  # those of `COLUMNS`, then `Packet.span`
    extras: dict[str, list[str | bool | int | float | None]]  # `Events.extras`: for each name, one value an event


Record = Packet | Configure | Retire

_encode = msgspec.msgpack.Encoder().encode
# For each format that a release has written, the function that reads its MessagePack as today's records.
DECODERS = {VERSION: msgspec.msgpack.Decoder(_Packed | Configure | Retire).decode}


def encode(record: Record) -> bytes:
    """Only a record that is too large otherwise is compressed, since that takes time."""
    body = _encode(_pack(record) if isinstance(record, Packet) else record)
    compressed = len(body) > SPLIT_BYTES
    return MAGIC + bytes((VERSION, compressed)) + (bytes(cramjam.zstd.compress(body, level=1)) if compressed else body)


def decode(data: bytes | None) -> Record | None:
    """Returns None for bytes that no release of the monitor wrote. Raises PipelineError for a later format."""
    if not data or not data.startswith(MAGIC) or len(data) < 5:
        return None
    if data[3] not in DECODERS:
        raise PipelineError(f"a packet has format {data[3]}, and this release reads {VERSION}: upgrade this worker")
    body = memoryview(data)[5:]
    record = DECODERS[data[3]](memoryview(cramjam.zstd.decompress(body)) if data[4] else body)
    return _unpack(record) if isinstance(record, _Packed) else record


def _pack(packet: Packet) -> _Packed:
    events = packet.events
    columns = [*(narrow(getattr(events, name)) for name in COLUMNS), narrow(packet.span)]
    extras = {name: values.tolist() for name, values in events.extras.items()}
    return _Packed(packet.spans, len(events), "\n".join(events.subjects), columns, extras)


def _unpack(packed: _Packed) -> Packet:
    *columns, span = packed.columns
    wide = {name: widen(c, dtype, packed.size) for (name, dtype), c in zip(COLUMNS.items(), columns, strict=True)}
    extras = {name: np.array(values, object) for name, values in packed.extras.items()}
    subjects = packed.subjects.split("\n") if packed.size else []
    return Packet(packed.spans, Events(subjects, **wide, extras=extras), widen(span, np.int32, packed.size))
