"""Choosing a message's own fields by their names, where the mapping cannot list them beforehand."""

import codecs
from collections.abc import Callable
from typing import Any

import msgspec

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def chosen(message: bytes, unwrap: str | None, name_of: Callable[[str], str | None]) -> dict[str, Any]:
    """The name and value of each field that `name_of` gives a name. The others are not decoded."""
    try:
        members = _members(message.removeprefix(codecs.BOM_UTF8))
        members = _members(members[unwrap]) if unwrap in members else members
    except _UNREADABLE:
        return {}
    return {name: _value(raw) for field, raw in members.items() if (name := name_of(field))}


def field_names(message: bytes) -> set[str]:
    try:
        return set(_members(message))
    except _UNREADABLE:
        return set()


def _value(raw: msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except _UNREADABLE:
        return bytes(raw).decode(errors="replace")
