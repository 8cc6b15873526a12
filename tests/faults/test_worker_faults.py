"""The short form of the fault suite: each fault of workers once. `make faults` runs the long one."""

from tests.faults import catalogue as faults
from tests.faults.rig import survive


def test_no_fault_at_all(broker, tmp_path):
    findings = survive(broker, tmp_path, [])
    assert not findings.wrong
    assert findings.events and findings.decisions


def test_the_checker_fails_without_deduplication(broker, tmp_path):
    findings = survive(broker, tmp_path, [faults.kill_at("before-commit")], env={"FAULT_KEEP_REPEATS": "1"})
    assert findings.wrong["events doubled"] == findings.repeated_events > 0
    assert findings.wrong["tracks that differ"]


def test_kills_at_every_boundary(broker, tmp_path):
    findings = survive(broker, tmp_path, [*faults.KILLS, faults.RECOVERY[0]])
    assert not findings.wrong
    assert findings.repeated_events and findings.repeated_decisions


def test_workers_come_go_and_freeze(broker, tmp_path):
    grow = [faults.add_worker] * 2
    schedule = [*grow, faults.CLEANLY, faults.add_worker, faults.FREEZES[0], faults.FREEZES[2], faults.ROUGHLY]
    assert not survive(broker, tmp_path, schedule).wrong
