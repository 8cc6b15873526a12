"""A plant as bytes, and back. Equal states give equal bytes.

The format is MessagePack. Tracks are in the order of their keys, and numbers are little-endian columns in that order.
Weights are stored by cell, so a change to the cells that a profile builds is a change of format too.
"""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.filter import rings
from monitor.core.filter.records import APPLIED, TRACK, Store
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.core.tracks.counters import Totals
from monitor.core.tracks.table import BY_CELL, Track, Tracks

VERSION = 1
FIELDS = [name for name in TRACK.names or () if name != "model"]


class StateError(Exception):
    """The bytes are no state that this release can open."""


class _Versioned(msgspec.Struct):
    version: int


class _State(_Versioned):
    profiles: tuple[Profile, ...]
    dormant: list[Profile]  # no longer configured, and still the profile of some track
    max_tracks: int
    turn: int
    tracks: list[Track]
    totals: list[tuple[tuple[str, str, str], Totals]]
    columns: dict[str, memoryview]
    arrays: dict[str, memoryview]


def dump(plant: Plant) -> bytes:
    tracks, store = plant.tracks, plant.tracks.store
    order = tracks.in_order(tracks.by_row)
    rows = np.array(order, np.int64)
    cells = _cells(store, rows)
    arrays = {name: getattr(store, name)[rows][cells] for name in BY_CELL}
    arrays |= {name: rings.contents(store, rows, ring) for ring, name in enumerate(rings.NAMES)}
    return msgspec.msgpack.encode(
        _State(
            version=VERSION,
            profiles=plant.profiles,
            dormant=_dormant(tracks),
            max_tracks=plant.max_tracks,
            turn=int(store.tally[APPLIED]),
            tracks=[tracks.by_row[row] for row in order],
            totals=sorted(plant.roster.totals.items()),
            columns={name: _bytes(store.tracks[name][rows]) for name in FIELDS},
            arrays={name: _bytes(array) for name, array in {**arrays, "marks": store.marks[rows]}.items()},
        )
    )


def load(data: bytes) -> Plant:
    try:
        version = msgspec.msgpack.decode(data, type=_Versioned).version
        if version != VERSION:
            raise StateError(f"the state has format {version}, and this release reads {VERSION}: upgrade line-monitor")
        return _restore(msgspec.msgpack.decode(data, type=_State))
    except (ValueError, KeyError) as error:
        raise StateError(f"the state is damaged: {error}") from error


def _restore(state: _State) -> Plant:
    plant = Plant(state.profiles, state.max_tracks)
    tracks, by_name = plant.tracks, {profile.name: profile for profile in (*state.profiles, *state.dormant)}
    tracks.reserve(len(state.tracks))
    rows = np.array([tracks.add(t, tracks.rules.of(by_name[t.profile], t.kind)) for t in state.tracks], np.int64)
    for name in FIELDS:
        tracks.store.tracks[name][rows] = _array(state.columns[name], TRACK[name])
    marks = tracks.store.marks
    marks[rows] = _array(state.arrays["marks"], marks.dtype).reshape(-1, *marks.shape[1:])
    for name in BY_CELL:
        array = getattr(tracks.store, name)
        array[: len(rows)][_cells(tracks.store, rows)] = _array(state.arrays[name], array.dtype)
    for ring, name in enumerate(rings.NAMES):
        tracks.store = tracks.pool.fill(tracks.store, rows, ring, _array(state.arrays[name], tracks.store.hashes.dtype))
    tracks.store.tally[APPLIED] = state.turn
    plant.roster.totals = dict(state.totals)
    return plant


def _dormant(tracks: Tracks) -> list[Profile]:
    used = {track.profile for track in tracks.by_row.values()} - {profile.name for profile in tracks.rules.profiles}
    built = {rule.profile.name: rule.profile for rule in tracks.rules.built}
    return [built[name] for name in sorted(used)]


def _cells(store: Store, rows: NDArray) -> NDArray[np.bool_]:
    """Which places are in use in these rows of the weights."""
    return np.arange(store.weights.shape[1]) < store.models["cells"][store.tracks["model"][rows], None]


def _bytes(array: NDArray) -> memoryview:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data


def _array(data: memoryview, dtype: Any) -> NDArray:
    return np.frombuffer(data, dtype.newbyteorder("<"))
