"""The short form of the fault suite: each kind of fault once. `make faults` runs the long one."""

from tests.faults import catalogue as faults
from tests.faults.rig import BROKER, Rig

RATE = 5000


def survive(cluster, folder, schedule, **options):
    with Rig(cluster, folder, seed=1, rate=RATE, **options) as rig:
        for fault in schedule:
            rig.run(fault)
        return rig.finish()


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


def test_brokers_and_sends_fail(private_broker, tmp_path):
    assert not survive(private_broker(), tmp_path, [*faults.SENDS, *faults.BROKER]).wrong


def test_input_is_troublesome(private_broker, tmp_path):
    assert not survive(private_broker(settings=BROKER), tmp_path, faults.INPUT).wrong


def test_a_leader_of_three_is_killed(private_broker, tmp_path):
    assert not survive(private_broker(nodes=3), tmp_path, faults.LEADERS[:1]).wrong
