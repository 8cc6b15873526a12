"""Running one batch of events through the compiled kernel, and doing in Python what the kernel stops for."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from monitor.core.events import COLUMNS, Events, Refusal, Subject
from monitor.core.extras import as_numbers
from monitor.core.filter import judging, kernel, repeats, rings
from monitor.core.filter.records import APPLIED, DETAIL, IDS, REPEATED, RETESTED, SERIALS
from monitor.core.kinds import KIND_NAMES, TRACK_KIND, Kind
from monitor.core.results import Judged
from monitor.core.tracks import actions, announce, baselines
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.counters import Counter, Reading
from monitor.core.tracks.roster import Problem, Roster
from monitor.core.tracks.sampling import Samples
from monitor.core.tracks.tracing import UNTRACED, Tracer

KINDS = list(Kind)
NO_LOT = "no_lot", "this profile tests lots, and the event names none: add `lot`, or `judge_machine = true` to `lots`"
OVERSIZED = "bad_count", "more parts were inspected than `lot_size` says the lot has: correct one of the two"


class BatchRun:
    def __init__(self, roster: Roster, events: Events, tracer: Tracer | None) -> None:
        self.roster, self.tracks, self.events, self.tracer = roster, roster.tracks, events, tracer
        self.judged = Judged()
        self._problems: dict[tuple[int, Kind], Problem] = {}
        self._removals = roster.removals
        present = np.flatnonzero(np.bincount(events.kind)).tolist()
        self._rows = np.full((len(KIND_NAMES), len(events.subjects)), -1, np.int32)
        for kind in KIND_NAMES.keys() & TRACK_KIND[present].tolist():
            self._rows[kind] = roster.rows(events.subjects, kind)
        self._columns = {
            name: np.require(getattr(events, name), dtype, ("C_CONTIGUOUS", "ALIGNED"))
            for name, dtype in COLUMNS.items()
        }
        if Kind.TOTALS in present:  # they are rewritten into counts as they come
            self._columns |= {name: self._columns[name].copy() for name in ("kind", "amount", "outcome")}
        if Kind.SUBGROUP in present:  # to the kernel a subgroup is a reading whose amount is above 1
            self._columns["kind"] = np.where(events.kind == Kind.SUBGROUP, Kind.VALUE, events.kind).astype(np.uint8)
        self.samples = Samples(self.tracks, events, self._columns, tracer)
        self.batch = kernel.Batch(
            rows=self._rows,
            **{name: _read_only(column) for name, column in self._columns.items() if name != "position"},
            ids=_hashed(events, "id"),
            serials=_hashed(events, "part"),
            samples=self.samples.noted,
            details=_details(events),
        )

    def run(self) -> Judged:
        judged, size = self.judged, len(self.events)
        before = self.tracks.store.tally.copy()
        index, trace = 0, self.tracer.arrays if self.tracer else UNTRACED
        while index < size:
            index, reasons = kernel.advance(self.tracks.store, self.batch, trace, index, size)
            if not reasons:
                break
            self._settle_lots(index)
            again = False
            if reasons & kernel.NOT_APPLIED:
                again = self._handle_unapplied(index, reasons)
            else:
                self._announce(index, reasons)
            while len(judged.decided_at) < len(judged.decisions):
                judged.decided_at.append(index)
            index = index if again else index + 1
        self._settle_lots(size)
        counted = self.tracks.store.tally - before
        judged.applied, judged.repeats, judged.retests = counted[[APPLIED, REPEATED, RETESTED]].tolist()
        judged.trace = self.tracer.finish(self.batch) if self.tracer else None
        return judged

    def _handle_unapplied(self, index: int, reason: int) -> bool:
        """Deal with an event that the kernel has not applied. True if the kernel should now try it again."""
        kind = KINDS[self.batch.kind[index]]
        if reason == kernel.NO_TRACK:
            return self._find_track(index, kind) is not None
        if reason == kernel.NO_LONG_MOVES:
            self.tracks.prepare_long_moves(self._row(index), self.batch.amount[index])
            return True
        if reason in (kernel.ID_RING_FULL, kernel.SERIAL_RING_FULL):
            self.tracks.enlarge_ring(self._row(index), IDS if reason == kernel.ID_RING_FULL else SERIALS)
            return True
        if reason == kernel.NO_LOT:
            self.judged.refused.append(Refusal(index, *(OVERSIZED if self.events.extra("lot", index) else NO_LOT)))
        elif kind == Kind.TOTALS:
            return self._to_count(index)
        else:
            self._act(index)
        return False

    def _announce(self, index: int, reasons: int) -> None:
        row, decisions = self._row(index), self.judged.decisions
        if reasons & judging.CHANGEOVER:
            baselines.change_over(self.tracks, row)
        if reasons & judging.VERDICT and baselines.has_centred(self.tracks, row):
            reasons = reasons & judging.OUT_OF_SPEC | judging.IMPROVED
            if self.tracer:
                self.tracer.arrays.verdict[index] = 0
        is_news = False
        if reasons & (judging.REFIT | judging.VERDICT):
            is_news = baselines.after_event(self.tracks, row, bool(reasons & judging.REFIT))
        if reasons == judging.REFIT and not is_news:
            return
        moment = Moment.of(self.events, index)
        if reasons & judging.OUT_OF_SPEC:
            decisions.append(announce.out_of_spec(self.tracks, row, moment, self.events, index))
        elif reasons & judging.OUTLIER:
            event = float(self.batch.amount[index]), float(self.batch.outcome[index]), self.events.extra("part", index)
            decisions.append(announce.outlier(self.tracks, row, moment, *event))
        if reasons & judging.VERDICT:
            self._problems.clear()  # a refusal must now be noted on the incident, however the batches are cut
            decisions += announce.verdict(self.tracks, row, moment)
        if reasons & judging.CONFIRMED:
            decisions.append(announce.decide(self.tracks, row, moment, "confirmed"))
        if reasons & judging.IMPROVED:
            decisions.append(baselines.improved(self.tracks, row, moment))
        elif is_news:
            decisions.append(announce.aside(self.tracks, row, moment, "baseline"))

    def _settle_lots(self, stop: int) -> None:
        for index, decision in self.samples.settle(stop):
            self.judged.decisions.append(decision)
            self.judged.decided_at.append(index)

    def _find_track(self, index: int, kind: Kind) -> int | None:
        subject = int(self.batch.subject[index])
        found = self._problems.get((subject, kind))
        if found is None:
            if self.tracer and (len(self.tracks.by_row) >= self.roster.max_tracks or self.roster.has_moves_pending):
                self.tracer.name_rows(index)
            moment = Moment.of(self.events, index)._replace(product="")
            admitted = self.roster.admit(self.events.subjects[subject], kind, moment, self.judged.decisions)
            self._drop_stale_rows()
            if isinstance(admitted, int):
                self._rows[kind, subject] = admitted
                return admitted
            found = self._problems[subject, kind] = admitted
        self.judged.refused.append(Refusal(index, *found))
        return None

    def _drop_stale_rows(self) -> None:
        if self._removals != self.roster.removals:
            self._removals = self.roster.removals
            self._rows[:] = -1
            self._problems.clear()

    def _to_count(self, index: int) -> bool:
        """Turn running totals into what was made since their last reading. The first reading only sets the base."""
        row: int | None = int(self._rows[Kind.COUNT, self.batch.subject[index]])
        row = self._find_track(index, Kind.COUNT) if row == -1 else row
        if row is None:
            return False
        now = Reading(float(self.batch.amount[index]), float(self.batch.outcome[index]), int(self.batch.time[index]))
        counter = self.roster.totals.setdefault(self.tracks.by_row[row].source, Counter(now))
        counter.of_good = bool(self.events.extra("good_counter", index))
        made = None if self._is_repeat(index, row) else counter.read(now)
        if made is None:
            self.tracks.store.tally[REPEATED] += 1
            self.tracks.store.tracks["dropped_repeats"][row] += 1
            return False
        if made.skipped:
            self.tracks.store.tracks["skipped_intervals"][row] += 1
            self.judged.notices.append(
                Refusal(index, "counter_jump", _jump(self.tracks.by_row[row].subject, *made.skipped))
            )
        for hashes in self.batch.ids, self.batch.serials:  # the id is remembered now, and totals have no retests
            hashes[index : index + 1] = 0
        for name, value in (("kind", Kind.COUNT), ("amount", made.inspected), ("outcome", made.defective)):
            self._columns[name][index] = value
        return True

    def _act(self, index: int) -> None:
        action, decisions = actions.Action.of(self.events, index), self.judged.decisions
        if self.tracer and action.kind == Kind.RETIRE:
            self.tracer.name_rows(index)
        rows = actions.rows_of(self.tracks, action)
        if action.is_remark:
            if self._is_repeated_remark(index, action):
                return
            decisions += [] if rows else [actions.remark_without_track(self.tracks, action)]
        else:
            if problem := actions.no_effect_reason(self.tracks, action, rows):
                detail = f"{problem}, so the {action.kind.name.lower()} changed nothing"
                detail += ": check the name" if problem.startswith("there is no track") or action.lot else ""
                self.judged.unmatched.append(Refusal(index, "no_track", detail))
            rows = [row for row in rows if not self._is_repeat(index, row)]
        for row in rows:
            decisions += actions.apply(self.roster, row, action)
        self._drop_stale_rows()

    def _is_repeat(self, index: int, row: int) -> bool:
        if not len(self.batch.ids) or not self.batch.ids[index]:
            return False
        if rings.is_full(self.tracks.store, row, IDS, self.tracks.store.tracks["ids"][row]):
            self.tracks.enlarge_ring(row, IDS)
        return kernel.is_repeat(self.tracks.store, self.batch, row, index)

    def _is_repeated_remark(self, index: int, action: actions.Action) -> bool:
        """A remark may have no track, so its id is kept in the shared window alone."""
        if not (id := self.events.extra("id", index)):
            return False
        entry = np.uint64(xxh3_64_intdigest(f"{action.subject.key} {id}".encode()))
        return bool(repeats.add_to_window(self.tracks.store, entry, action.moment.received))

    def _row(self, index: int) -> int:
        return int(self._rows[self.batch.kind[index], self.batch.subject[index]])


def _hashed(events: Events, extra: str) -> NDArray[np.uint64]:
    """0 where an event has none."""
    if (column := events.extras.get(extra)) is None:
        return np.empty(0, np.uint64)
    texts = column.cast(pa.binary()).fill_null(b"").to_pylist()
    hashes = np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(texts))
    hashes[hashes == xxh3_64_intdigest(b"")] = 0
    return hashes


def _details(events: Events) -> NDArray[np.void]:
    names = DETAIL.names or ()
    details = np.zeros(len(events) if events.extras.keys() & names else 0, DETAIL)
    for name in names if len(details) else ():
        values = as_numbers(events.extras[name]) if name in events.extras else np.nan
        details[name] = values == 1 if DETAIL[name] == np.bool_ else values
    return details


def _jump(subject: Subject, start: Reading, end: Reading) -> str:
    totals = " to ".join(f"{one.inspected:,.0f} inspected and {one.defective:,.0f} defective" for one in (start, end))
    what = subject._replace(product="").described
    return f"the running totals of {what} went from {totals}: the parts in between cannot be known or counted"


def _read_only(column: NDArray) -> NDArray:
    """Numba compiles anew for each mix of writable and read-only arrays, so it is only ever given one."""
    view = column.view()
    view.flags.writeable = False
    return view
