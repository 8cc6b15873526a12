"""A track's numbers, read out as plain Python values."""

import math
from collections.abc import Iterator

import numpy as np

from monitor.core.filter import estimate
from monitor.core.filter.records import Store
from monitor.core.kinds import KIND_NAMES
from monitor.core.lots import LotBook
from monitor.core.models.model import MOST_CELLS
from monitor.core.results import Estimate, TrackStatus
from monitor.core.rules import Rule
from monitor.core.tracks.table import Track, Tracks

NO_LOTS = LotBook()


def posterior(store: Store, row: int, rule: Rule) -> tuple[dict[str, float], Estimate | None]:
    """The evidence in dB by hypothesis, and the estimate if there is one."""
    if not rule.profile.judges:
        return {}, None
    evidence, level = np.empty(len(rule.names)), np.empty(4)
    estimate.read(store.models, store.tracks, store.weights, store.powers, row, np.empty(MOST_CELLS), evidence, level)
    return dict(zip(rule.names, evidence.tolist(), strict=True)), None if math.isnan(level[0]) else Estimate(
        *level.tolist()
    )


def statuses(tracks: Tracks, limit: int | None, machine: str | None) -> Iterator[TrackStatus]:
    """Copy now, and compute as the result is iterated, so that another thread can do that while judging goes on."""
    store, rows = tracks.store, _chosen(tracks, limit, machine)
    copy = store._replace(tracks=store.tracks[rows], weights=store.weights[rows], powers=store.powers[rows])
    held = [tracks.by_row[row] for row in rows.tolist()]
    texts = [
        (track.profile, track.incident, track.resurrected_at, _lot_counts(track), tracks.machine_verdict(row))
        for row, track in zip(rows.tolist(), held, strict=True)
    ]
    return _statuses(copy, held, texts, list(tracks.rules.built))


def _chosen(tracks: Tracks, limit: int | None, machine: str | None) -> np.ndarray:
    records = tracks.store.tracks
    rows = np.fromiter(tracks.by_row if machine is None else tracks.of_machine(machine), np.int64)
    rows = rows[records["events"][rows] > 0]
    if limit is None or len(rows) <= limit:
        return rows
    needed = (records["verdict"][rows] != 0) | records["resurrected"][rows]
    needed[np.lexsort((~needed, -records["events"][rows]))[:limit]] = True
    return rows[needed]


def _lot_counts(track: Track) -> tuple[int, int, int]:
    book = track.lots or NO_LOTS
    return book.accepted, book.rejected, len(book.open)


def _statuses(store: Store, held: list[Track], texts: list[tuple], rules: list[Rule]) -> Iterator[TrackStatus]:
    names = store.tracks.dtype.names or ()
    for row, (track, (profile, incident, resurrected_at, lots, machine_verdict)) in enumerate(
        zip(held, texts, strict=True)
    ):
        numbers = dict(zip(names, store.tracks[row].item(), strict=True))
        rule = rules[numbers["model"]]
        model = rule.model
        evidence, level = posterior(store, row, rule)
        lower, upper = (None if end is None else model.target + model.sigma * end for end in model.limits)
        yield TrackStatus(
            machine=track.machine,
            characteristic=track.characteristic,
            stream=track.stream,
            profile=profile,
            kind=KIND_NAMES[track.kind],
            verdict=rule.names[numbers["verdict"]],
            healthy=rule.names[0],
            gravity=model.hypotheses[numbers["verdict"]].severity,
            machine_verdict=machine_verdict,
            evidence_db=evidence,
            dead=rule.dead,
            alarm_db=rule.profile.alarm_db,
            estimate=level,
            limits=(lower, upper),
            surprise_db=numbers["surprise"],
            log_z=numbers["log_z"] + math.log(numbers["z"]),
            events=numbers["events"],
            parts=numbers["parts"],
            defective=numbers["defective"],
            out_of_spec=numbers["out_of_spec"],
            startup_parts=numbers["startup_parts"],
            startup_defective=numbers["startup_defective"],
            lots_accepted=lots[0],
            lots_rejected=lots[1],
            lots_open=lots[2],
            last_event=numbers["received"] / 1e6,
            paused=numbers["paused"],
            silent_after=rule.silent_after,
            suspect_parts=numbers["parts"] - incident.suspect.since_part + 1 if incident else 0.0,
            resurrected_at={name: time / 1e6 for name, time in (resurrected_at or {}).items()},
            resurrected_now=incident.resurrected if incident else (),
        )
