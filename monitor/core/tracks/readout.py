"""A track's numbers, read out as plain Python values."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from monitor.core.baselines.description import describe
from monitor.core.events import NO_TIME
from monitor.core.filter import estimate
from monitor.core.filter.records import Store
from monitor.core.filter.repeats import REUSED_FROM
from monitor.core.kinds import KIND_NAMES
from monitor.core.lots import LotBook
from monitor.core.models.model import MOST_CELLS
from monitor.core.results import Baseline, Estimate, TrackStatus
from monitor.core.rules import Rule
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.track import Track

NO_LOTS = LotBook()
STILL_NEWS = 3600 * 10**6  # microseconds for which a track is exported after something that alerts page for


def posterior(store: Store, row: int, rule: Rule) -> tuple[dict[str, float], Estimate | None]:
    """The evidence in dB by hypothesis, and the estimate if there is one."""
    evidence, level = np.empty(len(rule.names)), np.empty(4)
    arrays = store.models, store.tracks, store.baselines, store.weights, store.powers
    estimate.read(*arrays, row, np.empty(MOST_CELLS), evidence, level)
    return _named(rule, evidence.tolist(), level.tolist())


def _named(rule: Rule, evidence: list[float], level: list[float]) -> tuple[dict[str, float], Estimate | None]:
    if not rule.profile.judges:
        return {}, None
    return dict(zip(rule.names, evidence, strict=False)), None if math.isnan(level[0]) else Estimate(*level)


def _or_none(numbers: list[float]) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers]


def _read_all(store: Store, hypotheses: int) -> list[list[list[float]]]:
    """For each track its evidence, its estimate and its levels."""
    found = [np.empty((len(store.tracks), width)) for width in (hypotheses, 4, 7)]
    estimate.read_all(store, np.empty(MOST_CELLS), *found)
    return [array.tolist() for array in found]


def levels(store: Store, row: int) -> list[float | None]:
    """Like a row of `Trace.levels`, with None for what is absent."""
    found = np.empty(7)
    estimate.levels(store.models, store.tracks, store.baselines, row, found)
    return _or_none(found.tolist())


def baseline(store: Store, row: int, rule: Rule) -> Baseline | None:
    return describe(store.baselines[row], rule.model.kind) if rule.profile.learns else None


def statuses(tracks: Tracks, limit: int | None, machine: str | None) -> Iterator[TrackStatus]:
    """Copy now, and compute as the result is iterated, so that another thread can do that while judging goes on."""
    store, rows = tracks.store, _chosen(tracks, limit, machine)
    copied = store._replace(tracks=store.tracks[rows], weights=store.weights[rows], powers=store.powers[rows])
    if len(store.baselines):
        copied = copied._replace(baselines=store.baselines[rows])
    held = [
        (copy.copy(track := tracks.by_row[row]), _lot_counts(track), tracks.machine_verdict(row))
        for row in rows.tolist()
    ]
    return _statuses(copied, held, list(tracks.rules.built))


def _chosen(tracks: Tracks, limit: int | None, machine: str | None) -> np.ndarray:
    records = tracks.store.tracks
    rows = np.fromiter(tracks.by_row if machine is None else tracks.of_machine(machine), np.int64)
    rows = rows[records["events"][rows] > 0]
    if limit is None or len(rows) <= limit:
        return rows
    needed = (records["verdict"][rows] != 0) | records["resurrected"][rows]
    needed |= records["alerted"][rows] > max(0, records["received"][rows].max() - STILL_NEWS)
    needed[np.lexsort((~needed, -records["events"][rows]))[:limit]] = True
    return rows[needed]


def _lot_counts(track: Track) -> tuple[int, int, int]:
    book = track.lots or NO_LOTS
    return book.accepted, book.rejected, len(book.open)


def _statuses(
    store: Store, held: list[tuple[Track, tuple[int, int, int], str]], rules: list[Rule]
) -> Iterator[TrackStatus]:
    numbers = {name: store.tracks[name].tolist() for name in store.tracks.dtype.names or ()}
    evidences, estimates, all_levels = _read_all(store, max((len(rule.names) for rule in rules), default=0))
    for row, (track, lots, machine_verdict) in enumerate(held):
        rule = rules[numbers["model"][row]]
        model, incident, alerts = rule.model, track.incident, track.alerts
        evidence, level = _named(rule, evidences[row], estimates[row])
        lower, upper = _or_none(all_levels[row][estimate.LOWER : estimate.UPPER + 1])
        learnt = baseline(store, row, rule)
        yield TrackStatus(
            machine=track.machine,
            characteristic=track.characteristic,
            stream=track.stream,
            profile=track.profile,
            kind=KIND_NAMES[track.kind],
            verdict=rule.names[numbers["verdict"][row]],
            healthy=rule.names[0],
            gravity=model.hypotheses[numbers["verdict"][row]].severity,
            machine_verdict=machine_verdict,
            evidence_db=evidence,
            dead=rule.dead,
            alarm_db=rule.profile.alarm_db,
            estimate=level,
            limits=(lower, upper),
            surprise_db=numbers["surprise"][row],
            log_z=numbers["log_z"][row] + math.log(numbers["z"][row]),
            events=numbers["events"][row],
            parts=numbers["parts"][row],
            defective=numbers["defective"][row],
            out_of_spec=numbers["out_of_spec"][row],
            startup_parts=numbers["startup_parts"][row],
            startup_defective=numbers["startup_defective"][row],
            lots_accepted=lots[0],
            lots_rejected=lots[1],
            lots_open=lots[2],
            last_event=numbers["received"][row] / 1e6,
            paused=numbers["paused"][row],
            silent_after=rule.silent_after,
            suspect_parts=numbers["parts"][row] - incident.suspect.since_part + 1 if incident else 0.0,
            resurrected_at={name: time / 1e6 for name, time in (track.resurrected_at or {}).items()},
            resurrected_now=incident.resurrected if incident else (),
            incident=incident.id if incident else None,
            incident_since=incident.since / 1e6 if incident else 0.0,
            acknowledged=bool(incident and incident.acknowledged),
            acknowledge_within=rule.acknowledge_within,
            last_incident=alerts.incident,
            last_incident_verdict=alerts.verdict,
            opened_at=alerts.opened_at / 1e6,
            out_of_spec_at=alerts.out_of_spec_at / 1e6,
            rejected_at=alerts.rejected_at / 1e6,
            last_rejected_lot=alerts.rejected_lot,
            last_event_time=0.0 if numbers["last_time"][row] == NO_TIME else numbers["last_time"][row] / 1e6,
            dropped_repeats=numbers["dropped_repeats"][row],
            dropped_retests=numbers["dropped_retests"][row],
            skipped_intervals=numbers["skipped_intervals"][row],
            product=track.own_product,
            baseline=learnt,
            learnt=rule.profile.learns,
            learning=rule.profile.learns and (learnt is None or learnt.provisional),
            names_reused=numbers["reuse"][row] > REUSED_FROM,
        )
