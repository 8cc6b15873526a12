"""The incidents of a replay, and its findings about single lots and parts. Only so many of each are kept."""

from collections import Counter
from dataclasses import dataclass

from monitor.core.results import Decision

MOST_INCIDENTS = 500
MOST_FINDINGS = 100
ENDINGS = {"reset": "reset", "retired": "retired", "verdict": "recovered"}


@dataclass
class Incident:
    row: int | None  # of its track's curves
    order: int
    opened: Decision
    worst: Decision
    gravity: int
    ended: Decision | None = None

    @property
    def ending(self) -> str:
        return ENDINGS[self.ended.kind] if self.ended else "still open"


class Incidents:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # of incidents, accept, reject and out_of_spec
        self.by_row: Counter[int | None] = Counter()
        self.open: dict[str, Incident] = {}
        self.findings: list[Decision] = []
        self._ended: list[Incident] = []

    def add(self, decision: Decision, row: int | None, gravity: int) -> None:
        if decision.kind in ("lot", "out_of_spec"):
            self.counts[decision.outcome or decision.kind] += 1
            if decision.outcome != "accept" and len(self.findings) < MOST_FINDINGS:
                self.findings.append(decision)
        elif decision.kind == "verdict" and gravity and decision.incident:
            self._raise(decision.incident, decision, row, gravity)
        elif decision.kind in ENDINGS and (incident := self.open.pop(decision.incident or "", None)):
            incident.ended = decision
            self._ended.append(incident)
            if len(self._ended) > 2 * MOST_INCIDENTS:
                self._ended = _gravest(self._ended)

    def listed(self) -> list[Incident]:
        """The gravest, in the order in which they were raised."""
        return sorted(_gravest([*self.open.values(), *self._ended]), key=lambda incident: incident.order)

    def _raise(self, name: str, decision: Decision, row: int | None, gravity: int) -> None:
        if incident := self.open.get(name):
            if gravity >= incident.gravity:
                incident.worst, incident.gravity = decision, gravity
            return
        self.counts["incidents"] += 1
        self.by_row[row] += 1
        self.open[name] = Incident(row, self.counts["incidents"], decision, decision, gravity)


def _gravest(incidents: list[Incident]) -> list[Incident]:
    def weight(incident: Incident) -> tuple[int, float]:
        return incident.gravity, incident.ended.parts - incident.opened.parts if incident.ended else float("inf")

    return sorted(incidents, key=weight, reverse=True)[:MOST_INCIDENTS]
