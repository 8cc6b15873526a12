"""What format 1 stored must always open. Never remake the samples: a new format gets new ones beside them."""

import json
import shutil
from pathlib import Path

import pytest

from monitor.history import History
from monitor.history.columns import DECISIONS, EVENTS
from monitor.history.store import Store
from monitor.pipeline import recording
from tests.history.site import LATHE, PRESS, at

SAMPLE = Path(__file__).with_name("format-1")
MANUAL = (Path(__file__).parents[2] / "docs/history.md").read_text()


@pytest.fixture
def sample(tmp_path):
    """Parts 1 to 560 of a press, thinned by expiry, with an incident; 7 lost events; then 40 bores."""
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def test_the_files_of_format_1_open(sample):
    history = History(sample)
    (incident,) = history.incidents()
    assert (incident.track, incident.ended_by, incident.closed_by, incident.action) == (
        PRESS,
        "reset",
        "ann",
        "new die",
    )
    held = history.hold(incident)
    assert held.parts["part"].to_list() == [f"SN-{n}" for n in range(incident.since_part, 561)] and not held.missing
    assert history.part("SN-558")["retest"].to_list() == [False, True]
    assert [(gap.first, gap.count) for gap in history.gaps()] == [(562, 7)]
    row = history.events(LATHE, limit=1).row(0, named=True)
    assert (row["time"], row["outcome"], row["usl"], row["factor:tool"]) == (at(1039), 10.1, 10.5, "T1")
    assert history.tracks()["hypotheses"][0].to_list() == ["good", "drifting", "bad", "broken", "blind"]


def test_a_record_of_format_1_is_stored_after_them_and_old_decisions_are_not_stored_again(sample):
    store, history = Store(sample, durable=False), History(sample)
    decisions = history.decisions()
    store.shard(0).add(recording.decode((SAMPLE / "record.msgpack").read_bytes()))
    store.decisions.add([json.dumps(decision).encode() for decision in decisions])
    store.flush()
    store.close()
    rows = history.events(LATHE)
    assert (rows["events"].to_list(), rows["run"].n_unique()) == (list(range(1, 141)), 1)
    assert rows.select("part", "outcome", "baseline").row(-1) == ("SN-1139", 10.1, 10.0)
    assert (history.decisions(), len(history.gaps())) == (decisions, 1)


def test_the_manual_names_every_column():
    assert [name for name in EVENTS | DECISIONS if f"`{name}`" not in MANUAL] == []


def test_the_manuals_query_runs(sample, monkeypatch, capsys):
    monkeypatch.chdir(sample.parent)
    sample.rename("history")
    exec(MANUAL.split("```python")[1].split("```")[0], {})
    assert "shape: (2, " in capsys.readouterr().out
