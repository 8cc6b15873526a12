"""Real workers and a real follower, through kills, a disk that takes no more, and an absence."""

import json
import resource
import signal
from collections import Counter

import numpy as np
import pytest

from monitor.history import History
from tests.history.following import Following
from tests.support.kafka import fresh
from tests.support.needs import wait_for
from tests.support.worker import PROFILE, write_config

MACHINES, ROUND = 16, 4000


class Line:
    """Writes numbered parts. Every fourth machine fails half of them in every other round."""

    def __init__(self, broker):
        self.broker, self.topic = broker, broker.create_topic()
        self.sent, self.random = [], np.random.default_rng(1)

    def make(self):
        first = len(self.sent)
        for n in range(first, first + ROUND):
            rate = 0.5 if n % 4 == 0 and first // ROUND % 2 else 0.01
            self.sent.append((f"press-{n % MACHINES}", f"SN-{n}", float(self.random.random() < rate)))
        events = [{"machine": m, "part": p, "result": "fail" if bad else "pass"} for m, p, bad in self.sent[first:]]
        self.broker.produce(self.topic, [(event["machine"], json.dumps(event)) for event in events])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="the full disk is made with Linux's prlimit")
def test_each_event_and_decision_is_stored_once(broker, start_worker, tmp_path):
    line, group = Line(broker), fresh("group")
    keys = {"bootstrap": broker.bootstrap, "topics": [line.topic], "group": group, "session_timeout": 3, "shards": 2}
    path = write_config(tmp_path / "monitor.toml", f"[history]\n{PROFILE}", snapshot_every=3600, **keys)
    worker = start_worker(path).wait_healthy()

    def stored():
        return len(History(tmp_path / "history").events(columns=["number"]))

    with Following(path) as following:
        line.make()
        following.wait_until(lambda health: health["caught_up"] and stored() == ROUND, "the first round")
        line.make()
        worker.wait_events(ROUND + 1)
        worker.kill()  # it has no snapshot, so the next one sends every record and decision again
    worker = start_worker(path).wait_healthy()
    line.make()  # while no follower runs
    with Following(path) as following:
        following.wait_until(lambda health: health["caught_up"] and stored() == 3 * ROUND, "the backlog")
        resource.prlimit(following.process.pid, resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
        line.make()
        following.wait_until(lambda health: "cannot write" in (health["problem"] or ""), "a complaint about the disk")
        line.make()
        resource.prlimit(following.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        following.wait_until(lambda health: not health["problem"] and stored() == 5 * ROUND, "recovery")
        line.make()
        wait_for(lambda: stored() > 5 * ROUND, "a first file of this round", every=0)
    line.make()
    with Following(path) as following:
        following.wait_until(lambda health: health["caught_up"] and stored() >= 7 * ROUND, "the rest")
        assert worker.stop(signal.SIGTERM) == 0
        on_topic = [json.loads(message.value()) for message in broker.read(f"{group}.decisions")]
        history, by_id = History(tmp_path / "history"), {decision["id"]: decision for decision in on_topic}
        wait_for(lambda: len(history.decisions(limit=None)) >= len(by_id), "all decisions")

    assert len(on_topic) > len(by_id), "the kill should have made the worker repeat decisions"
    assert sorted(history.decisions(limit=None), key=lambda decision: decision["id"]) == [
        by_id[id] for id in sorted(by_id)
    ]
    rows = history.events(retests=True, columns=["machine", "part", "outcome"]).rows()
    assert Counter(rows) == Counter(line.sent) and history.gaps() == []
    assert len(history.incidents()) >= MACHINES // 4
    for incident in history.incidents():
        made = [part for machine, part, _ in line.sent if machine == incident.machine]
        assert history.hold(incident).parts["part"].to_list() == made[incident.since_part - 1 : incident.closed_event]
