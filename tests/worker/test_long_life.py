"""What a year of running brings: changed configurations, retired machines, floods of names, and growing topics."""

import json
import time

from confluent_kafka import TopicPartition

from monitor.broker import clients
from tests.support.worker import PROFILE
from tests.worker.site import by_machine, part, series, verdicts


def profiles(lathes_bad):
    presses = '[[profile]]\nname = "presses"\nmachines = "press-*"\ngood = 0.01\nbad = 0.03\n'
    return f'{presses}[[profile]]\nname = "lathes"\ngood = 0.01\nbad = {lathes_bad}\n'


def test_a_rolling_update_restarts_only_the_tracks_that_changed_and_only_once(site):
    presses, lathes = [f"press-{n}" for n in range(16)], [f"lathe-{n}" for n in range(16)]
    everyone = [(name, part(name)) for name in presses + lathes]

    def parts(*workers):
        return {machine: count for worker in workers for machine, count in series(worker, "parts").items()}

    site.produce(everyone * 3)
    old = site.start(profiles(0.03))
    old.wait_events(96)
    new = site.start(profiles(0.05))
    site.produce(everyone * 2)
    new.wait_until(lambda: parts(old, new) == dict.fromkeys(presses + lathes, 5))
    assert series(old, "parts") and new.stop() == 0  # the old worker now judges every shard, by the new profiles
    site.produce(everyone)
    old.wait_until(lambda: parts(old) == dict.fromkeys(presses + lathes, 6))
    decisions = site.read("decisions")
    assert sorted((each["machine"], each["kind"]) for each in decisions) == sorted((name, "reset") for name in lathes)
    assert all("changed" in each["reason"] and each["events"] == 3 for each in decisions)


def test_a_machine_is_retired_by_command_or_when_idle_and_leaves_the_metrics(site):
    site.produce([part("busy"), ("told", part("told")), part("idle")])
    site.produce([("told", json.dumps({"machine": "told", "action": "retire"}))])
    worker = site.start(
        PROFILE + 'machines = "idle"\nretire_after = "1s"\n' + PROFILE.replace("all", "rest"), snapshot_every=0.5
    )
    worker.wait_until(lambda: worker.metric("monitor_decisions_total", kind="retired") == 2)
    assert series(worker, "parts") == {"busy": 1}
    assert sorted(each["machine"] for each in site.read("decisions")) == ["idle", "told"]


def test_a_backlog_is_not_taken_for_silence(site):
    """A second worker holds some of the input, and is frozen. The first must not retire what is waiting there."""
    profile, options = PROFILE + 'retire_after = "3s"\n', {"snapshot_every": 0.2, "session_timeout": 60}
    awake, frozen = site.start(profile, **options), site.start(profile, **options)
    awake.wait_until(lambda: [each.metric("monitor_shards_owned") for each in (awake, frozen)] == [4, 4])
    everywhere = [{"value": part(f"m{n}"), "partition": partition} for n in range(40) for partition in range(4)]
    site.produce(everywhere)
    awake.wait_until(lambda: sum(each.metric("monitor_events_total") for each in (awake, frozen)) == 160)
    frozen.freeze()
    site.produce(everywhere)
    time.sleep(5)  # past `retire_after`, and ten more looks for idle tracks
    assert site.read("decisions") == []
    frozen.thaw()
    awake.wait_until(lambda: sum(each.metric("monitor_events_total") for each in (awake, frozen)) == 320)


def test_serial_numbers_in_machine_neither_push_out_nor_lock_out_a_real_one(site):
    site.topic = site.broker.create_topic(partitions=1)
    flood = [part(f"SN{n:08}") for n in range(30_000)]
    late = [each for n in range(200) for each in (part("late", "fail"), *(part(f"SX{n}-{k}") for k in range(5)))]
    site.produce([*[part("early", "fail")] * 200, *flood, *late])
    worker = site.start(PROFILE + "[limits]\ntracks = 4000\nexported_tracks = 400\n")
    worker.wait_events(200 + len(flood) + len(late))
    exported = verdicts(worker)
    assert exported["early"] == exported["late"] == "broken" and len(exported) <= 402
    assert worker.metric("monitor_tracks") <= 4000 and worker.metric("monitor_evicted_tracks_total") >= 27_000
    # Not from the metrics: if a scrape fell amid the flood, `late` has only the series that alerts read.
    site.produce([json.dumps({"machine": "late", "action": "reset"})])
    (reset,) = worker.wait_until(lambda: [each for each in site.read("decisions") if each["kind"] == "reset"])
    assert (reset["machine"], reset["parts"]) == ("late", 200)


def test_our_topics_are_trimmed_but_an_idle_worker_writes_nothing(site):
    worker, log = site.start(snapshot_every=0.2, shards=1), f"{site.group}.packets"
    for count in range(1, 6):
        site.produce([part("press-1")])
        worker.wait_events(count)
        worker.wait_until(lambda: max(site.snapshots(), default=(0, 0))[1] == site.broker.end_offsets(log)[0])
    reader = clients.reader(site.broker.kafka)

    def trimmed_to_the_older_of_two():
        offsets = sorted(key.offset for key in site.snapshots())
        start, end = reader.get_watermark_offsets(TopicPartition(log, 0), 30)
        return start > 0 and offsets == [start, end]

    worker.wait_until(trimmed_to_the_older_of_two)
    reader.close()
    ends = [site.broker.end_offsets(f"{site.group}.{name}") for name in ("packets", "snapshots")]
    time.sleep(1.5)
    assert ends == [site.broker.end_offsets(f"{site.group}.{name}") for name in ("packets", "snapshots")]
    worker.kill()
    restarted = site.start(shards=1)
    restarted.wait_until(lambda: series(restarted, "parts") == {"press-1": 5})


def test_a_deleted_decisions_topic_is_made_again_and_no_later_decision_is_lost(site):
    site.produce([("early", part("early", "fail"))] * 20)
    worker = site.start()
    worker.wait_events(20)
    site.broker.delete_topic(f"{site.group}.decisions")
    late = [part("late", "fail", time=f"2027-01-01T08:00:{n:02}Z") for n in range(20)]
    site.produce([("late", each) for each in late])
    worker.wait_events(40)
    assert (
        by_machine({each["id"]: each for each in site.read("decisions")}.values())
        == by_machine(site.replay(late))
        != []
    )
    assert f"topic {site.group}.decisions has been deleted" in worker.log
    assert verdicts(worker) == {"early": "broken", "late": "broken"} and worker.stop() == 0
