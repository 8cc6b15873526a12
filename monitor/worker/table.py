"""The Faust table that brings snapshots back after a restart or a rebalance."""

from collections.abc import Callable, Iterable

import faust
from faust.types import TP

from monitor.pipeline.snapshots import ChunkKey

PAST_THE_END = 1 << 62


class SnapshotTable(faust.Table):
    """It holds chunks only from their recovery until their shard is loaded. `Publisher` writes to its changelog."""

    in_memory: Callable[[int], bool]

    def persisted_offset(self, tp: TP) -> int:
        """Recovery reads what comes after this: nothing for a shard that stayed, and all of it for any other."""
        return PAST_THE_END if self.in_memory(tp.partition) else -1

    def chunks(self, shard: int) -> dict[ChunkKey, bytes]:
        keys = {ChunkKey.decode(key): value for key, value in self.data.items() if key and value}
        return {key: value for key, value in keys.items() if key and key.shard == shard}

    def forget(self, keys: Iterable[ChunkKey]) -> None:
        """Free the memory. The changelog keeps them."""
        for key in keys:
            self.data.pop(key.encode(), None)
