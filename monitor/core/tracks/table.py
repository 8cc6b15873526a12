"""Where tracks are kept: a row of numbers for the kernel, and a `Track` for what changes rarely."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np

from monitor.core.arrays import fill, grown, zeros
from monitor.core.baselines import start
from monitor.core.baselines.record import BASELINE
from monitor.core.events import NO_TIME, Subject
from monitor.core.filter import kernel
from monitor.core.filter.records import (
    IDS,
    MARK_TIERS,
    MODEL,
    SERIALS,
    TRACK,
    WINDOW_BITS,
    Store,
    long_moves_of,
    record_of,
)
from monitor.core.filter.rings import RingPool
from monitor.core.kinds import Kind
from monitor.core.models.learnt import Rung
from monitor.core.models.model import MOST_CELLS
from monitor.core.rules import Rule, Rules
from monitor.core.tracks.track import Key, Track, key_of

BY_CELL = ("weights", "powers")


class Tracks:
    """All tracks of a plant. A track's row is its index in the arrays of `store`.

    Rows are reused, and differ after a snapshot is loaded. So whatever is done to several tracks is done in the
    order of their keys, never of their rows.
    """

    def __init__(self, rules: Rules) -> None:
        self.by_row: dict[int, Track] = {}
        self.by_key: dict[Key, int] = {}
        self._by_machine: dict[str, dict[int, None]] = {}
        self._open_verdicts: dict[str, dict[int, tuple[int, int, str]]] = {}  # by machine, row: severity, rank, verdict
        self._characteristics: dict[str, int] = {}  # a cache, by machine
        self._free: list[int] = []
        self.generations: dict[int, int] = {}  # by `_slot`: the generation of the next new track
        self.pool = RingPool()
        self.store = Store(
            tracks=np.zeros(0, TRACK),
            weights=np.zeros((0, 0)),
            powers=np.zeros((0, 0)),
            marks=_marks(1),
            rings=np.zeros((0, 2, 2), np.int64),
            baselines=np.zeros(0, BASELINE),
            hashes=np.zeros(0, np.uint64),
            window=zeros((2, 1 << WINDOW_BITS), np.uint64),
            window_state=np.zeros(4, np.int64),
            models=np.zeros(0, MODEL),
            long_moves=np.zeros(0),
            tally=np.zeros(3, np.int64),
            scratch=np.zeros((3, MOST_CELLS)),
        )
        self.use(rules)

    def use(self, rules: Rules) -> None:
        """Switch to other rules. The caller must then `assign` one of them to every track."""
        self.rules = rules
        self._recorded = self._long_moves_used = 0
        self.store = self.store._replace(models=np.zeros(0, MODEL))

    def rule(self, row: int) -> Rule:
        return self.rules.built[self.store.tracks["model"][row]]

    def find_rule(self, rules: Rules, subject: Subject, kind: Kind) -> Rule | None:
        """The rule for such an event, given the tracks that there are."""
        rule = rules.find(subject, kind)
        if rule is None or not rule.profile.learns:
            return rule
        first = self.by_key.get(key_of(subject, rule))
        other_kind = self.by_row[first].kind if first is not None else kind
        second = rules.second_kind(rule)
        is_taken = other_kind != kind and rule.profile.fits(other_kind)
        return second if is_taken or key_of(subject, second) in self.by_key else rule

    def in_order(self, rows: Iterable[int]) -> list[int]:
        return sorted(rows, key=lambda row: self.by_row[row].key)

    def of_machine(self, machine: str) -> list[int]:
        return list(self._by_machine.get(machine, ()))

    def named_by(self, action: Subject) -> list[int]:
        """The tracks that an action applies to, in order. One that has had no event yet does not count."""
        return self.in_order(
            row
            for row in self.of_machine(action.machine)
            if action.characteristic in ("", self.by_row[row].characteristic)
            and action.stream in ("", self.by_row[row].stream)
            and self.store.tracks["events"][row]
        )

    def characteristics(self, machine: str) -> int:
        """How many measurements a machine has, whatever their products."""
        if len(self._by_machine[machine]) == 1:
            return 1
        if machine not in self._characteristics:
            tracks = map(self.by_row.__getitem__, self._by_machine[machine])
            self._characteristics[machine] = len({track.source for track in tracks if track.kind == Kind.VALUE})
        return self._characteristics[machine]

    def add(self, track: Track, rule: Rule, baseline: np.void | None = None) -> int:
        """Under a profile that learns, the track starts to learn, unless its `baseline` is given."""
        row = self._free.pop() if self._free else len(self.by_row)
        self.reserve(row + 1)
        self.by_row[row], self.by_key[track.key] = track, row
        self._by_machine.setdefault(track.machine, {})[row] = None
        self._characteristics.pop(track.machine, None)
        if rule.profile.learns:
            self.start_baseline(row, rule, baseline)
        self.assign(row, rule)
        kernel.restart(self.store, row)
        record = self.store.tracks[row]
        record["salt"], record["last_time"], record["earliest"] = track.salt, NO_TIME, NO_TIME
        if track.verdict:
            self.set_verdict(row, track.verdict)
        return row

    def set_verdict(self, row: int, name: str | None) -> None:
        """Note the verdict of an open incident, or None when there is none."""
        track = self.by_row[row]
        track.verdict = name
        verdicts = self._open_verdicts.setdefault(track.machine, {})
        verdicts.pop(row, None)
        if name:
            rule = self.rule(row)
            verdicts[row] = rule.severity(name), rule.model.hypotheses[rule.names.index(name)].rank, name
        elif not verdicts:
            del self._open_verdicts[track.machine]

    def in_incident(self, machine: str) -> list[int]:
        return list(self._open_verdicts.get(machine, ()))

    def machine_verdict(self, row: int) -> str:
        """The most severe verdict among all the tracks of this track's machine."""
        verdicts = self._open_verdicts.get(self.by_row[row].machine)
        return max(verdicts.values())[-1] if verdicts else self.rule(row).names[0]

    def reserve(self, rows: int) -> None:
        store = self.store
        if rows > len(store.tracks):
            tracks = grown(store.tracks, rows)
            marks = _marks(len(tracks))
            fill(marks[: len(store.marks)], store.marks)
            self.store = store._replace(tracks=tracks, rings=grown(store.rings, rows), marks=marks)
            self._resize_cells(store.weights.shape[1])
            if len(store.baselines):
                self._reserve_baselines()

    def _reserve_baselines(self) -> None:
        self.store = self.store._replace(baselines=grown(self.store.baselines, len(self.store.tracks)))

    def start_baseline(self, row: int, rule: Rule, baseline: np.void | None = None) -> None:
        """The caller must then `assign` the rule."""
        if not len(self.store.baselines):
            self._reserve_baselines()
        self.store.baselines[row] = start.empty(rule.profile, rule.model.kind)[0] if baseline is None else baseline

    def learnt_rule(self, row: int, rule: Rule) -> Rule:
        """The rule of the same profile whose model suits the track's baseline."""
        if not rule.profile.learns:
            return rule
        rung = Rung(*self.store.baselines["rung"][row].tolist())
        return self.rules.of(rule.profile, rule.model.kind, rung if rung.budget else None)

    def assign(self, row: int, rule: Rule) -> None:
        """Let a track be judged by a rule. If that has other cells than its last, the caller must restart the track."""
        rule = self.learnt_rule(row, rule)
        self.record_rules()
        self.store.tracks["model"][row] = rule.index

    def record_rules(self) -> None:
        """Give the rules that were built since the last call their records."""
        for new in self.rules.built[self._recorded :]:
            self.store = self.store._replace(models=grown(self.store.models, new.index + 1))
            self.store.models[new.index] = record_of(new.model, new.profile)[0]
            if len(new.model.cells) > self.store.weights.shape[1]:
                self._resize_cells(len(new.model.cells))
            self._recorded += 1

    def rename(self, rules: dict[int, Rule]) -> None:
        """Give tracks the keys that they have under other rules, all at once, since two may swap theirs."""
        renamed = {row: self.by_row[row] for row in rules}
        for track in renamed.values():
            del self.by_key[track.key]
        for row, track in renamed.items():
            before, first = track.key, track.first_profile or track.profile
            track.profile, track.per_product = rules[row].profile.name, rules[row].profile.learns
            track.first_profile = None if first == track.profile else first
            self.by_key[track.key] = row
            if track.key != before:
                self.end_generation(track.machine, track.generation)

    def generation(self, machine: str) -> int:
        return self.generations.get(_slot(machine), 0)

    def end_generation(self, machine: str, generation: int) -> None:
        """A track's key is free again. Whichever track takes it must not repeat this one's decision ids."""
        self.generations[_slot(machine)] = max(self.generation(machine), generation + 1)

    def remove(self, row: int) -> None:
        self.set_verdict(row, None)
        track = self.by_row.pop(row)
        if track.decisions or track.has_asides:
            self.end_generation(track.machine, track.generation)
        del self.by_key[track.key], self._by_machine[track.machine][row]
        if not self._by_machine[track.machine]:
            del self._by_machine[track.machine]
        self.store.tracks[row : row + 1] = 0
        marks = self.store.marks[row]
        marks[marks != 0] = 0
        self._characteristics.pop(track.machine, None)
        for ring in (IDS, SERIALS):
            self.pool.release(self.store, row, ring)
        self._free.append(row)

    def _resize_cells(self, width: int) -> None:
        for name in BY_CELL:
            old, new = getattr(self.store, name), zeros((len(self.store.tracks), width), float)
            fill(new[: len(old), : old.shape[1]], old)
            self.store = self.store._replace(**{name: new})

    def enlarge_ring(self, row: int, ring: int) -> None:
        self.store = self.pool.enlarge(self.store, row, ring)

    def prepare_long_moves(self, row: int, amount: float) -> None:
        """Build the table with which the track's model moves over this amount at once, or a thousand times as much."""
        model = self.store.models[self.rule(row).index]
        bits = min(int(amount / model["step"] + 1).bit_length() + 10, 51)
        long_moves = long_moves_of(model, bits)
        start, self._long_moves_used = self._long_moves_used, self._long_moves_used + len(long_moves)
        self.store = self.store._replace(long_moves=grown(self.store.long_moves, self._long_moves_used))
        self.store.long_moves[start : self._long_moves_used] = long_moves
        model["long_moves_at"], model["long_move_bits"] = start, bits


def _marks(rows: int) -> np.ndarray:
    """In memory they lie slot by slot, so that the tiers which no track has reached yet take none."""
    return zeros((2 * MARK_TIERS, max(rows, 2), 5), float).transpose(1, 0, 2)


def _slot(machine: str) -> int:
    """Machines share 65,536 counters, so that memory is bounded however many come and go."""
    return crc32(machine.encode()) & 0xFFFF
