"""The order of a file's rows: oldest first however it was sorted, with the hour that occurs twice told apart."""

import dataclasses
import datetime
import pickle
import tempfile
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from monitor.core.events import MAX_TRACKS, NO_TIME, Events
from monitor.events.validation.build import Parsed
from monitor.events.validation.times import repeated_by
from monitor.files.errors import Note

_HELD_IN_MEMORY = 1 << 24  # bytes


class Steps:
    """How far each event's time is from that of the event before it with the same subject."""

    def __init__(self) -> None:
        self._last: dict[str, int] = {}

    def of(self, events: Events) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The indices of the events that have a time, by subject, and their steps. A first event's is 0."""
        timed = np.flatnonzero(events.time != NO_TIME)
        narrow = events.subject[timed].astype(np.min_scalar_type(len(events.subjects)))  # sorted much faster
        order = timed[np.argsort(narrow, kind="stable")]
        subject, time = events.subject[order], events.time[order]
        starts, ends = np.flatnonzero(np.diff(subject, prepend=-1)), np.flatnonzero(np.diff(subject, append=-1))
        keys = [events.subjects[at] for at in subject[starts].tolist()]
        before = np.roll(time, 1)
        before[starts] = np.fromiter(map(self._last.get, keys, time[starts].tolist()), np.int64)
        self._last = self._last if len(self._last) <= MAX_TRACKS else {}
        self._last.update(zip(keys, time[ends].tolist(), strict=True))
        return order, time - before


def oldest_first(chunks: Iterator[Parsed], note: Note) -> Iterator[Parsed]:
    """Reverses a file whose times nearly always fall. Chunks wait in a temporary file until the order is plain."""
    steps, starts, rises, falls = Steps(), [], 0, 0
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        for chunk in chunks:
            starts.append(spool.tell())
            pickle.dump(chunk, spool)
            timed, step = steps.of(chunk.events)
            rises, falls = rises + int((step > 0).sum()), falls + int((step < 0).sum())
            if rises > falls or (len(chunk.events) and not len(timed) and not falls):
                break
        if newest_first := falls > 4 * rises:
            note("the rows are sorted newest first, and are judged from the last line up")
        for start in reversed(starts) if newest_first else starts:
            spool.seek(start)
            events, refused, skipped = chunk = pickle.load(spool)
            if newest_first:
                chunk = Parsed(events.take(np.argsort(-events.position, kind="stable")), refused[::-1], skipped)
            yield chunk
    yield from chunks


def with_repeated_hour(chunks: Iterator[Parsed], zone: str) -> Iterator[Parsed]:
    """Where a subject's times go back within the hour that occurs twice, the rest of that hour is the second one."""
    latest: dict[str, int] = {}
    for chunk in chunks:
        events, time, repeats = chunk.events, chunk.events.time.copy(), repeated_by(chunk.events.time, zone)
        for at in np.flatnonzero(repeats).tolist():
            key = events.subjects[events.subject[at]]
            # A step back of less than a tenth of the hour is rather a row that was logged late.
            if repeats[at] / 10 < latest.get(key, time[at]) - time[at] < 2 * repeats[at]:
                time[at] += repeats[at]
            latest[key] = time[at]
        yield chunk._replace(events=dataclasses.replace(events, time=time))


def with_disorder_noted(chunks: Iterator[Parsed], note: Note) -> Iterator[Parsed]:
    """Disorder is large if the steps back in time add up to over a tenth of the steps forward."""
    steps, forward, back, falls, furthest = Steps(), 0.0, 0.0, 0, (0, 0)
    for chunk in chunks:
        order, step = steps.of(chunk.events)
        forward, back = forward + step[step > 0].sum(dtype=float), back - step[step < 0].sum(dtype=float)
        if fell := int((step < 0).sum()):
            falls, furthest = falls + fell, min(furthest, (step.min(), chunk.events.position[order[step.argmin()]]))
        yield chunk
    if back > forward / 10:
        by = datetime.timedelta(seconds=round(-furthest[0] / 1e6))
        note(
            f"the rows are not in order of time, and were judged as they stand; sort them. Steps back: {falls:,}, "
            f"the furthest by {by} at line {furthest[1]}"
        )
