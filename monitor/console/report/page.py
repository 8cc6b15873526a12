"""The page itself. Its summary and tables are plain HTML, and the console's scripts draw the charts."""

import base64
import hashlib
import re
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import polars as pl

from monitor.analysis.words import counted, lots_fate, track_name
from monitor.causes import explain
from monitor.causes.text import together
from monitor.console.api import plant
from monitor.console.report.charts import Charts, Track
from monitor.console.site import Site
from monitor.core.kinds import KIND_NAMES, UNITS
from monitor.history import Incident

LARGEST_PAGE = 4_800_000  # bytes
MOST_TRACKS = 10_000
MOST_INCIDENTS = 500
MOST_SHADED = 10_000
MOST_EXPLAINED = 50
MOST_FINDINGS = 100  # of each kind
STATIC = Path(__file__).parents[1] / "static"
STYLES = ("vendor/uPlot.min.css", "base.css", "report/report.css")
_IMPORT = re.compile(r'^import [^;]* from "(.*)";\n', re.MULTILINE)

_JINJA = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
_JINJA.filters |= {"counted": counted, "commas": lambda number: f"{number:,.15g}"}


class Totals(NamedTuple):
    """What a replay counted, and the history does not hold."""

    events: int
    invalid: int = 0
    repeats: int = 0
    retests: int = 0
    lots_accepted: int = 0
    lots_open: int = 0


def render(site: Site, totals: Totals) -> bytes:
    """At most LARGEST_PAGE bytes, however long the file."""
    history, incidents = site.history, site.history.incidents()
    frame = _ranked(site, incidents)
    tracks = [_track(row) for row in frame.head(MOST_TRACKS).iter_rows(named=True)]
    listed = _most_severe(incidents, MOST_INCIDENTS)
    explanations = [explain(history, incident) for incident in _most_severe(incidents, MOST_EXPLAINED)]
    script = _script()
    facts = {
        "site": site,
        "totals": totals,
        "frame": frame,
        "incidents": incidents,
        "listed": listed,
        "best_causes": {one.incident: one.causes[0] for one in explanations if one.factors and one.causes},
        "groups": [group for group in together(explanations) if len(group) > 1],
        "rejected": history.lots(outcome="reject", limit=MOST_FINDINGS),
        "outside": history.decisions(kinds=["out_of_spec"], limit=MOST_FINDINGS)[::-1],
        "units": _units(frame.filter(pl.col("incidents") > 0)),
        "clock": lambda time: _clock(site, time),
        "track_name": track_name,
        "lots_fate": lots_fate,
        "style": "".join(map(_read, STYLES)),
        "script": script,
        "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }

    def page(packed: str, shown: int) -> bytes:
        return _JINJA.get_template("page.html").render(facts, packed=packed, shown=shown).encode(errors="replace")

    rest = {"zone": site.zone.key, "explanations": {one.incident: one for one in explanations}}
    charts = Charts(history, tracks, _most_severe(incidents, MOST_SHADED), listed)
    return page(*charts.pack(LARGEST_PAGE - len(page("", 0)) - 100, rest))


def _ranked(site: Site, incidents: list[Incident]) -> pl.DataFrame:
    """The tracks with the worst verdicts first, then those with the most rejections, then the rest by name."""
    schema = {"track": pl.String, "worst": pl.Int64}
    had = pl.DataFrame([(one.track.id, one.severity) for one in incidents], schema, orient="row")
    had = had.group_by("track").agg(pl.col("worst").max(), incidents=pl.len())
    frame = plant.track_frame(site).join(had, "track", "left").with_columns(pl.col("worst", "incidents").fill_null(0))
    rejections = (pl.col("out_of_spec") + pl.col("rejected")).cast(pl.Int64)
    return frame.sort(-pl.col("worst"), -rejections, "machine", "characteristic", "stream", "track")


def _track(row: dict[str, Any]) -> Track:
    troubled = bool(row["incidents"] or row["out_of_spec"] or row["rejected"])
    return plant.described(row) | {"incidents": row["incidents"], "troubled": troubled}


def _most_severe(incidents: list[Incident], count: int) -> list[Incident]:
    """The most severe and then the longest, in the order in which they were raised. `incidents` are newest first."""

    def weight(incident: Incident) -> tuple[int, float]:
        return incident.severity, (incident.closed_part or float("inf")) - incident.opened_part

    kept = {incident.id for incident in sorted(incidents, key=weight, reverse=True)[:count]}
    return [incident for incident in reversed(incidents) if incident.id in kept]


def _units(frame: pl.DataFrame) -> dict[str, str]:
    by_name = {name: UNITS[kind] for kind, name in KIND_NAMES.items()}
    return {track: by_name.get(kind, "reading") for track, kind in frame.select("track", "kind").iter_rows()}


def _clock(site: Site, time: datetime | str | None) -> str:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{moment.astimezone(site.zone):%Y-%m-%d %H:%M:%S}" if moment else ""


def _script() -> str:
    """uPlot and the report's modules as one script, each after those that it imports. They share one scope there."""
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        text = path.read_text(encoding="utf-8")
        for name in _IMPORT.findall(text):
            add((path.parent / name).resolve())
        sources.setdefault(path, _IMPORT.sub("", text))

    add(STATIC / "report/report.js")
    licence = f"/* uPlot\n{_read('vendor/uPlot.LICENSE')}*/"
    return "\n".join([licence, _read("vendor/uPlot.iife.min.js"), *sources.values()])


def _read(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")
