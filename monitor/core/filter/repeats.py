"""Which events are dropped: those whose `id` has come before, and later attempts on a part that failed.

Ids are looked up twice. A track's ring holds its last `RECENT`, however slow the track is. The window, which all
tracks share, holds far more, so that a gateway can send its whole buffer again.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.core.compiled import compiled, inner, prefetch
from monitor.core.events import RECENT
from monitor.core.filter import rings
from monitor.core.filter.records import AT, BEGUN, FILLED, FILLING, IDS, SERIALS, WINDOW_BITS, Store

MOST_RETESTS = 3  # of one part. A name that keeps failing beyond that is a placeholder
# `TRACK.reuse` gains 1 for a repeated name that cannot be a retest, and loses 1 for every 100 new names.
REUSED_FROM, MOST_REUSE, NEW_NAME = 2.5, 12.5, 0.01

# The window is two hash tables. When the newer one is three quarters full, the older is emptied and takes its place.
WINDOW_IDS = 3 << (WINDOW_BITS - 2)

# The low bits of a stored hash hold a tag. For a serial number it is how many retests the part may still have.
TAG = np.uint64(0xFF)
RESULT_UNKNOWN = 0xFF  # the tag of a serial number from state format 1
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads a number over all bits


@inner
def _key(store: Store, row: int, id: np.uint64, time: int) -> np.uint64:
    """Under which the window keeps an id."""
    return id ^ np.uint64(store.tracks[row].salt) ^ (np.uint64(time) * _ODD)


@inner
def prefetch_id(store: Store, row: int, id: np.uint64, time: int) -> None:
    rings.prefetch_for(store, row, IDS, store.tracks[row].ids, id)
    for which in range(2):
        prefetch(store.window[which], _first_slot(_key(store, row, id, time)), 16)


@compiled
def is_repeated_id(store: Store, row: int, id: np.uint64, time: int, outcome: float, received: int) -> bool:
    """True if the event has come before. A new id is remembered. `time` is the event's own, or 0."""
    track = store.tracks[row]
    if rings.find(store, row, IDS, track.ids, id, np.uint64(0)) >= 0:
        return True
    key = _key(store, row, id, time)
    tag = (np.float64(outcome).view(np.uint64) * _ODD) >> np.uint64(56)
    stored = add_to_window(store, (key & ~TAG) | tag, received)
    if stored and stored & TAG != tag:  # the same id with another outcome: this source uses its ids again
        track.window_off_until = track.ids + RECENT
    if stored and track.ids >= track.window_off_until:
        return True
    rings.append(store, row, IDS, track.ids, id)
    track.ids += 1
    return False


@compiled
def add_to_window(store: Store, entry: np.uint64, received: int) -> np.uint64:
    """If the window has this entry, with any tag, return what it has. Otherwise add it, and return 0."""
    state = store.window_state
    for which in range(2):
        table = store.window[which]
        slot = _slot(table, entry)
        if table[slot]:
            return table[slot]
    if state[FILLED] == WINDOW_IDS:
        state[FILLING], state[FILLED] = 1 - state[FILLING], 0
        store.window[state[FILLING]][:] = 0
    if not state[FILLED]:
        state[BEGUN + state[FILLING]] = received
    table = store.window[state[FILLING]]
    table[_slot(table, entry)] = entry
    state[FILLED] += 1
    return np.uint64(0)


@compiled
def fill_table(table: NDArray[np.uint64], entries: NDArray[np.uint64]) -> None:
    """Put stored entries back into one of the window's tables."""
    for i in range(len(entries)):
        table[_slot(table, entries[i])] = entries[i]


@inner
def _slot(table: NDArray[np.uint64], entry: np.uint64) -> int:
    """Where the entry is, or else the empty place for it."""
    slot = _first_slot(entry)
    while table[slot] and table[slot] ^ entry > TAG:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inner
def _first_slot(entry: np.uint64) -> int:
    return int(np.int64(entry >> np.uint64(64 - WINDOW_BITS)))


@inner
def is_retest(store: Store, row: int, serial: np.uint64, failed: bool) -> bool:
    """True for a later attempt on a part that failed, unless the track's names have proved to be reused."""
    track, ring = store.tracks[row], store.hashes[store.rings[row, SERIALS, AT] :]
    name = serial & ~TAG
    place = rings.find(store, row, SERIALS, track.serials, name, TAG)
    retest, left = False, MOST_RETESTS
    if place < 0:
        track.reuse = max(track.reuse - NEW_NAME, 0.0)
    else:
        left = int(np.int64(ring[place] & TAG))
        if left == RESULT_UNKNOWN:  # take the reading that keeps a failure visible
            left = 0 if failed else 1
        if not left:
            track.reuse = min(track.reuse + 1, MOST_REUSE)
        retest = left > 0 and track.reuse <= REUSED_FROM
        left = left - 1 if retest else 0
        ring[place] = 0  # it moves to the newest place, or a rare placeholder would be forgotten and start afresh
    rings.append(store, row, SERIALS, track.serials, name | np.uint64(left if failed else 0))
    track.serials += 1
    return retest
