"""Quix Streams: RocksDB state with a changelog. It relies on the topic being keyed by machine, so it never regroups."""

import job
from quixstreams import Application
from quixstreams.models import Deserializer


class Parser(Deserializer):
    def __call__(self, value, ctx):
        return job.decode(value)


def judge(event, state):
    state.set("s", job.step(state.get("s", 0), event.result))
    progress.done += 1


progress = job.Progress()
app = Application(
    job.BOOTSTRAP,
    consumer_group=job.NAME,
    auto_offset_reset="earliest",
    commit_interval=job.CHECKPOINT_SECONDS,
    consumer_extra_config=job.FAST_FETCH,
    broker_availability_timeout=0,
    loglevel="WARNING",
)
app.dataframe(app.topic(job.TOPIC, value_deserializer=Parser())).update(judge, stateful=True)
app.run()
