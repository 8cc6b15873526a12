"""The probability of a sequence of results drawn without replacement from a lot of known size."""

import math

import numpy as np
from scipy.special import betaln, gammaln


def log_given_defectives(defectives: int, size: int, inspected: int, found: int) -> float:
    if found > defectives or inspected - found > size - defectives:
        return -math.inf
    return (
        _log_falling(defectives, found)
        + _log_falling(size - defectives, inspected - found)
        - _log_falling(size, inspected)
    )


def log_given_range(fewest: int, most: int, size: int, inspected: int, found: int) -> float:
    """Every number of defectives from `fewest` to `most` is equally likely."""
    if found > most or inspected - found > size - fewest:
        return -math.inf

    def tail(bound: int, upwards: bool) -> float:
        return _log_tail(bound, upwards, size, inspected, found)

    centre = (found + 1) / (inspected + 2) * size
    if most <= centre:
        whole, cut = tail(most, False), tail(fewest - 1, False)
    elif fewest >= centre:
        whole, cut = tail(fewest - 1, True), tail(most, True)
    else:
        whole, cut = 0.0, float(np.logaddexp(tail(fewest - 1, False), tail(most, True)))
    share = whole + math.log(max(-math.expm1(cut - whole), 1e-300))
    return share + math.log((size + 1) / (most - fewest + 1)) + float(betaln(found + 1, inspected - found + 1))


def _log_tail(bound: int, upwards: bool, size: int, inspected: int, found: int) -> float:
    """With every number of defectives equally likely at first: that it is above `bound`, or else that it is not.

    Draw inspected + 1 of the numbers 0 to size. The lot's number is distributed like the (found + 1)th smallest, so
    it is at most `bound` when more than `found` of the drawn ones are: a hypergeometric tail, whose terms fall fast.
    """
    low, drawn = bound + 1, inspected + 1
    reach = 200 + 40 * math.isqrt(min(found, inspected - found) + 1)
    first, last = max(0, drawn - (size + 1 - low)), min(low, drawn)
    if upwards:
        last = min(last, found)
        hits = np.arange(max(first, last - reach), last + 1)
    else:
        first = max(first, found + 1)
        hits = np.arange(first, min(last, first + reach) + 1)
    logs = _log_choose(low, hits) + _log_choose(size + 1 - low, drawn - hits) - _log_choose(size + 1, drawn)
    return float(np.logaddexp.reduce(logs, initial=-math.inf))


def _log_falling(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(n - k + 1)


def _log_choose(n: int, k: np.ndarray | int) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
