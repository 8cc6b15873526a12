"""Did the workers conclude exactly what an offline replay of the input does?

It shares the core with the workers. Of their pipeline it uses the decoding of stored records, and the order in which a
log is judged, which it checks. Repeats are told by the events' own numbers, not by offsets or watermarks.
"""

import json
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np

from monitor.core.events import Events
from monitor.core.plant import Plant
from monitor.pipeline import recording
from monitor.pipeline.snapshots import ChunkKey, Snapshot
from tests.faults.workload import KEYED, MACHINES, START, number_of
from tests.pipeline.parts import as_judged


@dataclass
class Findings:
    events: int = 0
    repeated_events: int = 0  # that route sent again
    decisions: int = 0
    repeated_decisions: int = 0
    wrong: dict[str, int] = field(default_factory=dict)

    def count(self, what, how_many):
        if how_many:
            self.wrong[what] = self.wrong.get(what, 0) + int(how_many)


def check(cluster, config, workload, tap, exported):
    """`exported` has (machine, verdict) for each verdict in the workers' last metrics."""
    findings, written = Findings(), workload.events
    check_logs(findings, written, tap.logs)
    judged = as_applied(findings, written, tap.records)
    # A machine that keeps to one partition must be judged in the input's order. For the others the log decides.
    keyed = np.flatnonzero(written["counts"] & (written["machine"] < KEYED))
    order = np.concatenate([keyed, judged.order[written["machine"][judged.order] >= KEYED]])
    plant, decisions = replay(config.profiles, written, order, judged)
    expected = {status.machine: status for status in plant.status()}
    check_decisions(findings, decisions, tap.decisions)
    snapshots = map(Snapshot.read, newest_snapshots(cluster.read(config.kafka.snapshots)).values())
    check_state(findings, expected, [status for each in snapshots for status in each.judge().plant.status()])
    verdicts = sorted((machine, status.verdict) for machine, status in expected.items())
    findings.count("metrics that differ", sorted(exported) != verdicts)
    check_invalid(findings, workload, [json.loads(each.value()) for each in cluster.read(config.kafka.invalid)])
    check_history(findings, judged.by_shard, cluster.read(config.kafka.history))
    return findings


def check_logs(findings, written, logs):
    """The logs must be a complete merge of the input."""
    homes = np.array([zlib.crc32(name.encode()) % len(logs) for name in MACHINES])
    merged = []
    for shard, log in enumerate(map(np.concatenate, logs)):
        truth = written[log["number"]]
        findings.count(
            "events altered", ((truth["machine"] != log["machine"]) | (truth["failed"] != log["failed"])).sum()
        )
        findings.count("events in the wrong shard", (homes[log["machine"]] != shard).sum())
        numbers = log["number"][np.sort(np.unique(log["number"], return_index=True)[1])]
        streams = written["stream"][numbers]
        for stream in np.unique(streams):
            findings.count("events out of order", (np.diff(numbers[streams == stream]) < 0).sum())
        findings.repeated_events += len(log) - len(numbers)
        merged.append(numbers)
    numbers = np.concatenate(merged)
    present = np.bincount(numbers, minlength=len(written)) > 0
    findings.events = int(written["counts"].sum())
    findings.count("events missing from the log", (written["counts"] & ~present).sum())
    findings.count("aborted or deleted events in the log", (~written["counts"] & present).sum())


class Applied(NamedTuple):
    by_shard: list[np.ndarray]  # the events' numbers
    order: np.ndarray  # the same, joined
    received: np.ndarray  # by number
    backfill: np.ndarray  # by number


def as_applied(findings, written, logs):
    """What one undisturbed reading of the logs hands to the core. It must be each event once, in order."""
    shards = [as_judged(log) for log in logs]
    by_shard = [number_of(events.time) for events, _ in shards]
    order = np.concatenate(by_shard)
    applied = Applied(by_shard, order, np.zeros(len(written), np.int64), np.zeros(len(written), bool))
    applied.received[order] = np.concatenate([events.received for events, _ in shards])
    applied.backfill[order] = np.concatenate([backfill for _, backfill in shards])
    findings.count("events not applied once", (np.bincount(order, minlength=len(written)) != written["counts"]).sum())
    group = written["machine"][order].astype(np.int64) << 16 | written["stream"][order]
    by_group = group.argsort(kind="stable")
    findings.count(
        "events applied out of order", ((np.diff(order[by_group]) < 0) & (np.diff(group[by_group]) == 0)).sum()
    )
    return applied


def replay(profiles, written, order, applied):
    plant, decisions = Plant(profiles), []
    for numbers in np.array_split(order, 1 + len(order) // 500_000):
        columns = {"subject": written["machine"][numbers], "received": applied.received[numbers]}
        events = Events.of(MACHINES, written["failed"][numbers], time=START.astype(np.int64) + numbers, **columns)
        decisions += plant.apply(events, backfill=applied.backfill[numbers]).decisions
    return plant, decisions


def check_decisions(findings, expected, delivered):
    wanted = {decision.id: msgspec.json.encode(decision) for decision in expected}
    ids = [json.loads(each)["id"] for each in delivered]
    findings.decisions, findings.repeated_decisions = len(wanted), len(ids) - len(set(ids))
    findings.count("decisions missing", len(wanted.keys() - ids))
    findings.count("decisions that differ", sum(wanted.get(i) != each for i, each in zip(ids, delivered, strict=True)))


def check_history(findings, by_shard, messages):
    """Each event must have a row, and a row that comes again must be of the same event."""
    recorded = [np.zeros(len(numbers), bool) for numbers in by_shard]
    for rows in (recording.decode(message.value()) for message in messages):
        shard, at = rows.start.shard, rows.start.number + rows.columns["at"]
        if len(at) and at.max() >= len(recorded[shard]):
            findings.count("history rows past the end", 1)
            continue
        findings.count("history rows misnamed", (by_shard[shard][at] != number_of(rows.columns["time"])).sum())
        recorded[shard][at] = True
    findings.count("history rows missing", sum((~each).sum() for each in recorded))


def newest_snapshots(changelog):
    """The chunks of each shard's newest whole snapshot, by its first key."""
    table = {ChunkKey.decode(message.key()): message.value() for message in changelog}
    newest = {}
    for key in sorted(key for key, value in table.items() if value and key.chunk == 0):
        chunks = [table.get(key._replace(chunk=n)) for n in range(key.chunks)]
        if all(chunks):
            newest[key.shard] = key, chunks
    return dict(newest.values())


def check_state(findings, expected, statuses):
    findings.count("tracks missing or split", sorted(status.machine for status in statuses) != sorted(expected))
    for status in statuses:
        surplus = status.events - expected[status.machine].events
        findings.count("events doubled" if surplus > 0 else "events lost", abs(surplus))
        findings.count("tracks that differ", status != expected[status.machine])


def check_invalid(findings, workload, records):
    lost = {(each["topic"], each["offset"], each.get("count", 1)) for each in records if each["reason"] == "lost"}
    findings.count("losses misreported", len(lost ^ workload.lost))
    refused = {each.get("value") for each in records if each["reason"] != "lost"}
    findings.count("invalid messages misreported", len(refused ^ set(workload.junk)))
