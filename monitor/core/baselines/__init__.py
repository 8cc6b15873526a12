"""What is normal for a track, learnt from its own data. docs/learning.md has the method.

The worker and `monitor fit` share this estimator. Judging hands it each event in turn, and `learn` a whole series.
"""

from monitor.core.baselines.changeover import shift_between
from monitor.core.baselines.description import stated_keys
from monitor.core.baselines.series import learn

__all__ = ["learn", "shift_between", "stated_keys"]
