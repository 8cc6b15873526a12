"""Parsing a batch of Kafka messages, or of JSON lines."""

import dataclasses
import functools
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
from monitor.events.decoding.wide import chosen
from monitor.events.limits import LONGEST_TEXT, MOST_EVENTS, MOST_FACTORS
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
        self._values = Decoder(
            layout.fields, mapping.largest_message, objects, layout.assumed, mapping.unwrap, layout.lenient_fields
        )
        self._keys = Decoder(layout.key_fields, mapping.largest_message, unwrap=mapping.unwrap)
        plain = Mapping(largest_message=mapping.largest_message, tombstones=mapping.tombstones, file=mapping.file)
        self._native = None if mapping == plain else MessageParser(plain)
        self.needs_keys = any(leaf.key for leaf in layout.leaves())
        self.needs_headers = self._native is not None

    def parse(self, messages: Messages) -> Parsed:
        events, refused, skipped = self._by_index(messages)
        received = messages.timestamps[events.position]
        untimed = (events.time == NO_TIME) & (received >= 0)
        time, position, extras = (
            np.where(untimed, received, events.time),
            messages.offsets[events.position],
            events.extras,
        )
        if "id" in extras and untimed.any():  # a copy that is sent again gets another timestamp
            extras = extras | {"untimed": columns.objects(untimed, untimed & extras["id"].astype(bool))}
        events = dataclasses.replace(events, time=time, received=received, position=position, extras=extras)
        return Parsed(events, refused, skipped)

    def unseen(self, messages: Messages) -> list[FieldSource]:
        """The sources that the mapping names and that none of these messages has."""
        rows = Rows(_MessageTable(messages, self._values.decode(messages.values), self._keys, self._layout))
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
        events, refused, skipped = build(_MessageTable(messages, documents, self._keys, self._layout), self._layout)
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

    def __init__(self, messages: Messages, documents: Documents, keys: Decoder, layout: Layout) -> None:
        self.origin, self._layout = documents.origin, layout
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

    def pairs(self, key: str) -> tuple[NDArray[np.int64], Column, Column] | None:
        objects, index = self._objects(key)
        if not any(objects):
            return None
        sizes = np.fromiter(map(len, objects), np.int64, len(objects))
        names = pa.array(list(itertools.chain.from_iterable(objects)), pa.string())
        values = columns.from_values(list(itertools.chain.from_iterable(map(dict.values, objects))))
        if index is None:
            return np.repeat(np.arange(len(objects)), sizes), names, values
        rows = np.repeat(np.arange(len(index)), sizes[index])
        items = np.arange(len(rows)) + (np.cumsum(sizes)[index] - np.cumsum(sizes[index]))[rows]
        return rows, _spread(names, items), _spread(values, items)

    def _objects(self, key: str) -> tuple[list[dict[str, Any]], NDArray[np.int64] | None]:
        """The objects that hold a key's entries, with each row's index into them unless there is one a row."""
        if group := self._layout.groups.get(key):
            name_of = functools.cache(lambda field: None if field in self._layout.fields else group.name_of(field))
            decoded, unwrap = self._documents.messages, self._key_decoder.unwrap
            values: list[Any] = [chosen(self._messages.values[at] or b"", unwrap, name_of) for at in decoded.tolist()]
            index = None if len(decoded) == len(self.origin) else np.searchsorted(decoded, self.origin)
        else:
            values, index = self._documents.get(self._layout.sources[key].field or "") or ([], None)
        return list(map(_factors, values)) if key == "factors" else [value or {} for value in values], index

    def _header(self, name: str | None) -> list[bytes | None]:
        return [dict(headers).get(name or "") if headers else None for headers in self._messages.headers or ()]

    def _key_field(self, field: str) -> Column | None:
        keys = self._key_decoder.decode(self._messages.keys or [])
        if not (found := keys.get(field)):
            return None
        index = np.full(len(self._messages.values), len(keys.origin))
        index[keys.origin] = np.arange(len(keys.origin))
        return _spread(columns.from_values([*found[0], None]), index[self.origin])


def _factors(value: Any) -> dict[str, Any]:
    """An object's entries, though never many more than are allowed. Anything else is one entry without a name."""
    if type(value) is not dict:
        return {} if value is None else {"": value}
    if len(value) <= MOST_FACTORS:
        return value
    return dict.fromkeys(map(str, range(MOST_FACTORS + 1)), "?")  # stands for all, which each row would repeat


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
