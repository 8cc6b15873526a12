"""The report's charts: each track as a whole, and the single events near each incident, in bounded room."""

import base64
import gzip
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import polars as pl
import polars.selectors as cs

from monitor.console.api.runs import Run, run_at, runs_of
from monitor.console.api.series import FREQUENT_KINDS, MARKED_KINDS, chart
from monitor.history import History, Incident, TrackKey

ALL_BUCKETS = 110_000  # a first guess at what fits; it is halved until the page does
FEWEST_BUCKETS, MOST_BUCKETS = 8, 2000  # of one chart
FAVOURED = 200  # so many troubled tracks get a share of the buckets to themselves
MOST_MARKS = 50_000
LAST_EVENT = 2**62

Track = dict[str, Any]  # as the API gives it


class Window(NamedTuple):
    track: Track
    first_event: int
    last_event: int
    incident: Incident | None = None


class Charts:
    """`tracks` are in the order of their importance. Incidents are `shaded`, and the `listed` ones get closer views."""

    def __init__(self, history: History, tracks: list[Track], shaded: list[Incident], listed: list[Incident]) -> None:
        self._history, self._tracks, self._listed = history, tracks, listed
        self._decisions: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._incidents: dict[str, list[Incident]] = defaultdict(list)
        for kinds in (MARKED_KINDS, FREQUENT_KINDS):
            for decision in history.decisions(kinds=kinds, limit=MOST_MARKS):
                self._decisions[TrackKey.of(decision).id].append(decision)
        for incident in shaded:
            self._incidents[incident.track.id].append(incident)

    def pack(self, room: int, rest: dict[str, Any]) -> tuple[str, int]:
        """Base64 of gzipped JSON, and how many tracks it holds. Detail gives way first, and then the last tracks."""
        tracks, buckets = self._tracks, ALL_BUCKETS
        while True:
            content = msgspec.json.encode({"tracks": self._charts(tracks, buckets), **rest})
            packed = base64.b64encode(gzip.compress(content, 6, mtime=0))
            if len(packed) <= room or not tracks:
                return packed.decode(), len(tracks)
            if buckets <= FEWEST_BUCKETS * len(tracks):
                tracks = tracks[: int(0.85 * len(tracks) * room / len(packed))]
            buckets //= 2

    def _charts(self, tracks: Sequence[Track], buckets: int) -> list[dict[str, Any]]:
        """Each run of each track, with its layers: the whole of it first, and then closer views of its incidents."""

        def share(among: int) -> int:
            return min(max(buckets // 4 // max(among, 1), FEWEST_BUCKETS), MOST_BUCKETS)

        entries: list[dict[str, Any]] = []
        homes: dict[str, dict[str, Any]] = {}  # by incident: the entry of its run, if that lacks single events
        troubled = min(sum(track["troubled"] for track in tracks), FAVOURED)
        for group in (tracks[:troubled], tracks[troubled:]):
            for window, frame in self._read([Window(track, 1, LAST_EVENT) for track in group], share(len(group))):
                for run in reversed(runs_of(frame)):
                    whole = self._layer(window, run)
                    entries.append({"track": window.track, "layers": [_encoded(whole)]})
                    if len(run.buckets) < run.buckets["count"].sum():
                        homes |= {one["id"]: entries[-1] for one in whole["incidents"]}
        incidents = [one for one in self._listed if one.id in homes]
        points = share(len(incidents))
        closer = [view for one in incidents for view in _closer_views(homes[one.id]["track"], one, points)]
        for window, frame in self._read(closer, points):
            if incident := window.incident:
                run = run_at(runs_of(frame), incident.opened_at)
                homes[incident.id]["layers"].append(_encoded(self._layer(window, run)))
        return entries

    def _layer(self, window: Window, run: Run) -> dict[str, Any]:
        return chart(run, self._decisions[window.track["id"]], self._incidents[window.track["id"]])

    def _read(self, windows: list[Window], points: int) -> Iterator[tuple[Window, pl.DataFrame]]:
        if not windows:
            return
        asked = [(TrackKey.of(track), first, last) for track, first, last, _ in windows]
        frame, start = _shortened(self._history.windows(asked, points)).sort("window", maintain_order=True), 0
        for length, window in frame["window"].rle().struct.unnest().iter_rows():
            yield windows[window], frame.slice(start, length)
            start += length


def _closer_views(track: Track, incident: Incident, points: int) -> tuple[Window, Window]:
    """The incident with as much again before it, and the single events around its alarm."""
    # The suspect range is known in parts only.
    suspect = (incident.opened_part - incident.since_part) * incident.opened_event / max(incident.opened_part, 1)
    first, last = incident.opened_event - int(suspect), incident.closed_event or track["events"]
    margin = max(last - first, 40) + 1
    start = max(incident.opened_event - points * 3 // 4, 1)
    return Window(track, first - margin, last + margin, incident), Window(track, start, start + points - 1, incident)


def _encoded(layer: dict[str, Any]) -> msgspec.Raw:
    """As JSON it takes a tenth of the memory. Times become milliseconds since 1970, which are shorter."""
    layer["buckets"]["time"] = [time and 1000 * int(time.timestamp()) for time in layer["buckets"]["time"]]
    return msgspec.Raw(msgspec.json.encode(layer))


def _shortened(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the digits that no chart shows. A single reading stays exact."""
    scale = pl.lit(10.0) ** (2 - pl.col("sigma").log10().floor())

    def short(name: str) -> pl.Expr:
        by_sigma = (pl.col(name) * scale).round() / scale
        return pl.when(pl.col("sigma") > 0).then(by_sigma).otherwise(pl.col(name).round_sig_figs(7)).alias(name)

    pooled_readings = (pl.col("count") > 1) & (pl.col("sigma") > 0)
    return frame.with_columns(
        *map(short, ("estimate", "estimate_low", "estimate_high")),
        *(pl.when(pooled_readings).then(short(name)).otherwise(name).alias(name) for name in ("value", "low", "high")),
        cs.starts_with("evidence:").cast(pl.Float64).round(1),
        outcome=pl.when(pl.col("sigma").is_null()).then("outcome"),
    )
