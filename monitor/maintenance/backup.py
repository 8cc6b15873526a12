"""Writes a backup: a folder with the state in `state.zip`, and the history's files in `history`.

The archive holds `manifest.json`, and for each shard N the entries `N/snapshot` and `N/log/OFFSET`. The last two are
in the forms that Kafka holds, which have versions of their own. A field may be added to the manifest with a default.
"""

import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import msgspec

from monitor.broker.settings import Kafka
from monitor.history import backup as history
from monitor.maintenance.state import StoredState
from monitor.pipeline.packets import Origin, Packet, decode
from monitor.pipeline.snapshots import Snapshot

STATE, HISTORY, MANIFEST = "state.zip", "history", "manifest.json"
VERSION = 1


class BackupError(Exception):
    """A backup cannot be written, read or restored as asked. The message is fit to show to the user."""


class Manifest(msgspec.Struct, kw_only=True):
    version: int
    taken: datetime
    group: str
    shards: int
    offsets: list[tuple[Origin, int]] = []  # the input before these is in every shard's snapshot or log
    history_files: int | None = None  # None if the history was left out


def back_up(kafka: Kafka, history_path: Path | None, folder: Path) -> Manifest:
    """Write a new folder, whole or not at all. Workers and the console may be running."""
    if folder.exists():
        raise BackupError(f"{folder} exists already: name a new folder")
    state = StoredState(kafka)
    manifest = Manifest(version=VERSION, taken=datetime.now(UTC), group=kafka.group, shards=state.shards)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as draft:
        # The history comes first, so that it holds no event that the state lacks.
        if history_path:
            manifest.history_files = history.copy(history_path, Path(draft, HISTORY))
        with ZipFile(Path(draft, STATE), "w") as archive:
            reached = [_copy_shard(state, shard, archive) for shard in range(state.shards)]
            origins = sorted(set().union(*reached))
            manifest.offsets = [(origin, min(shard.get(origin, 0) for shard in reached)) for origin in origins]
            archive.writestr(MANIFEST, msgspec.json.encode(manifest))
        os.sync()
        Path(draft).rename(folder)
    return manifest


def _copy_shard(state: StoredState, shard: int, archive: ZipFile) -> dict[Origin, int]:
    """Returns the offsets of the input that the copy reaches."""
    judge = state.judge(shard)
    archive.writestr(f"{shard}/snapshot", b"".join(Snapshot.of(judge, state.log_id).chunks(shard, "backup").values()))
    reached = dict(judge.watermarks)
    for message in state.log(shard, judge.offset):
        archive.writestr(f"{shard}/log/{message.offset()}", message.value() or b"")
        if isinstance(packet := decode(message.value()), Packet):
            reached |= {span.origin: max(span.end, reached.get(span.origin, 0)) for span in packet.spans}
    return reached
