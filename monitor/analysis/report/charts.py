"""The curves, packed for the page's script into no more than a given number of bytes."""

import base64
import gzip
import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from monitor.analysis.report import curves as c
from monitor.analysis.report.recorder import Charted, Recorder
from monitor.analysis.words import track_name
from monitor.core.arrays import Floats
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.rules import Rule

MOST_TRACKS = 10_000
BYTES_A_BUCKET = 24  # a first guess, once compressed
FEWEST_BUCKETS = 8
FAVOURED, FAVOUR = 200, 8  # so many troubled tracks get so many times the buckets
LONGEST_NAME = 200


def ranked(recorder: Recorder) -> list[Charted]:
    """The gravest first, then those that came nearest to an alarm, then the rest by name."""
    peaks = recorder.curves.buckets[:, :, c.EVIDENCE].max(axis=1).tolist()

    def rank(track: Charted) -> tuple:
        near = max(peaks[track.row], 0) if track.rule.profile.judges else 0
        return -track.gravity, -track.rejections, -near, track.key

    return sorted(recorder.tracks.values(), key=rank)


def pack(recorder: Recorder, tracks: Sequence[Charted], room: int) -> tuple[str, int]:
    """Base64 of gzipped JSON, and how many of the tracks it holds. Detail gives way first, and then the last tracks."""
    tracks = tracks[:MOST_TRACKS]
    now = {(s.machine, s.characteristic, s.stream, s.profile): s.verdict for s in recorder.plant.status(0)}
    favoured = {track.row for track in tracks[:FAVOURED] if track.gravity or track.rejections}
    most = c.MOST_BUCKETS
    while True:
        sizes = [most * (FAVOUR if track.row in favoured else 1) for track in tracks]
        needed = np.minimum(np.minimum(sizes, recorder.curves.width), recorder.curves.events[[t.row for t in tracks]])
        if needed.sum() * BYTES_A_BUCKET <= room or most == FEWEST_BUCKETS:
            charts = [_chart(recorder, *both, now) for both in zip(tracks, sizes, strict=True)]
            packed = base64.b64encode(gzip.compress(msgspec.json.encode(charts), 6, mtime=0))
            if len(packed) <= room:
                return packed.decode(), len(tracks)
            if most == FEWEST_BUCKETS:
                tracks = tracks[: int(0.9 * len(tracks) * room / len(packed))]
        most = max(most // 2, FEWEST_BUCKETS)


def _chart(recorder: Recorder, track: Charted, most: int, now: dict) -> dict[str, Any]:
    buckets, span = recorder.curves.of(track.row, most)
    rule = track.rule
    names = rule.names if len(rule.names) <= c.MOST_CURVES else (*rule.names[: c.MOST_CURVES - 1], "others")
    return {
        "id": track.row,
        "name": track_name(*track.key[:3])[:LONGEST_NAME],
        "profile": rule.profile.name,
        "kind": KIND_NAMES[rule.model.kind],
        "hypotheses": rule.names,
        "gravities": list(map(rule.severity, rule.names)),
        "curves": names,
        "now": now.get(track.key, rule.names[0]),
        "incidents": recorder.incidents.by_row[track.row],
        "rejections": track.rejections,
        "events": int(recorder.curves.events[track.row]),
        "span": span,
        **_rules(rule),
        **_columns(buckets, rule, len(names)),
    }


def _rules(rule: Rule) -> dict[str, Any]:
    """The lines that are drawn across a chart."""
    model, profile = rule.model, rule.profile
    usual = model.target if model.kind == Kind.VALUE else model.usual
    lines = [("target" if model.kind == Kind.VALUE else "usual", usual)]
    lines += [("limit", model.target + model.sigma * end) for end in model.limits if end is not None]
    lines += [(key.upper(), getattr(profile, key)) for key in profile.given("lsl", "usl")]
    thresholds = [("alarm", profile.alarm_db), ("clear", -profile.alarm_db)]
    if rule.plan and not rule.profile.judges:
        thresholds = [("reject", rule.plan.reject_db), ("accept", rule.plan.accept_db)]
    return {"lotsOnly": not rule.profile.judges, "sigma": model.sigma, "lines": lines, "thresholds": thresholds}


def _columns(buckets: Floats, rule: Rule, curves: int) -> dict[str, Any]:
    """What is infinite or NaN, as a column that was never filled is, becomes null in JSON."""
    columns = buckets.T
    with np.errstate(all="ignore"):
        means = columns[[c.OUTCOME, c.ESTIMATE_SUM]] / columns[[c.AMOUNT, c.ESTIMATES]]
        ends = columns[[c.MINUS_LOWEST, c.HIGHEST, c.MINUS_LOW, c.HIGH]] * [[-1], [1], [-1], [1]]
        levels = _shortened(np.vstack([means, ends]), rule)
    found = dict(zip(("mean", "estimate", "lowest", "highest", "low", "high"), levels.tolist(), strict=True))
    if rule.model.kind != Kind.VALUE:
        del found["mean"]
        found["outcome"] = columns[c.OUTCOME].tolist()
    return found | {
        "amount": columns[c.AMOUNT].round(6).tolist(),
        "time": (-columns[c.MINUS_FIRST_TIME]).tolist(),
        "verdict": columns[c.VERDICT].astype(int).tolist(),
        "marks": columns[c.MARKS].astype(int).tolist(),
        "evidence": columns[c.EVIDENCE : c.EVIDENCE + curves].round(1).tolist(),
    }


def _shortened(levels: Floats, rule: Rule) -> Floats:
    if rule.model.kind == Kind.VALUE:
        return levels.round(2 - math.floor(math.log10(rule.model.sigma)))
    scale = 10 ** (2 - np.floor(np.log10(np.where(levels > 0, levels, 1))))
    return np.round(levels * scale) / scale
