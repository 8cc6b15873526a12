"""Two things that the hypotheses do not cover: single extreme events, and a lasting gain.

Each has a CUSUM of log-likelihood ratios beside the filter, and neither changes the filter's evidence.
"""

import math

from monitor.core.compiled import inner
from monitor.core.filter.records import SHEWHART_EVENTS, Record
from monitor.core.filter.update import dispersion_of
from monitor.core.kinds import Kind

RARE = 1e-3  # the share of outliers that a healthy machine may have, at least
MANY = 20  # times that share
LEAST_EVIDENCE = math.log(10_000)  # for many outliers, and for a gain
GAINED = 1 / 3  # of the lowest usual rate
GAINED_SHIFT = 1.0  # scores past the good band, towards a side that has no limit
LASTING_DEFECTS, LASTING_READINGS = 40, 50  # usual defects, or readings
LASTING_EVENTS = 4  # however large they are
GAIN_IN_DOUBT = 3.0  # evidence at which a baseline stops learning the level


@inner
def is_extreme_score(model: Record, track: Record, score: float, size: float) -> bool:
    """Is a reading, or the mean of `size` of them, farther outside the good band than the budget explains?"""
    off = max(score - model.highest_good, model.lowest_good - score)
    step = model.resolution or (track.smallest_change if track.repeats else 0.0)
    return off > step / 2 and (off - step / 2) ** 2 * size * (model.worth if size > 1 else 1.0) > model.outlier_squared


@inner
def is_extreme_count(model: Record, rate: float, dispersion: float, amount: float, outcome: float) -> bool:
    """Is a count higher than the budget explains, at this rate and with so many times the binomial's variance?"""
    expected = rate * amount
    if outcome < expected + 2:
        return False
    log_ratio = outcome * math.log(outcome / expected)
    if model.kind == Kind.DEFECTS:
        log_ratio -= outcome - expected
    elif outcome < amount:
        log_ratio += (amount - outcome) * math.log((amount - outcome) / (amount - expected))
    dispersion += (dispersion - 1) * (outcome / expected - 1) / 2  # scatter is in the rate, so it grows with the count
    # The chance of a log-likelihood ratio above x is close to exp(-x - 2), where it matters.
    return log_ratio / dispersion + 2 > math.log(max(model.budget / amount, SHEWHART_EVENTS))


@inner
def count_outliers(model: Record, track: Record, is_outlier: bool, parts_before: float) -> None:
    """Set `track.erratic` while outliers are many times as common as wild events should be."""
    if not (is_outlier or track.outlier_evidence):
        return
    if not track.outlier_evidence:
        track.outliers_from = parts_before
    usual = max(model.wild, RARE)
    many = min(MANY * usual, 0.5)
    enough = max(math.log(model.budget * min(model.usual, 1.0)), LEAST_EVIDENCE)
    step = math.log(many / usual) if is_outlier else math.log((1 - many) / (1 - usual))
    track.outlier_evidence = min(max(track.outlier_evidence + step, 0.0), enough)
    track.erratic = track.outlier_evidence > enough / 2 if track.erratic else track.outlier_evidence == enough


@inner
def has_gained(model: Record, track: Record, amount: float, outcome: float) -> bool:
    """Take a count, or a size and a mean score. True once, when the process has been clearly better for long enough."""
    if model.kind == Kind.VALUE:
        step = amount * GAINED_SHIFT * min(model.better_side * outcome - model.gain_from - GAINED_SHIFT / 2, 3.0)
        step *= model.worth
        size, lasting = amount * model.worth, LASTING_READINGS
    else:
        step = outcome * math.log(GAINED) + amount * model.gain_from * (1 - GAINED)
        if amount != 1 or model.worth != 1 or model.kind == Kind.DEFECTS:
            step /= dispersion_of(model, amount)
        size, lasting = amount * model.gain_from * model.worth, LASTING_DEFECTS
    was_sure = track.gain_evidence > LEAST_EVIDENCE
    track.gain_evidence = min(track.gain_evidence + step, 2 * LEAST_EVIDENCE)
    if track.gain_evidence <= 0 or track.verdict:
        forget_gain(track)
        return False
    track.gain_amount += amount
    track.gain_outcome += outcome
    track.gain_size += min(size, lasting / LASTING_EVENTS)
    # No defect at all may be an inspection that has failed, which is for `blind` to say.
    if track.improved or not was_sure or track.gain_size < lasting or not (outcome or model.kind == Kind.VALUE):
        return False
    track.improved = track.gain_evidence > LEAST_EVIDENCE
    return track.improved


@inner
def forget_gain(track: Record) -> None:
    track.gain_evidence = track.gain_amount = track.gain_outcome = track.gain_size = 0.0
    track.improved = False
