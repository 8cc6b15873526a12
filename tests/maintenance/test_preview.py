"""`monitor check --running`."""

from tests.support.worker import monitor
from tests.worker.site import part


def profiles(presses="press-*", bad=0.03, looms="looms"):
    rows = [("presses", presses, 0.03), ("moulds", "mould-*", bad), (looms, "loom-*", 0.03)]
    return "".join(f'[[profile]]\nname = "{a}"\nmachines = "{b}"\ngood = 0.01\nbad = {c}\n' for a, b, c in rows)


def test_it_shows_what_a_file_would_change_and_changes_nothing(site):
    worker = site.start(profiles(), shards=2, snapshot_every=3600)
    site.produce([(name, part(name)) for name in ("press-1", "mould-1", "loom-1")])
    site.produce([("press-2", part("press-2", "fail"))] * 20)
    worker.wait_events(23)
    told = worker.wait_until(lambda: site.read("decisions"))

    def check(**changes):
        done = monitor("check", "--running", "--config", site.config(profiles(**changes), shards=2))
        assert done.returncode == 0, done.stderr
        return done.stdout[done.stdout.index("It would") :].splitlines()

    assert check() == [f"It would change 0 of the 4 tracks of group {site.group}."]
    assert check(presses="pres-*", bad=0.05, looms="weaving")[1:] == [
        "No profile would match, so the events would be refused: 2",
        f"  press-2: profile presses; incident {told[0]['incident']} stays open",
        "  press-1: profile presses",
        "The evidence would start afresh: 1",
        "  mould-1: profile moulds",
        "The profile would have another name, and the evidence stay: 1",
        "  loom-1: profile looms to weaving",
    ]
    assert not site.snapshots() and worker.metric("monitor_gravity", machine="press-2") == 3
    done = monitor("check", "--running", "--config", site.config(profiles(), shards=2, topics=[site.topic, "typo"]))
    assert done.returncode == 1 and done.stderr.endswith(
        "input topics that do not exist, or that this login may not describe: typo\n"
    )
