"""Parsing a batch of Kafka messages, or of JSON lines."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from monitor.core.events import NO_TIME, Events, Refusal
from monitor.core.extras import present, where
from monitor.events import native
from monitor.events.decoding.batch import Messages, SavedMessage, as_list
from monitor.events.decoding.decoder import Decoder
from monitor.events.decoding.members import Members
from monitor.events.decoding.packed import GZIP, unpacked
from monitor.events.limits import MOST_EVENTS
from monitor.events.mapping import FieldSource, Layout, Mapping
from monitor.events.validation.build import Parsed, build
from monitor.events.validation.message_table import MessageTable
from monitor.events.validation.rows import Rows

__all__ = ["MessageParser", "Messages", "Parsed"]

_TOMBSTONE = 'the message has no value; if deletes are expected, set tombstones = "skip" in [input]'


class MessageParser:
    """Turns messages into events. No input makes it raise, and no message changes how another is read.

    With a schema registry, it raises `RegistryUnavailable` while that cannot be asked.
    """

    def __init__(self, mapping: Mapping, layout: Layout | None = None) -> None:
        self._mapping = mapping
        self._layout = layout = layout or mapping.layout()
        objects = [field] if (field := layout.sources.get("values", FieldSource()).field) else []
        members = Members("factors") if "factors" in layout.lenient_fields else None
        optional, lenient = layout.assumed, layout.lenient_fields
        self._values = Decoder(
            layout.fields, mapping.largest_message, objects, optional, mapping.unwrap, lenient, members
        )
        self._keys = Decoder(layout.key_fields, mapping.largest_message, unwrap=mapping.unwrap)
        plain = Mapping(largest_message=mapping.largest_message, tombstones=mapping.tombstones, file=mapping.file)
        self._native = None if msgspec.structs.replace(mapping, schema_registry=None) == plain else MessageParser(plain)
        self.needs_keys = any(leaf.key for leaf in layout.leaves())
        self.needs_headers = self._native is not None
        names = {leaf.header for leaf in layout.leaves() if leaf.header is not None}
        self.header_names = frozenset({*names, native.HEADER[0]} if self.needs_headers else ())  # no other is read
        self._unframer = None
        if mapping.schema_registry:
            from monitor.events.codecs.framed import Unframer  # slow to import

            self._unframer = Unframer(mapping.schema_registry, mapping.largest_message)

    def parse(self, messages: Messages) -> Parsed:
        messages, unread = self._unframed(messages)
        events, refused, skipped = self._by_index(messages)
        refused = [unread.get(refusal.at, refusal) for refusal in refused]
        received = messages.timestamps[events.position]
        untimed = (events.time == NO_TIME) & (received >= 0)
        time, position = np.where(untimed, received, events.time), messages.offsets[events.position]
        extras = events.extras
        if "id" in extras and untimed.any():  # a copy that is sent again gets another timestamp
            extras = extras | {"untimed": where(untimed & present(extras["id"]), untimed)}
        events = dataclasses.replace(events, time=time, received=received, position=position, extras=extras)
        return Parsed(events, refused, skipped)

    def parse_saved(self, lines: Messages) -> Parsed:
        """Like `parse`, where each value is a `SavedMessage` with a topic, key, headers and timestamp of its own."""
        by_topic, refused = defaultdict(list), []
        for at, line in enumerate(lines.listed):
            try:
                saved = msgspec.json.decode(line or b"", type=SavedMessage)
                found = (at, *saved.parts())
            except (ValueError, RecursionError) as error:
                refused.append(Refusal(at, "wrong_shape", f"unlike the first line, this is no saved message: {error}"))
            else:
                by_topic[saved.topic].append(found)
        parts = []
        for topic, some in by_topic.items():
            which, values, timestamps, keys, headers = map(list, zip(*some, strict=True))
            messages = Messages(topic, values, lines.offsets[which], np.array(timestamps, np.int64), keys, headers)
            parts.append((self.parse(messages), which))
        return _combined(parts, refused)

    def unseen(self, messages: Messages) -> list[FieldSource]:
        """The sources that the mapping names and that none of these messages has."""
        rows = Rows(MessageTable(messages, self._values.decode(messages.values), self._keys, self._layout))
        return [source for source in self._layout.stated if rows.get(source) is None]

    def _unframed(self, messages: Messages) -> tuple[Messages, dict[int, Refusal]]:
        """The messages as JSON, and why some cannot be had so. Those get an empty value, which is refused in turn."""
        if self._unframer is None:
            return messages, {}
        keys, bad_keys = messages.keys, list[Refusal]()
        if keys is not None and self._layout.key_fields:
            keys, bad_keys = self._unframer.to_json(as_list(keys))
        values, bad_values = self._unframer.to_json(messages.listed)
        unread = {one.at: one._replace(detail=f"the key: {one.detail}") for one in bad_keys}
        unread |= {one.at: one for one in bad_values}
        for at in unread:
            values[at] = b""
        return dataclasses.replace(messages, values=values, keys=keys), unread

    def _by_index(self, messages: Messages) -> Parsed:
        if self._native is None or not any(messages.headers or ()):
            return self._mapped(messages)
        ours = [native.HEADER in (headers or ()) for headers in messages.headers or ()]
        if not any(ours):
            return self._mapped(messages)
        parts = [(self._native, np.flatnonzero(ours).tolist()), (self, np.flatnonzero(np.logical_not(ours)).tolist())]
        return _combined([(_renumbered(parser._mapped(messages.take(which)), which), which) for parser, which in parts])

    def _mapped(self, messages: Messages) -> Parsed:
        events, refused, skipped = self._unpacked(messages) if self._mapping.unpack else self._unzipped(messages)
        if len(events) > MOST_EVENTS and (crowded := np.bincount(events.position) > MOST_EVENTS).any():
            detail = f"the message holds more than {MOST_EVENTS:,} events; split it"
            faults = {refusal.at: refusal for refusal in refused}
            faults |= {at: Refusal(at, "too_large", detail) for at in np.flatnonzero(crowded).tolist()}
            events, refused = events.take(~crowded[events.position]), sorted(faults.values())
        return Parsed(events, refused, skipped)

    def _unzipped(self, messages: Messages) -> Parsed:
        """Gzip is never JSON, so it is looked for only among the messages that were refused."""
        parsed = self._plain(messages)
        zipped = [one.at for one in parsed.refused if _is_gzip(messages, one.at)]
        if not zipped:
            return parsed
        again = _renumbered(self._unpacked(messages.take(zipped)), zipped)
        others = [one for one in parsed.refused if not _is_gzip(messages, one.at)]
        return _combined([(parsed._replace(refused=[]), []), (again, zipped)], others)

    def _unpacked(self, messages: Messages) -> Parsed:
        """What was unpacked is parsed whenever it reaches the size of one message, so that memory stays bounded."""
        parts, refused, largest = [], [], self._mapping.largest_message
        values, which, size = [], [], 0
        for at, value in enumerate(messages.listed):
            try:
                inside = unpacked(value, largest, self._mapping.unpack)
            except OverflowError as error:
                inside = []
                refused.append(Refusal(at, "too_large", str(error)))
            values += inside
            which += [at] * len(inside)
            size += sum(len(one or b"") for one in inside)
            if size > largest or at == len(messages.values) - 1:
                some = dataclasses.replace(messages.take(which), values=values)
                parts.append((_renumbered(self._plain(some), which), which))
                values, which, size = [], [], 0
        return _combined(parts, refused)

    def _plain(self, messages: Messages) -> Parsed:
        documents = self._values.decode(messages.values)
        events, refused, skipped = build(MessageTable(messages, documents, self._keys, self._layout), self._layout)
        faults = {refusal.at: refusal for refusal in refused} | documents.refused
        if self._mapping.tombstones == "skip":
            skipped += len(documents.tombstones)
        else:
            faults |= {at: Refusal(at, "no_value", _TOMBSTONE) for at in documents.tombstones}
        return Parsed(events, sorted(faults.values()), skipped)


def _is_gzip(messages: Messages, at: int) -> bool:
    value = messages.values[at] if isinstance(messages.values, list) else messages.values[at].as_py()
    return value is not None and value.startswith(GZIP)


def _renumbered(parsed: Parsed, which: list[int]) -> Parsed:
    position = np.array(which, np.int64)[parsed.events.position]
    return parsed._replace(events=dataclasses.replace(parsed.events, position=position))


def _combined(parts: Sequence[tuple[Parsed, list[int]]], refused: Sequence[Refusal] = ()) -> Parsed:
    """Parts of a batch as one, in order of position. Each comes with its messages' indices in the whole batch."""
    events = Events.join([parsed.events for parsed, _ in parts] or [Events.of([], [])])
    faults = {refusal.at: refusal for refusal in refused}
    for parsed, which in parts:
        for refusal in parsed.refused:
            faults.setdefault(which[refusal.at], refusal._replace(at=which[refusal.at]))
    in_order = events.take(np.argsort(events.position, kind="stable"))
    return Parsed(in_order, sorted(faults.values()), sum(parsed.skipped for parsed, _ in parts))
