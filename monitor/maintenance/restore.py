"""Puts the state of a backup into a group that has none, on any cluster."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from monitor.broker import clients
from monitor.broker.errors import explain
from monitor.broker.groups import Committed, commit_offsets
from monitor.broker.sender import Sender
from monitor.broker.settings import Kafka
from monitor.maintenance.backup import MANIFEST, STATE, VERSION, BackupError, Manifest
from monitor.pipeline.snapshots import Snapshot
from monitor.worker.starts import commit_metadata
from monitor.worker.topics import MAX_RECORD_BYTES, Topics

# The restored log starts here, behind a record that is deleted at once. Workers refuse a log that does not start at 0
# and has no snapshot, so none can run on a restore that was cut short.
FIRST_OFFSET = 1


def read_manifest(folder: Path) -> Manifest:
    """Also checks every entry of the archive against its checksum."""
    try:
        with ZipFile(folder / STATE) as archive:
            if damaged := archive.testzip():
                raise BadZipFile(f"its entry {damaged} is damaged")
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    except (OSError, KeyError, BadZipFile, msgspec.DecodeError) as error:
        raise BackupError(f"{folder} holds no usable {STATE} of `monitor backup`: {error}") from None
    if manifest.version != VERSION:
        raise BackupError(f"the backup has format {manifest.version}, and this release reads {VERSION}: upgrade")
    return manifest


def check_target(kafka: Kafka, manifest: Manifest) -> None:
    """Raises if a restore would overwrite something, or judge events twice. It writes nothing."""
    if manifest.shards != kafka.shards:
        raise BackupError(f"the backup has {manifest.shards} shards: set shards = {manifest.shards} in [kafka]")
    if clients.group_members(kafka):
        raise BackupError(f"workers of group {kafka.group} are running: stop them, or restore into a new group")
    with clients.connect(kafka) as admin:
        for topic in kafka.packets, kafka.snapshots:
            if any(end.offset for end in clients.end_offsets(kafka, admin, topic)):
                raise BackupError(
                    f"group {kafka.group} has a state already: restore into a new group, "
                    f"or delete the topics {kafka.packets} and {kafka.snapshots} first"
                )
        if not kafka.since and (unknown := _unknown_input(kafka, admin, manifest)):
            raise BackupError(
                f"topic {unknown} is not the one that the backup had read, and it holds messages. Copies of events "
                "that were judged would count twice: set `since` in [kafka] to the time at which the new events begin"
            )


def restore_state(kafka: Kafka, folder: Path, manifest: Manifest, with_history: bool) -> None:
    """Write the log, then the group's offsets, and last the snapshots, which make the whole usable.

    Beside the backup's own history, rows go on under their old names, so those that it has are not stored again.
    Any other history may be ahead of the backup. There, new events under old names would be dropped as repeats.
    """
    topics = Topics(kafka)
    with topics.admin as admin, ZipFile(folder / STATE) as archive:
        topics.prepare()
        log_id = clients.topic_id(kafka, admin, kafka.packets)
        _skip_first_offset(kafka, admin)
        with Sender(kafka, kafka.packets, create=False, largest=MAX_RECORD_BYTES) as log:
            for shard, record in _log_records(archive):
                log.write(record, partition=shard)
        commit_offsets(kafka, _offsets(kafka, admin, manifest))
        with Sender(kafka, kafka.snapshots, create=False) as table:
            for shard in range(manifest.shards):
                if not (snapshot := Snapshot.read([archive.read(f"{shard}/snapshot")])):
                    raise BackupError(f"the snapshot of shard {shard} in {folder} is damaged")
                history_log = (snapshot.history_log or snapshot.log) if with_history else ""
                snapshot = msgspec.structs.replace(snapshot, log=log_id, offset=FIRST_OFFSET, history_log=history_log)
                for key, chunk in snapshot.chunks(shard, "restore").items():
                    table.write(chunk, key=key.encode(), partition=shard)


def _inputs(kafka: Kafka, admin: AdminClient) -> dict[str, str]:
    """The topics that route reads here, each with its id."""
    existing = clients.metadata(kafka, admin).topics
    topics = [*kafka.inputs_among(existing), *{kafka.actions}.intersection(existing)]
    return {topic: clients.topic_id(kafka, admin, topic) for topic in topics}


def _unknown_input(kafka: Kafka, admin: AdminClient, manifest: Manifest) -> str | None:
    """An input topic with messages, for which the backup's offsets mean nothing."""
    read = {origin.topic_id for origin, _ in manifest.offsets}
    for topic, topic_id in _inputs(kafka, admin).items():
        if topic_id not in read and any(end.offset for end in clients.end_offsets(kafka, admin, topic)):
            return topic
    return None


def _offsets(kafka: Kafka, admin: AdminClient, manifest: Manifest) -> list[Committed]:
    """Where to go on in those topics that the backup had read. Of a partition's epochs, the last one counts."""
    inputs = _inputs(kafka, admin)
    latest = {
        origin.place: Committed(origin.topic, origin.partition, offset, commit_metadata(origin))
        for origin, offset in sorted(manifest.offsets)
        if inputs.get(origin.topic) == origin.topic_id
    }
    return list(latest.values())


def _skip_first_offset(kafka: Kafka, admin: AdminClient) -> None:
    with Sender(kafka, kafka.packets, create=False) as log:
        for shard in range(kafka.shards):
            log.write(b"", partition=shard)
    cuts = [TopicPartition(kafka.packets, shard, FIRST_OFFSET) for shard in range(kafka.shards)]
    try:
        for future in admin.delete_records(cuts, request_timeout=clients.PATIENCE).values():
            future.result()
    except KafkaException as error:
        raise explain(kafka, error.args[0], "Delete", kafka.packets) from None


def _log_records(archive: ZipFile) -> Iterator[tuple[int, bytes]]:
    """Each with its shard, in the order of the log."""
    for name in archive.namelist():
        shard, is_log, _ = name.partition("/log/")
        if is_log:
            yield int(shard), archive.read(name)
