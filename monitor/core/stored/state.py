"""A plant as bytes, and back. Equal states give equal bytes."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import fill
from monitor.core.baselines.record import BASELINE
from monitor.core.baselines.start import BLANK
from monitor.core.filter import repeats, rings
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
    dormant, places = _profiles_in_use(tracks, rows)
    learning = rows[store.models["learns"][store.tracks["model"][rows]]]
    cells = _cells(store, rows)
    arrays = {name: getattr(store, name)[rows][cells] for name in BY_CELL}
    arrays |= {name: rings.contents(store, rows, ring) for ring, name in enumerate(rings.NAMES)}
    return msgspec.msgpack.encode(
        State(
            version=VERSION,
            profiles=profile_records(plant.profiles),
            dormant=profile_records(dormant),
            track_profiles=places,
            generations=sorted(tracks.generations.items()),
            window=[_bytes(np.sort(table[table != 0])) for table in store.window],
            window_state=store.window_state.tolist(),
            max_tracks=plant.max_tracks,
            turn=int(store.tally[APPLIED]),
            tracks=[tracks.by_row[row] for row in order],
            totals=sorted(plant.roster.totals.items()),
            columns={name: _bytes(store.tracks[name][rows]) for name in COLUMN_NAMES},
            arrays={name: _bytes(array) for name, array in {**arrays, "marks": store.marks[rows]}.items()},
            baselines={name: _bytes(store.baselines[name][learning]) for name in BASELINE.names or () if len(learning)},
        )
    )


def load(data: bytes) -> Plant:
    try:
        return _restore(decode(data))
    except (ValueError, LookupError, StopIteration) as error:
        raise StateError(f"the state is damaged: {error}") from error


def _restore(state: State) -> Plant:
    plant = Plant(read_profiles(state.profiles), state.max_tracks)
    tracks, profiles = plant.tracks, (*plant.profiles, *read_profiles(state.dormant))
    tracks.reserve(len(state.tracks))
    baselines, added = iter(_baselines(state)), []
    for track, place in zip(state.tracks, state.track_profiles, strict=True):
        rule = tracks.rules.of(profiles[place], track.kind)
        added.append(tracks.add(track, rule, next(baselines) if rule.profile.learns else None))
    rows = np.array(added, np.int64)
    for name, column in state.columns.items():
        tracks.store.tracks[name][rows] = _array(column, TRACK[name])
    marks = tracks.store.marks
    fill(marks[: len(rows)], _array(state.arrays["marks"], marks.dtype).reshape(-1, *marks.shape[1:]))
    cells = _cells(tracks.store, rows)
    tracks.store.weights[: len(rows)][cells] = _array(state.arrays["weights"], marks.dtype)
    powers = np.zeros(cells.shape)
    powers[cells] = _array(state.arrays["powers"], marks.dtype)
    np.copyto(tracks.store.powers[: len(rows)], powers, where=tracks.store.powers[: len(rows)] != powers)
    for ring, name in enumerate(rings.NAMES):
        tracks.store = tracks.pool.fill(tracks.store, rows, ring, _array(state.arrays[name], tracks.store.hashes.dtype))
    tracks.store.tally[APPLIED] = state.turn
    for table, entries in zip(tracks.store.window, state.window, strict=True):
        if len(entries):
            repeats.fill_table(table, _array(entries, table.dtype).copy())
    tracks.store.window_state[:] = state.window_state
    tracks.generations = dict(state.generations)
    plant.roster.totals = dict(state.totals)
    plant.roster.profiles_changed()
    return plant


def _baselines(state: State) -> NDArray[np.void]:
    baselines = BLANK.repeat(sum(track.per_product for track in state.tracks))
    for name in state.baselines.keys() & (BASELINE.names or ()):
        baselines[name] = _array(state.baselines[name], BASELINE[name].base).reshape(baselines[name].shape)
    return baselines


def _profiles_in_use(tracks: Tracks, rows: NDArray) -> tuple[list[Profile], list[int]]:
    """The profiles that tracks have but the configuration does not, and each track's place as `State` has it."""
    models = tracks.store.tracks["model"][rows].tolist()
    places = {msgspec.json.encode(profile): place for place, profile in enumerate(tracks.rules.profiles)}
    dormant: list[Profile] = []
    by_model = {}
    for model in dict.fromkeys(models):
        profile = tracks.rules.built[model].profile
        if (text := msgspec.json.encode(profile)) not in places:
            places[text] = len(tracks.rules.profiles) + len(dormant)
            dormant.append(profile)
        by_model[model] = places[text]
    return dormant, [by_model[model] for model in models]


def _cells(store: Store, rows: NDArray) -> NDArray[np.bool_]:
    """Which places are in use in these rows of the weights."""
    return np.arange(store.weights.shape[1]) < store.models["cells"][store.tracks["model"][rows], None]


def _bytes(array: NDArray) -> memoryview:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data


def _array(data: memoryview, dtype: Any) -> NDArray:
    return np.frombuffer(data, dtype.newbyteorder("<"))
