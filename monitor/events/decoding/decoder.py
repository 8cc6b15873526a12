"""Decoding JSON messages into just the fields that a mapping reads. All else, such as an image, is passed over."""

import codecs
import re
from collections.abc import Collection, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.core.events import Refusal
from monitor.events.decoding.batch import Values, as_list
from monitor.events.decoding.columnar import FEWEST_LINES, ColumnDocuments, ColumnReader
from monitor.events.decoding.documents import Documents, attribute
from monitor.events.decoding.joined import Lines, decode_lines
from monitor.events.decoding.members import Members, is_plain
from monitor.events.decoding.wide import field_names
from monitor.events.limits import DEEPEST_NESTING, MOST_EVENTS
from monitor.events.mapping import paths
from monitor.events.mapping.paths import EACH, Path, Tree

_SHORT = msgspec.Meta(max_length=MOST_EVENTS)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)
_FEW_FOREIGN = 24  # fields
_IGNORED = object()  # in place of the type of a field that is passed over
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKETS = np.zeros(256, np.int8)
_BRACKETS[list(b"[{")], _BRACKETS[list(b"]}")] = 1, -1


class Decoder:
    """Reads `fields`, of which `objects` hold names and values. What a `lenient` field holds never fails a message.

    Most `optional` fields are never sent, so the quick decoder leaves out those that no message has had yet. A message
    with such a field fails it, is read by the full decoder, and the field is added to the quick one.

    The quick decoder starts strict: it fails on any field that it does not know. So it learns the names of foreign
    fields too, and those of `members`. If there are too many, it passes over all, which costs more for each, and fails
    only if an unseen field is not null.

    A large batch goes to `ColumnReader` first, unless the fields lie in lists or in a wrapper.
    """

    def __init__(
        self,
        fields: Sequence[str],
        largest: int,
        objects: Collection[str] = (),
        optional: Collection[str] = (),
        unwrap: str | None = None,
        lenient: Collection[str] = (),
        members: Members | None = None,
    ) -> None:
        self.largest, self.unwrap = largest, unwrap
        self._harmless = min(largest, 2 * DEEPEST_NESTING)  # bytes; a message that is no longer is past no limit
        self.tree = paths.tree(map(paths.parse, fields))
        self.rows_at = max((paths.lists_of(paths.parse(field)) for field in fields), key=len, default=())
        self.unseen = {paths.parse(field) for field in optional}
        self._leaves: dict[Path, Any] = {paths.parse(f): Annotated[dict[str, Any], _SHORT] | None for f in objects}
        self._strict, self._members = bool(self.unseen), members
        self._foreign: set[str] = set()
        self._full = self._compile({}, strict=False)
        self._quick = self._compile(dict.fromkeys(self.unseen), self._strict)
        self._without_lenient = self._compile(dict.fromkeys(map(paths.parse, lenient), _IGNORED), strict=False)
        in_lists = any(step == EACH or isinstance(step, int) for field in fields for step in paths.parse(field))
        factors = [(members.field,)] if members else []
        self._columns = None if in_lists or unwrap is not None else ColumnReader(self.tree, factors, self._leaves)

    def decode(self, values: Values) -> Documents | ColumnDocuments:
        if isinstance(values, list) and len(values) >= FEWEST_LINES:
            values = pa.array(values, pa.large_binary())
        longest = _longest(values)
        lines = None if isinstance(values, list) or not 0 < longest <= self.largest else Lines(values)
        if lines and (found := self._as_columns(values, lines)):
            return found
        refused = self._past_limits(values) if longest > self._harmless else {}
        documents = decode_lines(self._quick, lines) if lines and len(lines) == len(values) and not refused else None
        failed: list[int] = []
        if documents is None:
            documents, failed = self._one_by_one(as_list(values), refused)
        if self.unwrap is not None:
            documents = [
                d if (inner := getattr(d, "wrapped", msgspec.UNSET)) is msgspec.UNSET else inner for d in documents
            ]
            failed = [at for at, document in enumerate(documents) if document is None]
        return Documents(self.tree, self.rows_at, self.unseen, documents, failed, refused)

    def _as_columns(self, values: pa.Array, lines: Lines) -> ColumnDocuments | None:
        """The messages that are no lines are nearly always junk or tombstones. None if one is not."""
        if not self._columns or (rows := self._columns.read(lines)) is None:
            return None
        left = np.flatnonzero(~lines.usable)
        others = values.take(left).to_pylist()
        refused = self._past_limits(others)
        if any(document is not None for document in self._one_by_one(others, refused)[0]):
            return None
        renumbered = {int(left[at]): one._replace(at=int(left[at])) for at, one in refused.items()}
        return ColumnDocuments(rows, lines.usable, renumbered)

    def _one_by_one(self, values: list[Any], refused: dict[int, Refusal]) -> tuple[list[Any], list[int]]:
        """The documents, and the indices of those that the quick decoder failed on. Adds to `refused`."""
        if refused:
            values = [None if at in refused else value for at, value in enumerate(values)]
        documents: list[Any] = []
        failed, pending = [], iter(values)
        while len(documents) < len(values):
            try:
                documents.extend(map(self._quick.decode, pending))  # keeps what it had decoded before it raised
            except _UNREADABLE:
                at = len(documents)
                documents.append(self._retry(at, values[at], refused))
                failed.append(at)
        return documents, failed

    def _retry(self, at: int, value: bytes | None, refused: dict[int, Refusal]) -> Any:
        if value is None or value == b"null":
            return None
        try:
            document = self._decode_most(value.removeprefix(codecs.BOM_UTF8))
        except msgspec.ValidationError as error:
            reason = "too_large" if "of length <=" in str(error) else "wrong_shape"
            refused[at] = Refusal(at, reason, f"the JSON is not laid out as [input] expects: {error}")
        except _UNREADABLE as error:
            hint = "; it looks framed for a schema registry: add [schema_registry] url" if value[:1] == b"\0" else ""
            refused[at] = Refusal(at, "not_json", f"expected one JSON value in UTF-8: {error}{hint}")
        else:
            self._learn_fields(getattr(document, "wrapped", None) or document, value)
            return document
        return None

    def _decode_most(self, value: bytes) -> Any:
        try:
            return self._full.decode(value)
        except _UNREADABLE:
            return self._without_lenient.decode(value)

    def _learn_fields(self, document: Any, value: bytes) -> None:
        seen = {path for path in self.unseen if getattr(document, attribute(self.tree, path[0]), None) is not None}
        members = self._members
        is_new = members and members.learn(getattr(document, attribute(self.tree, members.field), None))
        if seen or is_new or self._strict:
            self.unseen -= seen
            self._strict = self._strict and bool(self._learn_foreign(value) or seen or is_new)
            slots: dict[Path, Any] = {(members.field,): members.shape} if members else {}
            self._quick = self._compile(slots | dict.fromkeys(self.unseen), self._strict)

    def _learn_foreign(self, value: bytes) -> bool:
        """True if the message has foreign fields that are new, and there was room for them."""
        new = field_names(value) - self.tree.keys() - self._foreign - {self.unwrap}
        if not new or len(new) + len(self._foreign) > _FEW_FOREIGN or not all(map(is_plain, new)):
            return False
        self._foreign |= new
        return True

    def _past_limits(self, values: Values) -> dict[int, Refusal]:
        refused = {}
        for at, value in enumerate(as_list(values)):
            if value and len(value) > self.largest:
                detail = f"the message has {len(value):,} bytes, and [input] largest_message is {self.largest:,}"
                refused[at] = Refusal(at, "too_large", detail)
            elif value and len(value) > self._harmless and _too_deep(value):
                refused[at] = Refusal(at, "too_deep", f"the JSON is nested more than {DEEPEST_NESTING} levels deep")
        return refused

    def _compile(self, types: dict[Path, Any], strict: bool) -> msgspec.json.Decoder:
        """`types` are those of the fields that do not take just any value."""
        leaves = self._leaves | types
        shape = _shape(self.tree, (), leaves, strict)
        if strict and self._foreign:
            raw = [
                (f"foreign{at}", msgspec.Raw, msgspec.field(default=None, name=name))
                for at, name in enumerate(sorted(self._foreign))
            ]
            shape = msgspec.defstruct("Fields", raw, bases=(shape,), gc=False)
        if self.unwrap is not None and not isinstance(next(iter(self.tree), ""), int):
            wrapped = (
                "wrapped",
                shape | None | msgspec.UnsetType,
                msgspec.field(default=msgspec.UNSET, name=self.unwrap),
            )
            shape = msgspec.defstruct("Wrapper", [wrapped], bases=(shape,), gc=False)
        return msgspec.json.Decoder(shape)


def _shape(node: Tree, path: Path, leaves: dict[Path, Any], strict: bool = False) -> Any:
    def inside(step: str | int) -> Any:
        if not node.get(step):
            return leaves.get((*path, step), Any)
        return _shape(node[step], (*path, step), leaves) | None

    if EACH in node:
        return Annotated[list[inside(EACH)], _SHORT]  # type: ignore[misc]
    indices = [step for step in node if isinstance(step, int)]
    if indices:
        items = [(attribute(node, index), inside(index), None) for index in range(max(indices) + 1)]
        return msgspec.defstruct("Items", items, array_like=True, gc=False)
    # msgspec looks keys up in the order of the fields, so those that never come go last.
    unseen = [step for step in node if leaves.get((*path, step), Any) is None]
    steps = [step for step in node if step not in unseen] + ([] if strict else unseen)
    steps = [step for step in steps if leaves.get((*path, step)) is not _IGNORED]
    fields = [(attribute(node, step), inside(step), msgspec.field(default=None, name=str(step))) for step in steps]
    return msgspec.defstruct("Fields", fields, gc=False, forbid_unknown_fields=strict)


def _longest(values: Any) -> int:
    if not isinstance(values, list):
        return pc.max(pc.binary_length(values)).as_py() or 0
    try:
        return max(set(map(len, values)), default=0)
    except TypeError:
        return _longest(list(filter(None, values)))


def _too_deep(value: bytes) -> bool:
    """True past DEEPEST_NESTING. msgspec's own limit is no use: it depends on the depth of the caller's stack."""
    if value.count(b"{") + value.count(b"[") <= DEEPEST_NESTING:
        return False
    steps = _BRACKETS[np.frombuffer(_STRING.sub(b"", value), np.uint8)]
    return bool(np.cumsum(steps[steps != 0], dtype=np.int32).max(initial=0) > DEEPEST_NESTING)
