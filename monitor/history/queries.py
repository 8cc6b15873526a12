"""The questions that can be put to a history, be it a running monitor's or a file's."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path

import msgspec
import polars as pl

from monitor.analysis.capability import Capability
from monitor.history import hold, readings, statistics
from monitor.history.columns import DECISIONS, FACTOR, IS_ACTION, IS_WEIGHED
from monitor.history.folder import Gap, scan, union
from monitor.history.hold import Hold, Run
from monitor.history.incidents import Document, Incident
from monitor.history.ledger import NUMEROUS, Ledger
from monitor.history.names import ALWAYS, KEY, HistoryError, Period, Scope, TrackKey, names_of, within
from monitor.history.overview import overview
from monitor.history.readings import Histogram
from monitor.history.series import buckets
from monitor.history.shard import INDEX, SCHEMA
from monitor.history.statistics import Statistics
from monitor.history.tables import Tables, retried
from monitor.pipeline.recording import Settings

EVERY = pl.lit(True)
STANDARD_SEVERITIES = {"good": 0, "drifting": 1, "bad": 2, "broken": 3, "blind": 3}
MOST_SHARING = 1_000_000  # events
PIECE = 100_000  # events of a hold list that are in memory at once


class History:
    """Any thread may ask, also while another process writes. Each answer is from the files as they are then.

    Times are in UTC. `of` is a track, a machine's name, or None for the plant. docs/history.md lists the columns.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if not (self.path / "decisions").is_dir():
            raise HistoryError(f"there is no history in {self.path}: start `monitor console`, which writes it")
        self._tables = Tables(self.path)
        self._ledger = Ledger(self._tables.decisions, self._severity)
        self._runs: dict[str, Run] = {}
        self._overview: tuple[tuple[int, int], pl.DataFrame] | None = None
        self._overview_lock = threading.Lock()

    def version(self) -> tuple[int, int]:
        """Two numbers that rise with new events, and with new decisions."""
        return sum(shard.folder.last() for shard in self._tables.shards()), self._tables.decisions.last()

    @retried
    def stored_at(self) -> datetime | None:
        """When events were last written."""
        return max((file.metadata.last_stored for file in self._tables.files()), default=None)

    @retried
    def gaps(self) -> list[Gap]:
        return self._tables.gaps()

    @retried
    def tracks(self, machine: str | None = None) -> pl.DataFrame:
        """A row for each track, worst first: its newest event, its settings and its standing."""
        with self._overview_lock:
            version = self.version()
            if self._overview is None or self._overview[0] != version:
                newest = [shard.newest() for shard in self._tables.shards()] or [pl.DataFrame(schema=INDEX)]
                with self._ledger.lock:
                    self._ledger.update()
                    self._overview = version, overview(newest, self._ledger)
            return self._overview[1].filter(within(machine))

    def track(self, id: str) -> TrackKey | None:
        """The track with this `TrackKey.id`."""
        found = self.tracks().filter(pl.col("track") == id).select(KEY)
        if len(found):
            return TrackKey(*found.row(0))
        return next((incident.track for incident in self.incidents() if incident.track.id == id), None)

    @retried
    def collect(
        self, query: Callable[[pl.LazyFrame], pl.LazyFrame], of: Scope = None, period: Period = ALWAYS
    ) -> pl.DataFrame:
        """Run any query on the weighed events. It gets each track's rows in the order judged."""
        return query(self._tables.events(of, period).filter(IS_WEIGHED)).collect(engine="streaming")

    @retried
    def events(
        self,
        of: Scope = None,
        period: Period = ALWAYS,
        *,
        where: pl.Expr | None = None,
        columns: Sequence[str] | None = None,
        retests: bool = False,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Each machine's events in the order judged. A column's name may end in `*`. `limit` keeps the newest."""
        events = self._tables.events(of, period).filter(~IS_ACTION if retests else IS_WEIGHED, _or_every(where))
        names = _expand(columns or ["*"], events.collect_schema().names())
        events = events.select(list(dict.fromkeys([*names, "log", "shard", "number", "received"])))
        if limit is not None:
            events = events.tail(limit) if isinstance(of, TrackKey) else events.top_k(limit, by=["received", "number"])
        return self._tables.in_order(events.collect(engine="streaming")).select(names)

    @retried
    def actions(self, machine: str) -> pl.DataFrame:
        return self._tables.in_order(self._tables.events(machine).filter(IS_ACTION).collect())

    @retried
    def factors(self) -> list[str]:
        return [name.removeprefix(FACTOR) for name in union(self._tables.files(), {}) if name.startswith(FACTOR)]

    @retried
    def part(self, serial: str) -> pl.DataFrame:
        """One serial number's results at every station, retests included, by time."""
        found = self._tables.matching((pl.col("part") == serial) & ~IS_ACTION)
        return found.sort("time", "shard", "number")

    @retried
    def series(
        self, track: TrackKey, period: Period = ALWAYS, points: int = 1000, where: pl.Expr | None = None
    ) -> pl.DataFrame:
        """The track in about `points` buckets of consecutive events; in single events if there are no more."""
        events = self._tables.events(track, period).filter(IS_WEIGHED, _or_every(where))
        return buckets(events, [], points, self._healthy(track))

    @retried
    def series_of_all(self, points: int) -> pl.DataFrame:
        return buckets(self._tables.events().filter(IS_WEIGHED), KEY, points, self._healthy())

    @retried
    def windows(self, windows: Sequence[tuple[TrackKey, int, int]], points: int) -> pl.DataFrame:
        """A series for each track, first and last event, in one scan. The column `window` says which."""
        schema = dict.fromkeys(KEY, pl.String) | dict.fromkeys(["window_first", "window_last"], pl.Int64)
        wanted = pl.LazyFrame([(*track, *span) for track, *span in windows], schema, orient="row")
        ends = [end for _, *span in windows for end in span]
        reach = Period(first_event=min(ends, default=0), last_event=max(ends, default=0))
        of_machines = pl.col("machine").is_in(list({track.machine for track, _, _ in windows}))
        events = self._tables.events(None, reach).filter(IS_WEIGHED, of_machines)
        events = events.join(wanted.with_row_index("window"), KEY, maintain_order="left")
        events = events.filter(pl.col("events").is_between("window_first", "window_last"))
        return buckets(events, ["window"], points, self._healthy())

    def decisions(
        self,
        of: Scope = None,
        period: Period = ALWAYS,
        *,
        kinds: Collection[str] | None = None,
        incident: str | None = None,
        limit: int | None = 1000,
    ) -> list[Document]:
        """As they were on the topic, oldest first. `limit` keeps the newest."""
        of_kinds = EVERY if kinds is None else pl.col("kind").is_in(list(kinds))
        of_incident = EVERY if incident is None else pl.col("incident") == incident
        return self._documents(within(of) & period.condition() & of_kinds & of_incident, limit)

    def lots(
        self,
        of: Scope = None,
        period: Period = ALWAYS,
        *,
        outcome: str | None = None,
        search: str = "",
        limit: int | None = 1000,
    ) -> list[Document]:
        """The decisions on lots, newest first. `search` is a piece of the lot's or the machine's name, in any case."""
        named = pl.any_horizontal(
            pl.col("lot", "machine").str.to_lowercase().str.contains(search.lower(), literal=True)
        )
        ended = EVERY if outcome is None else pl.col("outcome") == outcome
        return self._documents((pl.col("kind") == "lot") & within(of) & period.condition() & ended & named, limit)[::-1]

    @retried
    def incidents(self, of: Scope = None, period: Period = ALWAYS, *, open: bool | None = None) -> list[Incident]:
        """Those whose suspect output falls into the period's times, newest first."""
        with self._ledger.lock:
            self._ledger.update()
            found = list(self._ledger.incidents.values())
        for name, value in names_of(of).items():
            found = [one for one in found if getattr(one, name) == value]
        found = [one for one in found if open in (None, one.open)]
        return [one for one in reversed(found) if one.overlaps(period)]

    @retried
    def incident(self, id: str) -> Incident | None:
        self._ledger.update()
        return self._ledger.incidents.get(id)

    @retried
    def story(self, id: str) -> list[Document]:
        """The decisions about an incident in order, and then the one that confirmed its repair. No single parts."""
        self._ledger.update()
        later = self._ledger.confirmations.get(id)
        named = (pl.col("incident") == id) & ~pl.col("kind").is_in(NUMEROUS)
        return self._documents(named | (pl.col("id") == later["id"]) if later else named, None)

    @retried
    def statistics(self, of: Scope = None, period: Period = ALWAYS) -> Statistics:
        allowed, partly = 0.0, []
        for file in self._tables.files(of):
            first, last = file.metadata.first_time, file.metadata.last_time
            if of is None and period.overlaps(first, first) and period.overlaps(last, last):
                allowed += file.metadata.false_alarms_allowed if file.rows or period == ALWAYS else 0
            elif period.overlaps(first, last):
                partly.append(file)
        allowed += statistics.false_alarms_allowed(scan(partly, SCHEMA).filter(within(of), period.condition()))
        return statistics.summarise(self.incidents(of, period), allowed or None)

    @retried
    def run(self, incident: Incident) -> Run | None:
        """The life of the track in which the incident took place. None if none of its suspect events is stored."""
        if incident.id not in self._runs:
            run = hold.run_of_alarm(self._tables, incident)
            if run is None:
                return hold.nearest_run(self._tables, incident)
            self._runs[incident.id] = run
        return self._runs[incident.id]

    def run_of(self, incident: Incident) -> pl.Expr:
        """A condition for the events of that life."""
        run = self.run(incident)
        return run.condition(incident) if run else pl.lit(False)

    @retried
    def hold(self, incident: Incident | str, where: pl.Expr | None = None, limit: int | None = None) -> Hold:
        """The suspect output, or that part of it which meets a condition. `limit` keeps the first events."""
        incident = self._known(incident)
        return hold.gather(self._suspect(incident), incident, _or_every(where), limit)

    @retried
    def missing(self, incident: Incident) -> float:
        """How many of its suspect parts the history lacks."""
        return hold.missing(self._suspect(incident), incident)

    def hold_in_pieces(self, incident: Incident, where: pl.Expr | None = None) -> Iterator[pl.DataFrame]:
        """The events of `hold`, a few at a time, with the columns that a list needs."""
        found = self._piece(incident, _or_every(where))
        yield found
        while len(found) == PIECE:
            found = self._piece(incident, _or_every(where) & (pl.col("events") > found["events"][-1]))
            yield found

    def sharing(self, where: pl.Expr, of: Scope = None, period: Period = ALWAYS) -> pl.DataFrame:
        """Every part in the plant that meets a condition, once for each machine, with its incident if it is in one."""
        # By either clock, since a machine whose own is wrong must not drop out of a hold list.
        where &= (pl.col("amount") > 0) & (period.condition() | period.condition("received"))
        found = self.collect(lambda events: events.filter(where).select(hold.LISTED).head(MOST_SHARING + 1), of)
        if len(found) > MOST_SHARING:
            raise HistoryError(
                f"more than {MOST_SHARING:,} events share that value: narrow it to a period or a machine"
            )
        machines = set(found["machine"])
        runs = [(one, run) for one in self.incidents() if one.machine in machines and (run := self.run(one))]
        return hold.once_each(hold.with_incidents(self._tables.in_order(found), runs))

    def capability(self, track: TrackKey, period: Period = ALWAYS, subgroup: int | None = None) -> Capability | None:
        """None unless the track has measurements. `subgroup` readings in a row were taken together."""
        found = self.collect(readings.select, track, period)
        return readings.capability_of(found, subgroup or next((one.sample for one in self._settings(track)), None))

    def histogram(self, track: TrackKey, period: Period = ALWAYS, bins: int = 40) -> Histogram | None:
        return readings.histogram_of(self.collect(readings.select, track, period), bins)

    def _known(self, incident: Incident | str) -> Incident:
        found = self.incident(incident) if isinstance(incident, str) else incident
        if found is None:
            raise HistoryError(f"there is no incident {incident!r}: `monitor incidents` lists them")
        return found

    def _suspect(self, incident: Incident) -> pl.LazyFrame:
        return hold.candidates(self._tables, incident).filter(self.run_of(incident))

    @retried
    def _piece(self, incident: Incident, where: pl.Expr) -> pl.DataFrame:
        events = self._suspect(incident).filter(where).select(*hold.LISTED, incident=pl.lit(incident.id))
        return events.head(PIECE).collect(engine="streaming")

    @retried
    def _documents(self, condition: pl.Expr, limit: int | None) -> list[Document]:
        """With a limit, files are read from the newest back, twice as many each time."""
        files = self._tables.decisions.files()
        found: list[str] = []
        count = len(files) if limit is None else 4
        while files and (limit is None or len(found) < limit):
            rows = scan(files[-count:], DECISIONS).filter(condition).select("json")
            found = (rows if limit is None else rows.tail(limit - len(found))).collect()["json"].to_list() + found
            files, count = files[:-count], 2 * count
        return [msgspec.json.decode(document) for document in found]

    def _settings(self, of: Scope = None) -> list[Settings]:
        """The distinct settings of some tracks, as of their newest events."""
        newest = (shard.newest().filter(within(of), ~IS_ACTION) for shard in self._tables.shards(of))
        texts = {text for rows in newest for text in rows["settings"].unique()}
        return [msgspec.json.decode(text, type=Settings) for text in sorted(texts)]

    def _healthy(self, of: Scope = None) -> set[str]:
        return {settings.hypotheses[0] for settings in self._settings(of)}

    def _severity(self, track: TrackKey, verdict: str) -> int:
        """The standard hypotheses have theirs by name. One that no stored event describes counts as `bad`."""
        if verdict in STANDARD_SEVERITIES:
            return STANDARD_SEVERITIES[verdict]
        known = [
            one.severities[one.hypotheses.index(verdict)] for one in self._settings(track) if verdict in one.hypotheses
        ]
        return max(known, default=STANDARD_SEVERITIES["bad"])


def _or_every(where: pl.Expr | None) -> pl.Expr:
    return EVERY if where is None else where


def _expand(wanted: Sequence[str], present: list[str]) -> list[str]:
    """Column names, with each that ends in `*` replaced by those that begin like it."""
    groups = (
        [one for one in present if one.startswith(name[:-1])] if name.endswith("*") else [name] for name in wanted
    )
    return list(dict.fromkeys(name for group in groups for name in group))
