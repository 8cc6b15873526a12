"""The faults. Each takes a rig that is judging, and may return the name under which the pause it caused is timed."""

import json
import signal
import time
from contextlib import contextmanager

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from monitor.broker import clients
from tests.faults.rig import SESSION
from tests.faults.workload import number_of
from tests.support.kafka import fresh

KILLED = -signal.SIGKILL
HAND_OVER, KILL = "a clean hand-over", "a kill"


def named(name):
    def rename(fault):
        fault.__name__ = name
        return fault

    return rename


# Workers.


def kill_at_random(rig):
    time.sleep(rig.random.random())
    worker = rig.pick()
    rig.strike()
    worker.kill()
    rig.remove(worker, KILLED)
    rig.add()
    return KILL


def kill_at(step):
    @named(f"kill_{step}")
    def fault(rig):
        rig.remove(rig.set_off(f"{step} kill"), KILLED)
        rig.add()
        return KILL

    return fault


def kill_in_recovery(step):
    @named(f"kill_in_recovery_{step}")
    def fault(rig):
        size = len(rig.workers)
        for worker in list(rig.workers):
            worker.kill()
            rig.remove(worker, KILLED)
        doomed = rig.add(f"{step} kill")
        rig.remove(doomed, KILLED)
        assert doomed.order.with_suffix(".hit").exists()
        for _ in range(size):
            rig.add()

    return fault


def add_worker(rig):
    joining = rig.add()
    rig.wait(lambda: joining.metric("monitor_rebalances_total"), "the new worker to join")


def down_to_one(how, status, timed_as):
    @named(f"down_to_one_by_{how.name}")
    def fault(rig):
        assert len(rig.workers) > 1
        signalled = time.monotonic()
        leaving = rig.random.sample(rig.workers, len(rig.workers) - 1)
        for worker in leaving:
            worker.process.send_signal(how)
        for worker in leaving:
            rig.remove(worker, status)
        rig.strike(since=signalled)
        return timed_as

    return fault


def frozen_at(step):
    @named(f"frozen_{step}")
    def fault(rig):
        """It wakes after the others have judged its shards and replaced its snapshots, and carries on."""
        assert len(rig.workers) > 1
        worker = rig.set_off(f"{step} freeze")
        time.sleep(SESSION)
        rig.flow()
        time.sleep(2.5 * rig.kafka.snapshot_every)
        worker.thaw()

    return fault


# Sends and brokers.


def unanswered(what):
    @named(f"unanswered_{what}")
    def fault(rig):
        """The broker has the records, but the worker does not hear so."""
        rig.set_off(f"unanswered-{what} fail")

    return fault


def refused(what):
    @named(f"refused_{what}")
    def fault(rig):
        """The broker refuses every record of one topic, which must end the workers with a message."""
        topic, size = getattr(rig.kafka, what), len(rig.workers)
        limit_size(rig, topic, 70)
        for worker in list(rig.workers):
            rig.remove(worker, 1)
            assert f"cannot write to topic {topic}" in worker.log
        limit_size(rig, topic, 1 << 20)
        for _ in range(size):
            rig.add()

    return fault


def limit_size(rig, topic, size):
    entry = ConfigEntry("max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    rig.cluster.admin.incremental_alter_configs([resource])[resource].result()


def broker_restarted(rig):
    rig.cluster.stop()
    rig.cluster.start()


def broker_killed(rig):
    rig.cluster.kill()
    rig.cluster.start()


def broker_down_at_start(rig):
    worker = rig.pick()
    rig.cluster.kill()
    worker.kill()
    rig.remove(worker, KILLED)
    waiting = rig.add()
    rig.wait(lambda: waiting.scrape(), "metrics while Kafka is away")
    time.sleep(2)
    assert not waiting.healthy()
    rig.cluster.start()


def leader_killed(what):
    @named(f"leader_of_{what}_killed")
    def fault(rig):
        """Decisions must flow again while it is still dead."""
        cluster, topic = rig.cluster, rig.topic if what == "input" else getattr(rig.kafka, what)
        rig.wait(lambda: in_sync(cluster), "every replica to be in sync")
        cluster.leader(topic).kill()
        rig.flow()
        cluster.start()

    return fault


def in_sync(cluster):
    topics = cluster.admin.list_topics(timeout=30).topics.values()
    return all(len(each.isrs) == len(each.replicas) for topic in topics for each in topic.partitions.values())


# Input.


def transactions(rig):
    """Some are aborted, and a worker dies while one is open."""
    producer = clients.producer(rig.cluster.kafka, **{"transactional.id": fresh()})
    producer.init_transactions(60)
    topic = side_topic(rig)
    for turn in range(6):
        numbers, messages = rig.workload.make(500, topic)
        producer.begin_transaction()
        for message in messages:
            producer.produce(topic, message, partition=0)
        producer.flush(60)
        if turn == 3:
            kill_at_random(rig)
        if turn % 2:
            rig.workload.discount(numbers)
        (producer.abort_transaction if turn % 2 else producer.commit_transaction)(60)


def compacted_input(rig):
    with frozen(rig):
        eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
        topic = rig.cluster.create_topic(fresh(f"{rig.name}-in"), 1, eager)
        numbers, messages = rig.workload.make(2000, topic)
        # Odd events share ten keys, so that compaction leaves holes inside the batches.
        rig.cluster.produce(topic, [(str(n % 20 if n % 2 else n), each) for n, each in enumerate(messages[:-1])])
        time.sleep(0.3)
        rig.cluster.produce(topic, [("last", messages[-1])])
        kept = rig.wait(lambda: len(left := rig.cluster.read(topic)) == 1011 and left, "compaction")
        times = [json.loads(message.value())["time"].removesuffix("Z") for message in kept]
        rig.workload.discount(sorted(set(numbers) - set(number_of(times))))
    wait_logged(rig, numbers[-1])


def partitions_added(rig):
    more = rig.workload.partitions + 1
    rig.cluster.admin.create_partitions([NewPartitions(rig.topic, more)])[rig.topic].result()
    rig.wait(lambda: len(rig.cluster.end_offsets(rig.topic)) == more, "the new partition")
    rig.workload.widen(more)


def input_made_again(unseen):
    @named("input_made_again" + "_unseen" * unseen)
    def fault(rig):
        """If unseen, it has grown past the old offsets by the time the workers look, and no fetch fails."""
        topic = side_topic(rig, partitions=2)
        with frozen(rig, unseen):
            rig.cluster.delete_topic(topic)
            rig.cluster.create_topic(topic, 2 if unseen else 1)
            last = write(rig, topic, 300 if unseen else 30)[-1]
        wait_logged(rig, last)

    return fault


def offsets_gone(rig):
    size = len(rig.workers)
    for worker in list(rig.workers):
        worker.process.terminate()
        rig.remove(worker, 0)
    rig.wait(lambda: delete_group(rig), "the group to be empty")
    for _ in range(size):
        rig.add()


def delete_group(rig):
    try:
        return rig.cluster.admin.delete_consumer_groups([rig.name])[rig.name].result() is None
    except KafkaException:
        return False


def input_expired(rig):
    topic = side_topic(rig)
    rig.wait(lambda: rig.committed([topic]), "the first messages to be committed")
    with frozen(rig):
        rig.workload.discount(write(rig, topic, 400))
        last = write(rig, topic, 50)[-1]
        for deleted in rig.cluster.admin.delete_records([TopicPartition(topic, 0, 500)]).values():
            deleted.result()
    rig.workload.lost.add((topic, 100, 400))
    wait_logged(rig, last)
    rig.wait(lambda: sum(w.metric("monitor_lost_messages_total") for w in rig.workers) >= 400, "the loss to be counted")


# Operating mistakes.


def backlog_for_all(rig):
    """Every worker is away for less than its session, and they come back one after another."""
    for worker in rig.workers:
        worker.freeze()
    time.sleep(SESSION * 0.6)
    for worker in rig.workers:
        worker.thaw()
        time.sleep(0.2)


def wrong_clocks(rig):
    """The machines' other events have the right time. The checker would find a track that was retired."""
    topic, now = side_topic(rig), int(time.time() * 1000)
    write(rig, topic, 300, timestamp=now + 1_800_000)
    wait_logged(rig, write(rig, topic, 300, timestamp=now - 365 * 86_400_000)[-1])


def flood_of_compressed_bytes(rig):
    topic = side_topic(rig)
    numbers, messages = rig.workload.make(200, topic)
    rig.cluster.produce(topic, (message + " " * 900_000 for message in messages), **{"compression.type": "zstd"})
    wait_logged(rig, numbers[-1])


def low_limit_on_decisions(rig):
    limit_size(rig, rig.kafka.decisions, 2000)
    backlog_for_all(rig)
    rig.flow()
    limit_size(rig, rig.kafka.decisions, 1 << 20)


def pattern_matches_a_monitors_output(rig):
    """The checker would find the decisions on the invalid topic."""
    topic = side_topic(rig)
    rig.cluster.produce(topic, rig.tap.decisions[:100])
    rig.wait(lambda: rig.committed([topic]), "the decisions to be read")


def side_topic(rig, partitions=1):
    """A new topic that the workers' pattern matches, once they have routed its first 100 events."""
    topic = rig.cluster.create_topic(fresh(f"{rig.name}-in"), partitions)
    wait_logged(rig, write(rig, topic, 100)[-1])
    return topic


def write(rig, topic, size, **more):
    numbers, messages = rig.workload.make(size, topic)
    rig.cluster.produce(
        topic, [{"value": message, "partition": 0, **more} for message in messages], **{"linger.ms": 1000}
    )
    return numbers


def wait_logged(rig, number):
    rig.wait(lambda: rig.tap.has(number), f"event {number} in the log")


@contextmanager
def frozen(rig, really=True):
    workers = rig.workers if really else []
    for worker in workers:
        worker.freeze()
    time.sleep(0.6 * really)  # for the fetches that they have open to come back empty
    yield
    for worker in workers:
        worker.thaw()


STEPS = [
    *(f"{when}-{what}" for what in ("packets", "decisions", "snapshots") for when in ("before", "amid", "after")),
    *("before-invalid", "before-history", "before-commit", "after-commit", "amid-deletes", "before-trim"),
]
KILLS = [kill_at_random, *map(kill_at, STEPS)]
RECOVERY = [kill_in_recovery(step) for step in ("reading-snapshots", "restoring", "before-judging")]
FREEZES = [frozen_at(f"before-{what}") for what in ("packets", "decisions", "snapshots", "commit")]
SENDS = [fault(what) for fault in (unanswered, refused) for what in ("packets", "decisions", "snapshots")]
BROKER = [broker_restarted, broker_killed, broker_down_at_start]
LEADERS = [leader_killed(what) for what in ("packets", "input", "snapshots")]
INPUT = [transactions, compacted_input, partitions_added, *map(input_made_again, (False, True)), input_expired]
INPUT += [offsets_gone]
MISTAKES = [backlog_for_all, wrong_clocks, flood_of_compressed_bytes, low_limit_on_decisions]
MISTAKES += [pattern_matches_a_monitors_output]
CLEANLY, ROUGHLY = down_to_one(signal.SIGTERM, 0, HAND_OVER), down_to_one(signal.SIGKILL, KILLED, KILL)
