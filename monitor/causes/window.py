"""The events that an incident is explained from: its own, and the track's healthy ones before it."""

from dataclasses import dataclass
from itertools import dropwhile

import numpy as np
import polars as pl

from monitor.causes.engine.rows import Rows
from monitor.causes.factors import COLUMNS, NAMED, Factors
from monitor.causes.levels import HAS_PARTS, rows_of
from monitor.history import History, Incident, Period

LOOK_BACK = 30  # times the length of the suspect range at the alarm
FEWEST_BACK = 10_000  # events
MOST_EVENTS = 500_000  # before the alarm, and again after it


@dataclass(frozen=True)
class Window:
    events: pl.DataFrame
    factors: Factors
    rows: Rows
    suspect: int  # the first row of the suspect range
    alarm: int  # how many rows there were when the incident opened


def window_of(history: History, incident: Incident) -> Window | None:
    """None if the history has none of the events that raised the alarm."""
    suspect_events = incident.opened_event * (1 - (incident.since_part - 1) / max(incident.opened_part, 1e-9))
    back = int(np.clip(LOOK_BACK * suspect_events, FEWEST_BACK, MOST_EVENTS))
    last = min(incident.closed_event or np.inf, incident.opened_event + MOST_EVENTS)
    period = Period(first_event=incident.opened_event - back + 1, last_event=int(last))
    where = history.run_of(incident) & HAS_PARTS & ~_in_earlier_incidents(history, incident)
    events = history.collect(
        lambda events: events.filter(where).select("machine", "defect", *COLUMNS, NAMED), incident.machine, period
    )
    if not events["events"].is_sorted():  # a track whose profile was renamed is stored under two names
        events = events.sort("events")
    suspect = int((events["parts"] <= incident.since_part - 1).sum())
    alarm = int((events["events"] <= incident.opened_event).sum())
    if alarm <= suspect:
        return None
    factors = Factors(history, events)
    return Window(events, factors, rows_of(events, factors.codes), suspect, alarm)


def _in_earlier_incidents(history: History, incident: Incident) -> pl.Expr:
    """Their parts would pass for usual. An incident whose counters do not fit is of an earlier life of the track."""
    listed = history.incidents(incident.track)
    ranges, next_opened = [], incident.opened_event
    for earlier in dropwhile(lambda one: one.id != incident.id, listed):
        if earlier.id == incident.id:
            continue
        if earlier.closed_event is None or not incident.opened_event - MOST_EVENTS < earlier.closed_event < next_opened:
            break
        ranges.append((pl.col("parts") > earlier.since_part - 1) & (pl.col("events") <= earlier.closed_event))
        next_opened = earlier.opened_event
    return pl.any_horizontal(False, *ranges) & (pl.col("parts") <= incident.since_part - 1)
