"""A chart runs along the track's count of parts. That count starts again after a `retire`, or under a new group."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl


class Run(NamedTuple):
    """Buckets over which the count only rises. The times tell it from its neighbours, and are None without one."""

    buckets: pl.DataFrame
    since: datetime | None = None
    until: datetime | None = None

    def covers(self, time: datetime | str | None) -> bool:
        if time is None or not (self.since or self.until):
            return True
        time = datetime.fromisoformat(time) if isinstance(time, str) else time
        return (self.since or time) <= time <= (self.until or time)


def runs_of(series: pl.DataFrame) -> list[Run]:
    """A frame of `History.series`, cut wherever the count starts again. There is always at least one run."""
    restarts = series["first_event"].to_numpy()[1:] <= series["events"].to_numpy()[:-1]
    cuts = (np.flatnonzero(restarts) + 1).tolist()
    starts = [series["time"][cut] for cut in cuts]
    ends = [start and start - timedelta(microseconds=1) for start in starts]
    pieces = [series[first:last] for first, last in pairwise([0, *cuts, len(series)])]
    return list(map(Run, pieces, [None, *starts], [*ends, None]))


def run_at(runs: list[Run], time: datetime | None) -> Run:
    """The newest run, or the one at a time."""
    return next((run for run in reversed(runs) if run.covers(time)), runs[-1])
