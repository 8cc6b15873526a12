"""The lasting record: every event and decision in Parquet files, and the questions that can be put to them."""

from monitor.history.folder import Gap
from monitor.history.hold import Hold
from monitor.history.incidents import Incident, Note
from monitor.history.names import HistoryError, Period, Scope, TrackKey
from monitor.history.queries import History
from monitor.history.readings import Histogram
from monitor.history.statistics import Statistics

__all__ = [
    "Gap",
    "Histogram",
    "History",
    "HistoryError",
    "Hold",
    "Incident",
    "Note",
    "Period",
    "Scope",
    "Statistics",
    "TrackKey",
]
