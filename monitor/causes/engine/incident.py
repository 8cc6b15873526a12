"""The rival explanations of one incident: "from some part on, those with this value got worse", or all of them did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.causes.engine.blocks import Blocks, Indices, log_sum
from monitor.causes.engine.candidates import Shortlist, shortlist
from monitor.causes.engine.families import Sums
from monitor.causes.engine.rows import Candidate, Rows, by_value
from monitor.causes.engine.usual import FEWEST_ROWS, Usual, learn
from monitor.core.arrays import Floats
from monitor.core.kinds import Kind

UNCHANGED = 0.02  # the prior that nothing changed: the alarm came of chance or of wander
FROM_THE_START = 0.02  # the prior that the change is older than the first row
ENDED = 0.3  # the prior that it has ended since the alarm
FOLLOWED = 4  # how many of the leading values are also weighed as changes that ended
NOTABLE = 0.3  # a difference of level that is worth naming: in log rate, or in sigmas


@dataclass(frozen=True)
class Rival:
    candidate: Candidate | None  # None for the machine as a whole
    log_weight: float  # prior times likelihood, up to a constant that all rivals share
    onset: int  # the posterior median of the first changed row
    end: int  # and of the row after the last
    used_more: bool = False  # the value is as bad as it always was, and has been used more


class Weighed(NamedTuple):
    rivals: list[Rival]  # best first
    always_worse: list[Candidate]  # of each factor at most one, which differed notably before the incident


def weigh(rows: Rows, suspect: int, alarm: int) -> Weighed:
    """The suspect range began at row `suspect`, and the incident opened after `alarm` rows."""
    reference = reference_rows(suspect, alarm)
    usual = learn(rows, reference)
    blocks = Blocks(rows, usual, incident_edges(suspect, alarm, len(rows)), rows.amount[suspect:alarm].sum())
    listed = shortlist([blocks], (reference, suspect, (suspect + alarm) // 2))
    if not listed.candidates:
        return Weighed([Rival(None, 0.0, suspect, len(rows))], [])
    weighing = _Weighing(blocks, listed, alarm)
    machine = weighing.machine(reference)
    rivals = weighing.values()
    if mixed_in := _used_more(rows, usual, reference, suspect):
        rivals = _with_used_more(rivals, mixed_in, suspect, len(rows))
    return Weighed(sorted([machine, *rivals], key=lambda rival: -rival.log_weight), _always_worse(rows, usual))


def reference_rows(suspect: int, alarm: int) -> int:
    """How many rows count as before the incident. They stop short of the suspect range, which may start late."""
    return max(suspect - (alarm - suspect) // 2, suspect // 2)


def incident_edges(suspect: int, alarm: int, rows: int) -> Indices:
    """Some 70 blocks, short where the change may have begun or ended."""
    edges = [
        np.linspace(0, alarm, 13),
        np.linspace(reference_rows(suspect, alarm), alarm, 21),
        alarm - np.geomspace(max((alarm - suspect) / 100, 1), alarm, 16),
        np.linspace(alarm, rows, 9),
        rows - (rows - alarm) * np.geomspace(1 / 256, 1 / 4, 6),
    ]
    return np.unique(np.concatenate(edges).round().astype(np.int64))


def machine_prior(factors: int) -> float:
    """The machine as a whole counts as two factors, and never for less than a quarter."""
    return max(2 / (factors + 2), 0.25)


def onset_prior(blocks: Blocks, alarm: int) -> Floats:
    """For each block, that the change began nearest to its start: any part before the alarm is as likely."""
    parts = blocks.parts * (blocks.edges[:-1] < alarm)
    nearest = (parts + np.append(0, parts[:-1])) / 2 * (parts > 0)
    prior = (1 - FROM_THE_START) * nearest / nearest.sum()
    prior[0] += FROM_THE_START
    return prior


def end_prior(blocks: Blocks, alarm: int) -> tuple[Indices, Floats]:
    """The edges at which the change may have ended, and their priors. The last stands for one that goes on."""
    ends = np.flatnonzero(blocks.edges >= alarm)
    after = blocks.parts[ends[:-1]]
    return ends, np.append(ENDED * after / after.sum(), 1 - ENDED) if len(after) else np.ones(1)


class _Weighing:
    def __init__(self, blocks: Blocks, listed: Shortlist, alarm: int) -> None:
        self.blocks, self.listed = blocks, listed
        self.cells = blocks.cells(listed.candidates)
        self.onsets = onset_prior(blocks, alarm)
        self.ends, self.end_prior = end_prior(blocks, alarm)
        self.machine_prior = machine_prior(len(listed.values))

    def machine(self, reference: int) -> Rival:
        prior = self.blocks.family.size_prior(np.ones(1))[:, :, None] * self.onsets * self.machine_prior
        changed = self._by_end_and_onset(self.blocks.whole(), prior, ended=True)[0] + self._unlearnt(reference)
        rival = self._rival(None, changed)
        return Rival(None, float(np.logaddexp(rival.log_weight, np.log(UNCHANGED))), rival.onset, rival.end)

    def values(self) -> list[Rival]:
        prior = self._value_prior()
        weights = list(self._by_end_and_onset(self.cells, prior, ended=False))
        if len(self.ends) > 1:
            leading = np.argsort([-log_sum(weight) for weight in weights], kind="stable")[:FOLLOWED]
            ended = self._by_end_and_onset(self.cells.take(leading), prior[leading], ended=True)
            for place, weight in zip(leading, ended, strict=True):
                weights[place] = weight
        return [self._rival(*pair) for pair in zip(self.listed.candidates, weights, strict=True)]

    def _value_prior(self) -> Floats:
        """By candidate, size and onset. Each factor has an equal part, which its values divide.

        Half goes to all values alike, and half to those in use at the onset. A value on one part in eight must
        change eight times as much as the machine to raise the same alarm, so its sizes are mostly scaled by that.
        """
        in_use = self.cells.parts / self.blocks.totals.parts
        share = np.sum(in_use * self.cells.parts, axis=1) / self.cells.parts.sum(axis=1)
        sizes = 0.8 * self.blocks.family.size_prior(1 / share) + 0.2 * self.blocks.family.size_prior(np.ones(1))
        onsets = self.onsets * (self.listed.one_in()[:, None] + in_use) / 2
        return sizes[:, :, None] * onsets[:, None] * (1 - self.machine_prior) / len(self.listed.values)

    def _unlearnt(self, reference: int) -> float:
        """The log of the factor by which the machine gains if some value has always differed, unnoticed until now.

        Without it, a long incident of the whole machine would be blamed on a cavity that was always a little worse.
        """
        known = self.cells.parts[:, self.blocks.edges[1:] <= reference].sum(axis=1) > 0
        if reference < FEWEST_ROWS or not known.any():
            return 0.0
        contrasts = self.blocks.log_contrasts(self.cells.take(known))
        prior = self.listed.one_in()[known, None] * self.blocks.family.size_prior(np.array([0.25]))
        return float(np.logaddexp(np.log(0.8), log_sum(contrasts + np.log(0.2 * prior / prior.sum()))))

    def _by_end_and_onset(self, cells: Sums, prior: Floats, ended: bool) -> Floats:
        """By candidate, end and onset: prior times likelihood, summed over sizes. If not `ended`, the last end only."""
        which = slice(None) if ended else slice(-1, None)
        with np.errstate(divide="ignore"):
            log_prior = np.log(prior[:, :, None] * self.end_prior[which, None])
        return log_sum(self.blocks.log_ratios(cells, self.ends[which]) + log_prior, 1)

    def _rival(self, candidate: Candidate | None, weights: Floats) -> Rival:
        total = float(log_sum(weights))
        posterior = np.exp(weights - total)
        end, onset = (np.searchsorted(np.cumsum(posterior.sum(axis)), 0.5) for axis in (1, 0))
        edges = self.blocks.edges
        return Rival(candidate, total, int(edges[onset]), int(edges[self.ends[end - len(weights)]]))


def _always_worse(rows: Rows, usual: Usual) -> list[Candidate]:
    worse = {name: np.abs(effect) if rows.kind == Kind.VALUE else effect for name, effect in usual.standing.items()}
    return [Candidate(name, int(effect.argmax())) for name, effect in worse.items() if effect.max() > NOTABLE]


def _used_more(rows: Rows, usual: Usual, reference: int, suspect: int) -> Candidate | None:
    """The value that always differed, and whose greater use would by itself have moved the level notably."""
    found, largest = None, NOTABLE
    for factor, effect in usual.standing.items():
        before, since = (
            by_value(rows.factors[factor][part], rows.amount[part], len(effect)) / rows.amount[part].sum()
            for part in (slice(reference), slice(suspect, None))
        )
        if rows.kind == Kind.VALUE:
            rise = (since - before) * (effect - before @ effect)
            rise *= np.sign(rise.sum())
        else:
            rise = (since - before) * (np.expm1(effect) - before @ np.expm1(effect)) / (1 + before @ np.expm1(effect))
        if rise.sum() > largest:
            found, largest = Candidate(factor, int(np.argmax(rise * (since > before)))), rise.sum()
    return found


def _with_used_more(rivals: list[Rival], candidate: Candidate, suspect: int, rows: int) -> list[Rival]:
    """Add the hypothesis that only the mix changed. Its likelihood ratio is 1, and its prior that of all the rest."""
    others = [rival for rival in rivals if rival.candidate != candidate]
    got_worse = next((rival for rival in rivals if rival.candidate == candidate), Rival(candidate, -np.inf, 0, 0))
    total = float(np.logaddexp(got_worse.log_weight, 0))
    if got_worse.log_weight > 0:
        return [*others, Rival(candidate, total, got_worse.onset, got_worse.end)]
    return [*others, Rival(candidate, total, suspect, rows, used_more=True)]
