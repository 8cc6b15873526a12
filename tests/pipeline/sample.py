"""A stored log and snapshot, which every later release must still read.

`python -m tests.pipeline.sample` makes it again. Do that only before a release has stored any state in its format.
"""

from pathlib import Path

import msgspec

from monitor.pipeline import snapshots
from monitor.pipeline.judge import Judge
from monitor.pipeline.packets import Retire, encode
from tests.pipeline.parts import CONFIGURE, NOW, feed, packets, part, route

PATH = Path(__file__).with_name("format-1.msgpack")


class Sample(msgspec.Struct):
    log: list[bytes]
    chunks: list[tuple[bytes, bytes]]


def load():
    return msgspec.msgpack.decode(PATH.read_bytes(), type=Sample)


def make():
    values = [part("m2", id="a"), *[part("m1")] * 70, *[part("m1", "fail")] * 30, part("m2", id="a"), part("m2")]
    log = [CONFIGURE, *packets(route(values[:71]))]
    feed(judge := Judge(), log)
    snapshots.CHUNK_BYTES = 1000
    chunks = snapshots.Snapshot.of(judge, "log").chunks(0, "writer")
    log += [*packets(route(values[20:], start=20)), encode(Retire(2 * NOW))]
    return Sample(log, [(key.encode(), value) for key, value in chunks.items()])


if __name__ == "__main__":
    PATH.write_bytes(msgspec.msgpack.encode(make()))
