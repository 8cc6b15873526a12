"""The likelihood of a whole range of rates, as a logarithm that stays right however far in the tail it lies."""

import math

from monitor.core.compiled import compiled, inner


@inner
def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@compiled
def _log_tail(log_x: float, log_rest: float, a: float, b: float) -> float:
    """Of t^(a-1) (1-t)^(b-1) from 0 to an x below the mean, by the continued fraction of DLMF 8.17.22."""
    if log_x == -math.inf:
        return -math.inf
    x = math.exp(log_x)
    fraction, above, below = 1.0, 1.0, 0.0
    for j in range(1, 10_000_000):
        m = j // 2
        top = -(a + m) * (a + b + m) if j % 2 else m * (b - m)
        term = x * top / ((a + j - 1) * (a + j))
        below = 1 / (1 + term * below)
        above = 1 + term / above
        fraction *= above * below
        if abs(above * below - 1) < 1e-15 and j % 2:
            break
    return a * log_x + b * log_rest - math.log(a * fraction)


@compiled
def log_mass(low: float, high: float, failed: float, passed: float) -> float:
    """The logarithm of the integral of f^failed (1-f)^passed from `low` to `high`."""
    a, b = failed + 1, passed + 1
    middle = (a + 1) / (a + b + 2)
    log_low, rest_low, log_high, rest_high = math.log(low), math.log1p(-low), math.log(high), math.log1p(-high)
    if high <= middle:
        whole, cut = _log_tail(log_high, rest_high, a, b), _log_tail(log_low, rest_low, a, b)
    elif low >= middle:
        whole, cut = _log_tail(rest_low, log_low, b, a), _log_tail(rest_high, log_high, b, a)
    else:
        whole = log_beta(a, b)
        tails = math.exp(_log_tail(log_low, rest_low, a, b) - whole)
        cut = whole + math.log(tails + math.exp(_log_tail(rest_high, log_high, b, a) - whole))
    return whole + math.log(max(-math.expm1(cut - whole), 1e-300))
