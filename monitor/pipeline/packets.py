"""The records of a shard's log, which are all that judge ever reads, and their bytes."""

from typing import NamedTuple

import cramjam
import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.events import COLUMNS, Events
from monitor.core.profiles import Profile
from monitor.pipeline.columns import Column, narrow, widen

MAGIC = b"LMP"
VERSION = 1
LARGE = 900_000  # bytes; route cuts a packet that is larger, unless it holds one message only
LARGEST = 8_000_000  # about the most that hosted Kafka services allow


class PipelineError(Exception):
    """Stored records cannot be used, and going on would lose evidence. The message is fit to show to the user."""


class Source(NamedTuple):
    """A run of input offsets that never repeats."""

    topic: str
    partition: int
    topic_id: str  # a topic that is made again starts again at offset 0
    epoch: int = 0  # rises when a broker loses the end of the partition, and hands those offsets out again


class Span(NamedTuple):
    """The packet holds all of this shard's events from offset `start` up to, but without, `end`."""

    source: Source
    start: int
    end: int


class Packet(NamedTuple):
    spans: list[Span]
    events: Events  # `position` is the input offset
    span: NDArray[np.int32]  # for each event, an index into `spans`


class Configure(msgspec.Struct, frozen=True, tag="configure"):
    profiles: tuple[Profile, ...]
    max_tracks: int  # of one shard
    time: int


class Retire(msgspec.Struct, frozen=True, tag="retire"):
    """All input up to `time` is in the log before this record, so a track with no recent event really is idle."""

    time: int


class _Packed(msgspec.Struct, tag="packet"):
    spans: list[Span]
    size: int
    subjects: str  # joined by line breaks, which no name holds
    columns: list[Column]  # those of `COLUMNS`, then `Packet.span`
    extras: dict[str, list[str | int | None]]


Record = Packet | Configure | Retire

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Packed | Configure | Retire).decode


def encode(record: Record) -> bytes:
    """The magic, the version, whether zstd was used, and MessagePack."""
    body = _encode(_pack(record) if isinstance(record, Packet) else record)
    compressed = len(body) > LARGE
    return MAGIC + bytes((VERSION, compressed)) + (bytes(cramjam.zstd.compress(body, level=1)) if compressed else body)


def decode(data: bytes | None) -> Record | None:
    """None for what no release of the monitor wrote."""
    if not data or not data.startswith(MAGIC) or len(data) < 5:
        return None
    if data[3] != VERSION:
        raise PipelineError(f"a packet has format {data[3]}, and this release reads {VERSION}: upgrade this worker")
    body = memoryview(data)[5:]
    record = _decode(memoryview(cramjam.zstd.decompress(body)) if data[4] else body)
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
