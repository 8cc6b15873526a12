"""A plant as bytes, and back. Equal states give equal bytes."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.filter import rings
from monitor.core.filter.records import APPLIED, TRACK, Store
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.core.stored.formats import COLUMN_NAMES, VERSION, State, StateError, decode
from monitor.core.stored.profiles import profile_records, read_profiles
from monitor.core.tracks.table import BY_CELL, Tracks


def dump(plant: Plant) -> bytes:
    tracks, store = plant.tracks, plant.tracks.store
    order = tracks.in_order(tracks.by_row)
    rows = np.array(order, np.int64)
    cells = _cells(store, rows)
    arrays = {name: getattr(store, name)[rows][cells] for name in BY_CELL}
    arrays |= {name: rings.contents(store, rows, ring) for ring, name in enumerate(rings.NAMES)}
    return msgspec.msgpack.encode(
        State(
            version=VERSION,
            profiles=profile_records(plant.profiles),
            dormant=profile_records(_dormant(tracks)),
            max_tracks=plant.max_tracks,
            turn=int(store.tally[APPLIED]),
            tracks=[tracks.by_row[row] for row in order],
            totals=sorted(plant.roster.totals.items()),
            columns={column: _bytes(store.tracks[field][rows]) for field, column in COLUMN_NAMES.items()},
            arrays={name: _bytes(array) for name, array in {**arrays, "marks": store.marks[rows]}.items()},
        )
    )


def load(data: bytes) -> Plant:
    try:
        return _restore(decode(data))
    except (ValueError, KeyError) as error:
        raise StateError(f"the state is damaged: {error}") from error


def _restore(state: State) -> Plant:
    plant = Plant(read_profiles(state.profiles), state.max_tracks)
    tracks, by_name = (
        plant.tracks,
        {profile.name: profile for profile in (*plant.profiles, *read_profiles(state.dormant))},
    )
    tracks.reserve(len(state.tracks))
    rows = np.array([tracks.add(t, tracks.rules.of(by_name[t.profile], t.kind)) for t in state.tracks], np.int64)
    for field, column in COLUMN_NAMES.items():
        tracks.store.tracks[field][rows] = _array(state.columns[column], TRACK[field])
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
