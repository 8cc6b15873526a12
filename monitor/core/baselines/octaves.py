"""How the means of blocks differ from one another, at lengths that double from octave to octave.

Each octave sums the squared differences between neighbouring blocks. During an incident it takes second differences
instead, of which a steady drift has none. No difference spans the start or the end of an incident. So neither a
drift nor a step that has raised an alarm is taken for wander.
"""

import math

from monitor.core.baselines.record import (
    DIFFERENCES,
    FILLED,
    NEWER,
    NEWER_WEIGHT,
    OCTAVES,
    OLDER,
    OLDER_WEIGHT,
    TERMS,
    Record,
)
from monitor.core.compiled import inner

FREEDOM_A_TERM = 0.55  # differences overlap, within an octave and between octaves
MOST_FREEDOM = 150.0  # no real process follows a hypothesis more closely than this
MOST_TERMS = 1e5  # beyond this the older ones count for half, or the sums would lose digits
SURPRISING = 9.0  # during an incident, a term counts as at most this many times its octave's mean
EXTENT_OCTAVE = 3  # its blocks are long enough to hide the noise, and short enough to show the peaks of wander


@inner
def add(
    baseline: Record, mean: float, weight: float, noise_slope: float, noise_curve: float, in_incident: bool
) -> None:
    """Add one of the shortest blocks.

    For a weight of 1, the noise of a mean m is `noise_slope` m - `noise_curve` m^2, or 1 if the slope is 0.
    """
    for row in range(OCTAVES):
        octave = baseline.by_octave[row]
        if row == EXTENT_OCTAVE:
            widen(baseline.extent, mean)
        older, newer, newer_weight = float(octave[OLDER]), float(octave[NEWER]), float(octave[NEWER_WEIGHT])
        local = (older + 4 * newer + mean) / 6 if in_incident else (newer + mean) / 2
        noise = local * (noise_slope - noise_curve * local) if noise_slope else 1.0
        if noise > 0 and octave[FILLED] >= 2 and in_incident:
            term = (older - 2 * newer + mean) ** 2 / (1 / octave[OLDER_WEIGHT] + 4 / newer_weight + 1 / weight)
            _add_term(octave, min(term / noise, SURPRISING * _usual_term(baseline, row)))
        elif noise > 0 and octave[FILLED] and not in_incident:
            _add_term(octave, (mean - newer) ** 2 / (1 / newer_weight + 1 / weight) / noise)
        octave[OLDER], octave[OLDER_WEIGHT] = newer, newer_weight
        octave[NEWER], octave[NEWER_WEIGHT] = mean, weight
        octave[FILLED] = 2 if octave[FILLED] == 3 else octave[FILLED] + 1
        if octave[FILLED] != 2:
            return
        mean, weight = (mean * weight + newer * newer_weight) / (weight + newer_weight), weight + newer_weight


@inner
def widen(ends: Record, level: float) -> None:
    """Make a lowest and a highest level include this one. They start as NaN."""
    if not ends[0] <= level:
        ends[0] = level
    if not ends[1] >= level:
        ends[1] = level


@inner
def _add_term(octave: Record, term: float) -> None:
    octave[DIFFERENCES] += term
    octave[TERMS] += 1
    if octave[TERMS] > MOST_TERMS:
        octave[DIFFERENCES] /= 2
        octave[TERMS] /= 2


@inner
def mean_term(baseline: Record, row: int) -> float:
    """It is the variance of the noise, unless the level moves. 0 if the octave has no term yet."""
    return baseline.by_octave[row, DIFFERENCES] / max(baseline.by_octave[row, TERMS], 1)


@inner
def _usual_term(baseline: Record, row: int) -> float:
    """The largest mean term of this octave and the shorter ones."""
    usual = 0.0
    for shorter in range(row + 1):
        usual = max(usual, mean_term(baseline, shorter))
    return usual or math.inf


@inner
def leave_gap(baseline: Record) -> None:
    for row in range(OCTAVES):
        baseline.by_octave[row, FILLED] = 0


@inner
def freedom(baseline: Record, row: int) -> float:
    terms = FREEDOM_A_TERM * baseline.by_octave[row, TERMS]
    return terms / (1 + terms / MOST_FREEDOM)
