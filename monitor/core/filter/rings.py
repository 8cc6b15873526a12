"""Each track's recent ids and serial numbers, as rings of hashes that lie in one pool and grow as they fill.

A full ring is twice as large as all else in a track, so a track pays only for what it has seen. To spare
searching it, a Bloom filter lies behind it, in which each hash sets four bits of one word. That is never stored.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import grown
from monitor.core.compiled import compiled, inner, prefetch
from monitor.core.events import RECENT
from monitor.core.filter.records import AT, CAPACITY, Store

NAMES = ("ids", "serials")  # in the order of `Store.rings`; a track's record counts what each has taken
CAPACITIES = np.array([0, 16, 64, 256, RECENT])
FILTER_WORDS = 128  # about one new hash in 25 then needs a search
REFRESH_EVERY = 250  # hashes, after which the filter is made afresh without those that have left the ring


@compiled
def is_full(store: Store, row: int, ring: int, count: int) -> bool:
    """True if a ring that has taken `count` hashes must be enlarged before it takes another."""
    return store.rings[row, ring, CAPACITY] <= count < RECENT


@inner
def find(store: Store, row: int, ring: int, count: int, hashed: np.uint64, ignored: np.uint64) -> int:
    """Where a ring that has taken `count` hashes holds this one, or -1. The low bits in `ignored` do not count."""
    hashes, place = store.hashes[store.rings[row, ring, AT] :], -1
    if store.rings[row, ring, CAPACITY] == RECENT and _bits(hashed) & ~hashes[_word(hashed)]:
        return place
    for i in range(min(count, RECENT)):  # with no early exit, the processor compares several at once
        place = max(place, i if hashes[i] ^ hashed <= ignored else -1)
    return place


@inner
def append(store: Store, row: int, ring: int, count: int, hashed: np.uint64) -> None:
    """The caller must then raise its count."""
    hashes = store.hashes[store.rings[row, ring, AT] :]
    hashes[count % RECENT] = hashed
    if store.rings[row, ring, CAPACITY] < RECENT:
        return
    hashes[_word(hashed)] |= _bits(hashed)
    if count > RECENT and not count % REFRESH_EVERY:
        _make_filter(hashes, RECENT)


@inner
def prefetch_for(store: Store, row: int, ring: int, count: int, hashed: np.uint64) -> None:
    """The two places that `find` and `append` nearly always need."""
    prefetch(store.hashes, store.rings[row, ring, AT] + count % RECENT, 1)
    prefetch(store.hashes, store.rings[row, ring, AT] + _word(hashed), 1)


@inner
def _word(hashed: np.uint64) -> int:
    return RECENT + int(np.int64(hashed >> np.uint64(32))) % FILTER_WORDS


@inner
def _bits(hashed: np.uint64) -> np.uint64:
    bits = np.uint64(0)
    for shift in range(40, 64, 6):  # far from the low bits, which hold a tag
        bits |= np.uint64(1) << (hashed >> np.uint64(shift) & np.uint64(63))
    return bits


@compiled
def _make_filter(hashes: NDArray[np.uint64], size: int) -> None:
    """For the ring at the start of `hashes`, which holds so many."""
    for i in range(FILTER_WORDS):
        hashes[RECENT + i] = 0
    for i in range(size):
        hashes[_word(hashes[i])] |= _bits(hashes[i])


class RingPool:
    """Hands out the stretches of `Store.hashes`. A method that returns a store has replaced that array."""

    def __init__(self) -> None:
        self._used = 0
        self._free: dict[int, list[int]] = defaultdict(list)  # by capacity

    def enlarge(self, store: Store, row: int, ring: int) -> Store:
        old, size = store.rings[row, ring].tolist()
        capacity = int(CAPACITIES[size < CAPACITIES][0])
        if self._free[capacity]:
            at = self._free[capacity].pop()
        else:
            store, at = self._extend(store, int(_room(capacity)))
        store.hashes[at : at + size] = store.hashes[old : old + size]
        self.release(store, row, ring)
        store.rings[row, ring] = at, capacity
        if capacity == RECENT:
            _make_filter(store.hashes[at:], size)
        return store

    def release(self, store: Store, row: int, ring: int) -> None:
        at, capacity = store.rings[row, ring].tolist()
        if capacity:
            self._free[capacity].append(at)
            store.rings[row, ring] = 0

    def fill(self, store: Store, rows: NDArray, ring: int, hashes: NDArray) -> Store:
        """The reverse of `contents`, for tracks that have their counts and no rings yet."""
        sizes = _sizes(store, rows, ring)
        capacities = CAPACITIES[np.searchsorted(CAPACITIES, sizes)]
        room = _room(capacities)
        store, at = self._extend(store, int(room.sum()))
        store.rings[rows, ring] = np.column_stack([at + np.cumsum(room) - room, capacities])
        store.hashes[_places(store, rows, ring)] = hashes
        for row, size in np.column_stack([rows, sizes])[capacities == RECENT].tolist():
            _make_filter(store.hashes[store.rings[row, ring, AT] :], size)
        return store

    def _extend(self, store: Store, capacity: int) -> tuple[Store, int]:
        at, self._used = self._used, self._used + capacity
        return store._replace(hashes=grown(store.hashes, self._used)), at


def contents(store: Store, rows: NDArray, ring: int) -> NDArray[np.uint64]:
    """What the rings of these tracks hold, one after another."""
    return store.hashes[_places(store, rows, ring)]


def _room(capacity: int | NDArray) -> NDArray:
    return np.where(capacity == RECENT, RECENT + FILTER_WORDS, capacity)


def _sizes(store: Store, rows: NDArray, ring: int) -> NDArray:
    return np.minimum(store.tracks[NAMES[ring]][rows], RECENT)


def _places(store: Store, rows: NDArray, ring: int) -> NDArray:
    sizes = _sizes(store, rows, ring)
    places = np.repeat(store.rings[rows, ring, AT] - (np.cumsum(sizes) - sizes), sizes)
    places += np.arange(len(places))
    return places
