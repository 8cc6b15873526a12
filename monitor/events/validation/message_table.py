"""Messages as rows and columns: their fields, keys, headers and topic."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.extras import where
from monitor.events.decoding.batch import Messages, Values
from monitor.events.decoding.columnar import ColumnDocuments
from monitor.events.decoding.decoder import Decoder
from monitor.events.decoding.documents import Documents
from monitor.events.decoding.members import as_dict, by_name
from monitor.events.decoding.wide import chosen
from monitor.events.limits import LONGEST_TEXT, MOST_FACTORS
from monitor.events.mapping import FieldSource, Layout
from monitor.events.validation import columns
from monitor.events.validation.columns import Coded, Column


class MessageTable:
    """A `rows.Table` of decoded messages."""

    has_header = False

    def __init__(
        self, messages: Messages, documents: Documents | ColumnDocuments, keys: Decoder, layout: Layout
    ) -> None:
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

    def pairs(self, key: str) -> Iterator[tuple[NDArray[np.int64], Coded, Column]]:
        objects, index = self._objects(key)
        if key == "factors" and (slots := by_name(objects)) is not None:
            for name, some in slots.items():
                yield (
                    np.arange(len(self.origin)),
                    Coded.same(name, len(self.origin)),
                    _spread(columns.from_values(some), index),
                )
            return
        objects = list(map(_factors, objects)) if key == "factors" else [value or {} for value in objects]
        if not any(objects):
            return
        sizes = np.fromiter(map(len, objects), np.int64, len(objects))
        names = pa.array(list(itertools.chain.from_iterable(objects)), pa.string())
        values = columns.from_values(list(itertools.chain.from_iterable(map(dict.values, objects))))
        owners, items = np.arange(len(objects)) if index is None else index, None
        rows = np.repeat(np.arange(len(owners)), sizes[owners])
        if index is not None:
            items = np.arange(len(rows)) + (np.cumsum(sizes)[index] - np.cumsum(sizes[index]))[rows]
        yield rows, Coded.of(_spread(names, items)), _spread(values, items)

    def _objects(self, key: str) -> tuple[Any, NDArray[np.int64] | None]:
        """The objects that hold a key's entries, with each row's index into them unless there is one a row."""
        if group := self._layout.groups.get(key):
            name_of = functools.cache(lambda field: None if field in self._layout.fields else group.name_of(field))
            decoded, unwrap = self._documents.messages, self._key_decoder.unwrap
            values: Any = [chosen(self._messages.listed[at] or b"", unwrap, name_of) for at in decoded.tolist()]
            index = None if len(decoded) == len(self.origin) else np.searchsorted(decoded, self.origin)
        else:
            values, index = self._documents.get(self._layout.sources[key].field or "") or ([], None)
        return values, index

    def _header(self, name: str | None) -> list[bytes | None]:
        return [dict(headers).get(name or "") if headers else None for headers in self._messages.headers or ()]

    def _key_field(self, field: str) -> Column | None:
        keys = self._key_decoder.decode(self._messages.keys or [])
        if not (found := keys.get(field)):
            return None
        index = np.full(len(self._messages.values), -1)
        index[keys.origin] = np.arange(len(keys.origin))
        index = index[self.origin]
        return _spread(columns.from_values(found[0]), where(index >= 0, index))


def _factors(value: Any) -> dict[str, Any]:
    """An object's entries, though never many more than are allowed. Anything else is one entry without a name."""
    if type(value := as_dict(value)) is not dict:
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


def _decoded(raw: Values) -> Column:
    return columns.by_distinct(
        raw if isinstance(raw, pa.Array) else pa.array(raw, pa.binary()), lambda value: value.decode(errors="replace")
    )
