"""Which defect codes rose."""

import numpy as np

from monitor.causes.engine.blocks import log_sum
from monitor.causes.engine.candidates import DB
from monitor.causes.engine.families import Defects
from monitor.core.arrays import Floats


def rise_db(before: Floats, since: Floats, share_since: float, clump: Floats) -> Floats:
    """For each code, the evidence that its rate rose, from its counts and the share of all parts made since.

    Given a code's total, each defect fell into the later stretch by a chance that a rise makes greater. Defects that
    come `clump` at a time count as one. The prior expects about one code to have risen.
    """
    family = Defects()
    ratio = family.ratios[:, None]
    log_ratio = (since * np.log(ratio) - (before + since) * np.log1p((ratio - 1) * share_since)) / clump
    log_prior = np.log(family.size_prior(np.array([len(since) ** 0.5]))).T
    return DB * (log_sum(log_ratio + log_prior, 0) - np.log(len(since)))
