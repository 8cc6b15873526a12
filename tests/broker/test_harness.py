"""The checks that keep the tests and the benchmark honest can themselves fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.throughput.contenders.job import step
from benchmarks.throughput.drain import Sample, window
from benchmarks.throughput.peers import check
from benchmarks.throughput.workloads import Workload
from tests.support.needs import free_port, need_program


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_program_skips_a_test_but_fails_it_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BaseException, match="java is not installed") as raised:
        need_program("java", "Debian: default-jre-headless")
    assert raised.type is outcome


def test_a_peer_that_skips_work_is_caught():
    workload = Workload(2000, machines=3)

    def states(rows, failed):
        found = {}
        for machine, result in workload.frame().select("machine", "result").head(rows).iter_rows():
            found[machine] = step(found.get(machine, 0), failed if result == "fail" else result)
        return found

    check(states(1500, "fail"), workload, claimed=1500)
    with pytest.raises(RuntimeError, match="1,500 of 2,000 events were stored"):
        check(states(1500, "fail"), workload, claimed=2000)
    with pytest.raises(RuntimeError, match=r"[123] machines are wrong"):
        check(states(2000, "unread"), workload, claimed=2000)


def test_the_timed_stretch_leaves_out_start_up_and_idling():
    progress = [Sample(clock, 0, done, done) for clock, done in enumerate([0] * 9 + [10, 30, 70, 100, 100])]
    assert window(progress, total=100, longest=60) == (progress[10], progress[12])
    assert window(progress[:12], total=100, longest=60) is None


def test_no_port_is_given_out_twice_even_to_another_run():
    ours = [free_port() for _ in range(300)]
    code = "from tests.support.needs import free_port; print(*(free_port() for _ in range(300)))"
    theirs = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).split()
    assert len({*ours, *map(int, theirs)}) == 600
