"""A gauge whose step is as large as the spread of what it measures. Its readings' own mean and spread mislead."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from monitor.analysis.fit.usual import Usual
from monitor.core.arrays import Floats
from monitor.core.profiles import rounded

COARSE = 0.9  # the step, in standard deviations of single readings
OFF_GRID = 0.02  # steps
FEWEST = 20  # readings


def corrected(usual: Usual, readings: Floats) -> Usual:
    """With the step, and the mean and sigma before rounding, if the healthy `readings` lie on a coarse grid."""
    values, counts = np.unique(readings, return_counts=True)
    if len(readings) < FEWEST or len(values) < 2 or (step := float(np.diff(values).min())) < COARSE * usual.sigma:
        return usual
    centre = float(values[counts.argmax()])
    places = (values - centre) / step
    if np.abs(places - places.round()).max() > OFF_GRID:
        return usual
    mean, spread = _before_rounding(places.round(), counts)
    sigma = math.sqrt(max((spread * step) ** 2 - usual.wander**2, (spread * step / 2) ** 2))
    error = max(usual.error, sigma / math.sqrt(len(readings)))
    return replace(usual, level=centre + mean * step, sigma=sigma, error=error, resolution=rounded(step, 5))


def _before_rounding(places: Floats, counts: np.ndarray) -> tuple[float, float]:
    """The likeliest normal distribution, in steps from the commonest reading."""
    # Half a reading is added on each side, since two values alone would be explained best by no spread at all.
    places, weights = np.append(places, [-1, 1]), np.append(counts, [0.5, 0.5]) / counts.sum()

    def misfit(guess: Floats) -> float:
        off, spread = np.abs(places - guess[0]), math.exp(guess[1])
        return -float(weights @ np.log(ndtr((0.5 - off) / spread) - ndtr((-0.5 - off) / spread) + 1e-300))

    mean = float(np.average(places, weights=weights))
    start = math.log(max(math.sqrt(np.average((places - mean) ** 2, weights=weights)), 0.3))
    simplex = [[mean, start], [mean + 0.2, start], [mean, start - 0.3]]
    best = minimize(misfit, simplex[0], method="Nelder-Mead", options={"initial_simplex": simplex, "fatol": 1e-10}).x
    return float(best[0]), math.exp(best[1])
