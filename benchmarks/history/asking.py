"""The queries behind the pages, each timed the first time and again."""

import time
from datetime import timedelta
from pathlib import Path

import polars as pl

from benchmarks.history.memory import peak_megabytes
from monitor.history import History, Period, export


def ask(folder: Path) -> None:
    """Run it in a process of its own, for its memory's sake."""
    history = History(folder)
    _time("plant overview", history.tracks)
    incident = next(one for one in history.incidents(open=True) if one.characteristic == "check-1")
    track = incident.track
    last = history.events(track, limit=1).row(0, named=True)
    recent = Period(since=last["time"] - timedelta(minutes=5))
    queries = {
        "incidents and statistics": history.statistics,
        "statistics of five minutes": lambda: history.statistics(None, recent),
        "a track, all of it": lambda: history.series(track),
        "a track, five minutes": lambda: history.series(track, recent),
        "its capability and histogram": lambda: (history.capability(track), history.histogram(track)),
        "its decisions": lambda: history.decisions(track),
        "an incident's story and parts": lambda: (history.story(incident.id), history.hold(incident, limit=100)),
        "its hold list as CSV": lambda: b"".join(export.hold_csv(history, [incident])),
        "a serial number": lambda: history.part(last["part"]),
    }
    for name, query in queries.items():
        _time(name, query)
    print(f"peak memory: {peak_megabytes():,.0f} MB")
    events = history.collect(lambda rows: rows.select(pl.len())).item()
    size = sum(path.stat().st_size for path in folder.rglob("*.parquet"))
    print(f"{events:,} events on {len(history.tracks()):,} tracks, {size / events:.0f} bytes each on disk")
    print(f"the hold list has {history.hold(incident).rows:,} rows")


def _time(name, query) -> None:
    times = []
    for _ in range(2):
        began, cpu = time.perf_counter(), time.process_time()
        query()
        times.append(f"{time.perf_counter() - began:6.2f} s ({time.process_time() - cpu:5.2f} s of CPU)")
    print(f"{name:<32}{times[0]}, again {times[1]}", flush=True)
