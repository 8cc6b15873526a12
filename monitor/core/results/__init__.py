"""What the core hands back: decisions, the status of tracks, and the result of judging a batch."""

from monitor.core.results.baseline import Baseline
from monitor.core.results.change import Change
from monitor.core.results.decision import Decision, DecisionKind, Estimate, Suspect
from monitor.core.results.judged import Judged, Trace, TraceTrack
from monitor.core.results.status import TrackStatus

__all__ = [
    "Baseline",
    "Change",
    "Decision",
    "DecisionKind",
    "Estimate",
    "Judged",
    "Suspect",
    "Trace",
    "TraceTrack",
    "TrackStatus",
]
