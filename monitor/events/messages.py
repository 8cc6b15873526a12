"""Parsing a batch of Kafka messages, or of JSON lines."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.events import NO_TIME, Events, Refusal
from monitor.events import native
from monitor.events.decoding.decoder import Decoder
from monitor.events.decoding.documents import Documents
from monitor.events.limits import LONGEST_TEXT, MOST_EVENTS
from monitor.events.mapping import FieldSource, Layout, Mapping
from monitor.events.validation import columns
from monitor.events.validation.build import Parsed, build
from monitor.events.validation.columns import Column
from monitor.events.validation.rows import Rows

Headers: TypeAlias = Sequence[tuple[str, bytes | None]]
_TOMBSTONE = 'the message has no value; if deletes are expected, set tombstones = "skip" in [input]'


@dataclass(frozen=True)
class Messages:
    topic: str
    values: list[bytes | None]
    offsets: NDArray[np.int64]
    timestamps: NDArray[np.int64]  # microseconds; negative where there is none
    keys: list[bytes | None] | None = None
    headers: list[Headers] | None = None

    def take(self, which: list[int]) -> "Messages":
        def pick(items: list[Any] | None) -> Any:
            return items and [items[at] for at in which]

        offsets, timestamps = self.offsets[which], self.timestamps[which]
        return Messages(self.topic, pick(self.values), offsets, timestamps, pick(self.keys), pick(self.headers))


class MessageParser:
    """Turns messages into events. No input makes it raise, and no message changes how another is read."""

    def __init__(self, mapping: Mapping, layout: Layout | None = None) -> None:
        self._mapping = mapping
        self._layout = layout = layout or mapping.layout()
        objects = [field] if (field := layout.sources.get("values", FieldSource()).field) else []
        self._values = Decoder(layout.fields, mapping.largest_message, objects, layout.assumed, mapping.unwrap)
        self._keys = Decoder(layout.key_fields, mapping.largest_message, unwrap=mapping.unwrap)
        plain = Mapping(largest_message=mapping.largest_message, tombstones=mapping.tombstones, file=mapping.file)
        self._native = None if mapping == plain else MessageParser(plain)
        self.needs_keys = any(leaf.key for leaf in layout.leaves())
        self.needs_headers = self._native is not None

    def parse(self, messages: Messages) -> Parsed:
        events, refused, skipped = self._by_index(messages)
        received = messages.timestamps[events.position]
        time = np.where((events.time == NO_TIME) & (received >= 0), received, events.time)
        position = messages.offsets[events.position]
        return Parsed(dataclasses.replace(events, time=time, received=received, position=position), refused, skipped)

    def unseen(self, messages: Messages) -> list[FieldSource]:
        """The sources that the mapping names and that none of these messages has."""
        rows = Rows(_MessageTable(messages, self._values.decode(messages.values), self._keys))
        return [source for source in self._layout.stated if rows.get(source) is None]

    def _by_index(self, messages: Messages) -> Parsed:
        any_headers = messages.headers if any(messages.headers or ()) else None
        ours = [native.HEADER in (headers or ()) for headers in any_headers or ()]
        if self._native is None or not any(ours):
            return self._mapped(messages)
        parts = []
        for parser, which in ((self._native, np.flatnonzero(ours)), (self, np.flatnonzero(np.logical_not(ours)))):
            events, refused, skipped = parser._mapped(messages.take(which.tolist()))
            refused = [refusal._replace(at=int(which[refusal.at])) for refusal in refused]
            parts.append(Parsed(dataclasses.replace(events, position=which[events.position]), refused, skipped))
        return _interleave(*parts)

    def _mapped(self, messages: Messages) -> Parsed:
        documents = self._values.decode(messages.values)
        events, refused, skipped = build(_MessageTable(messages, documents, self._keys), self._layout)
        faults = {refusal.at: refusal for refusal in refused} | documents.refused
        if self._mapping.tombstones == "skip":
            skipped += len(documents.tombstones)
        else:
            faults |= {at: Refusal(at, "no_value", _TOMBSTONE) for at in documents.tombstones}
        if len(events) > MOST_EVENTS and (crowded := np.bincount(events.position) > MOST_EVENTS).any():
            detail = f"the message holds more than {MOST_EVENTS:,} events; split it"
            faults |= {at: Refusal(at, "too_large", detail) for at in np.flatnonzero(crowded).tolist()}
            events = events.take(~crowded[events.position])
        return Parsed(events, sorted(faults.values()), skipped)


class _MessageTable:
    has_header = False

    def __init__(self, messages: Messages, documents: Documents, keys: Decoder) -> None:
        self.origin = documents.origin
        self._messages, self._documents, self._key_decoder = messages, documents, keys

    def column(self, leaf: FieldSource) -> Column | None:
        if leaf.field is not None:
            found = self._documents.get(leaf.field)
            return found and _spread(columns.from_values(found[0]), found[1])
        if leaf.topic:
            return pa.repeat(self._messages.topic, len(self.origin))
        if isinstance(leaf.key, str):
            return self._key_field(leaf.key)
        raw = self._messages.keys if leaf.key else self._header(leaf.header)
        return _spread(_decoded(raw), self.origin) if raw else None

    def pairs(self, field: str) -> tuple[NDArray[np.int64], Column, Column] | None:
        if not (found := self._documents.get(field)):
            return None
        objects = [entries or {} for entries in found[0]]
        rows = np.repeat(np.arange(len(objects)), np.fromiter(map(len, objects), np.int64, len(objects)))
        names = pa.array(list(itertools.chain.from_iterable(objects)), pa.string())
        return rows, names, columns.from_values(list(itertools.chain.from_iterable(map(dict.values, objects))))

    def _header(self, name: str | None) -> list[bytes | None]:
        return [dict(headers).get(name or "") if headers else None for headers in self._messages.headers or ()]

    def _key_field(self, field: str) -> Column | None:
        keys = self._key_decoder.decode(self._messages.keys or [])
        if not (found := keys.get(field)):
            return None
        index = np.full(len(self._messages.values), len(keys.origin))
        index[keys.origin] = np.arange(len(keys.origin))
        return _spread(columns.from_values([*found[0], None]), index[self.origin])


def _spread(column: Column, index: NDArray[np.int64] | None) -> Column:
    """Repeat each message's value for its rows. A text past the limit is first replaced by a short stand-in."""
    if index is None:
        return column
    if column.type == pa.string():
        long = columns.flags(pc.greater(pc.binary_length(column), LONGEST_TEXT))
        column = pc.if_else(long, columns.OVERLONG, column) if long.any() else column
    return column.take(index)


def _decoded(raw: list[bytes | None]) -> Column:
    return columns.by_distinct(pa.array(raw, pa.binary()), lambda value: value.decode(errors="replace"))


def _interleave(first: Parsed, second: Parsed) -> Parsed:
    both = Events.join([first.events, second.events])
    events = both.take(np.argsort(both.position, kind="stable"))
    return Parsed(events, sorted(first.refused + second.refused), first.skipped + second.skipped)
