"""Acceptance sampling: the sequential test that accepts or rejects a lot."""

from monitor.core.lots.book import Finished, LotBook
from monitor.core.lots.plan import LotPlan

__all__ = ["Finished", "LotBook", "LotPlan"]
