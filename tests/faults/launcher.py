"""`monitor`, patched so that a fault can be set off at an exact step. The product itself has no such switches.

Write "STEP ACTION" into the file that FAULT_FILE names. When the worker next reaches that step with work in hand, it
renames the file to *.hit and does the action: `kill` (SIGKILL) or `freeze` (SIGSTOP).
"""

import json
import os
import signal
from pathlib import Path

from aiokafka.errors import RequestTimedOutError

from monitor.cli import main
from monitor.pipeline import judge, schedule, snapshots
from monitor.worker import judging, publisher, routing, table, topics

ORDER = Path(os.environ["FAULT_FILE"])


def ordered(step):
    """The action that waits for this step, if any."""
    wanted, _, action = (ORDER.read_text() if ORDER.exists() else "").partition(" ")
    return action if wanted == step else None


def reach(step):
    if action := ordered(step):
        ORDER.rename(ORDER.with_suffix(".hit"))
        if action != "fail":
            os.kill(os.getpid(), signal.SIGKILL if action == "kill" else signal.SIGSTOP)
    return action


def around(owner, name, before=None, after=None):
    real = getattr(owner, name)

    async def patched(*arguments):
        reach(before)
        await real(*arguments)
        reach(after)

    setattr(owner, name, patched)


def patch_sends():
    deliver, attempt = publisher.Publisher.deliver, publisher.Publisher._attempt

    def kind(topic, records):
        return "deletes" if records and records[0].value is None else topic.rpartition(".")[2]

    async def stepwise(self, topic, records):
        if not records:
            return
        what = kind(topic, records)
        reach(f"before-{what}")
        if len(records) > 1 and ordered(f"amid-{what}"):
            half = len(records) // 2
            await deliver(self, topic, records[:half])
            reach(f"amid-{what}")
            records = records[half:]
        await deliver(self, topic, records)
        reach(f"after-{what}")

    async def unanswered(self, topic, records):
        error = await attempt(self, topic, records)
        return RequestTimedOutError() if reach(f"unanswered-{kind(topic, records)}") else error

    publisher.Publisher.deliver, publisher.Publisher._attempt = stepwise, unanswered


def patch_recovery():
    apply, restore = table.SnapshotTable.apply_changelog_batch, judging.restore

    def applying(self, batch):
        if batch:
            reach("reading-snapshots")
        apply(self, batch)

    def restoring(*arguments):
        restored = restore(*arguments)
        reach("restoring")
        return restored

    table.SnapshotTable.apply_changelog_batch, judging.restore = applying, restoring


def patch_trim():
    """The checker needs the whole log, so never trim what it has not copied yet."""
    trim = topics.Topics.trim

    async def behind_the_checker(self, floors):
        if floors:
            copied = json.loads(ORDER.with_name("copied.json").read_text())
            reach("before-trim")
            await trim(self, {shard: min(floor, copied[shard]) for shard, floor in floors.items()})

    topics.Topics.trim = behind_the_checker


def keep_repeats():
    judge.Judge._drop_repeats = lambda self, packet, marks: packet


if __name__ == "__main__":
    snapshots.CHUNK_BYTES = 4000  # so that a small plant has several, and a kill can fall between them
    schedule.SMALL = 1 << 30  # so that snapshots are frequent, and the last events get into one
    patch_sends()
    patch_recovery()
    patch_trim()
    around(routing.Routing, "commit", "before-commit", "after-commit")
    around(judging.Judging, "step", "before-judging")
    if os.environ.get("FAULT_KEEP_REPEATS"):
        keep_repeats()
    main()
