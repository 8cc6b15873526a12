"""The stored form of a plant, and the way from each earlier format to the present one.

It is MessagePack. Tracks are in the order of their keys, and numbers are little-endian columns in that order.
Weights are stored by cell, so a change to the cells that a profile builds is a change of format too.
To change the format, raise `VERSION`, add a migration, and store a new sample with `python -m tests.core.mixed`.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from monitor.core.filter.records import TRACK
from monitor.core.stored.profiles import ProfileRecord
from monitor.core.tracks.counters import Totals
from monitor.core.tracks.table import Track

VERSION = 1
# By format: a function that turns its decoded MessagePack into that of the next format.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {}

_STORED_AS = {
    "has_powers": "sunk",
    "fault_favoured": "leaning",
    "repairs_off": "held",
    "last_used": "turn",
    "smallest_change": "finest",
    "run_length": "run",
}
# Each stored field of `TRACK`, and the name of its column. A model's number means nothing in another process.
COLUMN_NAMES = {field: _STORED_AS.get(field, field) for field in TRACK.names or () if field != "model"}


class StateError(Exception):
    """The bytes are no state that this release can open."""


class Versioned(msgspec.Struct):
    version: int


class State(Versioned):
    profiles: list[ProfileRecord]
    dormant: list[ProfileRecord]  # no longer configured, and still the profile of some track
    max_tracks: int
    turn: int  # events applied to all tracks together
    tracks: list[Track]
    totals: list[tuple[tuple[str, str, str], Totals]]  # running counters, by machine, characteristic and stream
    columns: dict[str, memoryview]  # the fields of `TRACK`: one number a track
    arrays: dict[str, memoryview]  # weights, powers, ids, serials and marks: one track's after another


def decode(data: bytes) -> State:
    """A state of this or any earlier format. Raises ValueError if it is damaged."""
    version = msgspec.msgpack.decode(data, type=Versioned).version
    if version not in (*MIGRATIONS, VERSION):
        raise StateError(f"the state has format {version}, and this release reads {VERSION}: upgrade line-monitor")
    for old in range(version, VERSION):
        data = msgspec.msgpack.encode(MIGRATIONS[old](msgspec.msgpack.decode(data)))
    return msgspec.msgpack.decode(data, type=State)
