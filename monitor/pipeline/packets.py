"""The records of a shard's log, which are all that judge ever reads, and their bytes.

A record is MAGIC, one byte for the format's version, one byte that is 1 if zstd was used, and then MessagePack.
A field may be added with a default, since readers ignore keys that they do not know. Any other change needs a new
VERSION, and an entry in DECODERS for as long as a log may hold the old one.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import cramjam
import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from monitor.core.events import COLUMNS, Events
from monitor.core.stored import ProfileRecord
from monitor.pipeline.columns import PackedColumn, PackedExtras, narrow, pack_extras, unpack_extras, widen

MAGIC = b"LMP"
VERSION = 2
SPLIT_BYTES = 900_000  # route cuts a packet that is larger, unless it holds one message only
MAX_PACKET_BYTES = 8_000_000  # about the most that hosted Kafka services allow

Partition = tuple[str, int]  # a topic's name and a partition's number
Ends = dict[str, list[int]]  # for each topic, the end offset of each partition


class PipelineError(Exception):
    """Stored records cannot be used, and going on would lose evidence. The message is fit to show to the user."""


class Origin(NamedTuple):
    """An input partition, named so exactly that an offset within it always means the same message."""

    topic: str
    partition: int
    topic_id: str  # a topic that is made again starts again at offset 0
    epoch: int = 0  # rises when a broker loses the end of the partition, and hands those offsets out again

    @property
    def place(self) -> Partition:
        return self.topic, self.partition


class Span(NamedTuple):
    """The packet holds all of this shard's events from offset `start` up to, but without, `end`."""

    origin: Origin
    start: int
    end: int


class Progress(msgspec.Struct, frozen=True, array_like=True):
    """How far the router that wrote a packet has come. Judge orders a backlog by this: see `ordering`.

    A backlog is numbered by the time at which a router met it. Timestamps are Kafka's, in milliseconds.
    """

    time: int  # microseconds since 1970, by the router's clock
    partitions: list[Partition]  # those that it routes
    others: list[Partition]  # those that other workers route
    backlog: int  # the latest backlog that it has met or heard of
    finished: int  # the log holds all that `partitions` held when this backlog, or an earlier one, began
    clock: int  # the timestamp that routing has reached
    complete_before: int  # no message with an older timestamp is expected
    timeout: int  # microseconds after which a router that does not answer is no longer waited for


class Notes(msgspec.Struct, frozen=True, omit_defaults=True):
    """What route tells judge beside the events. A packet of format 1 has none of it."""

    progress: Progress | None = None
    weight: int = 0  # about how many bytes the events of this round take, in all shards together
    share: float = 0.0  # this shard's fraction of the distinct subjects of the round
    ends: list[tuple[Origin, int]] = []  # in a router's first packet: where its partitions ended when it started
    after: dict[int, Ends] | None = None  # only for events of the actions topic: by offset, what they follow


class Packet(NamedTuple):
    """Some events of one shard. Those of one origin are in the order of their offsets."""

    spans: list[Span]  # at most one for each origin
    events: Events  # `position` is the input offset, and `received` the time of routing
    span: NDArray[np.int32]  # for each event, an index into `spans`
    timestamp: NDArray[np.int64]  # for each event, its message's Kafka timestamp in milliseconds
    notes: Notes


class Configure(msgspec.Struct, frozen=True, tag="configure"):
    """The settings by which the records after this one are judged. Every worker writes one when it starts."""

    profiles: list[ProfileRecord]  # from `stored.profile_records`
    max_tracks: int  # that one shard may always hold
    time: int  # microseconds since 1970, by the worker's clock
    all_tracks: int = 0  # that all shards may hold together
    history: bool = False  # whether judge writes to the history topic


class Retire(msgspec.Struct, frozen=True, tag="retire"):
    """All input up to `time` is in the log before this record, so a track with no recent event really is idle."""

    time: int  # microseconds since 1970, by the worker's clock


class TrackCounts(msgspec.Struct, frozen=True, tag="tracks"):
    """How many tracks some other shards hold."""

    by_shard: dict[int, int]


class PackedEvents(msgspec.Struct):
    """Events as they are stored, with more columns of whole numbers beside them."""

    size: int  # the number of events
    subjects: str  # joined by line breaks, which no name holds
    columns: list[PackedColumn]  # those of `COLUMNS`, then the others
    extras: PackedExtras

    @classmethod
    def of(cls, events: Events, others: Iterable[NDArray], **fields: Any) -> Self:
        columns = [narrow(column) for column in (*(getattr(events, name) for name in COLUMNS), *others)]
        return cls(len(events), "\n".join(events.subjects), columns, pack_extras(events.extras), **fields)

    def events(self) -> Events:
        typed = zip(COLUMNS.items(), self.columns, strict=False)
        columns = {name: widen(column, dtype, self.size) for (name, dtype), column in typed}
        extras = unpack_extras(self.extras)
        return Events(self.subjects.split("\n") if self.size else [], **columns, extras=extras)

    def other(self, number: int, dtype: DTypeLike = np.int64) -> NDArray:
        return widen(self.columns[len(COLUMNS) + number], dtype, self.size)


class _Packed(PackedEvents, tag="packet"):
    """A `Packet` as it is stored. The other columns are `span` and `timestamp`."""

    spans: list[Span]
    notes: Notes = Notes()

    def packet(self) -> Packet:
        events = self.events()
        # Format 1 has no column of timestamps: its `received` is the Kafka timestamp.
        timestamp = self.other(1) if self.notes.progress else events.received // 1000
        return Packet(self.spans, events, self.other(0, np.int32), timestamp, self.notes)


Record = Packet | Configure | Retire | TrackCounts

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Packed | Configure | Retire | TrackCounts).decode
# For each format that a release has written, the function that reads its MessagePack as today's records.
# Format 2 only adds to format 1, but a release that ignored the additions would judge differently.
DECODERS = {1: _decode, 2: _decode}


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
    return record.packet() if isinstance(record, _Packed) else record


def _pack(packet: Packet) -> _Packed:
    return _Packed.of(packet.events, (packet.span, packet.timestamp), spans=packet.spans, notes=packet.notes)
