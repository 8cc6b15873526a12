"""Short, severe faults among single results. In a block of the usual length they would pass for wander."""

import math

import numpy as np
from scipy.special import rel_entr

from monitor.analysis.fit.faults import Mask
from monitor.core.arrays import Floats

GAPS = (5, 10, 20, 40)  # between failures, in the windows that are tried
MARGIN = 3.0  # nats, beyond what pays for trying a window at every failure


def outside(failed: Floats, wander: float, ceiling: float) -> Mask:
    """All but the windows that reach the rate `ceiling`, and that a crest at the rate `wander` does not explain."""
    places = np.flatnonzero(failed)
    edges = np.zeros(len(failed) + 1, np.int32)
    for gaps in GAPS:
        first, last = places[:-gaps], places[gaps:]
        rate = gaps / (last - first)
        surprise = (last - first) * (rel_entr(rate, wander) + rel_entr(1 - rate, 1 - wander))
        burst = (rate >= ceiling) & (surprise > math.log(len(places) + 1) + MARGIN)
        edges[first[burst]] += 1
        edges[last[burst] + 1] -= 1
    return np.cumsum(edges[:-1], out=edges[:-1]) == 0
