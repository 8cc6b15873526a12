"""The lines of `replay --trace`: each event's track just after it."""

import msgspec
import numpy as np

from monitor.core.events import Events, iso
from monitor.core.results import Trace


class _Line(msgspec.Struct, gc=False):
    line: int
    machine: str
    characteristic: str
    stream: str
    profile: str
    time: str | None
    events: int
    parts: int | float
    verdict: str
    evidence_db: dict[str, float]


def trace_lines(events: Events, trace: Trace) -> bytes:
    applied = np.flatnonzero(trace.track >= 0)
    columns = (events.position, events.time, trace.track, trace.events, trace.parts, trace.verdict, trace.evidence_db)
    lines = []
    for line, time, at, count, parts, verdict, levels in zip(*(c[applied].tolist() for c in columns), strict=True):
        machine, characteristic, stream, profile, names, _ = trace.tracks[at]
        parts = int(parts) if parts.is_integer() else parts
        after = count, parts, names[verdict], dict(zip(names, levels, strict=False))
        lines.append(_Line(line, machine, characteristic, stream, profile, iso(time), *after))
    return msgspec.json.Encoder().encode_lines(lines)
