"""Each row is stored once, whatever is repeated, cut, merged, expired, or interrupted."""

import errno
import os
import random
import shutil
import threading
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from msgspec.structs import replace

from monitor.core.events import Events
from monitor.core.kinds import Kind
from monitor.history import History, HistoryError, backup, folder, upkeep
from monitor.history.store import Store
from monitor.pipeline import recording
from tests.history.site import PRESS, Site, action, at, bores, events, results

KEEP = timedelta(days=30)
ESTIMATES = ["estimate", "estimate_low", "estimate_high"]  # which events have one depends on the batches


def mixed():
    """Two machines in turn, with a fault, a repeated id, a retest, a refused event, an action and a retirement."""
    press = events(results(300, 60), id=[str(n) for n in range(360)])
    ids, parts = press.extras["id"].to_pylist(), press.extras["part"].to_pylist()
    ids[20], parts[50] = "19", "SN-50"
    press.extras.update(id=pa.array(ids), part=pa.array(parts))
    both = Events.join([press, bores(np.random.default_rng(2).normal(10, 0.1, 360), **{"factor:tool": "T1"})])
    refused = events(1, 361, "oven", kind=Kind.DEFECTS, amount=0.5, part=None)
    in_turn = both.take(np.arange(720).reshape(2, -1).T.ravel())
    return Events.join([in_turn, refused, action(Kind.RETIRE, 362), events(results(40), 363)])


def everything(history):
    return history.events(retests=True).drop(ESTIMATES), history.decisions(limit=None), history.gaps()


def same(first, second):
    return first[0].equals(second[0]) and first[1:] == second[1:]


def tidy(site):
    while upkeep.expire_some(site.store, site.history, KEEP) or upkeep.merge_some(site.store, KEEP):
        pass


def file_names(site):
    return sorted(path.name for path in (site.path / "events/000").iterdir())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_replays_that_are_cut_differently_and_crashes_store_each_row_once(site, tmp_path, seed):
    pick, batch = random.Random(seed), mixed()
    expected = everything(Site(tmp_path / "once").feed(batch).history)
    topic = []
    for end in [*sorted(pick.sample(range(len(batch)), 3)), len(batch)]:  # workers that each get further
        site.start_group("log-1")
        cuts = [0, *sorted(pick.sample(range(1, end), min(4, end - 1))), end]
        topic += [site.judge(batch.take(slice(*cut))) for cut in pairwise(cuts)]
    position = stored = 0
    while stored < len(topic):
        if position < len(topic):
            site.take(*topic[position])
            position += 1
        if (fate := pick.random()) < 0.5:
            site.store.flush()
            stored = position
            tidy(site)
        elif fate < 0.7:
            site.crash()
            position = pick.randint(0, stored)
    assert same(everything(site.history), expected)


def test_a_batch_is_cut_to_fit_kafka_and_loses_nothing(site, tmp_path, monkeypatch):
    expected = everything(Site(tmp_path / "whole").feed(mixed()).history)
    monkeypatch.setattr(recording, "SPLIT_BYTES", 3000)
    records, decisions = site.judge(mixed())
    assert len(records) > 10 and max(map(len, records)) <= 3000
    site.take(records, decisions)
    site.store.flush()
    assert same(everything(site.history), expected)


def test_a_batch_of_nothing_but_repeats_is_no_gap(site):
    site.feed(events([0], id="a"), events([0], 2, id="a"), events([0], 3, id="b"))
    assert (site.history.events()["number"].to_list(), site.history.gaps()) == ([0, 2], [])


def test_missing_events_are_reported_for_good(site):
    site.feed(events(results(10)))
    site.judge(events(results(25), 11))
    site.feed(*(events([0], n) for n in range(36, 50)))
    site.time += 2 * KEEP
    tidy(site)
    site.crash()
    (gap,) = site.history.gaps()
    assert (gap.log, gap.shard, gap.first, gap.count, gap.after, gap.before) == ("log-1", 0, 10, 25, at(10), at(36))


def test_a_deleted_file_is_reported_also_after_merging(site):
    site.feed(*(events([0], n) for n in range(1, 20)))
    (site.path / "events/000" / file_names(site)[4]).unlink()
    tidy(site)
    assert len(file_names(site)) == 2
    assert ["numbered 5 to 5 are missing" in gap.detail for gap in site.history.gaps()] == [True]


def test_a_crash_in_the_middle_of_a_merge_changes_no_answer(site, monkeypatch):
    site.feed(*(mixed().take(slice(n, n + 80)) for n in range(0, 800, 80)))
    expected = everything(site.history)
    with monkeypatch.context() as patch:
        patch.setattr(folder.Folder, "delete_replaced", lambda self: None)
        tidy(site)
    (site.path / "events/000/.000000000011-000000000011.parquet.tmp").write_bytes(b"PAR1")
    assert len(file_names(site)) == 12
    assert same(everything(History(site.path)), expected)
    site.crash()
    assert file_names(site) == ["000000000001-000000000010.parquet"]
    assert same(everything(site.history), expected)


def test_files_stay_few_and_rows_are_seldom_rewritten():
    def file(first, last, rows):
        metadata = folder.Metadata(1, folder.Progress(), at(0), at(0), size=400 * rows)
        return folder.File(folder.Name(first, last), Path(), rows, {}, metadata)

    files, rewritten, most = [], 0, 0
    for second in range(1, 3000):
        files.append(file(second, second, 500))
        if parts := upkeep._to_merge(files, lambda _: None, upkeep.FILE_BYTES):
            merged = file(parts[0].name.first, parts[-1].name.last, sum(part.rows for part in parts))
            files = sorted([*(one for one in files if one not in parts), merged], key=lambda one: one.name)
            rewritten += merged.rows
        most = max(most, len(files))
    assert most < 25 and rewritten < 10 * 3000 * 500
    assert max(one.metadata.size for one in files) <= upkeep.FILE_BYTES


@pytest.mark.slow
def test_queries_and_backups_are_whole_while_files_are_merged(site, tmp_path):
    def write():
        for n in range(40):
            site.feed(events(results(10), 10 * n + 1))
            tidy(site)

    writer, copies = threading.Thread(target=write), 0
    writer.start()
    while writer.is_alive():
        copies += 1
        backup.copy(site.path, tmp_path / f"copy-{copies}")
        for history in (site.history, History(tmp_path / f"copy-{copies}")):
            numbers = history.events(PRESS, columns=["number"])["number"].to_list()
            assert numbers == list(range(len(numbers))) and not history.gaps()
    assert len(site.history.events()) == 400
    with pytest.raises(HistoryError, match="holds a history already"):
        backup.copy(site.path, site.path)


def test_old_events_go_but_decisions_actions_and_suspect_parts_stay(site):
    fault = events(results(0, 60), 501)
    retest = events([0], 561, part="SN-558")
    site.feed(
        events(results(500)), bores([10.0] * 50), fault, retest, action(Kind.RESET, 562), events(results(99), 563)
    )
    (incident,) = site.history.incidents()
    held, decisions = site.history.hold(incident).parts, site.history.decisions()
    site.time += KEEP - timedelta(hours=1)
    tidy(site.feed(events(results(5), 700)))
    assert len(site.history.events(PRESS)) == 664
    site.time += timedelta(hours=2)
    tidy(site)
    site.crash()
    assert site.history.events()["part"].to_list() == [*held["part"], *(f"SN-{n}" for n in range(700, 705))]
    assert site.history.hold(incident).parts.equals(held) and site.history.decisions() == decisions
    assert site.history.part("SN-558")["retest"].to_list() == [False, True]
    assert (len(site.history.actions("press")), site.history.gaps(), len(file_names(site))) == (1, [], 2)
    assert site.history.tracks()["machine"].to_list() == ["lathe", "press"]


def test_a_wrong_clock_on_a_machine_expires_nothing(site):
    tidy(site.feed(events(results(10), time=0, received=1)))
    assert len(site.history.events()) == 10


def test_a_failed_write_loses_nothing_and_leaves_nothing(site, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    site.feed(events(results(500))).take(*site.judge(events(results(0, 60), 501)))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "replace", full)
        site.store.flush()
    assert len(file_names(site)) == 1
    site.feed(events([0], 561))
    assert site.history.events()["events"].to_list() == list(range(1, 562))
    assert len(site.history.decisions()) == len(site.decisions) > 0


def test_the_last_of_the_disk_is_left_to_decisions_and_expiry(site, monkeypatch):
    site.feed(events(results(500)))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (10**11, 10**11 - 10**7, 10**7))
    with pytest.raises(OSError, match="No space"):
        site.feed(events(results(0, 60), 501))
    assert (len(site.history.events()), len(site.history.incidents())) == (500, 1)
    site.time += 2 * KEEP
    assert upkeep.expire_some(site.store, site.history, KEEP)


def test_a_second_writer_is_refused(site):
    with pytest.raises(HistoryError, match="another console"):
        Store(site.path)


@pytest.mark.parametrize("damage", [None, b"", b"PAR1 nonsense PAR1"])
def test_the_index_is_rebuilt_from_the_files(site, damage):
    site.feed(mixed().take(slice(400))).store.save_indexes()
    site.feed(mixed().take(slice(400, None)))
    index, expected = site.path / "index/000.parquet", site.history.tracks()
    index.unlink() if damage is None else index.write_bytes(damage)
    assert History(site.path).tracks().equals(expected)


def test_a_damaged_or_newer_file_is_named(site, monkeypatch):
    monkeypatch.setattr("monitor.history.store.FORMAT", 2)
    site.feed(events([0]))
    with pytest.raises(HistoryError, match=r"01.parquet has format 2.*upgrade"):
        site.history.events()
    (site.path / "events/000" / file_names(site)[0]).write_bytes(b"torn")
    with pytest.raises(HistoryError, match=r"01.parquet is damaged"):
        site.history.events()


def test_what_others_write_to_the_topics_is_passed_over(site):
    assert [recording.decode(data) for data in (None, b"", b"{}", b"LMH\x01\xc1")] == [None] * 4
    no_time = msgspec.json.encode(replace(site.judge(events(results(500, 60)))[1][0], time="noon"))
    site.store.decisions.add([b"", b"[]", b'{"id": 1}', b"\xff", no_time])
    assert not site.store.changed


def test_another_tool_reads_the_files(site):
    site.feed(events(results(300)), bores([10.0, 10.1]))
    table = pyarrow.dataset.dataset(site.path / "events").to_table(["machine", "part", "time", "outcome"])
    assert pl.from_arrow(table).row(-1) == ("lathe", "SN-2", at(2), 10.1)
