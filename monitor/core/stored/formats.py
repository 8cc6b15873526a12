"""The stored form of a plant, and the way from each earlier format to the present one.

It is MessagePack. Tracks are in the order of their keys, and numbers are little-endian columns in that order.
Weights are stored by cell, so a change to the cells that a profile builds is a change of format too.
To change the format, raise `VERSION`, add a migration, and store a new sample with `python -m tests.core.mixed`.
"""

import msgspec

from monitor.core.filter.records import TRACK
from monitor.core.stored.migrations import MIGRATIONS
from monitor.core.stored.profiles import ProfileRecord
from monitor.core.tracks.counters import Counter
from monitor.core.tracks.track import Track

VERSION = 2
COLUMN_NAMES = [field for field in TRACK.names or () if field != "model"]  # a model's number means nothing elsewhere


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
    track_profiles: list[int]  # for each track, its place among `profiles` and then `dormant`
    generations: list[tuple[int, int]]  # `Tracks.generations`
    totals: list[tuple[tuple[str, str, str], Counter]]  # running counters, by machine, characteristic and stream
    columns: dict[str, memoryview]  # the fields of `TRACK`: one number a track. One that is absent is all 0
    arrays: dict[str, memoryview]  # weights, powers, ids, serials and marks: one track's after another
    window: list[memoryview]  # the entries of the id window's two tables, sorted
    window_state: list[int]
    baselines: dict[str, memoryview] = {}  # the fields of `BASELINE`, for the tracks whose profile learns


def decode(data: bytes) -> State:
    """A state of this or any earlier format. Raises ValueError if it is damaged."""
    version = msgspec.msgpack.decode(data, type=Versioned).version
    if version not in (*MIGRATIONS, VERSION):
        raise StateError(f"the state has format {version}, and this release reads {VERSION}: upgrade line-monitor")
    for old in range(version, VERSION):
        data = msgspec.msgpack.encode(MIGRATIONS[old](msgspec.msgpack.decode(data)))
    return msgspec.msgpack.decode(data, type=State)
