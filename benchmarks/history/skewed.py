"""How well Ppk and its interval hold for skewed readings with one limit, which lies where the true Ppk is 1.33."""

import numpy as np
from scipy import stats

from monitor.analysis.capability import Specification, of_readings

SHAPES = {
    "lognormal": stats.lognorm(0.5, loc=74),
    "exponential": stats.expon(),
    "gamma": stats.gamma(4),
    "half-normal": stats.halfnorm(),
    "Rayleigh": stats.rayleigh(),
    "normal": stats.norm(),
}
TRUTH, SAMPLES = 4 / 3, 200


def table() -> None:
    print("shape | by sigma | median Ppk, and how often the interval holds the truth, from 50, 125 and 500 readings")
    for name, process in SHAPES.items():
        median, high = process.ppf(stats.norm.cdf([0, 3]))
        limits, random = Specification(None, median + TRUTH * (high - median)), np.random.default_rng(11)
        cells = [name, f"{(limits.usl - process.mean()) / 3 / process.std():.2f}"]
        for size in (50, 125, 500):
            found = [of_readings(process.rvs(size, random_state=random), limits).ppk for _ in range(SAMPLES)]
            held = np.mean([index.low <= TRUTH <= index.high for index in found])
            cells.append(f"{np.median([index.value for index in found]):.2f}, {100 * held:.0f} %")
        print(" | ".join(cells), flush=True)


if __name__ == "__main__":
    table()
