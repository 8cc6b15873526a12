"""Backfill: the events that were in Kafka before the group first started. They are judged, but they are no news."""

from collections.abc import Iterable, Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.pipeline.batches import Batch
from monitor.pipeline.packets import Origin, Packet, Partition
from monitor.pipeline.routers import UNLIMITED


class Backfill(msgspec.Struct):
    """It is stored in snapshots as it is.

    In the partitions that the group starts with, backfill is all that they hold by then. A partition that comes later
    may have been filled while the monitor ran, so there an event must also have a timestamp from before the start.
    """

    started: int | None = None  # milliseconds since 1970; None before the first packet, and 0 if that had format 1
    unopened: set[Partition] = set()  # those that the group started with, and that no router has opened yet
    limits: dict[Origin, tuple[int, int]] = {}  # backfill is below this offset and this timestamp
    done: bool = False  # the backfill that the group started with has been judged, so verdicts are of the present

    def notice(self, packet: Packet, watermarks: Mapping[Origin, int]) -> None:
        """Call it for each packet, with the watermarks as they are before it."""
        progress = packet.notes.progress
        if not progress:
            self.started, self.done = self.started or 0, True
            return
        if self.started is None:
            self.started, self.unopened = progress.time // 1000, {*progress.partitions, *progress.others}
        for origin, end in packet.notes.ends:
            self.limits = {old: each for old, each in self.limits.items() if old == origin or old.place != origin.place}
            if origin not in watermarks:
                self.limits[origin] = end, UNLIMITED if origin.place in self.unopened else self.started
            self.unopened.discard(origin.place)

    def mask(self, packet: Packet) -> NDArray[np.int64]:
        """1 for each event that is backfill, else 0."""
        if not self.limits:
            return np.zeros(len(packet.events), np.int64)
        ends, timestamps = np.array([self.limits.get(span.origin, (0, 0)) for span in packet.spans]).T
        mask = (packet.events.position < ends[packet.span]) & (packet.timestamp < timestamps[packet.span])
        return mask.astype(np.int64)

    def prune(self, watermarks: Mapping[Origin, int], inputs: Mapping[Partition, object]) -> None:
        """Forget the partitions whose backfill is all in the log, and those that are no longer input."""
        self.unopened &= inputs.keys()
        self.limits = {
            origin: (end, timestamp)
            for origin, (end, timestamp) in self.limits.items()
            if watermarks.get(origin, 0) < end and origin.place in inputs
        }

    def check_done(self, held: Iterable[Batch]) -> None:
        if not (self.done or self.unopened or self.limits):
            self.done = not any(batch.tags.backfill.any() for batch in held)
