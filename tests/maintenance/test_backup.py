"""The procedures of docs/operations.md, with real workers on real Kafka."""

import random
import threading
import zipfile
from datetime import UTC, datetime
from unittest.mock import Mock

import polars as pl
import pytest

from monitor.broker.settings import Kafka
from monitor.config import load
from monitor.history.follower import Follower
from monitor.maintenance import restore
from tests.support.needs import wait_for
from tests.support.worker import PROFILE, Worker, monitor
from tests.worker.site import Site, part, verdicts

PROFILES = f"""[[profile]]
name = "incoming"
machines = "goods-in"
good = 0.01
bad = 0.10
lots = {{ producer_risk = 0.05, consumer_risk = 0.10 }}

{PROFILE}"""
SETTINGS = {"shards": 2, "snapshot_every": 3600}


def events(hour, *stretches):
    """Each stretch is a machine, a number of parts and their rate of failure."""
    pick, found = random.Random(hour), []
    for machine, count, rate in stretches:
        for _ in range(count):
            time = f"2027-01-01T{hour:02}:00:00.{len(found):06}Z"
            lot = {"lot": "L-1"} if machine == "goods-in" else {}
            found.append((machine, part(machine, "fail" if pick.random() < rate else "pass", time=time, **lot)))
    return found


IN_SNAPSHOT = events(8, ("press-1", 500, 0.01), ("press-1", 200, 0.15), ("press-2", 300, 0.01), ("goods-in", 6, 0))
IN_LOG = events(9, ("press-2", 200, 0.2), ("goods-in", 6, 0))
LATER = events(10, ("press-1", 2500, 0.005), ("goods-in", 40, 0), ("press-2", 50, 1))


def succeeds(*arguments):
    done = monitor(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fails(complaint, *arguments):
    done = monitor(*arguments)
    assert (done.returncode, complaint in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr


def story(decisions):
    """What a consumer that drops repeats by id is told."""
    keys = ("machine", "kind", "verdict", "incident", "parts", "suspect", "lot", "outcome", "inspected")
    return {decision["id"]: [decision[key] for key in keys] for decision in decisions}


def stored_events(folder):
    files = folder.glob("history/events/*/*.parquet")
    return pl.concat(pl.read_parquet(file, columns=["machine", "time", "log", "run"]) for file in files)


def finish(site, told_before, **kafka):
    """Judge the rest, and compare all that was told with an unbroken run."""
    expected = story(site.replay([value for _, value in IN_SNAPSHOT + IN_LOG + LATER]))
    worker = site.start(PROFILES, **SETTINGS, **kafka)
    worker.wait_until(lambda: worker.metric("monitor_parts") == len(IN_SNAPSHOT + IN_LOG + LATER))
    assert verdicts(worker) == {"press-1": "good", "press-2": "broken", "goods-in": "good"}
    assert worker.stop() == 0
    told = site.read("decisions")
    assert story(told_before + told) == expected
    assert told and not any(decision["backfill"] for decision in told) and not site.read("invalid")
    stored = site.stored()
    assert len(stored) == len(stored.unique("time")) == len(IN_SNAPSHOT + IN_LOG + LATER)
    assert len(stored.unique(["machine", "log", "run"])) == 3


class LotSite(Site):
    def config(self, rest=PROFILES, **kafka):
        return super().config(f'{rest}[history]\npath = "{self.folder}/history"\n', **(SETTINGS | kafka))

    def stored(self):
        """The history's events, once it has all that Kafka holds."""
        follower = Follower(load(self.config()))
        thread = threading.Thread(target=follower.run)
        thread.start()
        try:
            wait_for(lambda: follower.health().caught_up, "the history")
        finally:
            follower.stop()
            thread.join()
        return stored_events(self.folder)


@pytest.fixture(scope="module")
def backed_up(broker, tmp_path_factory):
    """A backup of a running monitor with two open incidents and an open lot, partly in its log. Then a crash."""
    site = LotSite(broker, tmp_path_factory.mktemp("source"), Worker)
    for messages, stop in ((IN_SNAPSHOT, True), (IN_LOG, False)):
        with site.start(PROFILES) as worker:
            site.produce(messages)
            worker.wait_events(len(messages))
            if stop:
                assert worker.stop() == 0
                continue
            assert len(site.stored()) == len(IN_SNAPSHOT + IN_LOG)
            site.backup = site.folder / "backup"
            succeeds("backup", site.backup, "--config", site.config())
            fails("are running: stop them", "restore", site.backup, "--config", site.config())
    site.told = site.read("decisions")
    site.produce(LATER)
    assert any("/log/" in name for name in zipfile.ZipFile(site.backup / "state.zip").namelist())
    return site


def test_a_new_group_goes_on_from_a_backup_as_if_nothing_had_happened(backed_up, broker, tmp_path, start_worker):
    site = LotSite(broker, tmp_path, start_worker)
    site.topic = backed_up.topic
    succeeds("restore", backed_up.backup, "--config", site.config())
    fails("has a state already", "restore", backed_up.backup, "--config", site.config())
    finish(site, backed_up.told)


def test_on_another_cluster_mirrored_events_do_not_count_twice(backed_up, private_broker, tmp_path, start_worker):
    other = private_broker()
    site = LotSite(other, tmp_path, start_worker)
    site.group, site.topic = backed_up.group, other.create_topic(backed_up.topic, 3)
    moved = datetime.now(UTC).replace(microsecond=0)
    stamp = int(moved.timestamp() * 1000)
    site.produce([{"key": key, "value": value, "timestamp": stamp - 1} for key, value in IN_SNAPSHOT + IN_LOG])
    site.produce([{"key": key, "value": value, "timestamp": stamp} for key, value in LATER])
    fails("set `since`", "restore", backed_up.backup, "--config", site.config())
    assert f"{site.group}.packets" not in other.admin.list_topics().topics
    succeeds("restore", backed_up.backup, "--config", site.config(since=moved.isoformat()))
    finish(site, backed_up.told, since=moved.isoformat())


def test_the_history_is_not_overwritten_and_can_be_restored_alone(backed_up, broker, tmp_path, start_worker):
    site = LotSite(broker, tmp_path, start_worker)
    site.topic = backed_up.topic
    succeeds("restore", backed_up.backup, "--config", site.config(), "--only", "history")
    assert len(stored_events(tmp_path)) == len(IN_SNAPSHOT + IN_LOG)
    fails("holds a history already", "restore", backed_up.backup, "--config", site.config())
    assert f"{site.group}.packets" not in broker.admin.list_topics().topics


def test_no_worker_runs_on_a_restore_that_was_cut_short(backed_up, broker, tmp_path, start_worker, monkeypatch):
    site = LotSite(broker, tmp_path, start_worker)
    kafka = Kafka(bootstrap=broker.bootstrap, group=site.group, topics=(site.topic,), shards=2)
    monkeypatch.setattr(restore, "commit_offsets", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        restore.restore_state(kafka, backed_up.backup, restore.read_manifest(backed_up.backup), False)
    worker = start_worker(site.config())
    assert worker.process.wait(120) == 1 and "no usable snapshot" in worker.log


def test_a_mistake_is_named_and_writes_nothing(backed_up, broker, tmp_path, start_worker):
    site, damaged = LotSite(broker, tmp_path, start_worker), tmp_path / "damaged"
    damaged.mkdir()
    data = bytearray((backed_up.backup / "state.zip").read_bytes())
    data[100] ^= 1
    (damaged / "state.zip").write_bytes(data)
    fails("is damaged", "restore", damaged, "--config", site.config())
    fails("set shards = 2", "restore", backed_up.backup, "--config", site.config(shards=8))
    fails("exists already", "backup", backed_up.backup, "--config", backed_up.config())
    fails("no monitor of group", "backup", tmp_path / "new", "--config", site.config())
    assert not (tmp_path / "new").exists() and f"{site.group}.packets" not in broker.admin.list_topics().topics
