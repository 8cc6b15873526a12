"""The flat record in which a track learns its baseline. Compiled code works on it, and snapshots store it."""

from typing import Any

import numpy as np

Record = Any  # one element of a structured array, as Numba sees it
FLOAT, SHORT, INT, FLAG = np.float64, np.float32, np.int32, np.bool_

WAITING = 48  # numbers that wait before they are learnt: readings, or the amounts and outcomes of half as many blocks
BINS = 16
OCTAVES = 10

# The columns of `bins`, which hold readings in `unit`s from `origin`.
COUNT, SUM, SQUARES = range(3)
# The columns of `by_octave`: the last two block means and their weights, how many blocks have come since the last gap
# (0, 1, and then 2 and 3 in turn), and the sum and number of the squared differences.
OLDER, NEWER, OLDER_WEIGHT, NEWER_WEIGHT, FILLED, DIFFERENCES, TERMS = range(7)
# The entries of `rung`, as in `models.learnt.Rung`.
LOW, HIGH, LOWER_LIMIT, UPPER_LIMIT, DISPERSION, SCATTER, BUDGET = range(7)
# The entries of `total`, `held`, `block` and `away`. The last is a number of blocks or events; in `away` it is the
# outcome weighted by the amount before it, from which the trend follows.
AMOUNT, OUTCOME, NUMBER = range(3)

# How an event stands when it is handed in: vouched for by the caller, the filter sees no sign of a fault, it sees
# some, or an incident is open. What is too far out to be wander is not handed in.
TRUSTED, CALM, DOUBTFUL, IN_INCIDENT = range(4)
# The values of `stage`.
UNKNOWN, PROVISIONAL, SETTLED = range(3)

# How a reading becomes a normal score. The filter's record of a stated profile has the same fields.
SCALE = [
    ("target", FLOAT),  # the mean of the readings
    ("centre", FLOAT),  # the reading whose score is 0
    ("width", FLOAT),  # the change of a reading that changes its score by 1, near the centre; 0 until it is known
    ("lower_tail", FLOAT),  # how much each side is compressed; 0 for a normal tail
    ("upper_tail", FLOAT),
    ("freedom", FLOAT),  # degrees of freedom while the width is uncertain, else 0
    ("habit", FLOAT),  # the chance that a healthy gauge repeats a reading, if it often does; else 0
    ("dropouts", FLOAT),  # the share of readings that are 0 and say nothing about the process
]

_COMMON = [
    ("queued", INT),  # readings or blocks in `waiting`
    ("stage", INT),
    ("learnt", FLOAT),  # readings or blocks that the level rests on
    ("seen", FLOAT),  # the same for wander, which also learns from mild incidents
    ("refit_at", FLOAT),  # the value of `seen` at which the baseline is next worked out
    ("anchor_at", FLOAT),  # readings or defects after which the level stays as it is
    ("is_whole", INT),  # 1 where it learns from a whole series, and judges nothing meanwhile
    ("band", FLOAT),  # how far a healthy level may be from the usual one: in scores, or as the log of a ratio
    ("dispersion", FLOAT),  # so many readings or parts are worth one independent one
]
_RATES = [
    ("rate", FLOAT),
    ("block", FLOAT, 3),  # the events that are being gathered
    ("block_size", FLOAT),  # the amount at which a block ends
    ("event_size", FLOAT),  # the usual amount of an event; for measurements, the readings in the first one
    ("total", FLOAT, 2),  # what the rate rests on
    ("held", FLOAT, 3),  # blocks that have left `waiting` while a fault was in doubt
    ("rise", SHORT),  # a CUSUM, in nats, for a rate that has risen a little
    ("highest_usual", SHORT),  # the highest rate that wander explains
    ("sure_dispersion", SHORT),  # the variance of a block over the binomial's, as far as it is beyond doubt
]
# What the profile or the events state. Where they do not it is NaN, and a specification limit is infinite.
_GIVEN = [
    ("budget", FLOAT),  # parts or readings to a false alarm
    ("bad", FLOAT),  # a rate, or a shift of the mean
    ("given_band", FLOAT),
    ("given_target", FLOAT),
    ("given_sigma", FLOAT),
    ("resolution", FLOAT),
    ("lsl", FLOAT),
    ("usl", FLOAT),
    ("nominal", FLOAT),
    ("changeovers", INT),  # how often the events' own limits have shown another product
    ("changed_at", FLOAT),  # `seen` and `queued` at the last one
]
_INCIDENTS = [
    ("away", FLOAT, 3),  # the events of the open incident, or else of the last one
    ("reach", FLOAT, 2),  # the lowest and highest levels that have proved harmless; NaN if none has
    ("returned", FLOAT, 2),  # the number and the sum, in units, of the readings of mild incidents that ended unaided
    ("brief_at", FLOAT),  # the track's parts when a brief incident last ended unaided
    ("caution", SHORT),  # 1 or more: evidence is divided by it, for a machine whose alarms have proved false
    ("drifts", INT),  # incidents that were drifts and ended unaided
]
_READINGS = [
    ("origin", FLOAT),
    ("unit", FLOAT),  # 0 until two readings have differed
    ("sigma", FLOAT),  # the short-term standard deviation, in the readings' unit
    ("latest", FLOAT),  # the last reading that was judged
    ("previous", FLOAT),  # the last reading that was learnt; NaN after a gap
    ("last", SHORT, 2),  # it and the one before, tamed and in units; NaN after a gap
    ("extent", SHORT, 2),  # the lowest and the highest local mean, in units; NaN until there is one
    ("finest", SHORT),  # the least change between two readings; NaN until there is one
    ("lags", SHORT, 3),  # sums of squared differences at lags 1 and 2, in units, and their number
    ("repeats", SHORT, 2),  # readings equal to the one before, and equal to both before
    ("within", FLOAT, 2),  # of subgroups that give their standard deviation: the squares, and their freedom
    ("zeros", SHORT),  # dropouts
    ("wild", SHORT),  # extreme readings that were left out
    ("set_up", SHORT),  # first readings that were left out, since they lay far from those after them
    ("repeated", FLAG),  # the last two readings were equal
    ("censored", FLAG),  # a reading has been below a detection limit
    ("is_pinned", FLAG),  # it is learnt in order to be stated in a profile
    ("spiky", FLAG),  # an incident of many outliers was marked as false
]
_ARRAYS = [
    ("waiting", FLOAT, WAITING),
    ("rung", FLOAT, 7),  # which of the shared models judges the track
    ("by_octave", SHORT, (OCTAVES, 7)),
    ("bins", SHORT, (BINS, 3)),
]

# Stored by field: a change here needs a migration in `monitor.core.stored`, but for a new field that can start as it
# does in a new baseline. What each event touches comes first.
BASELINE = np.dtype([*SCALE, *_COMMON, *_RATES, *_READINGS, *_GIVEN, *_INCIDENTS, *_ARRAYS], align=True)
