"""Fisher's exact test and the chi-square test, as yield tools use them: the smallest p-value is named.

Each is given, in hindsight, the window and the significance level under which it is right most often.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from benchmarks.causes.planted import Trial

Finding = tuple[float, tuple[str, int] | None]  # a p-value, and the factor and value that have it

WINDOWS = (1 / 400, 1 / 200, 1 / 100, 1 / 48, 1 / 24, 1 / 12, 1 / 6, 1 / 3, 1)  # of the run's length
LEVELS = (0.05, 0.02, 0.01, 0.005, 0.002, 1e-3, 5e-4, 2e-4, 1e-4, 1e-5, 1e-6, 1e-8, 1e-12)


def fisher(parts: np.ndarray, failures: np.ndarray) -> tuple[float, int]:
    """One-sided, each value against the rest. The tail is summed only for the five largest residuals."""
    leading = np.argsort(-_residuals(parts, failures))[:5]
    p = stats.hypergeom.sf(failures[leading] - 1, parts.sum(), failures.sum(), parts[leading])
    return float(p.min()), int(leading[p.argmin()])


def chi_square(parts: np.ndarray, failures: np.ndarray) -> tuple[float, int]:
    """All values of a factor at once. It names the one with the largest residual."""
    residuals = _residuals(parts, failures)
    statistic = np.sum(residuals**2 * (1 - parts / parts.sum()))
    return float(stats.chi2.sf(statistic, np.count_nonzero(parts) - 1)), int(residuals.argmax())


def _residuals(parts: np.ndarray, failures: np.ndarray) -> np.ndarray:
    rate = failures.sum() / parts.sum()
    variance = parts * rate * (1 - rate) * (1 - parts / parts.sum())
    return (failures - parts * rate) / np.sqrt(np.maximum(variance, 1e-12))


PEERS = {"Fisher": fisher, "chi-square": chi_square}


def findings(test, trial: Trial, end: int) -> list[Finding]:
    """For each fixed window, for the monitor's suspect range, and for the window with the smallest p-value."""
    starts = [max(end - int(share * len(trial.amount)), 0) for share in WINDOWS] + [trial.suspect]
    found = [_finding(test, trial, slice(start, end)) for start in starts]
    return [*found, min(found, key=lambda one: one[0])]


def _finding(test, trial: Trial, rows: slice) -> Finding:
    best: Finding = (1.0, None)
    for name, column in trial.factors.items():
        parts = np.bincount(column[rows], trial.amount[rows]).astype(int)
        failures = np.minimum(np.bincount(column[rows], trial.outcome[rows]).astype(int), parts)
        if np.count_nonzero(parts) > 1 and 0 < failures.sum() < parts.sum():
            p, value = test(parts, failures)
            best = min(best, (p, (name, value)), key=lambda one: one[0])
    return best


def best_share_right(found: Sequence[list[Finding]], truths: Sequence[tuple[str, int] | None]) -> float:
    """No factor is named when none is significant, which is right when the machine as a whole is at fault."""
    return max(
        np.mean([(named if p < level else None) == truth for (p, named), truth in zip(window, truths, strict=True)])
        for window in zip(*found, strict=True)
        for level in LEVELS
    )
