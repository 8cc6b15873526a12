"""The page itself. Its summary and incidents are plain HTML, and a script draws the charts."""

import base64
import hashlib
from datetime import timedelta

import jinja2
import numpy as np

from monitor.analysis.report import charts
from monitor.analysis.report.curves import MINUS_FIRST_TIME
from monitor.analysis.report.recorder import Recorder
from monitor.analysis.words import counted, lots_fate, track_name
from monitor.core.events import EPOCH
from monitor.core.kinds import UNITS
from monitor.core.results import Decision
from monitor.files.replay import open_lots

LARGEST_PAGE = 4_800_000  # bytes
SCRIPTS = ("format.js", "chart.js", "list.js")

_FILES = jinja2.PackageLoader(__package__, "assets")
_JINJA = jinja2.Environment(loader=_FILES, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
_JINJA.filters |= {
    "counted": counted,
    "commas": lambda number: f"{number:,.15g}",
    "clock": lambda time: (time or "")[:19].replace("T", " "),
    "track": lambda decision: track_name(decision.machine, decision.characteristic, decision.stream),
}


def render(recorder: Recorder, source: str, invalid: int = 0) -> bytes:
    tracks, undecided = charts.ranked(recorder), open_lots(recorder.plant)
    script = "".join(_FILES.get_source(_JINJA, name)[0] for name in SCRIPTS)

    def unit(decision: Decision) -> str:
        track = recorder.tracks.get((decision.machine, decision.characteristic, decision.stream, decision.profile))
        return UNITS[track.rule.model.kind] if track else "part"

    def page(packed: str, shown: int) -> bytes:
        text = _JINJA.get_template("page.html").render(
            source=source,
            invalid=invalid,
            recorder=recorder,
            incidents=recorder.incidents,
            machines=len({track.key[0] for track in tracks}),
            troubled=len({track.key[0] for track in tracks if track.gravity}),
            since=_since(recorder),
            unit=unit,
            undecided=undecided,
            lots_fate=lots_fate,
            shown=shown,
            script=script,
            digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            packed=packed,
        )
        return text.encode(errors="replace")

    return page(*charts.pack(recorder, tracks, LARGEST_PAGE - len(page("", 0))))


def _since(recorder: Recorder) -> str | None:
    first = -recorder.curves.buckets[: recorder.curves.tracks, :, MINUS_FIRST_TIME].max(initial=-np.inf)
    return (EPOCH + timedelta(seconds=first)).isoformat() if np.isfinite(first) else None
