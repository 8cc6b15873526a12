"""One limit on tracks for all shards, each of which sees only its own log."""

import msgspec

MARGIN = 0.9  # of the free room that shards may take at once, so that an even flood gets no more than equal shares


class Room(msgspec.Struct):
    """A shard may always fill its equal share of the limit, and beyond that take room that the others leave free.

    Workers write their shards' counts to the logs. Between two counts, a shard supposes that the others grow as it
    does, in proportion to the subjects that route sends them. It is stored in snapshots as it is.
    """

    own: int = 0  # `Configure.max_tracks`
    limit: int = 0  # `Configure.all_tracks`; 0 in a log of format 1
    others: dict[int, int] = {}  # tracks by shard, at the last count
    supposed: int = 0  # tracks that the others may have added since
    share: float = 0.0  # the largest `Notes.share` among the events that are being judged

    def allowed(self, tracks: int) -> int:
        """How many tracks a shard that holds `tracks` may hold after its next batch."""
        free = self.limit - sum(self.others.values()) - self.supposed - tracks
        return max(self.own, tracks + int(free * self.share * MARGIN))

    def grown(self, tracks: int) -> None:
        """Note that the shard has this many tracks more."""
        if tracks > 0 and self.share:
            self.supposed += round(tracks * (1 - self.share) / self.share)

    def counted(self, by_shard: dict[int, int]) -> None:
        self.others, self.supposed = self.others | by_shard, 0
