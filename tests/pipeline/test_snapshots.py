import pytest

from monitor.core import stored
from monitor.pipeline import snapshots
from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import PipelineError
from monitor.pipeline.snapshots import ChunkKey, Snapshot, SnapshotIndex, restore
from tests.pipeline import sample
from tests.pipeline.parts import configured, feed, packets, part, route


@pytest.fixture
def taken(monkeypatch):
    """A judge, and its snapshots at offsets 2, 3 and 4."""
    monkeypatch.setattr(snapshots, "CHUNK_BYTES", 300)
    judge, chunks = configured(), []
    for offset in range(3):
        feed(judge, packets(route([part(f"m{offset}")], offset)))
        chunks.append(Snapshot.of(judge, "log").chunks(0, "writer"))
    return judge, *chunks


def test_the_newest_whole_snapshot_is_restored(taken):
    judge, _, older, newest = taken
    restored, index = restore(older | newest, "log", 3, 9)
    assert len(newest) > 1 and (restored.offset, restored.watermarks) == (4, judge.watermarks)
    assert stored.dump(restored.plant) == stored.dump(judge.plant) and index.floor == 3


@pytest.mark.parametrize("harm", [lambda chunks: chunks.popitem(), lambda chunks: chunks.update({max(chunks): b"x"})])
def test_a_broken_snapshot_gives_way_to_the_one_before(taken, harm):
    _, _, older, newest = taken
    harm(newest)
    restored, index = restore(older | newest, "log", 3, 9)
    assert (restored.offset, index.newest) == (3, 3)
    with pytest.raises(PipelineError, match="no usable snapshot"):
        restore(newest, "log", 3, 9)
    assert restore(newest, "log", 0, 9)[0].offset == 0


@pytest.mark.parametrize(("log", "end"), [("another", 9), ("log", 3)])
def test_a_snapshot_of_another_log_is_refused(taken, log, end):
    with pytest.raises(PipelineError, match="deleted or has lost its end"):
        restore(taken[-1], log, 0, end)


def test_a_later_format_is_refused_and_not_passed_over(taken):
    newest = taken[-1]
    newest[min(newest)] = b"\x63" + newest[min(newest)][1:]
    with pytest.raises(PipelineError, match="upgrade"):
        restore(taken[-2] | newest, "log", 0, 9)


def test_two_are_kept_and_so_is_what_another_writer_may_yet_finish(taken):
    _, first, second, third = taken
    ahead, behind = ChunkKey(0, 50, "frozen", 0, 2), ChunkKey(0, 1, "killed", 0, 2)
    index = SnapshotIndex([ahead, behind])
    assert (index.add(first), index.floor) == ([], 0)
    assert (index.add(second), index.floor) == ([behind], 2)
    assert (index.add(third), index.floor) == (sorted(first), 3)


def test_what_the_first_release_stored_is_still_read():
    stored = sample.load(1)
    judge, _ = restore({ChunkKey.decode(key): value for key, value in stored.chunks}, "log", 2, 6)
    assert {status.machine: status.events for status in judge.plant.status()} == {"m1": 70, "m2": 1}
    outcome = feed(judge, stored.log[judge.offset :])
    assert (outcome.applied, outcome.repeats, outcome.gaps) == (31, 1, [])
    assert [(each.machine, each.kind) for each in outcome.decisions][-2:] == [("m1", "retired"), ("m2", "retired")]
    from_the_start = feed(Judge(), stored.log)
    assert from_the_start.applied == 102 and from_the_start.decisions[-1] == outcome.decisions[-1]


def test_format_2_is_still_read():
    stored = sample.load(2)
    judge, _ = restore({ChunkKey.decode(key): value for key, value in stored.chunks}, "log", 2, 3)
    outcome = feed(judge, stored.log[judge.offset :])
    assert (outcome.applied, outcome.repeats, outcome.gaps) == (31, 1, [])
    assert {status.machine: status.events for status in judge.plant.status()} == {"m1": 100, "m2": 2}
    assert feed(Judge(), stored.log).decisions == outcome.decisions != []
