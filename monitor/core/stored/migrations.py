"""From each earlier format of the state to the next. Each function changes decoded MessagePack, and is never edited
once the format that it writes has been released."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from monitor.core.events import NO_TIME, plain_name
from monitor.core.filter.repeats import RESULT_UNKNOWN
from monitor.core.tracks.track import Track

_RENAMED_IN_2 = {
    "sunk": "has_powers",
    "leaning": "fault_favoured",
    "held": "repairs_off",
    "turn": "last_used",
    "finest": "smallest_change",
    "run": "run_length",
}


def _from_1(state: dict[str, Any]) -> dict[str, Any]:
    """Columns that format 1 lacks start at 0, unless they are given here."""
    tracks, columns = state["tracks"], state["columns"]
    _use_plain_names(tracks)
    started = np.frombuffer(columns["started"], "<i8").tolist()
    received = np.frombuffer(columns["received"], "<i8").tolist()
    earliest = []
    for track, first_time, last_received in zip(tracks, started, received, strict=True):
        if mark := track.pop("calm", None):
            track["good_mark"] = mark
        earliest.append(int(mark[-1]) if mark else first_time)
        if incident := track.get("incident"):
            incident["since"] = last_received
            track["alerts"] = {"incident": incident["id"], "verdict": track["verdict"], "opened_at": last_received}
    places = {profile["name"]: place for place, profile in enumerate([*state["profiles"], *state["dormant"]])}
    added = {
        "earliest": earliest,
        "last_time": [NO_TIME] * len(tracks),
        "salt": [msgspec.convert(track, Track).salt for track in tracks],
    }
    columns = {_RENAMED_IN_2.get(name, name): column for name, column in columns.items()}
    serials = np.frombuffer(state["arrays"]["serials"], "<u8") | np.uint64(RESULT_UNKNOWN)
    return state | {
        "version": 2,
        "track_profiles": [places[track["profile"]] for track in tracks],
        "totals": [
            (tuple(map(plain_name, source)), {"base": last[:3], "stride": last[3]}) for source, last in state["totals"]
        ],
        "generations": [],
        "columns": columns | {name: np.array(values, "<i8").tobytes() for name, values in added.items()},
        "arrays": state["arrays"] | {"serials": serials.astype("<u8").tobytes()},
        "window": [b"", b""],
        "window_state": [0, 0, 0, 0],
    }


def _use_plain_names(tracks: list[dict[str, Any]]) -> None:
    """Events now lose invisible characters, so their tracks must too. One whose plain name is taken stays as is."""
    names = ("machine", "characteristic", "stream", "profile")
    taken = {tuple(track[name] for name in names) for track in tracks}
    for track in tracks:
        key = (*(plain_name(track[name]) for name in names[:3]), track["profile"])
        if key not in taken:
            taken.add(key)
            track.update(zip(names, key, strict=True))


MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_1}
