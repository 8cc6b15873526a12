"""What the decisions add up to: the incidents, and each track's standing. It is in memory, and follows the files."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import msgspec
import polars as pl

from monitor.history import incidents
from monitor.history.columns import DECISIONS
from monitor.history.folder import Folder, scan
from monitor.history.incidents import Document, Incident
from monitor.history.names import KEY, TrackKey

NUMEROUS = ["out_of_spec", "lot", "outlier"]  # counted, and not read one by one


@dataclass
class Standing:
    incident: str | None = None  # the latest, open or not
    restart: str | None = None  # "reset" or "retired", if that is the last thing that befell the track
    restart_events: int | None = None
    out_of_spec: int = 0
    out_of_spec_at: datetime | None = None
    rejected: int = 0
    rejected_at: datetime | None = None


class Ledger:
    """Hold `lock` to read it. `severity` gives that of a verdict on a track."""

    def __init__(self, folder: Folder, severity: Callable[[TrackKey, str], int]) -> None:
        self.lock = threading.RLock()
        self.incidents: dict[str, Incident] = {}
        self.standings: dict[TrackKey, Standing] = {}
        self.confirmations: dict[str, Document] = {}  # by incident
        self._folder, self._severity = folder, severity
        self._write = 0
        self._number = -1

    def update(self) -> None:
        with self.lock:
            for file in self._folder.files():
                if file.name.last > self._write:
                    self._add(scan([file], DECISIONS).filter(pl.col("number") > self._number))
                    self._write = file.name.last

    def _add(self, rows: pl.LazyFrame) -> None:
        kind, at = pl.col("kind"), pl.coalesce("received", "time")
        tallies = {"out_of_spec": kind == "out_of_spec", "rejected": (kind == "lot") & (pl.col("outcome") == "reject")}
        counts, rare = pl.collect_all(
            [
                rows.group_by(KEY).agg(
                    pl.col("number").max(),
                    **{name: which.sum() for name, which in tallies.items()},
                    **{f"{name}_at": at.filter(which).max() for name, which in tallies.items()},
                ),
                rows.filter(~kind.is_in(NUMEROUS)).select("json"),
            ]
        )
        decisions = [msgspec.json.decode(document) for document in rare["json"]]
        # All reading comes before any change, so that a query that starts again takes no decision twice.
        verdicts = {(TrackKey.of(one), one["verdict"]) for one in decisions if one["incident"]}
        severities = {pair: self._severity(*pair) for pair in verdicts}
        for decision in decisions:
            self._take(decision, severities.get((TrackKey.of(decision), decision["verdict"]), 0))
        for count in counts.iter_rows(named=True):
            standing = self._standing(count)
            standing.out_of_spec += count["out_of_spec"]
            standing.out_of_spec_at = count["out_of_spec_at"] or standing.out_of_spec_at
            standing.rejected += count["rejected"]
            standing.rejected_at = count["rejected_at"] or standing.rejected_at
            self._number = max(self._number, count["number"])

    def _standing(self, row: Document) -> Standing:
        return self.standings.setdefault(TrackKey.of(row), Standing())

    def _take(self, decision: Document, severity: int) -> None:
        standing, kind, id = self._standing(decision), decision["kind"], decision.get("incident")
        if id in self.incidents:
            self.incidents[id] = incidents.updated(self.incidents[id], decision, severity)
        elif id and decision.get("suspect"):
            self.incidents[id] = incidents.updated(incidents.opened(decision, severity), decision, severity)
        if kind in ("verdict", "reset", "retired"):
            standing.restart, standing.restart_events = None if kind == "verdict" else kind, decision["events"]
            if standing.incident != id and (last := self.incidents.get(standing.incident or "")):
                self.incidents[last.id] = incidents.superseded(last, decision)
            standing.incident = id or standing.incident
        elif kind == "confirmed":
            self._confirm(self.incidents.get(standing.incident or ""), decision)

    def _confirm(self, last: Incident | None, decision: Document) -> None:
        """The data confirm a reset. That says something of the track's last incident only if a reset ended it."""
        if last and last.ended_by == "reset" and not last.confirmed:
            self.incidents[last.id] = incidents.confirmed(last, decision)
            self.confirmations[last.id] = decision
