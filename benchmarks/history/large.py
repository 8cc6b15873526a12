"""A large history, quickly: one full file of each shard goes the real way, and the others are it, moved on in time."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from benchmarks.history import plant
from monitor.history import upkeep
from monitor.history.columns import EVENTS
from monitor.history.folder import Name, scan, union
from monitor.history.store import Store
from monitor.pipeline import recording

SECONDS = 200  # of the plant, in one file: 250,000 events, about as many as merging leaves in one


def build(folder: Path, events: int) -> None:
    store, rows = Store(folder, durable=False), SECONDS * plant.TRACKS // plant.SHARDS
    for shard in range(plant.SHARDS):
        records, decisions = plant.judged(shard, list(plant.batches(shard, rows)))
        writer = store.shard(shard)
        for record in records:
            writer.add(recording.decode(record))
        store.decisions.add(decisions)
        store.flush()
        (file,) = writer.folder.files()
        assert file.metadata.size <= upkeep.FILE_BYTES
        first = scan([file], union([file], EVENTS)).collect()
        for step in range(1, -(-events // (rows * plant.SHARDS))):
            writer.folder.write(Name(step + 1, step + 1), _later(first, step), file.metadata)
        writer.shard.save_index()
    store.close()


def _later(rows: pl.DataFrame, step: int) -> pl.DataFrame:
    return rows.with_columns(
        pl.col("number", "position") + step * len(rows),
        pl.col("events", "parts") + step * SECONDS,
        pl.col("time", "received") + timedelta(seconds=step * SECONDS),
        part="SN" + (pl.col("part").hash(step) // 2**24).cast(pl.String),
        lot=pl.lit(f"L-{step}"),
    )
