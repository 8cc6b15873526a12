"""What follows from a young baseline's own error. The rarer a false alarm is to be, the more must be allowed for."""

import math

from monitor.core.baselines.record import AMOUNT, OUTCOME, Record
from monitor.core.compiled import inner

LENIENT_READINGS, LENIENT_DEFECTS = 1e4, 1e3  # budgets, up to which nothing more is allowed for
LASTING = 4.0  # times what the baseline rests on
# Standard errors by which a baseline may be off. More for readings, where those that disagreed with it were not learnt.
OWN_ERROR_OF_READINGS, OWN_ERROR_OF_RATES = 4.2, 3.4


@inner
def strictness(budget: float, lenient: float) -> float:
    """By how many factors of e a budget is stricter than a lenient one."""
    return max(math.log(budget / lenient), 0.0)


@inner
def is_own_error(baseline: Record, of_readings: bool) -> bool:
    """True for a lasting incident whose level is better explained by the baseline's error than by a fault."""
    learnt = baseline.learnt if of_readings else baseline.total[AMOUNT]
    if not baseline.away[AMOUNT] > LASTING * learnt > 0:
        return False
    expected = learnt * baseline.away[OUTCOME] / baseline.away[AMOUNT]  # of the data learnt, at the incident's level
    squared = expected**2 / learnt if of_readings else (expected - baseline.total[OUTCOME]) ** 2 / expected
    return squared / baseline.dispersion < (OWN_ERROR_OF_READINGS if of_readings else OWN_ERROR_OF_RATES) ** 2
