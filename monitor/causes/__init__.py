"""Rival explanations of an incident, weighed in dB."""

from monitor.causes.factors import condition
from monitor.causes.incidents import explain
from monitor.causes.periods import differences
from monitor.causes.results import Cause, Differences, Explanation

__all__ = ["Cause", "Differences", "Explanation", "condition", "differences", "explain"]
